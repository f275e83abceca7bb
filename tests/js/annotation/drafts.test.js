import assert from "node:assert/strict";
import { test } from "node:test";

import { createDraft, createSuggestionDraft, rebaseDraft, transferDraft } from "../../../static/js/annotation/model/drafts.js";
import { makeEdit, makeEntity, makeSentence, makeSuggestion } from "../factories.js";

const PERSON = makeEntity(0, 4, "P");
const LOCATION = makeEntity(6, 10, "L");
const FIRST_PART = makeSentence({ id: 8, text: "มะลิไป", boundaries: [0, 4, 6] });
const SECOND_PART = makeSentence({ id: 9, text: "น่าน", boundaries: [0, 4] });

const makeDraft = (base, edit, options) => createDraft(makeSentence(), makeEdit(base), makeEdit(edit), options);

test("rebaseDraft keeps the deletion of an entity that a save without a response had added", () => {
  const stored = { entities: [PERSON], status: "done" };
  const { draft, cause } = rebaseDraft(makeDraft({}, {}, { sentEdits: [makeEdit(stored)] }), makeSentence({ ...stored, based_on: 1 }));
  assert.deepEqual([draft.edit, draft.conflicts, draft.sentEdits, cause], [makeEdit({ status: "done" }), [], [], "ownSave"]);
});

test("rebaseDraft ignores a save that never arrived", () => {
  const draft = makeDraft({}, { entities: [PERSON] }, { sentEdits: [makeEdit({ entities: [PERSON], status: "done" })] });
  const merged = rebaseDraft(draft, makeSentence({ entities: [LOCATION], status: "done", based_on: 1 }));
  assert.deepEqual([merged.draft.edit.entities, merged.cause], [[PERSON, LOCATION], "otherSave"]);
});

test("rebaseDraft names a conflict by its text, counted in code points", () => {
  const sentence = makeSentence({ text: "🐘🐘🐘🐘ไปน่าน", entities: [LOCATION], status: "done", based_on: 1 });
  const { draft } = rebaseDraft(makeDraft({ entities: [makeSuggestion(6, 10, "L")] }, {}), sentence);
  assert.deepEqual(draft.conflicts, [{ kind: "replaced", text: "น่าน", type: "L" }]);
  assert.deepEqual(rebaseDraft(draft, sentence).draft, draft);
});

test("transferDraft gives each part of a split its own changes", () => {
  const draft = makeDraft({ entities: [makeSuggestion(0, 4, "P")] }, { entities: [LOCATION] });
  assert.deepEqual(transferDraft(draft, { ...FIRST_PART, suggestions: [makeSuggestion(0, 4, "O")] }, 0, null).edit.entities, []);
  assert.deepEqual(transferDraft(draft, SECOND_PART, -6, null).edit.entities, [makeEntity(0, 4, "L")]);
});

test("transferDraft reports an entity that the split cuts", () => {
  const { edit, conflicts } = transferDraft(makeDraft({}, { entities: [makeEntity(4, 10, "O")] }), FIRST_PART, 0, null);
  assert.deepEqual([edit.entities, conflicts], [[], [{ kind: "cut", text: "ไปน่าน", type: "O" }]]);
});

test("transferDraft combines the drafts of a join, without extending an exclusion to the other text", () => {
  const firstDraft = createDraft(FIRST_PART, makeEdit({ boundaries: [0, 4, 6] }), makeEdit({ boundaries: [0, 4, 6], entities: [PERSON], status: "excluded" }));
  const secondDraft = createDraft(SECOND_PART, makeEdit({ boundaries: [0, 4] }), makeEdit({ boundaries: [0, 4], entities: [makeEntity(0, 4, "L")] }));
  const { edit } = transferDraft(secondDraft, makeSentence(), 6, transferDraft(firstDraft, makeSentence(), 0, null));
  assert.deepEqual(edit, makeEdit({ entities: [PERSON, LOCATION] }));
});

test("transferDraft ignores a draft of other text", () => {
  assert.deepEqual(transferDraft(makeDraft({}, { entities: [PERSON] }), { ...FIRST_PART, text: "เมฆมาก" }, 0, null).edit.entities, []);
});

test("createSuggestionDraft restores an outer suggestion and keeps a deleted one away", () => {
  const [outer, deleted] = [makeSuggestion(4, 10, "O"), makeSuggestion(0, 4, "P")];
  const flagged = { status: "partial", flagged: true };
  const edit = makeEdit({ entities: [outer, LOCATION], ...flagged });
  const draft = createSuggestionDraft(makeSentence(), makeEdit({ entities: [deleted, outer] }), edit);
  assert.deepEqual(rebaseDraft(draft, makeSentence({ entities: [deleted, LOCATION], ...flagged, based_on: 1 })).draft.edit, edit);
  assert.equal(createSuggestionDraft(makeSentence(), makeEdit({ entities: [deleted] }), makeEdit({ entities: [deleted, LOCATION], ...flagged })), null);
});
