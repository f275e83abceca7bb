// Keeps a page's counts true while its lines are edited in place. The server counts, as the page holds only some lines.

import { getElement } from "../common/dom.js";

let isRefreshing = false;
let isStale = false;

async function replaceCounts() {
  const response = await fetch(location.href);
  if (!response.ok || response.redirected) return;
  const freshPage = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const element of document.querySelectorAll("[data-live-count]")) {
    // A page with no lines left has no counts.
    element.replaceChildren(...(freshPage.getElementById(element.id)?.childNodes ?? element.dataset.liveCount));
  }
}

/** Reload the counts. One request runs at a time, so quick edits do not queue searches on the server. */
async function refreshCounts() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    // If the server is unreachable, the next edit reports it.
    await replaceCounts().catch(() => {});
  }
  isRefreshing = false;
}

/** On a page with a column for each group of types, move `row` to the column of its entity's type. */
function moveToColumn(row) {
  const { name: entity } = JSON.parse(row.querySelector(".line-cells").dataset.line);
  const metonymTypes = JSON.parse(row.closest("[data-metonym-types]")?.dataset.metonymTypes ?? "null");
  if (!entity || !metonymTypes) return;
  const column = getElement(metonymTypes.includes(entity.type) ? "metonymic-uses" : "literal-uses").querySelector(".kwic");
  if (column === row.parentElement) return;
  const hadFocus = row === document.activeElement;
  column.insertBefore(row, column.children[[...row.parentElement.children].indexOf(row)] ?? null);
  if (hadFocus) row.focus();
}

// A row's cells are replaced after each saved or undone edit of its sentence.
const observer = new MutationObserver((mutations) => {
  for (const { target: row } of mutations) moveToColumn(row);
  refreshCounts();
});
for (const row of document.querySelectorAll(".kwic > li")) observer.observe(row, { childList: true });
