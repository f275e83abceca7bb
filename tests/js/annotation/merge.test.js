import assert from "node:assert/strict";
import { test } from "node:test";

import { mergeEdits } from "../../../static/js/annotation/model/merge.js";
import { makeEdit, makeEntity, makeSuggestion } from "../factories.js";

const PERSON = makeEntity(0, 4, "P");
const LOCATION = makeEntity(6, 10, "L");

function mergeEntities(...entityLists) {
  const { edit, conflicts } = mergeEdits(...entityLists.map((entities) => makeEdit({ entities })));
  return { entities: edit.entities, conflicts };
}

/** Merge as `mergeEntities` does, into a sentence that was accepted with the `remote` entities. */
function mergeIntoDone(base, local, remote) {
  const { edit, conflicts } = mergeEdits(makeEdit({ entities: base }), makeEdit({ entities: local }), makeEdit({ entities: remote, status: "done" }));
  return { entities: edit.entities, conflicts };
}

const toConflict = (kind, { start, end, type }) => ({ kind, range: { start, end }, type });

test("mergeEdits keeps additions from both sides", () => {
  assert.deepEqual(mergeEntities([], [LOCATION], [PERSON]), { entities: [PERSON, LOCATION], conflicts: [] });
});

test("mergeEdits keeps deletions from both sides", () => {
  assert.deepEqual(mergeEntities([PERSON, LOCATION], [LOCATION], [PERSON]), { entities: [], conflicts: [] });
});

test("mergeEdits does not report an identical addition as a conflict", () => {
  assert.deepEqual(mergeEntities([], [PERSON], [{ ...PERSON }]), { entities: [PERSON], conflicts: [] });
});

test("mergeEdits prefers the local entity and reports the remote one", () => {
  for (const local of [makeEntity(0, 4, "O"), makeEntity(2, 6, "P")]) {
    assert.deepEqual(mergeEntities([], [local], [PERSON]), { entities: [local], conflicts: [toConflict("replaced", PERSON)] });
  }
});

test("mergeEdits prefers a confirmed entity to a suggestion from either side", () => {
  const suggestion = makeSuggestion(0, 4, "O");
  assert.deepEqual(mergeEntities([], [suggestion], [PERSON]), { entities: [PERSON], conflicts: [] });
  assert.deepEqual(mergeEntities([], [PERSON], [suggestion]), { entities: [PERSON], conflicts: [] });
});

test("mergeEdits keeps a suggestion deleted after its confidence has changed", () => {
  assert.deepEqual(mergeEntities([makeSuggestion(0, 4, "P", 0.5)], [], [makeSuggestion(0, 4, "P", 0.7)]).entities, []);
});

test("mergeEdits merges word boundaries and abbreviations", () => {
  const local = makeEdit({ boundaries: [0, 2, 6, 10], abbreviations: [{ start: 0, end: 2 }] });
  const remote = makeEdit({ boundaries: [0, 4, 8, 10], abbreviations: [{ start: 8, end: 10 }] });
  const expected = makeEdit({ boundaries: [0, 2, 8, 10], abbreviations: [{ start: 0, end: 2 }, { start: 8, end: 10 }] });
  assert.deepEqual(mergeEdits(makeEdit(), local, remote).edit, expected);
});

for (const [local, remote, expected] of [
  ["base", "remote", "remote"],
  ["local", "base", "local"],
  ["", "base", ""],
  ["same", "same", "same"],
  ["local", "remote", "remote\nlocal"],
]) {
  test(`mergeEdits merges local note "${local}" with remote note "${remote}"`, () => {
    assert.equal(mergeEdits(...["base", local, remote].map((note) => makeEdit({ note }))).edit.note, expected);
  });
}

const SUGGESTED_LOCATION = makeSuggestion(6, 10, "L");

test("mergeEdits keeps a suggestion deleted that the remote side accepted, and reports it", () => {
  assert.deepEqual(mergeIntoDone([SUGGESTED_LOCATION], [], [LOCATION]), { entities: [], conflicts: [toConflict("replaced", LOCATION)] });
});

test("mergeEdits keeps an entity deleted that the remote side retyped, and reports it", () => {
  const retyped = makeEntity(6, 10, "LO");
  assert.deepEqual(mergeIntoDone([LOCATION], [], [retyped]), { entities: [], conflicts: [toConflict("replaced", retyped)] });
});

test("mergeEdits keeps a suggestion deleted after the model has changed its type or range", () => {
  for (const changed of [makeSuggestion(6, 10, "O"), makeSuggestion(4, 10, "L")]) {
    assert.deepEqual(mergeEntities([SUGGESTED_LOCATION], [], [changed]), { entities: [], conflicts: [] });
  }
});

test("mergeEdits does not nest a shortened entity in its original", () => {
  const shortened = makeEntity(8, 10, "O");
  assert.deepEqual(mergeIntoDone([SUGGESTED_LOCATION], [shortened], [LOCATION]), { entities: [shortened], conflicts: [toConflict("replaced", LOCATION)] });
  assert.deepEqual(mergeIntoDone([SUGGESTED_LOCATION], [SUGGESTED_LOCATION], [shortened]), { entities: [shortened], conflicts: [] });
});

test("mergeEdits nests independent additions only if their types differ", () => {
  const [sameType, otherType] = [makeEntity(4, 10, "L"), makeEntity(4, 10, "O")];
  assert.deepEqual(mergeIntoDone([], [LOCATION], [sameType]), { entities: [LOCATION], conflicts: [toConflict("replaced", sameType)] });
  assert.deepEqual(mergeIntoDone([], [LOCATION], [otherType]), { entities: [otherType, LOCATION], conflicts: [] });
});

test("mergeEdits tells nested suggestions apart", () => {
  const [outer, confirmedOuter] = [makeSuggestion(4, 10, "O"), makeEntity(4, 10, "O")];
  const base = [outer, SUGGESTED_LOCATION];
  assert.deepEqual(mergeIntoDone(base, [outer], [confirmedOuter, LOCATION]), { entities: [confirmedOuter], conflicts: [toConflict("replaced", LOCATION)] });
  assert.deepEqual(mergeEntities(base, [confirmedOuter, SUGGESTED_LOCATION], base).entities, [confirmedOuter, SUGGESTED_LOCATION]);
});

test("mergeEdits reports a local entity whose suggestion a user rejected, but not one that the model withdrew", () => {
  assert.deepEqual(mergeIntoDone([SUGGESTED_LOCATION], [LOCATION], []), { entities: [LOCATION], conflicts: [toConflict("restored", LOCATION)] });
  assert.deepEqual(mergeEntities([SUGGESTED_LOCATION], [LOCATION], []), { entities: [LOCATION], conflicts: [] });
});

test("mergeEdits reports words that one side joined and the other split", () => {
  const [joined, split] = [makeEdit({ boundaries: [0, 6, 10] }), makeEdit({ boundaries: [0, 2, 4, 6, 10] })];
  const conflicts = [{ kind: "word", range: { start: 0, end: 6 } }];
  assert.deepEqual(mergeEdits(makeEdit(), joined, split), { edit: joined, conflicts });
  assert.deepEqual(mergeEdits(makeEdit(), split, joined).conflicts, conflicts);
  assert.deepEqual(mergeEdits(makeEdit(), joined, makeEdit({ entities: [PERSON] })).conflicts, conflicts);
});

const DECISIONS = { none: {}, done: { status: "done" }, excluded: { status: "excluded" }, flagged: { status: "partial", flagged: true } };

for (const [local, remote, expectedDecision, expectedKinds] of [
  ["none", "done", "done", []],
  ["none", "excluded", "excluded", ["excluded"]],
  ["none", "flagged", "flagged", ["flagged"]],
  ["excluded", "none", "excluded", []],
  ["excluded", "done", "excluded", ["done"]],
  ["excluded", "excluded", "excluded", []],
  ["excluded", "flagged", "excluded", ["flagged"]],
  ["flagged", "excluded", "flagged", ["excluded"]],
]) {
  test(`mergeEdits merges the local decision "${local}" with the remote decision "${remote}"`, () => {
    const { edit, conflicts } = mergeEdits(makeEdit(), makeEdit(DECISIONS[local]), makeEdit(DECISIONS[remote]));
    assert.deepEqual([edit, conflicts.map(({ kind }) => kind)], [makeEdit(DECISIONS[expectedDecision]), expectedKinds]);
  });
}
