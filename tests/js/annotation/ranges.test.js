import assert from "node:assert/strict";
import { test } from "node:test";

import { contains, crosses, findPartitionPoint, getOffsetsFrom, overlaps, sortUniqueOffsets } from "../../../static/js/annotation/model/ranges.js";

for (const [relation, other, expected] of [
  ["adjacent", { start: 6, end: 8 }, [false, false, false]],
  ["equal", { start: 2, end: 6 }, [true, true, false]],
  ["nested", { start: 2, end: 4 }, [true, true, false]],
  ["enclosing", { start: 0, end: 6 }, [true, false, false]],
  ["crossing", { start: 5, end: 8 }, [true, false, true]],
]) {
  test(`overlaps, contains and crosses classify ${relation} ranges`, () => {
    assert.deepEqual([overlaps, contains, crosses].map((predicate) => predicate({ start: 2, end: 6 }, other)), expected);
  });
}

test("findPartitionPoint returns the first index that fails the predicate", () => {
  const indexes = [0, 1, 4, 9, 10].map((limit) => findPartitionPoint([1, 3, 5, 9], (value) => value < limit));
  assert.deepEqual(indexes, [0, 0, 2, 3, 4]);
});

test("getOffsetsFrom excludes the origin and returns the nearest offset first", () => {
  assert.deepEqual(getOffsetsFrom([0, 2, 4, 6, 8], 4, 1), [6, 8]);
  assert.deepEqual(getOffsetsFrom([0, 2, 4, 6, 8], 4, -1), [2, 0]);
});

test("sortUniqueOffsets sorts numerically", () => {
  assert.deepEqual(sortUniqueOffsets([10, 2, 10, 0]), [0, 2, 10]);
});
