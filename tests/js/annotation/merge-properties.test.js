// Properties of the merge, over edits that the editor's own operations produce. FAST_CHECK_RUNS makes a longer run.

import assert from "node:assert/strict";
import { test } from "node:test";

import * as fc from "fast-check";

import { createDraft, transferDraft } from "../../../static/js/annotation/model/drafts.js";
import * as edits from "../../../static/js/annotation/model/edit.js";
import { confirmEntity, conflicts as entitiesConflict, isSuggestion } from "../../../static/js/annotation/model/entities.js";
import { mergeEdits, subtract } from "../../../static/js/annotation/model/merge.js";
import { contains, isSameRange, overlaps, sortRanges } from "../../../static/js/annotation/model/ranges.js";
import { makeEdit, makeSentence } from "../factories.js";

fc.configureGlobal({ seed: 2547, numRuns: Number(process.env.FAST_CHECK_RUNS ?? 300) });

const TEXT = "กขคงจฉชซญดตถ";
const anyOffset = fc.integer({ min: 1, max: TEXT.length - 1 });
const anyRange = fc.tuple(fc.nat(TEXT.length - 1), fc.integer({ min: 1, max: 5 })).map(([start, length]) => ({ start, end: Math.min(start + length, TEXT.length) }));
const anyType = fc.constantFrom("P", "L");
const anyDecision = fc.constantFrom({ status: "done", flagged: false }, { status: "excluded", flagged: false }, { status: "partial", flagged: true });

const OPERATIONS = {
  add: (edit, { range, type }) => (edits.findConflicts(edit, range).length ? edit : edits.addEntity(edit, { ...range, type })),
  delete: (edit, { entity }) => (entity ? edits.removeEntity(edit, entity) : edit),
  confirm: (edit, { entity }) => (entity ? edits.updateEntity(edit, entity) : edit),
  retype: (edit, { entity, type }) => (entity ? edits.updateEntity(edit, entity, { type }) : edit),
  markUncertain: (edit, { entity }) => (entity ? edits.updateEntity(edit, entity, { uncertain: true }) : edit),
  moveEnd: (edit, { entity, range }) => (entity?.start < range.end && edits.moveFocus({ edit, focus: entity }, { start: entity.start, end: range.end })?.edit) || edit,
  abbreviate: (edit, { range }) => edits.toggleAbbreviation(edit, range),
  splitWord: (edit, { range }) => edits.addBoundary(edit, range.start),
  joinWords: (edit, { range }) => edits.mergeWords(edit, range),
  note: (edit, { type }) => ({ ...edit, note: `note ${type}` }),
};
const anyOperations = fc.array(fc.record({ name: fc.constantFrom(...Object.keys(OPERATIONS)), range: anyRange, type: anyType, index: fc.nat(5) }), { maxLength: 5 });

function applyOperations(base, operations) {
  return operations.reduce((edit, operation) => OPERATIONS[operation.name](edit, { ...operation, entity: edit.entities[operation.index % edit.entities.length] }), base);
}

const anyBase = fc.tuple(fc.array(fc.tuple(anyRange, anyType, fc.boolean()), { maxLength: 5 }), fc.uniqueArray(anyOffset)).map(([spans, offsets]) => {
  const entities = [];
  for (const [range, type, isSuggested] of spans) {
    if (!entities.some((entity) => entitiesConflict(entity, range))) entities.push({ ...range, type, ...(isSuggested && { confidence: 0.8 }) });
  }
  return makeEdit({ entities: sortRanges(entities), boundaries: [0, ...offsets.toSorted((a, b) => a - b), TEXT.length] });
});

/** Return the edit that the server sends after a save of `edit` with `decision`. */
const getSavedEdit = (edit, decision) => ({ ...edit, ...decision, entities: decision.status === "done" ? edit.entities.map(confirmEntity) : edit.entities });

const anyVersions = fc.tuple(anyBase, anyOperations, fc.option(anyDecision), anyOperations, anyDecision).map(([base, localOperations, localDecision, remoteOperations, remoteDecision]) => ({
  base,
  local: { ...applyOperations(base, localOperations), ...localDecision },
  remote: getSavedEdit(applyOperations(base, remoteOperations), remoteDecision),
}));

function testMerge(name, check) {
  test(`mergeEdits ${name}`, () => fc.assert(fc.property(anyVersions, (versions) => void check(versions, mergeEdits(versions.base, versions.local, versions.remote)))));
}

const listConfirmed = (spans) => spans.filter((span) => !isSuggestion(span));
const isReported = (conflicts, kind, span) => conflicts.some((conflict) => conflict.kind === kind && isSameRange(conflict.range, span));
const assertSameEdit = (actual, expected) => assert.ok(edits.isSameEdit(actual, expected), JSON.stringify({ actual, expected }));

testMerge("returns the side that changed when the other did not", ({ base, local, remote }) => {
  assertSameEdit(mergeEdits(base, base, remote).edit, remote);
  const { edit, conflicts } = mergeEdits(base, local, base);
  assertSameEdit(edit, local);
  assert.deepEqual(conflicts, []);
});

testMerge("reports no conflict between equal changes", ({ base, remote }) => {
  const { edit, conflicts } = mergeEdits(base, remote, remote);
  assertSameEdit(edit, remote);
  assert.deepEqual(conflicts, []);
});

testMerge("gives an edit that survives a reload", ({ remote }, { edit }) => assertSameEdit(mergeEdits(remote, edit, remote).edit, edit));

testMerge("gives an annotation that the server accepts", (versions, { edit }) => {
  for (const [spans, cannotCoexist] of [[edit.entities, entitiesConflict], [edit.abbreviations, overlaps]]) {
    assert.deepEqual(spans.filter((span, index) => spans.slice(0, index).some((other) => cannotCoexist(span, other))), []);
  }
  assert.deepEqual([edit.boundaries[0], edit.boundaries.at(-1)], [0, TEXT.length]);
});

testMerge("keeps every local addition, and invents no span", ({ base, local, remote }, { edit }) => {
  for (const field of ["entities", "abbreviations"]) {
    assert.deepEqual(subtract(subtract(local[field], base[field]), edit[field]), []);
    assert.deepEqual(subtract(edit[field], [...local[field], ...remote[field]]), []);
  }
  assert.deepEqual(subtract(subtract(local.boundaries, base.boundaries), edit.boundaries), []);
});

testMerge("never brings back a local deletion, whatever type it has gained", ({ base, local }, { edit }) => {
  const deleted = base.entities.filter((entity) => !local.entities.some((other) => isSameRange(other, entity)));
  assert.deepEqual(deleted.filter((entity) => edits.findEntityAt(edit, entity)), []);
});

testMerge("brings back a remote deletion only with a conflict", ({ base, remote }, { edit, conflicts }) => {
  const deleted = (remote.status === "done" ? base.entities : listConfirmed(base.entities)).filter((entity) => !remote.entities.some((other) => overlaps(other, entity)));
  assert.deepEqual(deleted.filter((entity) => edits.findEntityAt(edit, entity) && !isReported(conflicts, "restored", entity)), []);
});

testMerge("reports exactly the remote spans that it loses", ({ base, local, remote }, { edit, conflicts }) => {
  const findLost = (field) => subtract(subtract(listConfirmed(remote[field]), edit[field]), subtract(base[field], local[field]));
  assert.deepEqual(conflicts.filter(({ kind }) => kind === "replaced").map(({ range }) => range), findLost("entities").map(({ start, end }) => ({ start, end })));
  assert.deepEqual(findLost("abbreviations").filter((span) => !isReported(conflicts, "abbreviation", span)), []);
});

testMerge("loses no note, and no remote word boundary without a conflict", ({ base, local, remote }, { edit, conflicts }) => {
  assert.ok(edit.note.includes(local.note) && edit.note.includes(remote.note));
  const isInReportedWord = (offset) => conflicts.some(({ kind, range }) => kind === "word" && range.start < offset && offset < range.end);
  assert.deepEqual(subtract(subtract(remote.boundaries, base.boundaries), edit.boundaries).filter((offset) => !isInReportedWord(offset)), []);
});

testMerge("keeps a pending decision, and reports an exclusion or a flag that it would clear", ({ local, remote }, { edit, conflicts }) => {
  assert.deepEqual(edits.getDecision(edit), edits.getDecision(local.status === "todo" ? remote : local));
  const kinds = conflicts.map(({ kind }) => kind);
  assert.equal(kinds.includes("excluded"), remote.status === "excluded" && local.status !== "excluded");
  assert.equal(kinds.includes("flagged"), remote.flagged && !local.flagged);
});

test("transferDraft carries each entity to its part of a split or reports it, and a join reunites them", () => {
  const checkSplit = (base, operations, splitOffset) => {
    fc.pre(!base.entities.some(({ start, end }) => start < splitOffset && splitOffset < end));
    const parent = makeSentence({ ...base, text: TEXT });
    const local = applyOperations(base, operations);
    let joinedDraft = null;
    for (const window of [{ start: 0, end: splitOffset }, { start: splitOffset, end: TEXT.length }]) {
      const toPart = (spans) => spans.filter((span) => contains(window, span)).map((span) => ({ ...span, start: span.start - window.start, end: span.end - window.start }));
      const part = makeSentence({ text: TEXT.slice(window.start, window.end), entities: toPart(base.entities), boundaries: [0, window.end - window.start] });
      const draft = transferDraft(createDraft(parent, base, local), part, -window.start, null);
      assert.deepEqual(draft.edit.entities, toPart(local.entities));
      const cut = local.entities.filter((entity) => overlaps(entity, window) && !contains(window, entity));
      assert.deepEqual(draft.conflicts.filter(({ kind, type }) => kind === "cut" && type).map(({ text }) => text), cut.map(({ start, end }) => TEXT.slice(start, end)));
      joinedDraft = transferDraft(draft, parent, window.start, joinedDraft);
    }
    assert.deepEqual(joinedDraft.edit.entities, local.entities.filter(({ start, end }) => end <= splitOffset || splitOffset <= start));
  };
  fc.assert(fc.property(anyBase, anyOperations, anyOffset, checkSplit));
});
