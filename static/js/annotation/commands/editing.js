// Commands within one sentence: focus movement, entities, abbreviations and word boundaries.

import { _ } from "../../common/i18n.js";
import * as client from "../client.js";
import * as edits from "../model/edit.js";
import { findLeastConfident, isSuggestion, isUnresolved, METONYMY_COUNTERPARTS, UNTYPED } from "../model/entities.js";
import { getOffsetsFrom, isSameRange, overlaps, toRange } from "../model/ranges.js";
import { amendEdit, commitEdit, commitStep, createEditStep, getFocusedEntity, getSnapshot, setFocus, showNotice, state } from "../store.js";

let pendingTypePrediction = null;
// Each run tracks consecutive uses of one command. `lastSnapshot` is the state that its last use produced.
let boundaryMoveRun = null; // { origin, lastSnapshot }
let alternativesRun = null; // { snapshots, nextIndex, lastSnapshot }

const isCurrentSnapshot = (snapshot) => snapshot?.edit === state.edit && snapshot.focus === state.focus;

/** Resolve when the model has predicted the type of the last added entity. */
export const waitForTypePrediction = () => pendingTypePrediction;

/** Wrap `command` so that it receives the focus, or shows a hint if there is none. */
const requireFocus = (command) => (argument) => {
  if (state.focus) return command(state.focus, argument);
  showNotice(_("Choose a name or some words first: click them, or use the arrow keys."));
};

/** Wrap `command` so that it receives the focused entity, or shows a hint if there is none. */
const requireEntity = (command) => () => {
  const entity = getFocusedEntity();
  if (entity) return command(entity);
  showNotice(_("Choose a name first: click it, or use the up and down arrows."));
};

/** Show a warning and return true if an entity at `range` would conflict with a confirmed entity. */
function reportConflict(range) {
  const [entity] = edits.findConflicts(state.edit, range);
  if (entity) {
    showNotice(_("“%(name)s” is in the way. One name may hold another, but not part of it.", { name: state.text.slice(entity) }), "warning");
  }
  return Boolean(entity);
}

/** Apply a snapshot, with an undo step only if its `edit` differs from the current one. */
export function applySnapshot({ edit, focus }) {
  if (edit === state.edit) setFocus(focus);
  else commitEdit(edit, focus);
}

export function stepEntity(direction) {
  const { entities } = state.edit;
  if (!entities.length) return;
  let index = entities.indexOf(getFocusedEntity());
  if (index < 0) index = entities.filter((entity) => entity.start < (state.focus?.start ?? 0)).length - (direction > 0 ? 1 : 0);
  setFocus(entities.at((index + direction) % entities.length));
}

function selectWord(boundaries, offset, direction) {
  const { text, edit } = state;
  const word = text.findNextWord(boundaries, offset, direction) ?? text.findNextWord(boundaries, direction > 0 ? 0 : text.length, direction);
  setFocus(word && (edits.findEntityAt(edit, word) ?? word));
}

/** Select the word adjacent to the focus, wrapping around at the ends of the sentence. */
export function stepWord(direction) {
  selectWord(edits.getWordBoundaries(state.edit), state.focus?.[direction > 0 ? "end" : "start"] ?? 0, direction);
}

/** Select the first word of the adjacent whitespace-delimited phrase. */
export function stepPhrase(direction) {
  const { text, focus } = state;
  const boundaries = edits.getWordBoundaries(state.edit);
  const phraseStarts = boundaries.filter((offset) => offset < text.length && !text.isWhitespace(offset) && (offset === 0 || text.isWhitespace(offset - 1)));
  selectWord(boundaries, getOffsetsFrom(phraseStarts, focus?.start ?? -1, direction)[0] ?? phraseStarts.at(direction > 0 ? 0 : -1), 1);
}

export const setType = requireFocus((focus, type) => {
  const entity = getFocusedEntity() ?? edits.findEntityAt(state.edit, focus);
  const typed = { ...toRange(focus), type };
  if (entity) commitEdit(edits.updateEntity(state.edit, entity, { type }), typed);
  else if (!reportConflict(focus)) commitEdit(edits.addEntity(state.edit, typed), typed);
});

/** Assign the model's predicted type to the untyped `entity`, unless the user changes it before the response arrives. */
function predictType(entity) {
  const { sentence } = state;
  pendingTypePrediction = client.getSpanDetails(sentence, entity).then(({ type }) => {
    if (state.sentence !== sentence || !state.edit.entities.includes(entity)) return;
    if (!type) return showNotice(_("Give this name a type."));
    amendEdit(edits.updateEntity(state.edit, entity, { type }), getFocusedEntity() === entity ? { ...entity, type } : state.focus);
  });
}

/** Add an entity at `range` with the predicted type, or focus the entity that is already there. */
export function createEntity(range) {
  const existing = edits.findEntityAt(state.edit, range);
  if (existing) return setFocus(existing);
  if (reportConflict(range)) return;
  const entity = { ...toRange(range), type: UNTYPED };
  commitEdit(edits.addEntity(state.edit, entity), entity);
  predictType(entity);
}

/** Create an entity from the selection, or confirm the focused entity and focus the least confident one. */
export const createOrConfirmEntity = requireFocus((focus) => {
  const entity = getFocusedEntity();
  if (!entity) return createEntity(focus);
  if (entity.type === UNTYPED) {
    commitStep(createEditStep(), state.edit); // the undo step that predictType amends
    return predictType(entity);
  }
  if (!isSuggestion(entity)) return setFocus(findLeastConfident(state.edit.entities) ?? entity);
  const edit = edits.updateEntity(state.edit, entity);
  commitEdit(edit, findLeastConfident(edit.entities) ?? entity);
});

export const toggleMetonymy = requireEntity((entity) => {
  if (METONYMY_COUNTERPARTS[entity.type]) setType(METONYMY_COUNTERPARTS[entity.type]);
  else showNotice(_("Only places and organisations have a metonymic reading."));
});

/** Delete the focused entity. After a suggestion, focus the least confident entity; otherwise keep the range selected. */
export const deleteEntity = requireEntity((entity) => {
  const edit = edits.removeEntity(state.edit, entity);
  commitEdit(edit, (isSuggestion(entity) && findLeastConfident(edit.entities)) || toRange(entity));
});

export const setAttributes = (attributes) => commitEdit(edits.updateEntity(state.edit, getFocusedEntity(), attributes));

/** Move the focus's `side` ("start" or "end") to the next valid word or grapheme boundary in `direction`. */
export const moveBoundary = requireFocus((focus, { side, direction, byGrapheme }) => {
  // Each move is applied to the run's origin, so moving back restores the suggestions that an earlier move superseded.
  if (!isCurrentSnapshot(boundaryMoveRun?.lastSnapshot)) boundaryMoveRun = { origin: getSnapshot() };
  const boundaries = byGrapheme ? state.text.graphemeBoundaries : edits.getWordBoundaries(state.edit);
  for (const offset of getOffsetsFrom(boundaries, focus[side], direction)) {
    const range = state.text.trimRange({ ...toRange(focus), [side]: offset });
    if (!range) {
      const message = byGrapheme ? _("This is a single character already.") : _("This is a single word already. Hold Shift to move its edge by a character.");
      return showNotice(message);
    }
    const snapshot = !isSameRange(range, focus) && edits.moveFocus(boundaryMoveRun.origin, range);
    if (!snapshot) continue;
    applySnapshot(snapshot);
    boundaryMoveRun.lastSnapshot = getSnapshot();
    return;
  }
  showNotice(_("This edge can go no further."));
});

/** Cycle through the model's alternative boundaries for the focused entity, and back to the original. */
export const cycleAlternatives = requireEntity(async (entity) => {
  if (!isCurrentSnapshot(alternativesRun?.lastSnapshot)) {
    const origin = getSnapshot();
    const { alternatives } = await client.getSpanDetails(state.sentence, entity);
    if (!isCurrentSnapshot(origin)) return;
    const distinct = alternatives.filter((alternative, index) => {
      const isFirst = alternatives.findIndex((other) => isSameRange(other, alternative)) === index;
      return isFirst && !isSameRange(alternative, entity);
    });
    const snapshots = distinct.map((alternative) => edits.moveFocus(origin, toRange(alternative))).filter(Boolean);
    alternativesRun = { snapshots: [...snapshots, origin], nextIndex: 0 };
  }
  if (state.sentence.unassisted) return showNotice(_("This sentence comes without suggestions, on purpose. Mark its names yourself."));
  const { snapshots } = alternativesRun;
  if (snapshots.length === 1) return showNotice(_("The model has no other boundary for this name."));
  applySnapshot(snapshots[alternativesRun.nextIndex++ % snapshots.length]);
  alternativesRun.lastSnapshot = getSnapshot();
});

export const toggleAbbreviation = requireFocus((focus) => commitEdit(edits.toggleAbbreviation(state.edit, focus)));

function mergeWordsIfValid(range, nextFocus) {
  const isInside = (offset) => range.start < offset && offset < range.end;
  if (edits.getSpanBoundaries(state.edit).some(isInside)) {
    showNotice(_("The edge of a name or an abbreviation is always a word boundary. Move or delete that first."), "warning");
  } else if (/[\r\n]/.test(state.text.slice(range))) showNotice(_("A word cannot run across a line break."), "warning");
  else commitEdit(edits.mergeWords(state.edit, range), nextFocus);
}

export const mergeIntoWord = requireFocus((focus) => mergeWordsIfValid(focus, focus));

/** Split the word at `offset`, or join the two words that meet there. */
export function toggleWordBoundary(offset) {
  if (offset === 0 || offset === state.text.length) return;
  const boundaries = edits.getWordBoundaries(state.edit);
  const index = boundaries.indexOf(offset);
  if (index < 0) return commitEdit(edits.addBoundary(state.edit, offset));
  const word = { start: boundaries[index - 1], end: boundaries[index + 1] };
  mergeWordsIfValid(word, !getFocusedEntity() && state.focus?.end === offset ? state.text.trimRange(word) : state.focus);
}

/** Join the last word of the focus with the next word, and with any whitespace between them. */
export const joinNextWord = requireFocus((focus) => {
  const boundaries = edits.getWordBoundaries(state.edit);
  const nextWord = state.text.findNextWord(boundaries, focus.end, 1);
  if (!nextWord) return showNotice(_("There is no word after this one."));
  const word = { start: getOffsetsFrom(boundaries, focus.end, -1)[0], end: nextWord.end };
  mergeWordsIfValid(word, getFocusedEntity() ? focus : state.text.trimRange(word));
});

/** Start pinning `span`, and return `{ span, response }`. An undo awaits `response`, so no key press has to wait for it. */
export const requestPin = (sentenceId, span) => ({ span, response: client.propagateEntity(sentenceId, span) });

/** Annotate the other occurrences of the focused entity in this sentence, and suggest it in the rest of the corpus. */
export const propagateEntity = requireEntity(async (entity) => {
  if (entity.type === UNTYPED) return showNotice(_("Give this name a type."), "warning");
  const { sentence, text, edit } = state;
  const isAnnotated = (range) => edit.entities.some((other) => !isUnresolved(other) && overlaps(other, range));
  const occurrences = text.findOccurrences(entity, edits.getWordBoundaries(edit), edit.entities).filter((range) => !isAnnotated(range));
  const span = { ...toRange(entity), type: entity.type };
  const pin = requestPin(sentence.id, span);
  const propagated = occurrences.reduce((result, range) => edits.addEntity(result, { ...span, ...range }), edits.updateEntity(edit, entity));
  commitStep({ ...createEditStep(), pin }, propagated);
  const { count } = await pin.response;
  if (state.edit !== propagated) return;
  const values = { name: text.slice(entity), type: entity.type, here: occurrences.length, count };
  if (count === null) showNotice(_("“%(name)s” as %(type)s. Marked in this sentence: %(here)s. It goes no further, as this sentence is annotated blind.", values));
  else showNotice(_("“%(name)s” as %(type)s. Marked in this sentence: %(here)s. Suggested in other sentences: %(count)s.", values), "success");
});
