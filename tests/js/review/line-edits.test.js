import assert from "node:assert/strict";
import { test } from "node:test";

import { deleteEntity, moveBoundary, replaceEntity, setType, toggleMetonymy } from "../../../static/js/review/line-edits.js";
import { makeEntity } from "../factories.js";

const LINE = { sentence: 7, start: 4, end: 6, name: makeEntity(4, 6, "L", { note: "n" }), words: [[0, 4], [4, 6], [6, 10]], flipped: "LO" };
const UNTAGGED_LINE = { ...LINE, name: null, flipped: null };

test("setType keeps attributes, tags an untagged keyword and ignores the current type", () => {
  assert.deepEqual(setType(LINE, "O"), makeEntity(4, 6, "O", { note: "n" }));
  assert.deepEqual(setType(UNTAGGED_LINE, "O"), makeEntity(4, 6, "O"));
  assert.equal(setType(LINE, "L"), undefined);
});

test("toggleMetonymy and deleteEntity change only a line that has an entity", () => {
  assert.equal(toggleMetonymy(LINE).type, "LO");
  assert.equal(deleteEntity(LINE), null);
  assert.equal(toggleMetonymy(UNTAGGED_LINE), undefined);
  assert.equal(deleteEntity(UNTAGGED_LINE), undefined);
});

test("moveBoundary moves by one word and never empties the entity", () => {
  assert.equal(moveBoundary(LINE, { side: "start", direction: -1 }).start, 0);
  assert.equal(moveBoundary(LINE, { side: "end", direction: 1 }).end, 10);
  assert.equal(moveBoundary(LINE, { side: "start", direction: 1 }), undefined);
  assert.equal(moveBoundary({ ...LINE, name: makeEntity(6, 10, "L") }, { side: "end", direction: 1 }), undefined);
});

test("replaceEntity moves the keyword only if it spanned the whole entity", () => {
  const entity = makeEntity(0, 10, "L");
  assert.deepEqual(replaceEntity(LINE, entity), { ...LINE, start: 0, end: 10, name: entity });
  assert.deepEqual(replaceEntity({ ...LINE, start: 5 }, entity), { ...LINE, start: 5, name: entity });
  assert.deepEqual(replaceEntity(LINE, null), { ...LINE, name: null });
});
