// Undo and redo, over one stack of edits, pins, saves, splits and joins in any sentence.

import { CONFLICT, NOT_FOUND } from "../../common/api.js";
import { _ } from "../../common/i18n.js";
import * as client from "../client.js";
import { getRevisionId } from "../model/drafts.js";
import { createEditStep, drafts, restoreSnapshot, setState, showNotice, state } from "../store.js";
import { requestPin } from "./editing.js";
import { displaySentence, fetchSentence } from "./loading.js";
import { backStack, makeExclusive } from "./navigation.js";
import { save } from "./save.js";
import { join, split } from "./split-join.js";

const MAX_EXCERPT_LENGTH = 30;

const isOpen = (step) => step.sentenceId === state.sentence?.id;

/** Open the sentence of `step`. That removes the step from the history if the sentence was changed elsewhere. */
async function openStepSentence(step) {
  const { sentence, notice } = await fetchSentence(step.sentenceId);
  if (sentence.id !== step.sentenceId) state.history = state.history.removeEdits(step.sentenceId);
  displaySentence(sentence, notice);
}

/** Restore the snapshot of `step`, and make the current state the step on the opposite stack. `direction` is "undo" or "redo". */
function swapSnapshot(step, direction, { pin, notice = null } = {}) {
  const inverse = { ...step, snapshot: step.snapshot && createEditStep().snapshot, pin };
  const changes = { history: state.history[direction](inverse), notice };
  if (step.snapshot) restoreSnapshot(step.snapshot, changes);
  else setState(changes);
}

async function undoEdit(step) {
  let notice = null;
  if (step.snapshot && !isOpen(step)) {
    await openStepSentence(step);
    if (state.history.undoStep !== step) return;
    notice = { text: _("Your last edit was in this sentence, and is undone.") };
  }
  // A request that failed has been reported already, and left no pin.
  const pinResponse = await step.pin?.response.catch(() => null);
  if (pinResponse?.change) {
    await client.undoPin(pinResponse.change);
    notice = { text: _("“Others too” is undone, in other sentences as well.") };
  }
  swapSnapshot(step, "undo", { pin: step.pin, notice });
}

async function undoServerChange(step) {
  const { sentences } = await client.undoChange(step.changeId);
  const sentence = sentences.find(({ id }) => id === step.sentenceId) ?? sentences[0];
  for (const id of step.createdIds ?? []) drafts.release(id);
  const restoredDrafts = step.parentDrafts ?? [[sentence.id, { ...step.snapshot.draft, baseRevision: getRevisionId(sentence) }]];
  for (const [id, draft] of restoredDrafts) if (draft) drafts.save(id, draft);
  if (backStack.at(-1) === sentence.id) backStack.pop();
  const messages = { save: _("The save is undone. Your edit is on screen, unsaved."), split: _("The split is undone."), join: _("The join is undone.") };
  // The step leaves the stack last, because it accounts for the restored draft.
  displaySentence(sentence, { text: messages[step.kind] });
  setState({ history: state.history.undoStep === step ? state.history.undo() : state.history, focus: step.snapshot?.focus ?? step.focus ?? null });
}

function createExcerpt(text) {
  const codePoints = Array.from(text);
  return codePoints.length > MAX_EXCERPT_LENGTH ? `${codePoints.slice(0, MAX_EXCERPT_LENGTH).join("")}…` : text;
}

function dropUndoStep(step) {
  if (!state.isBusy && state.history.undoStep === step) setState({ history: state.history.dropUndoStep(), notice: null });
}

const undoStepOnServer = makeExclusive(async (step) => {
  try {
    await (step.kind === "edit" ? undoEdit(step) : undoServerChange(step));
  } catch (error) {
    if (![CONFLICT, NOT_FOUND].includes(error.status)) throw error;
    // The saved sentence is not the one on screen, so the notice quotes it.
    const subject = step.kind === "save" ? `${_("Your save of “%(text)s” stays.", { text: createExcerpt(step.snapshot.draft.text) })} ` : "";
    showNotice(subject + error.message, "warning", { label: _("Leave it, so that earlier steps can be undone"), run: () => dropUndoStep(step) });
  }
});

export function undo() {
  const step = state.history.undoStep;
  if (!step) return showNotice(_("There is nothing to undo."));
  return step.kind === "edit" && isOpen(step) && !step.pin ? swapSnapshot(step, "undo") : undoStepOnServer(step);
}

const openRedoSentence = makeExclusive(async (step) => {
  await openStepSentence(step);
  if (state.history.redoStep === step) showNotice(_("The next step to redo is in this sentence. Redo again to do it."));
});

export async function redo() {
  const step = state.history.redoStep;
  if (!step) return showNotice(_("There is nothing to redo."));
  // Nothing is saved, split or joined in a sentence that the user does not see.
  if (!isOpen(step)) return openRedoSentence(step);
  if (step.kind !== "edit") return { save, split, join }[step.kind]({ ...step, isRedo: true });
  const pin = step.pin && requestPin(step.sentenceId, step.pin.span);
  swapSnapshot(step, "redo", { pin });
  await pin?.response;
}
