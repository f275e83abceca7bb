import assert from "node:assert/strict";
import { test } from "node:test";

import { DraftStore } from "../../../static/js/annotation/model/draft-store.js";
import { createDraft, rebaseDraft } from "../../../static/js/annotation/model/drafts.js";
import { makeEdit, makeEntity, makeSentence, makeSuggestion } from "../factories.js";

/** Implement the Web Storage methods over own properties, which is how a browser exposes the keys. */
class MemoryStorage {
  getItem(key) {
    return this[key] ?? null;
  }

  setItem(key, value) {
    this[key] = value;
  }

  removeItem(key) {
    delete this[key];
  }
}

const SCOPE = "305419896:1:2";
const BASE = makeEdit({ entities: [makeSuggestion(0, 4, "P")] });
const EDIT = makeEdit({ entities: [makeEntity(6, 10, "L", { uncertain: true })], boundaries: [0, 6, 10], abbreviations: [{ start: 0, end: 4 }], note: "ตรวจ" });
const SENTENCE = makeSentence({ ...BASE, based_on: 12 });
const DRAFT = createDraft(SENTENCE, BASE, EDIT);

// The released format, which users' browsers hold. These two literals must never change.
const STORED_KEY = "naam:draft:305419896:1:2:7";
const STORED_JSON =
  '{"text":"มะลิไปน่าน","based_on":12,' +
  '"base":{"names":[{"start":0,"end":4,"type":"P","confidence":0.8}],"edges":[0,4,6,10],"abbreviations":[],"note":""},' +
  '"edit":{"names":[{"start":6,"end":10,"type":"L","uncertain":true}],"edges":[0,6,10],"abbreviations":[{"start":0,"end":4}],"note":"ตรวจ"}}';

const openTab = (sharedStorage, scope = SCOPE) => new DraftStore(scope, new MemoryStorage(), sharedStorage);

test("DraftStore loads a draft in the released format, and it merges into the sentence", () => {
  const store = openTab(Object.assign(new MemoryStorage(), { [STORED_KEY]: STORED_JSON }));
  assert.deepEqual(store.listSentenceIds(), [7]);
  const { draft, cause } = rebaseDraft(store.load(7), SENTENCE);
  assert.deepEqual({ draft, cause }, { draft: DRAFT, cause: null });
  const { conflicts } = rebaseDraft(store.load(7), { ...SENTENCE, based_on: 13, status: "excluded" }).draft;
  assert.deepEqual(conflicts, [{ kind: "excluded" }]);
});

test("DraftStore writes the released keys, and loads what it saved", () => {
  const sharedStorage = new MemoryStorage();
  const draft = { ...DRAFT, sentEdits: [{ ...EDIT, status: "done" }], conflicts: [{ kind: "note" }] };
  openTab(sharedStorage).save(7, draft);
  assert.partialDeepStrictEqual(JSON.parse(sharedStorage[STORED_KEY]), { ...JSON.parse(STORED_JSON), sent: [{ status: "done" }], conflicts: [{ kind: "note" }] });
  assert.deepEqual(openTab(sharedStorage).load(7), draft);
});

test("DraftStore does not list a draft that holds only the suggestions of a flagged sentence", () => {
  const store = openTab(new MemoryStorage());
  const base = { ...BASE, status: "partial", flagged: true };
  store.save(7, createDraft(SENTENCE, base, { ...base, entities: [] }));
  store.save(8, createDraft(SENTENCE, base, { ...base, note: "ตรวจ" }));
  assert.deepEqual(store.listSentenceIds(), [8]);
});

test("DraftStore.release keeps the draft that another tab wrote later", () => {
  const sharedStorage = new MemoryStorage();
  const [firstTab, secondTab] = [openTab(sharedStorage), openTab(sharedStorage)];
  firstTab.save(SENTENCE.id, DRAFT);
  secondTab.save(SENTENCE.id, { ...DRAFT, edit: { ...EDIT, note: "later" } });
  assert.equal(firstTab.load(SENTENCE.id).edit.note, "ตรวจ");
  firstTab.release(SENTENCE.id);
  const thirdTab = openTab(sharedStorage);
  assert.equal(thirdTab.load(SENTENCE.id).edit.note, "later");
  thirdTab.release(SENTENCE.id);
  assert.deepEqual(thirdTab.listSentenceIds(), []);
  assert.equal(secondTab.load(SENTENCE.id).edit.note, "later");
});

test("DraftStore hides the drafts of another scope", () => {
  const sharedStorage = new MemoryStorage();
  openTab(sharedStorage, `${SCOPE}0`).save(SENTENCE.id, DRAFT);
  assert.deepEqual(openTab(sharedStorage).listSentenceIds(), []);
  assert.equal(openTab(sharedStorage).load(SENTENCE.id), null);
});
