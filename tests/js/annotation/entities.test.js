import assert from "node:assert/strict";
import { test } from "node:test";

import { findLeastConfident, formatConfidence, UNTYPED } from "../../../static/js/annotation/model/entities.js";
import { makeEntity, makeSuggestion } from "../factories.js";

test("findLeastConfident prefers an untyped entity, then the lowest confidence", () => {
  const entities = [makeEntity(0, 1, "P"), makeSuggestion(1, 2, "L", 0.9), makeSuggestion(2, 3, "O", 0), makeEntity(3, 4, UNTYPED)];
  assert.equal(findLeastConfident(entities), entities[3]);
  assert.equal(findLeastConfident(entities.slice(0, 3)), entities[2]);
  assert.equal(findLeastConfident(entities.slice(0, 1)), undefined);
});

test("formatConfidence rounds down and never reports certainty", () => {
  assert.deepEqual([0.678, 1].map(formatConfidence), ["67%", "99%"]);
});
