// A draft is an unsaved edit, with what a merge needs: { text, baseRevision, base, edit, sentEdits, conflicts }.
// `sentEdits` are the edits of saves that got no response. `conflicts` are those of earlier merges that the user has
// not yet acted on. They hold the `text` of their range, so they stay valid through a split or a join.

import { createEdit, getDecision, isSameDecision, isSameEdit, toAnnotation } from "./edit.js";
import { isSuggestion } from "./entities.js";
import { mergeEdits, subtract } from "./merge.js";
import { contains, overlaps, sortUniqueOffsets } from "./ranges.js";
import { countCodePoints } from "./sentence-text.js";

/** Return the ID of the revision that `sentence` displays. In adjudication, that is the latest revision of the dispute. */
export const getRevisionId = (sentence) => sentence.adjudicates ?? sentence.based_on;

export function createDraft(sentence, base, edit, { sentEdits = [], conflicts = [] } = {}) {
  return { text: sentence.text, baseRevision: getRevisionId(sentence), base, edit, sentEdits, conflicts };
}

const sliceText = (text, { start, end }) => Array.from(text).slice(start, end).join("");

function describeConflict({ range, ...conflict }, text) {
  return range ? { ...conflict, text: sliceText(text, range) } : conflict;
}

/** Return whether saving `edit` stores `remote`. Words and abbreviations are ignored, because the server adds predicted ones. */
function isStoredAs(edit, remote) {
  const getStored = (other) => ({ ...other, entities: toAnnotation(other).spans, boundaries: [], abbreviations: [] });
  return isSameEdit(getStored(edit), getStored(remote));
}

/**
 * Merge `draft` into `remote`, an edit of `sentence`, and return `{ draft, cause }`.
 * `cause` is null if the revision is the draft's own, "ownSave" if it is one of its `sentEdits`, and otherwise "otherSave".
 */
export function rebaseDraft(draft, sentence, remote = createEdit(sentence)) {
  const isSameRevision = draft.baseRevision === getRevisionId(sentence);
  // A draft of version 0.1.0 has no decision. Unless the revision is the same, any remote decision is reported.
  const defaults = isSameRevision ? getDecision(remote) : { status: "todo", flagged: false };
  const [base, local] = [{ ...defaults, ...draft.base }, { ...defaults, ...draft.edit }];
  const storedEdit = isSameRevision ? undefined : draft.sentEdits.findLast((edit) => isStoredAs(edit, remote));
  // A stored save is the common ancestor. Otherwise, reverting a part of it would look like no change.
  const { edit, conflicts } = mergeEdits(storedEdit ? { ...storedEdit, ...getDecision(base) } : base, local, remote);
  const cause = isSameRevision ? null : storedEdit ? "ownSave" : "otherSave";
  // Otherwise `remote` differs only by the model's predictions or by the user's own work.
  const newConflicts = cause === "otherSave" ? conflicts.map((conflict) => describeConflict(conflict, sentence.text)) : [];
  const sentEdits = isSameRevision ? draft.sentEdits : [];
  return { draft: createDraft(sentence, createEdit(sentence), edit, { sentEdits, conflicts: [...draft.conflicts, ...newConflicts] }), cause };
}

/** Return the part of `edit` in `window`, with offsets relative to `origin`. A span that crosses an end of `window` is clipped. */
function clipEdit(edit, window, origin) {
  const clipOffset = (offset) => Math.min(Math.max(offset, window.start), window.end) - origin;
  const clipSpans = (spans) =>
    spans.filter((span) => overlaps(span, window)).map((span) => ({ ...span, start: clipOffset(span.start), end: clipOffset(span.end) }));
  return {
    ...edit,
    entities: clipSpans(edit.entities),
    abbreviations: clipSpans(edit.abbreviations),
    boundaries: sortUniqueOffsets(edit.boundaries.map(clipOffset)),
  };
}

/**
 * Merge the `draft` of a retired sentence into `successor`, where offset p of the retired text is p + `offset`.
 * `successorDraft` is the successor's own draft, or null. Return the successor's new draft.
 */
export function transferDraft(draft, successor, offset, successorDraft) {
  const window = { start: Math.max(-offset, 0), end: Math.min(countCodePoints(successor.text) - offset, countCodePoints(draft.text)) };
  const own = successorDraft ? rebaseDraft(successorDraft, successor).draft : createDraft(successor, createEdit(successor), createEdit(successor));
  // Other text means that the draft belongs to a database that was replaced.
  if (sliceText(draft.text, window) !== sliceText(successor.text, { start: window.start + offset, end: window.end + offset })) return own;

  const findCut = (field) => subtract(draft.edit[field], draft.base[field]).filter((span) => overlaps(span, window) && !contains(window, span));
  const [cutEntities, cutAbbreviations] = [findCut("entities"), findCut("abbreviations")];
  const uncut = { ...draft.edit, entities: subtract(draft.edit.entities, cutEntities), abbreviations: subtract(draft.edit.abbreviations, cutAbbreviations) };
  const cutConflicts = [...cutEntities, ...cutAbbreviations]
    .filter((span) => !isSuggestion(span))
    .map((span) => ({ kind: "cut", text: sliceText(draft.text, span), ...(span.type && { type: span.type }) }));
  const [base, edit] = [draft.base, uncut].map((other) => clipEdit(other, window, -offset));
  // A decision on one sentence does not extend to the text that a join has added.
  const isJoin = window.end - window.start < countCodePoints(successor.text);
  const local = isJoin && !isSameDecision(base, edit) ? { ...edit, ...getDecision(base) } : edit;
  const conflicts = [...own.conflicts, ...draft.conflicts, ...cutConflicts];
  return rebaseDraft({ baseRevision: null, base, edit: local, sentEdits: [], conflicts }, successor, own.edit).draft;
}

/**
 * Return the draft that preserves the suggestions of a flagged sentence as the user left them, or null if none is needed.
 * A flag stores no suggestions, and the server neither remembers a deleted one nor suggests one that overlaps an entity.
 */
export function createSuggestionDraft(sentence, base, edit) {
  const confirmed = edit.entities.filter((entity) => !isSuggestion(entity));
  const overlapsConfirmed = (span) => confirmed.some((entity) => overlaps(entity, span));
  const [nested, separate] = [true, false].map((isNested) => edit.entities.filter((span) => isSuggestion(span) && overlapsConfirmed(span) === isNested));
  const deleted = subtract(base.entities, edit.entities).filter((span) => !overlapsConfirmed(span));
  if (!nested.length && !deleted.length) return null;
  const suggestions = deleted.map((span) => ({ confidence: 1, ...span }));
  return { ...createDraft(sentence, { ...edit, entities: [...confirmed, ...separate, ...suggestions] }, edit), baseRevision: null };
}
