// The three-way merge of edits. `local` and `remote` both descend from `base`.
//
// A conflict is `{ kind, range?, type? }`. The local change wins, and the conflict describes what the user must check:
//   "replaced"      a remote entity that the result lacks
//   "restored"      a local entity that derives from one that the remote side deleted
//   "abbreviation"  an abbreviation that was replaced or restored
//   "word"          a word whose boundaries both sides changed
//   "note"          both sides changed the note, and the result has both
//   "done", "excluded", "flagged"  the remote decision, which a save of the local edit overrides

import { getDecision, getEqualityKey, getSpanBoundaries, isSameDecision } from "./edit.js";
import { conflicts as entitiesConflict, isSuggestion } from "./entities.js";
import { boundariesToPairs, isSameRange, overlaps, pairsToRanges, sortRanges, sortUniqueOffsets, toRange } from "./ranges.js";

/** Return the entities, ranges or offsets in `values` that are not in `excluded`. */
export function subtract(values, excluded) {
  const excludedKeys = new Set(excluded.map(getEqualityKey));
  return values.filter((value) => !excludedKeys.has(getEqualityKey(value)));
}

const isConfirmed = (span) => !isSuggestion(span);
const hasSameRange = (spans, span) => spans.some((other) => isSameRange(other, span));

/** Return the `removed` and `added` spans that lead from `base` to `spans`, and `findReplacements` of a removed span. */
function diffSpans(base, spans) {
  const [removed, added] = [subtract(base, spans), subtract(spans, base)];
  // Spans have no identity. Equal ranges are paired first, so that nested spans are not mistaken for each other.
  const moved = added.filter((span) => !hasSameRange(removed, span));
  const findReplacements = (original) =>
    hasSameRange(added, original) ? added.filter((span) => isSameRange(span, original)) : moved.filter((span) => overlaps(span, original));
  return { removed, added, findReplacements };
}

/**
 * Merge entities or abbreviations, and return `{ spans, replaced, restored }`.
 * `isRemoteDone` means that a suggestion which `remote` lacks was rejected by a user, and not withdrawn by the model.
 */
function mergeSpans(base, local, remote, cannotCoexist, isRemoteDone) {
  const [localDiff, remoteDiff] = [diffSpans(base, local), diffSpans(base, remote)];
  const [localOnly, remoteOnly] = [subtract(localDiff.added, remote), new Set(subtract(remoteDiff.added, local))];
  const [overridden, restored] = [new Set(), new Set()];
  for (const original of subtract(localDiff.removed, remote)) {
    const remoteReplacements = remoteDiff.findReplacements(original);
    const localReplacements = localDiff.findReplacements(original);
    // A local replacement that is only a suggestion is no decision, so it overrides nothing.
    if (localReplacements.length && localReplacements.every(isSuggestion)) continue;
    for (const span of remoteReplacements) if (remoteOnly.has(span)) overridden.add(span);
    if (!remoteReplacements.length && (isRemoteDone || isConfirmed(original))) {
      for (const span of localReplacements) if (isConfirmed(span) && localOnly.includes(span)) restored.add(span);
    }
  }

  const confirmed = localOnly.filter(isConfirmed);
  const isOverriddenBy = (span, localSpan) => {
    if (cannotCoexist(span, localSpan)) return true;
    if (!remoteOnly.has(span) || !overlaps(span, localSpan)) return false;
    // Nested spans of one type that were added independently are two readings of one mention.
    return isSuggestion(span) ? !hasSameRange(local, span) : span.type === localSpan.type && !hasSameRange(local, span);
  };
  const candidates = subtract(remote, localDiff.removed);
  for (const span of candidates) if (confirmed.some((localSpan) => isOverriddenBy(span, localSpan))) overridden.add(span);
  const retained = candidates.filter((span) => !overridden.has(span));

  const isBlockedBy = (suggestion, span) =>
    isConfirmed(span) && (cannotCoexist(suggestion, span) || (remoteOnly.has(span) && overlaps(suggestion, span)));
  const suggestions = isRemoteDone ? [] : localOnly.filter((span) => isSuggestion(span) && !retained.some((other) => isBlockedBy(span, other)));
  const remoteSpans = retained.filter((span) => !suggestions.some((suggestion) => cannotCoexist(span, suggestion)));
  return {
    spans: sortRanges([...remoteSpans, ...confirmed, ...suggestions]),
    replaced: sortRanges([...overridden].filter(isConfirmed)),
    restored: sortRanges([...restored]),
  };
}

const isInside = (range, offset) => range.start < offset && offset < range.end;
const containsAny = (range, offsets) => offsets.some((offset) => isInside(range, offset));

/** Return the words of `edit` that join words of `base`. */
function findJoinedWords(base, edit) {
  const removed = subtract(base.boundaries, edit.boundaries);
  return pairsToRanges(boundariesToPairs(edit.boundaries)).filter((word) => containsAny(word, removed));
}

/** Merge the word boundaries, and return `{ boundaries, conflictingWords }`. `spanBoundaries` are those of the merged spans. */
function mergeBoundaries(base, local, remote, spanBoundaries) {
  const [localAdded, remoteAdded] = [local, remote].map((edit) => subtract(edit.boundaries, base.boundaries));
  const localWords = findJoinedWords(base, local);
  const retained = remote.boundaries.filter((offset) => !localWords.some((word) => isInside(word, offset)));
  const remoteSplits = [...remoteAdded, ...subtract(spanBoundaries, getSpanBoundaries(local))];
  const localSplits = subtract([...localAdded, ...subtract(getSpanBoundaries(local), getSpanBoundaries(base))], getSpanBoundaries(remote));
  return {
    boundaries: sortUniqueOffsets([...retained, ...localAdded]),
    conflictingWords: [
      ...localWords.filter((word) => containsAny(word, remoteSplits)),
      ...findJoinedWords(base, remote).filter((word) => containsAny(word, localSplits)),
    ],
  };
}

/** Merge the notes, and return `{ note, isConflict }`. */
function mergeNotes(base, local, remote) {
  if (local === base || local === remote) return { note: remote, isConflict: false };
  if (remote === base) return { note: local, isConflict: false };
  // A join concatenates the notes of two sentences, so the base is then one line of the remote note.
  const remoteLines = remote.split("\n").filter((line) => line !== base && line !== local);
  return { note: [...remoteLines, local].filter(Boolean).join("\n"), isConflict: true };
}

/** Return the conflicts between the remote status and flag, and a save of `local`. */
function findDecisionConflicts(base, local, remote) {
  const isSetAside = local.status === "excluded" || local.flagged;
  return [
    remote.status === "done" && base.status !== "done" && isSetAside && { kind: "done" },
    remote.status === "excluded" && base.status !== "excluded" && local.status !== "excluded" && { kind: "excluded" },
    remote.flagged && !base.flagged && !local.flagged && { kind: "flagged" },
  ].filter(Boolean);
}

/** Apply to `remote` the changes that led from `base` to `local`, and return `{ edit, conflicts }`. */
export function mergeEdits(base, local, remote) {
  const entities = mergeSpans(base.entities, local.entities, remote.entities, entitiesConflict, remote.status === "done");
  const abbreviations = mergeSpans(base.abbreviations, local.abbreviations, remote.abbreviations, overlaps, false);
  const spans = { entities: entities.spans, abbreviations: abbreviations.spans };
  const { boundaries, conflictingWords } = mergeBoundaries(base, local, remote, getSpanBoundaries(spans));
  const { note, isConflict: hasNoteConflict } = mergeNotes(base.note, local.note, remote.note);
  const toConflicts = (kind, ranges) => ranges.map((range) => ({ kind, range: toRange(range), ...(range.type && { type: range.type }) }));
  return {
    edit: { ...spans, boundaries, note, ...getDecision(isSameDecision(base, local) ? remote : local) },
    conflicts: [
      ...findDecisionConflicts(base, local, remote),
      ...toConflicts("replaced", entities.replaced),
      ...toConflicts("restored", entities.restored),
      ...toConflicts("abbreviation", [...abbreviations.replaced, ...abbreviations.restored]),
      ...toConflicts("word", conflictingWords),
      ...(hasNoteConflict ? [{ kind: "note" }] : []),
    ],
  };
}
