// Commands on the focused row. Requests are serialised in a queue, so the user can type ahead of the server.

import { requestJson } from "../common/api.js";
import { getElement } from "../common/dom.js";
import { _ } from "../common/i18n.js";
import * as lineEdits from "./line-edits.js";
import { focusRow, getFocusedRow, getLine, reloadSentenceRows, rows, settings, toolbar } from "./rows.js";

const errorElement = getElement("save-error");
const saveStatus = getElement("save-status");
const remainingCount = getElement("remaining-count");
const nextPageLink = document.querySelector(".pager [rel=next]");
const isWorklist = Boolean(settings.kind);
const undoStack = [];
let taskQueue = Promise.resolve();
let pendingCount = 0;

/** Run `task` after all earlier tasks, and report its failure at `row`. */
function enqueueTask(row, task) {
  if (!pendingCount++) errorElement.hidden = true;
  toolbar.ariaBusy = "true";
  taskQueue = taskQueue.then(task).catch(async (error) => {
    saveStatus.textContent = "";
    errorElement.textContent = error.message;
    errorElement.hidden = false;
    focusRow(row);
    // Another user may have changed the line. If the server is unreachable, the error above already reports it.
    await reloadSentenceRows(row, getLine(row)).catch(() => {});
  }).finally(() => (toolbar.ariaBusy = String(--pendingCount > 0)));
}

addEventListener("beforeunload", (event) => pendingCount && event.preventDefault());

// This link receives the focus after the last row, and is often activated before that row is saved.
nextPageLink?.addEventListener("click", async (event) => {
  if (!pendingCount) return;
  event.preventDefault();
  await taskQueue;
  if (errorElement.hidden) event.target.click();
});

/** Show `resolution` on a worklist row. An empty `resolution` reopens the row. */
function setResolution(row, resolution) {
  if (!isWorklist) return;
  row.classList.toggle("resolved", Boolean(resolution));
  row.querySelector(".resolution").textContent = resolution;
  const count = remainingCount.dataset.count - document.querySelectorAll(".resolved").length;
  remainingCount.textContent = _("Left to decide: %(count)s", { count: count.toLocaleString("en") });
}

/** Push an undo entry that calls `revertOnServer` and then restores `row` to its present state. */
function pushUndo(row, revertOnServer) {
  const line = getLine(row);
  const resolution = row.querySelector(".resolution")?.textContent;
  undoStack.push(async () => {
    await revertOnServer();
    undoStack.pop(); // only now, so that a refused undo can be tried again
    setResolution(row, resolution);
    await reloadSentenceRows(row, line);
    focusRow(row);
    saveStatus.textContent = _("Undone");
  });
}

/** Save `replacement`, which has the `old` and the `new` entities, to the sentence of `row`. */
async function saveCorrection(row, replacement) {
  const line = getLine(row);
  const { change: changeId } = await requestJson("POST", settings.corrections, { sentence: line.sentence, ...replacement });
  pushUndo(row, async () => {
    const { left: skippedCount, reason } = await requestJson("POST", `${settings.corrections}/${changeId}/undo`);
    if (skippedCount) throw new Error(reason);
  });
  setResolution(row, _("Changed"));
  await reloadSentenceRows(row, lineEdits.replaceEntity(line, replacement.new[0] ?? null));
  saveStatus.textContent = _("Saved");
}

async function dismissFinding(row, replacement) {
  const dismissal = { kind: settings.kind, sentence: getLine(row).sentence, ...replacement };
  await requestJson("PUT", settings.dismissals, dismissal);
  pushUndo(row, () => requestJson("PUT", settings.dismissals, { ...dismissal, dismissed: false }));
  setResolution(row, _("Kept"));
  saveStatus.textContent = _("Saved");
}

function stepRow(row, direction) {
  const nextRow = rows[rows.indexOf(row) + direction];
  if (nextRow) focusRow(nextRow);
  else if (direction > 0 && nextPageLink) nextPageLink.focus();
  else focusRow(row);
}

/** Move the focus to the adjacent list, on a page that shows lists side by side. */
function stepList(row, direction) {
  const lists = [...document.querySelectorAll(".kwic")];
  const targetRows = [...(lists[lists.indexOf(row.parentElement) + direction]?.children ?? [])];
  if (targetRows.length) focusRow(targetRows[[...row.parentElement.children].indexOf(row)] ?? targetRows.at(-1));
}

/** Create a command that applies `editLine`, a function of line-edits.js, and saves the result. */
const createEditCommand = (editLine) => (row, argument) => {
  enqueueTask(row, () => {
    const line = getLine(row);
    const entity = editLine(line, argument);
    if (entity !== undefined) return saveCorrection(row, { old: line.name ? [line.name] : [], new: entity ? [entity] : [] });
  });
};

/** Create an edit command that also advances the focus on a worklist, where the edit resolves the row. */
const createResolvingCommand = (editLine) => (row, argument) => {
  createEditCommand(editLine)(row, argument);
  if (isWorklist) stepRow(row, 1);
};

/** Create a command that passes the finding of an unresolved row to `resolveFinding`, and advances the focus. */
const createFindingCommand = (resolveFinding) => (row) => {
  enqueueTask(row, () => row.matches(".resolved") || resolveFinding(row, JSON.parse(row.dataset.finding)));
  stepRow(row, 1);
};

const EDIT_COMMANDS = {
  setType: createResolvingCommand(lineEdits.setType),
  toggleMetonymy: createResolvingCommand(lineEdits.toggleMetonymy),
  deleteEntity: createResolvingCommand(lineEdits.deleteEntity),
  moveBoundary: createEditCommand(lineEdits.moveBoundary),
  undo: () => enqueueTask(getFocusedRow(), () => undoStack.at(-1)?.()),
};

const WORKLIST_COMMANDS = { accept: createFindingCommand(saveCorrection), mark: createFindingCommand(dismissFinding) };

const CONCORDANCE_COMMANDS = {
  accept: () => taskQueue.then(() => getElement("editor-link").click()),
  mark: (row) => {
    row.querySelector("[name=line]")?.click();
    stepRow(row, 1);
  },
};

export const commands = {
  noop: () => {}, // a held key, which must not scroll the page either
  stepEntity: stepRow,
  stepWord: stepList,
  ...(isWorklist ? WORKLIST_COMMANDS : CONCORDANCE_COMMANDS),
  ...(settings.mayEdit && EDIT_COMMANDS),
};
