import { NETWORK_ERROR, requestJson } from "./api.js";
import { createElement, setChildren } from "./dom.js";
import { _ } from "./i18n.js";

const POLL_INTERVAL_MS = 400;

/** Render the progress of job `jobId` in `container`, with a Cancel button, and resolve to the job when it ends. */
export async function pollJob(container, jobId) {
  const url = `/api/jobs/${jobId}`;
  const statusElement = createElement("span", { role: "status" }, _("Starting…"));
  const progressBar = createElement("progress", { max: 1, value: 0, "aria-label": _("Progress") });
  const cancelButton = createElement("button", { type: "button", class: "small" }, _("Cancel"));
  const setStatusText = (text) => {
    if (statusElement.textContent !== text) statusElement.textContent = text;
  };
  cancelButton.addEventListener("click", () => requestJson("POST", `${url}/cancel`).catch((error) => setStatusText(error.message)));
  container.className = "job";
  setChildren(container, statusElement, progressBar, cancelButton);

  for (;;) {
    // A network error may be transient, so polling continues. An HTTP error is final.
    const job = await requestJson("GET", url).catch((error) => ({
      state: error.status === NETWORK_ERROR ? "running" : "failed",
      progress: progressBar.value,
      message: error.message,
    }));
    if (job.state !== "running") {
      setStatusText({ done: _("Done."), cancelled: _("Cancelled.") }[job.state] ?? job.message);
      container.classList.add(job.state);
      progressBar.remove();
      cancelButton.remove();
      return job;
    }
    progressBar.value = job.progress;
    setStatusText(job.message || _("Working…"));
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}
