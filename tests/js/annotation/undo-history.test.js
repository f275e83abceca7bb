import assert from "node:assert/strict";
import { test } from "node:test";

import { UndoHistory } from "../../../static/js/annotation/model/undo-history.js";

const makeStep = (kind, sentenceId, fields = {}) => ({ kind, sentenceId, ...fields });

function listUndoSteps(history) {
  return history.canUndo ? [...listUndoSteps(history.undo()), history.undoStep] : [];
}

test("UndoHistory has nothing to undo or redo when empty", () => {
  assert.deepEqual([new UndoHistory().canUndo, new UndoHistory().canRedo], [false, false]);
});

test("UndoHistory undoes in reverse order and redoes in the original order", () => {
  const [edit, save] = [makeStep("edit", 1), makeStep("save", 1)];
  const undone = new UndoHistory().push(edit).push(save).undo().undo();
  assert.deepEqual([undone.redoStep, undone.redo(edit).redoStep], [edit, save]);
  assert.deepEqual(listUndoSteps(undone.redo(edit).redo(save)), [edit, save]);
});

test("UndoHistory clears the redo stack without mutating the original", () => {
  const history = new UndoHistory([makeStep("edit", 1)]).undo();
  assert.deepEqual([history.push(makeStep("edit", 2)).canRedo, history.canRedo], [false, true]);
});

test("UndoHistory.redo moves later steps to the sentences that a repeated split creates", () => {
  const history = new UndoHistory([makeStep("split", 1, { createdIds: [2, 3] }), makeStep("edit", 3)]).undo().undo();
  assert.equal(history.redo(makeStep("split", 1, { createdIds: [4, 5] })).redoStep.sentenceId, 5);
});

test("UndoHistory.removeEdits keeps saved edits, pins and other sentences", () => {
  const kept = [makeStep("edit", 1), makeStep("save", 1), makeStep("edit", 2)];
  const history = new UndoHistory([...kept, makeStep("edit", 1), makeStep("edit", 1, { pin: "pin", snapshot: "snapshot" })]);
  assert.deepEqual(listUndoSteps(history.removeEdits(1)), [...kept, makeStep("edit", 1, { pin: "pin", snapshot: null })]);
});

test("UndoHistory.dropUndoStep drops a save with its edits, and a pin without its edit", () => {
  const earlier = makeStep("save", 1);
  assert.deepEqual(listUndoSteps(new UndoHistory([earlier, makeStep("edit", 2), makeStep("save", 2)]).dropUndoStep()), [earlier]);
  const edit = makeStep("edit", 2, { snapshot: "snapshot" });
  assert.deepEqual(listUndoSteps(new UndoHistory([earlier, { ...edit, pin: "pin" }]).dropUndoStep()), [earlier, edit]);
});
