// The editor's observable state: the open sentence, its edit, the focus and the undo history.

import { DraftStore } from "./model/draft-store.js";
import { createDraft, rebaseDraft } from "./model/drafts.js";
import { createEdit, hasUnsavedWork, isSameEdit } from "./model/edit.js";
import { findLeastConfident, isSameEntity } from "./model/entities.js";
import { SentenceText } from "./model/sentence-text.js";
import { UndoHistory } from "./model/undo-history.js";
import { settings } from "./settings.js";

const IDLE_TIMEOUT_SECONDS = 60;

export const drafts = new DraftStore(settings.storageScope, sessionStorage, localStorage);

export const state = {
  sentence: undefined, // undefined until the first response; null when the queue is empty
  text: null,
  base: null, // the edit as the server sent it
  edit: null,
  sentEdits: [], // the edits of saves that got no response
  history: new UndoHistory(),
  progress: settings.progress, // { done, total, awaitingSecond }
  focus: null, // an entity, or a selection, which has no `type`
  notice: null, // { text, level, action }. An action has a `label`, and a `run` callback, a `command` name or an `href`.
  isBusy: false,
  activeSeconds: 0,
};

const listeners = [];
let lastActivityMs = 0;

export function subscribe(listener) {
  listeners.push(listener);
}

function notifyListeners() {
  for (const listener of listeners) listener();
}

/** Set the progress counts. They arrive in the background, so they do not count as the user's activity. */
export function setProgress(progress) {
  state.progress = progress;
  notifyListeners();
}

export function setState(changes) {
  // Idle time beyond the timeout is not time spent on the sentence.
  state.activeSeconds += Math.min((performance.now() - lastActivityMs) / 1000, IDLE_TIMEOUT_SECONDS);
  lastActivityMs = performance.now();
  Object.assign(state, changes);
  notifyListeners();
}

/** Show `text` as the notice. `level` is "success", "warning", "error", "neutral" or empty. */
export function showNotice(text, level = "", action = null) {
  setState({ notice: { text, level, action } });
}

export function setFocus(focus) {
  setState({ focus, notice: null });
}

export const isDirty = () => hasUnsavedWork(state.base, state.edit);
export const canUndo = () => state.history.canUndo;
export const getSnapshot = () => ({ edit: state.edit, focus: state.focus });

export function getFocusedEntity() {
  return state.focus && state.edit.entities.find((entity) => isSameEntity(entity, state.focus));
}

/** Return the open sentence's edit as a draft. */
export const getDraft = (conflicts) => createDraft(state.sentence, state.base, state.edit, { sentEdits: state.sentEdits, conflicts });

export function setStateAndSyncDraft(changes, conflicts) {
  setState({ notice: null, ...changes });
  if (state.sentEdits.length || !isSameEdit(state.edit, state.base)) drafts.save(state.sentence.id, getDraft(conflicts));
  else drafts.release(state.sentence.id);
}

/** Make `sentence` the open sentence. `draft` is null, or has been rebased onto it. */
export function setSentence(sentence, draft, changes) {
  const base = draft?.base ?? createEdit(sentence);
  const { edit = base, sentEdits = [] } = draft ?? {};
  const focus = findLeastConfident(edit.entities) ?? edit.entities[0] ?? null;
  const allChanges = { sentence, text: new SentenceText(sentence), base, edit, sentEdits, focus, activeSeconds: 0, ...changes };
  if (draft) setStateAndSyncDraft(allChanges, draft.conflicts);
  else setState(allChanges);
}

export function clearSentence(notice) {
  setState({ sentence: null, edit: null, base: null, sentEdits: [], focus: null, notice });
}

/** Return the undo step that restores `edit` and `focus` in `sentence`. */
export function createEditStep({ sentence, base, edit, focus } = state) {
  return { kind: "edit", sentenceId: sentence.id, snapshot: { draft: createDraft(sentence, base, edit), focus } };
}

/** Apply `edit` as the undo `step`. */
export function commitStep(step, edit, focus = state.focus) {
  setStateAndSyncDraft({ edit, focus, history: state.history.push(step) });
}

/** Apply `edit` as a new undo step, unless it changes nothing. */
export function commitEdit(edit, focus = state.focus) {
  if (isSameEdit(edit, state.edit)) setFocus(focus);
  else commitStep(createEditStep(), edit, focus);
}

/** Apply `edit` as part of the last undo step. */
export function amendEdit(edit, focus) {
  setStateAndSyncDraft({ edit, focus });
}

/** Restore an undo step's `snapshot` of the open sentence. If the sentence was reloaded since, the snapshot is rebased. */
export function restoreSnapshot({ draft, focus }, changes) {
  const { edit } = draft.base === state.base ? draft : rebaseDraft(draft, state.sentence).draft;
  setStateAndSyncDraft({ edit, focus, ...changes });
}

/** Record a server change as `step`. With `isRedo`, it repeats the top of the redo stack, and the rest of that stack is kept. */
export function recordChange(step, isRedo) {
  state.history = isRedo && state.history.canRedo ? state.history.redo(step) : state.history.push(step);
}
