// An edit is the working annotation of one sentence: { entities, boundaries, abbreviations, note, status, flagged }.
// `status` and `flagged` differ from the server's only while a save that sets them has not succeeded.
// `boundaries` are the sorted offsets between words. Edits are immutable: each function returns a new one.

import { confirmEntity, conflicts, ENTITY_ATTRIBUTES, isSameEntity, isSuggestion, supersedes } from "./entities.js";
import { boundariesToPairs, contains, isSameRange, overlaps, pairsToRanges, sortRanges, sortUniqueOffsets, toRange } from "./ranges.js";

/** Create the edit that the API's `sentence` opens with: its saved entities and the model's suggestions. */
export function createEdit(sentence) {
  return {
    entities: sortRanges([...sentence.spans, ...sentence.suggestions]),
    boundaries: sortUniqueOffsets(sentence.words.flat()),
    abbreviations: pairsToRanges(sentence.abbreviations),
    note: sentence.note,
    status: sentence.status,
    flagged: sentence.flagged,
  };
}

export const getDecision = ({ status, flagged }) => ({ status, flagged });
export const isSameDecision = (a, b) => a.status === b.status && a.flagged === b.flagged;

/** Return the API's `{ spans, words, abbreviations, note, status, flagged }` for saving `edit`. */
export function toAnnotation(edit) {
  // Only finishing a sentence accepts its suggestions. Otherwise they are no annotator's work, and are omitted.
  const spans = edit.status === "done" ? edit.entities.map(confirmEntity) : edit.entities.filter((entity) => !isSuggestion(entity));
  return {
    spans,
    words: boundariesToPairs(getWordBoundaries({ ...edit, entities: spans })),
    abbreviations: edit.abbreviations.map(({ start, end }) => [start, end]),
    note: edit.note,
    ...getDecision(edit),
  };
}

/** Return an equality key for an entity, range or offset. It ignores the confidence value, which drifts as the model learns. */
export function getEqualityKey(value) {
  if (typeof value === "number") return value;
  const attributes = ENTITY_ATTRIBUTES.map((attribute) => value[attribute] || "");
  return JSON.stringify([value.start, value.end, value.type, isSuggestion(value), attributes]);
}

export function isSameEdit(a, b) {
  const isSameValue = (value, other) => value === other || getEqualityKey(value) === getEqualityKey(other);
  const isSameField = (field) => a[field].length === b[field].length && a[field].every((value, index) => isSameValue(value, b[field][index]));
  return a.note === b.note && isSameDecision(a, b) && ["entities", "boundaries", "abbreviations"].every(isSameField);
}

const removeSuggestions = (edit) => ({ ...edit, entities: edit.entities.filter((entity) => !isSuggestion(entity)) });

/** Return whether `edit` has work that `base` lacks. In a flagged sentence, changes to the suggestions alone do not count. */
export function hasUnsavedWork(base, edit) {
  return base.flagged ? !isSameEdit(removeSuggestions(base), removeSuggestions(edit)) : !isSameEdit(base, edit);
}

export const findEntityAt = (edit, range) => edit.entities.find((entity) => isSameRange(entity, range));

/** Return the confirmed entities that conflict with an entity at `range`. */
export const findConflicts = (edit, range) => edit.entities.filter((entity) => !isSuggestion(entity) && conflicts(entity, range));

/** Add `entity`, and remove the entities that it supersedes. */
export function addEntity(edit, entity) {
  return { ...edit, entities: sortRanges([...edit.entities.filter((other) => !supersedes(entity, other)), entity]) };
}

export function removeEntity(edit, entity) {
  return { ...edit, entities: edit.entities.filter((other) => !isSameEntity(other, entity)) };
}

/** Confirm `entity`, and apply `changes` to its type or attributes. */
export function updateEntity(edit, entity, changes = {}) {
  const entities = edit.entities.map((other) => (isSameEntity(other, entity) ? { ...confirmEntity(other), ...changes } : other));
  return { ...edit, entities };
}

/** Return the `{ edit, focus }` after moving `focus`, an entity or a selection, to `range`. Return null on a conflict. */
export function moveFocus({ edit, focus }, range) {
  const entity = edit.entities.find((other) => isSameEntity(other, focus));
  if (!entity) return { edit, focus: range };
  const remainder = removeEntity(edit, entity);
  if (findConflicts(remainder, range).length) return null;
  const moved = { ...confirmEntity(entity), ...range };
  // Suggestions that were already nested in the entity are preserved.
  const nested = remainder.entities.filter((other) => contains(entity, other) && contains(range, other) && !isSameRange(range, other));
  return { edit: nested.reduce(addEntity, addEntity(remainder, moved)), focus: moved };
}

/** Return the start and end offsets of every entity and abbreviation. */
export function getSpanBoundaries(edit) {
  return [...edit.entities, ...edit.abbreviations].flatMap(({ start, end }) => [start, end]);
}

/** Return all word boundaries. Span boundaries are derived and not stored, so moving a span leaves no stale boundary. */
export function getWordBoundaries(edit) {
  return sortUniqueOffsets([...edit.boundaries, ...getSpanBoundaries(edit)]);
}

export function addBoundary(edit, offset) {
  return { ...edit, boundaries: sortUniqueOffsets([...edit.boundaries, offset]) };
}

/** Make the range exactly one word. */
export function mergeWords(edit, { start, end }) {
  const outside = edit.boundaries.filter((offset) => offset < start || offset > end);
  return { ...edit, boundaries: sortUniqueOffsets([...outside, start, end]) };
}

/** Add an abbreviation at `range`, and remove those that overlap it. */
export function addAbbreviation(edit, range) {
  const others = edit.abbreviations.filter((abbreviation) => !overlaps(abbreviation, range));
  return { ...edit, abbreviations: sortRanges([...others, toRange(range)]) };
}

/** Remove the abbreviation that contains `range`, or add one if there is none. */
export function toggleAbbreviation(edit, range) {
  const others = edit.abbreviations.filter((abbreviation) => !contains(abbreviation, range));
  return others.length < edit.abbreviations.length ? { ...edit, abbreviations: others } : addAbbreviation(edit, range);
}
