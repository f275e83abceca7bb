// Entry point of every page: theme toggle, menus, form behaviour, local timestamps and job progress.

import { createElement, getElement } from "./dom.js";
import { _ } from "./i18n.js";
import { pollJob } from "./jobs.js";

const THEME_COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600;
const JOB_OUTCOME_STORAGE_KEY = "naam:job-outcome";
const root = document.documentElement;

getElement("theme-toggle").addEventListener("click", () => {
  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? systemTheme) === "dark" ? "light" : "dark";
  // Selecting the system theme deletes the cookie, so the page follows the system setting again.
  const maxAge = root.dataset.theme === systemTheme ? 0 : THEME_COOKIE_MAX_AGE_SECONDS;
  document.cookie = `naam-theme=${root.dataset.theme}; path=/; max-age=${maxAge}; samesite=lax`;
});

function closeMenus(exceptMenu) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === exceptMenu;
}

document.addEventListener("keydown", (event) => {
  if (event.code === "Escape") closeMenus();
});

document.addEventListener("click", async ({ target }) => {
  closeMenus(target.closest(".menu"));
  const copyButton = target.closest("[data-copy]");
  if (copyButton) {
    await navigator.clipboard.writeText(copyButton.dataset.copy);
    copyButton.textContent = _("Copied");
  }
});

document.addEventListener("submit", (event) => {
  // Uploading a directory can take a minute, during which the browser shows almost no feedback.
  if (!event.defaultPrevented && event.target.enctype === "multipart/form-data") {
    event.target.append(createElement("p", { class: "notice upload-status", role: "status" }, _("Sending the files…")));
  }
});
addEventListener("pageshow", () => document.querySelector(".upload-status")?.remove());

const dateTimeFormat = new Intl.DateTimeFormat(root.lang === "th" ? "th" : "en-GB", { dateStyle: "medium", timeStyle: "short" });
for (const timeElement of document.querySelectorAll("time[datetime]")) {
  timeElement.textContent = dateTimeFormat.format(new Date(timeElement.dateTime));
}

/** Poll the job of `container`, and update the page when it ends. */
async function followJob(container) {
  const job = await pollJob(container, container.dataset.job);
  if (job.state === "done" && container.dataset.redirectUrl) return location.assign(container.dataset.redirectUrl);
  if (job.state === "done") return location.reload();
  // Without an ID, it is the polling that failed, and the job may still be running.
  if (!job.id || "startsOnLoad" in container.dataset) {
    return container.append(createElement("button", { type: "button", class: "small", onclick: () => location.reload() }, _("Try again")));
  }
  sessionStorage.setItem(JOB_OUTCOME_STORAGE_KEY, JSON.stringify({ state: job.state, text: container.textContent }));
  location.reload();
}

/** Show why the job on this page ended before the reload, unless the page says so itself. */
function renderJobOutcome() {
  const outcome = JSON.parse(sessionStorage.getItem(JOB_OUTCOME_STORAGE_KEY));
  sessionStorage.removeItem(JOB_OUTCOME_STORAGE_KEY);
  if (!outcome || [...document.querySelectorAll(".notice")].some((notice) => notice.textContent.includes(outcome.text))) return;
  document.querySelector("main > :not(.tabs)").before(createElement("p", { class: `notice ${outcome.state}`, role: "status" }, outcome.text));
}

renderJobOutcome();
document.querySelectorAll("[data-job]").forEach(followJob);
