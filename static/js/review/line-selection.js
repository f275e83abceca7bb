// The concordance lines that are selected for a bulk edit. The selection is kept in the tab's storage, so that it
// survives paging, sorting and a visit to the editor. It ends with another search, or with the bulk edit.

import { createElement, getElement, setChildren } from "../common/dom.js";
import { _ } from "../common/i18n.js";

const STORAGE_KEY = "naam:selected-lines";
const form = getElement("bulk-edit-form");
const checkboxes = [...document.querySelectorAll(".kwic [name=line]")];

function getSearchKey() {
  const parameters = [...new URLSearchParams(location.search)].filter(([name]) => !["page", "sort", "lang"].includes(name));
  return JSON.stringify([location.pathname, parameters.filter(([, value]) => value).sort()]);
}

// Maps a line's ID when it was selected to its current ID. They differ after a boundary move, and the search finds the line by one of them.
let selection = new Map();

const getCurrentId = (checkbox) => checkbox.dataset.currentId ?? checkbox.value;
const findSelectionKey = (checkbox) => [...selection].find((ids) => ids.includes(checkbox.value) || ids.includes(getCurrentId(checkbox)))?.[0];

function renderSelection() {
  for (const checkbox of checkboxes) checkbox.checked = findSelectionKey(checkbox) !== undefined;
  setChildren(getElement("selected-lines"), [...selection.values()].map((value) => createElement("input", { type: "hidden", name: "only", value })));
  getElement("bulk-edit-scope").textContent = selection.size ? _("With the ticked lines (%(count)s)", { count: selection.size }) : _("With all lines");
  getElement("clear-selection").hidden = !selection.size;
}

function saveSelection() {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ searchKey: getSearchKey(), entries: [...selection] }));
  renderSelection();
}

function loadSelection() {
  const stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  selection = new Map(stored?.searchKey === getSearchKey() ? stored.entries : []);
  saveSelection();
}

/** Record that the keyword of `row` is now at the range of `line`. */
export function updateLineId(row, { sentence, start, end }) {
  const checkbox = row.querySelector("[name=line]");
  if (!checkbox) return;
  const key = findSelectionKey(checkbox);
  checkbox.dataset.currentId = `${sentence}-${start}-${end}`;
  if (key) selection.set(key, getCurrentId(checkbox));
  saveSelection();
}

if (form) {
  for (const checkbox of checkboxes) {
    checkbox.addEventListener("change", () => {
      if (checkbox.checked) selection.set(checkbox.value, getCurrentId(checkbox));
      else selection.delete(findSelectionKey(checkbox));
      saveSelection();
    });
  }
  getElement("clear-selection").addEventListener("click", () => {
    selection.clear();
    saveSelection();
  });
  addEventListener("pageshow", loadSelection);
  loadSelection();
} else if (getElement("search-form")) {
  sessionStorage.removeItem(STORAGE_KEY); // this search has no lines
}
