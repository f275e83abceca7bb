import assert from "node:assert/strict";
import { test } from "node:test";

import { countCodePoints, SentenceText } from "../../../static/js/annotation/model/sentence-text.js";
import { makeEntity } from "../factories.js";

const TEXT = new SentenceText({ text: "🐘น่าน น่าน\u200bน่านเจ้า", clusters: [0, 1, 3, 4, 5, 6, 8, 9, 10, 11, 13, 14, 15, 16, 18, 19] });
const WORD_BOUNDARIES = [0, 1, 5, 6, 10, 11, 15, 19];

test("SentenceText counts an emoji as one code point", () => {
  assert.equal(TEXT.length, 19);
  assert.equal(TEXT.slice({ start: 1, end: 5 }), "น่าน");
  assert.equal(countCodePoints("🐘น่าน"), 5);
});

test("trimRange removes whitespace, zero-width spaces and partial graphemes", () => {
  assert.deepEqual(TEXT.trimRange({ start: 5, end: 11 }), { start: 6, end: 10 });
  assert.deepEqual(TEXT.trimRange({ start: 2, end: 7 }), { start: 3, end: 5 });
  assert.equal(TEXT.trimRange({ start: 5, end: 6 }), null);
});

test("findNextWord skips whitespace in both directions and stops at the end", () => {
  assert.deepEqual(TEXT.findNextWord(WORD_BOUNDARIES, 5, 1), { start: 6, end: 10 });
  assert.deepEqual(TEXT.findNextWord(WORD_BOUNDARIES, 6, -1), { start: 1, end: 5 });
  assert.equal(TEXT.findNextWord(WORD_BOUNDARIES, 19, 1), null);
});

test("findWordAt returns the word that contains the offset", () => {
  assert.deepEqual([1, 4, 5, 19].map((offset) => TEXT.findWordAt(WORD_BOUNDARIES, offset)), [{ start: 1, end: 5 }, { start: 1, end: 5 }, null, null]);
});

test("findOccurrences matches whole words outside longer entities", () => {
  const range = { start: 1, end: 5 };
  const findStarts = (boundaries, entities) => TEXT.findOccurrences(range, boundaries, entities).map(({ start }) => start);
  assert.deepEqual(findStarts(WORD_BOUNDARIES, []), [6, 11]);
  assert.deepEqual(findStarts(WORD_BOUNDARIES.filter((offset) => offset !== 15), []), [6]);
  assert.deepEqual(findStarts(WORD_BOUNDARIES, [makeEntity(11, 19, "L")]), [6]);
});
