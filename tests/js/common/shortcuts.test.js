import assert from "node:assert/strict";
import { test } from "node:test";

import { resolveShortcut } from "../../../static/js/common/shortcuts.js";

const ENTITY_TYPES = Array.from({ length: 11 }, (_, index) => `T${index + 1}`);
const resolve = (code, modifiers = {}) => resolveShortcut({ code, ...modifiers }, ENTITY_TYPES);

test("resolveShortcut maps physical digit keys to entity types", () => {
  assert.deepEqual(resolve("Digit1", { key: "ๅ" }), ["setType", "T1"]);
  assert.deepEqual(resolve("Numpad0"), ["setType", "T10"]);
  assert.deepEqual(resolve("Digit1", { shiftKey: true }), ["setType", "T11"]);
  assert.equal(resolve("Digit2", { shiftKey: true }), undefined);
});

test("resolveShortcut treats Meta as Control and leaves browser shortcuts unbound", () => {
  assert.deepEqual(resolve("KeyZ", { metaKey: true, shiftKey: true }), ["redo"]);
  assert.equal(resolve("Digit1", { ctrlKey: true }), undefined);
  assert.equal(resolve("ArrowLeft", { altKey: true }), undefined);
});

test("resolveShortcut auto-repeats movement only", () => {
  assert.deepEqual(resolve("ArrowRight", { repeat: true }), ["stepWord", 1]);
  assert.deepEqual(resolve("Enter", { repeat: true }), ["noop"]);
  assert.deepEqual(resolve("Period", { repeat: true }), ["noop"]);
});
