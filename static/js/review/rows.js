// The rows of a concordance or worklist, and the focused row. Importing this module requires the line toolbar.

import { requestJson } from "../common/api.js";
import { getElement, setChildren } from "../common/dom.js";
import { scrollToRect } from "../common/visibility.js";
import { updateLineId } from "./line-selection.js";

export const toolbar = getElement("line-toolbar");
export const settings = JSON.parse(toolbar.dataset.settings);
export const rows = [...document.querySelectorAll(".kwic > li")];
let focusedRow = rows[0];

export const getFocusedRow = () => focusedRow;
export const getLine = (row) => JSON.parse(row.querySelector(".line-cells").dataset.line);

function renderContext() {
  const preview = setChildren(getElement("context-preview"), focusedRow.querySelector("template").content.cloneNode(true));
  const hit = preview.querySelector(".search-hit");
  preview.scrollTop += hit.getBoundingClientRect().top - preview.getBoundingClientRect().top - preview.clientHeight / 3;
  // Each URL template has 0 as the placeholder for the sentence ID.
  for (const link of toolbar.querySelectorAll("[data-url-template]")) {
    link.href = link.dataset.urlTemplate.replace(/0(?=\D*$)/, getLine(focusedRow).sentence);
  }
}

/** Make `row` the one that the toolbar shows and commands act on, without moving the keyboard focus. */
export function setCurrentRow(row) {
  focusedRow.classList.remove("current");
  focusedRow.tabIndex = -1;
  focusedRow = row;
  row.classList.add("current");
  row.tabIndex = 0;
  renderContext();
}

export function focusRow(row, { preventScroll = false } = {}) {
  setCurrentRow(row);
  row.focus({ preventScroll: true });
  if (!preventScroll) scrollToRect(row.getBoundingClientRect());
}

/** Reload every row of the same sentence as `row`. `line` has the current keyword and entity of `row` itself. */
export async function reloadSentenceRows(row, line) {
  const sentenceRows = rows.filter((other) => getLine(other).sentence === line.sentence);
  await Promise.all(sentenceRows.map(async (other) => {
    const { sentence, start, end, name: entity } = other === row ? line : getLine(other);
    const { html } = await requestJson("GET", `${settings.lines}/${sentence}/${start}-${end}?${new URLSearchParams(entity ?? {})}`);
    // eslint-disable-next-line no-restricted-properties -- the server's template rendered this HTML and escaped the text
    other.querySelector(".line-cells").outerHTML = html;
  }));
  updateLineId(row, line);
  renderContext();
}
