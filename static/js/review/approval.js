// Entry point of the approval page. Unsent comments and cleared checkboxes persist in the tab's session storage:
// a row that lost them on navigation would be approved by default.

import { getElement } from "../common/dom.js";

const container = getElement("approval");
const { storageKey } = container.dataset;
const rows = new Map([...container.querySelectorAll(".approval-item")].map((row) => [row.dataset.sentenceId, row]));
const getCheckbox = (row) => row.querySelector("[name=approve]");
const getCommentInput = (row) => row.querySelector("[name^=comment-]");

/** Return the stored drafts by sentence id. A revision id would not match after someone edits the sentence. */
const loadDrafts = () => JSON.parse(sessionStorage.getItem(storageKey)) ?? {};

function storeDrafts(isSubmitted) {
  const drafts = loadDrafts();
  for (const [sentenceId, row] of rows) {
    const draft = { isApproved: getCheckbox(row).checked, comment: getCommentInput(row).value, isSubmitted };
    if (draft.isApproved && !draft.comment) delete drafts[sentenceId];
    else drafts[sentenceId] = draft;
  }
  sessionStorage.setItem(storageKey, JSON.stringify(drafts));
}

function restoreDrafts() {
  const drafts = loadDrafts();
  for (const [sentenceId, { isApproved, comment, isSubmitted }] of Object.entries(drafts)) {
    const row = rows.get(sentenceId);
    // A submitted row that is still listed was not decided, so it keeps its draft.
    if (row) [getCheckbox(row).checked, getCommentInput(row).value] = [isApproved, comment];
    else if (isSubmitted && comment) delete drafts[sentenceId];
  }
  sessionStorage.setItem(storageKey, JSON.stringify(drafts));
}

restoreDrafts();
container.addEventListener("input", () => storeDrafts(false));
container.addEventListener("submit", () => storeDrafts(true));
