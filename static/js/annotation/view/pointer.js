// Pointer input on the sentence. On the glyphs it selects and creates entities. Just below them a mouse
// splits and joins words, and above whitespace it splits the sentence. A touch always selects.

import { getElement } from "../../common/dom.js";
import { _ } from "../../common/i18n.js";
import { applySnapshot, createEntity, toggleWordBoundary } from "../commands/editing.js";
import { splitSentence } from "../commands/split-join.js";
import { getWordBoundaries, moveFocus } from "../model/edit.js";
import { contains, isSameRange, toRange } from "../model/ranges.js";
import { getFocusedEntity, setFocus, state } from "../store.js";
import { positionElement, renderOverlay } from "./overlay.js";
import { hitTest } from "./text-layout.js";

const MOUSE_DRAG_THRESHOLD_PX = 5;
const TOUCH_DRAG_THRESHOLD_PX = 12;
const canvas = getElement("sentence-canvas");
const caret = getElement("caret");
let gesture = null; // { x, y, hit, isMouse, handleSide, boundaries, isDrag, preview } from pointerdown to pointerup
let clickGesture = null; // the last gesture, if it was not a drag
let lastClickedFocus = null;

const findWordAtHit = (hit) => (hit.isPastLineEnd ? null : state.text.findWordAt(getWordBoundaries(state.edit), hit.graphemeStart));

/** Return the `{ kind, hint, run }` of the split or join that a click at `hit` performs, or null. */
function getCaretAction({ boundary, zone, isPastLineEnd }) {
  const { text, edit } = state;
  if (isPastLineEnd || boundary === 0 || boundary === text.length) return null;
  if (zone === "below") {
    const isJoin = getWordBoundaries(edit).includes(boundary);
    return { kind: isJoin ? "join" : "split", hint: isJoin ? _("Join words") : _("Split word"), run: () => toggleWordBoundary(boundary) };
  }
  const isAtWhitespace = text.isWhitespace(boundary) || text.isWhitespace(boundary - 1);
  return zone === "above" && isAtWhitespace ? { kind: "sentence", hint: _("Split sentence"), run: () => splitSentence(boundary) } : null;
}

function renderCaret(event) {
  const hit = event.pointerType !== "mouse" || event.target.closest(".entity-label, .drag-handle") ? null : hitTest(event);
  const action = hit && getCaretAction(hit);
  caret.hidden = !action;
  canvas.classList.toggle("caret-active", Boolean(action));
  if (!action) return;
  positionElement(caret, { line: hit.line, left: hit.x });
  caret.dataset.kind = action.kind;
  caret.dataset.hint = action.hint;
}

/** Focus the next candidate at `hit`. Repeated clicks cycle through the innermost entity, the word and the enclosing entities. */
function cycleFocus(hit) {
  const word = findWordAtHit(hit);
  const clickedRange = { start: hit.graphemeStart, end: hit.graphemeStart + 1 };
  const [innermost, ...enclosing] = state.edit.entities.filter((entity) => !hit.isPastLineEnd && contains(entity, clickedRange)).reverse();
  const candidates = [innermost, !(word && innermost && isSameRange(word, innermost)) && word, ...enclosing].filter(Boolean);
  // A sentence opens with a focused entity, and the first click on that entity must not advance past it.
  const isRepeatClick = lastClickedFocus && lastClickedFocus === state.focus;
  const currentIndex = isRepeatClick ? candidates.findIndex((candidate) => isSameRange(candidate, lastClickedFocus)) : -1;
  lastClickedFocus = candidates[(currentIndex + 1) % candidates.length] ?? null;
  setFocus(lastClickedFocus);
}

/** Return the `{ edit, focus }` that results if the drag ends at `event`, or a nullish value if there is none. */
function getDragResult(event) {
  const { handleSide, hit: origin } = gesture;
  // A handle is below its line, so the vertical offset maps it to the glyphs above it.
  const { boundary } = hitTest({ clientX: event.clientX, clientY: event.clientY - (handleSide ? origin.offsetY : 0) });
  if (!handleSide) {
    const selection = state.text.trimRange({ start: Math.min(origin.boundary, boundary), end: Math.max(origin.boundary, boundary) });
    return selection && { edit: state.edit, focus: selection };
  }
  const range = state.text.trimRange({ ...toRange(state.focus), [handleSide]: boundary });
  return (range && moveFocus(state, range)) ?? gesture.preview;
}

const isValidDrag = () => gesture.isDrag && gesture.boundaries === state.edit.boundaries;

function endGesture() {
  gesture = null;
  renderOverlay();
}

function handlePointerDown(event) {
  clickGesture = null;
  if (event.button !== 0 || state.isBusy || event.target.closest(".entity-label")) return;
  const isMouse = event.pointerType === "mouse";
  gesture = { x: event.clientX, y: event.clientY, hit: hitTest(event), isMouse, handleSide: event.target.dataset.side, boundaries: state.edit.boundaries };
  canvas.setPointerCapture(event.pointerId);
}

function handlePointerMove(event) {
  if (!gesture) return renderCaret(event);
  gesture.isDrag ||= Math.hypot(event.clientX - gesture.x, event.clientY - gesture.y) > (gesture.isMouse ? MOUSE_DRAG_THRESHOLD_PX : TOUCH_DRAG_THRESHOLD_PX);
  if (!isValidDrag()) return;
  caret.hidden = true;
  gesture.preview = getDragResult(event);
  renderOverlay(gesture.preview ?? state);
}

function handlePointerUp(event) {
  if (!gesture) return;
  const { isDrag, handleSide } = gesture;
  const result = isValidDrag() && getDragResult(event);
  clickGesture = isDrag ? null : gesture;
  endGesture();
  if (state.isBusy || !result) return;
  if (!handleSide) createEntity(result.focus);
  else if (!isSameRange(result.focus, state.focus)) applySnapshot(result);
}

function handleClick(event) {
  if (!clickGesture || state.isBusy || clickGesture.boundaries !== state.edit?.boundaries) return;
  const { hit, isMouse, handleSide } = clickGesture;
  // Only a mouse hovers, so only a mouse has seen the caret that announces a split or a join.
  const action = isMouse && !handleSide && getCaretAction(hit);
  caret.hidden = true;
  if (!action) cycleFocus(hit);
  else if (event.detail === 1) action.run();
}

function handleDoubleClick(event) {
  if (!clickGesture || state.isBusy || lastClickedFocus !== state.focus) return;
  const hit = hitTest(event);
  const word = (hit.zone === "on" || !clickGesture.isMouse) && findWordAtHit(hit);
  const isUnannotated = word && !getFocusedEntity() && !state.edit.entities.some((entity) => contains(entity, word));
  if (isUnannotated) createEntity(word);
}

export function addPointerListeners() {
  canvas.addEventListener("pointerdown", handlePointerDown);
  canvas.addEventListener("pointermove", handlePointerMove);
  canvas.addEventListener("pointerup", handlePointerUp);
  canvas.addEventListener("click", handleClick);
  canvas.addEventListener("dblclick", handleDoubleClick);
  canvas.addEventListener("pointercancel", endGesture);
  canvas.addEventListener("pointerleave", () => (caret.hidden = true));
}
