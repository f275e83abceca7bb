// An entity is `{ start, end, type }` with optional ENTITY_ATTRIBUTES. One with a `confidence` is an unconfirmed suggestion.

import { contains, crosses, isSameRange } from "./ranges.js";

export const UNTYPED = "?";
export const METONYMY_COUNTERPARTS = { L: "LO", LO: "L", O: "OL", OL: "O" };
export const ENTITY_ATTRIBUTES = ["note", "canonical", "uncertain", "mixed", "metonymy"];

export const isSuggestion = (entity) => entity.confidence !== undefined;
export const isUnresolved = (entity) => entity.type === UNTYPED || isSuggestion(entity);
export const isSameEntity = (a, b) => isSameRange(a, b) && a.type === b.type;

/** Return whether two entities cannot coexist in a sentence. Nested entities can. */
export const conflicts = (a, b) => crosses(a, b) || isSameRange(a, b);

/** Return whether adding `entity` removes `other`: a conflicting entity, or a suggestion that it contains. */
export const supersedes = (entity, other) => conflicts(entity, other) || (isSuggestion(other) && contains(entity, other));

/** Return a copy of `entity` that is not a suggestion. */
export function confirmEntity(entity) {
  const confirmed = { ...entity };
  delete confirmed.confidence;
  return confirmed;
}

/** Return the entity that most needs review: an untyped one, else the suggestion of least confidence, else undefined. */
export function findLeastConfident(entities) {
  const getConfidence = (entity) => (entity.type === UNTYPED ? -1 : entity.confidence);
  return entities.filter(isUnresolved).toSorted((a, b) => getConfidence(a) - getConfidence(b))[0];
}

/** Format `confidence` (0 to 1) as a percentage. The maximum is 99%, because a model is never certain. */
export const formatConfidence = (confidence) => `${Math.min(Math.floor(confidence * 100), 99)}%`;
