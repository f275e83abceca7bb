import assert from "node:assert/strict";
import { test } from "node:test";

import * as edits from "../../../static/js/annotation/model/edit.js";
import { makeEdit, makeEntity, makeSuggestion } from "../factories.js";

test("createEdit orders saved entities and suggestions, outer first", () => {
  const [inner, outer] = [makeEntity(0, 4, "L"), makeSuggestion(0, 6, "O")];
  const sentence = { spans: [inner], suggestions: [outer], words: [[0, 4], [4, 6], [6, 10]], abbreviations: [[4, 6]], note: "n", status: "todo", flagged: false };
  assert.deepEqual(edits.createEdit(sentence), makeEdit({ entities: [outer, inner], abbreviations: [{ start: 4, end: 6 }], note: "n" }));
});

test("toAnnotation accepts suggestions only for a finished sentence", () => {
  const edit = makeEdit({ entities: [makeEntity(0, 4, "P"), makeSuggestion(7, 10, "L")], abbreviations: [{ start: 4, end: 6 }] });
  assert.deepEqual(edits.toAnnotation({ ...edit, status: "done" }), {
    spans: [makeEntity(0, 4, "P"), makeEntity(7, 10, "L")], words: [[0, 4], [4, 6], [6, 7], [7, 10]], abbreviations: [[4, 6]], note: "", status: "done", flagged: false,
  });
  assert.deepEqual(edits.toAnnotation({ ...edit, status: "partial", flagged: true }), {
    spans: [makeEntity(0, 4, "P")], words: [[0, 4], [4, 6], [6, 10]], abbreviations: [[4, 6]], note: "", status: "partial", flagged: true,
  });
});

test("isSameEdit ignores confidence drift and empty attributes, and detects other changes", () => {
  const edit = makeEdit({ entities: [makeSuggestion(0, 4, "P", 0.5)] });
  assert.ok(edits.isSameEdit(edit, { ...edit, entities: [{ ...makeSuggestion(0, 4, "P", 0.9), uncertain: false }] }));
  for (const change of [
    { entities: [makeEntity(0, 4, "P")] },
    { entities: [makeSuggestion(0, 4, "L")] },
    { entities: [{ ...makeSuggestion(0, 4, "P"), canonical: "c" }] },
    { boundaries: [0, 10] },
    { abbreviations: [{ start: 0, end: 4 }] },
    { note: "n" },
    { status: "excluded" },
    { flagged: true },
  ]) assert.equal(edits.isSameEdit(edit, { ...edit, ...change }), false, JSON.stringify(change));
});

test("addEntity removes crossing entities and contained suggestions, and keeps nested entities", () => {
  const [nested, added] = [makeEntity(0, 2, "L"), makeEntity(0, 6, "O")];
  const edit = makeEdit({ entities: [nested, makeSuggestion(2, 4, "P"), makeEntity(4, 10, "P")] });
  assert.deepEqual(edits.addEntity(edit, added).entities, [added, nested]);
  assert.equal(edit.entities.length, 3);
});

test("updateEntity confirms and changes only the given entity", () => {
  const [first, second] = [makeSuggestion(0, 4, "P"), makeSuggestion(6, 10, "L")];
  assert.deepEqual(edits.updateEntity(makeEdit({ entities: [first, second] }), first, { type: "O" }).entities, [makeEntity(0, 4, "O"), second]);
});

test("moveFocus keeps suggestions that were nested and removes newly covered ones", () => {
  const [outer, nested] = [makeSuggestion(0, 6, "O"), makeSuggestion(4, 6, "L")];
  const edit = makeEdit({ entities: [outer, nested, makeSuggestion(6, 10, "P")] });
  const moved = makeEntity(0, 10, "O");
  assert.deepEqual(edits.moveFocus({ edit, focus: outer }, { start: 0, end: 10 }), { edit: makeEdit({ entities: [moved, nested] }), focus: moved });
});

test("moveFocus rejects an entity that would cross a confirmed one, but moves a selection", () => {
  const edit = makeEdit({ entities: [makeEntity(0, 4, "P"), makeEntity(4, 10, "L")] });
  const range = { start: 0, end: 6 };
  assert.equal(edits.moveFocus({ edit, focus: edit.entities[0] }, range), null);
  assert.deepEqual(edits.moveFocus({ edit, focus: { start: 0, end: 4 } }, range), { edit, focus: range });
});

test("getWordBoundaries includes an entity's boundaries only while it exists", () => {
  const entity = makeEntity(1, 4, "P");
  const edit = makeEdit({ entities: [entity] });
  assert.deepEqual(edits.getWordBoundaries(edit), [0, 1, 4, 6, 10]);
  assert.deepEqual(edits.getWordBoundaries(edits.removeEntity(edit, entity)), [0, 4, 6, 10]);
});

test("mergeWords and addBoundary change the word boundaries", () => {
  assert.deepEqual(edits.mergeWords(makeEdit(), { start: 2, end: 6 }).boundaries, [0, 2, 6, 10]);
  assert.deepEqual(edits.addBoundary(makeEdit(), 5).boundaries, [0, 4, 5, 6, 10]);
});

test("toggleAbbreviation removes a containing abbreviation and replaces an overlapping one", () => {
  const edit = makeEdit({ abbreviations: [{ start: 0, end: 4 }] });
  assert.deepEqual(edits.toggleAbbreviation(edit, { start: 1, end: 3 }).abbreviations, []);
  assert.deepEqual(edits.toggleAbbreviation(edit, makeEntity(2, 6, "O")).abbreviations, [{ start: 2, end: 6 }]);
});
