// Pure edits of a concordance line, as the server serialises it: { sentence, start, end, name, words, flipped }.
// `start` and `end` are the keyword's range, `name` is its entity or null, and `flipped` is the entity's metonymic counterpart type.
// An edit returns the replacement entity, null to delete the entity, or undefined for no change.

export function setType({ name: entity, start, end }, type) {
  return entity?.type === type ? undefined : { start, end, ...entity, type };
}

export function toggleMetonymy({ name: entity, flipped: counterpartType }) {
  return counterpartType ? { ...entity, type: counterpartType } : undefined;
}

export function deleteEntity({ name: entity }) {
  return entity ? null : undefined;
}

/** Move the entity's `side` ("start" or "end") by one word in `direction` (1 or -1). */
export function moveBoundary({ name: entity, words }, { side, direction }) {
  if (!entity) return undefined;
  const offsets = words.map(([start, end]) => (side === "start" ? start : end));
  const target = direction > 0 ? offsets.find((offset) => offset > entity[side]) : offsets.findLast((offset) => offset < entity[side]);
  const moved = { ...entity, [side]: target };
  return moved.start < moved.end ? moved : undefined;
}

/** Return `line` with `entity` (or null) as its entity. A keyword that spanned the whole entity takes its new range. */
export function replaceEntity(line, entity) {
  const keywordWasEntity = line.name?.start === line.start && line.name?.end === line.end;
  return { ...line, ...(entity && keywordWasEntity && { start: entity.start, end: entity.end }), name: entity };
}
