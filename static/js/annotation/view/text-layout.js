// Text layout, and conversion between code point offsets and screen positions.
// Entities are drawn on an overlay, so the text never reflows under the pointer during an edit.

import { createElement, getElement } from "../../common/dom.js";
import { boundariesToPairs, findPartitionPoint, includesOffset } from "../model/ranges.js";

const SNAP_DISTANCE_EM = 0.4;
const GLYPH_HALF_HEIGHT_EM = 0.75;
const FONT_SIZES = ["large", "medium", "small"];
const MAX_FITTED_LENGTH = 2000; // code points; a longer sentence overflows at every size, so none is measured
const textElement = getElement("text");
let rendered = { text: null, boundaries: [], wordElements: [] };

export const getLineHeight = () => parseFloat(getComputedStyle(textElement).lineHeight);
const getFontSize = () => parseFloat(getComputedStyle(textElement).fontSize);

/** Render `text`, a SentenceText, as one element for each word between `boundaries`. */
export function renderText(text, boundaries) {
  if (rendered.text === text && rendered.boundaries === boundaries) return;
  // Reusing the elements saves the browser from recomputing their styles.
  const wordElements = boundariesToPairs(boundaries).map(([start, end], index) => {
    const element = rendered.wordElements[index] ?? textElement.appendChild(createElement("span"));
    element.classList.toggle("word-start", start > 0 && !text.isWhitespace(start) && !text.isWhitespace(start - 1));
    element.replaceChildren(text.slice({ start, end })); // a reused text node would count as a layout shift
    return element;
  });
  for (const element of rendered.wordElements.slice(wordElements.length)) element.remove();
  const isNewText = rendered.text !== text;
  rendered = { text, boundaries, wordElements };
  if (isNewText) fitFontSize();
}

/** Apply the largest font size at which the sentence and the controls fit the window. */
export function fitFontSize() {
  const canvas = getElement("sentence-canvas");
  for (const size of rendered.text?.length > MAX_FITTED_LENGTH ? FONT_SIZES.slice(-1) : FONT_SIZES) {
    canvas.dataset.size = size;
    if (getElement("free-space").offsetHeight > 0) break;
  }
  // Position the following sentence directly below the last line. A translation does not count as a layout shift.
  getElement("following").parentElement.style.translate = `0 ${getElement("sentence-viewport").offsetHeight}px`;
}

/** Convert a code point `offset` to `[text node, UTF-16 offset]`. With `isEnd`, a word boundary belongs to the preceding word. */
function toDomPosition(offset, isEnd) {
  const wordIndex = findPartitionPoint(rendered.boundaries, (boundary) => (isEnd ? boundary < offset : boundary <= offset)) - 1;
  return [rendered.wordElements[wordIndex].firstChild, rendered.text.slice({ start: rendered.boundaries[wordIndex], end: offset }).length];
}

/** Return one `{ line, left, right }` for each line of the range, in pixels from the left edge of the text. */
export function getLineBoxes({ start, end }) {
  const domRange = new Range();
  domRange.setStart(...toDomPosition(start, false));
  domRange.setEnd(...toDomPosition(end, true));
  const textRect = textElement.getBoundingClientRect();
  const lineHeight = getLineHeight();
  const rects = [...domRange.getClientRects()];
  const visibleRects = rects.filter((rect) => rect.width > 0);
  const boxesByLine = new Map();
  for (const rect of visibleRects.length ? visibleRects : rects.slice(0, 1)) {
    const line = Math.floor((rect.top + rect.height / 2 - textRect.top) / lineHeight);
    const { left = Infinity, right = -Infinity } = boxesByLine.get(line) ?? {};
    boxesByLine.set(line, { line, left: Math.min(left, rect.left - textRect.left), right: Math.max(right, rect.right - textRect.left) });
  }
  return [...boxesByLine.values()];
}

/** Return the `{ top, bottom }` client coordinates of the lines that hold `range`. */
export function getLinesRect(range) {
  const lineBoxes = getLineBoxes(range);
  const { top } = textElement.getBoundingClientRect();
  const lineHeight = getLineHeight();
  return { top: top + lineBoxes[0].line * lineHeight, bottom: top + (lineBoxes.at(-1).line + 1) * lineHeight };
}

/**
 * Return the text position at a pointer's client coordinates:
 * - `boundary`, `x`, `line`: the nearest grapheme boundary, snapped to a close word boundary, and its position;
 * - `graphemeStart`: the offset of the grapheme under the pointer;
 * - `zone`: "above", "on" or "below" the glyphs, and `offsetY`: pixels below the centre of the line;
 * - `isPastLineEnd`: whether the pointer is in the empty space after the line.
 */
export function hitTest({ clientX, clientY }) {
  const { graphemeBoundaries } = rendered.text;
  const textRect = textElement.getBoundingClientRect();
  const lineHeight = getLineHeight();
  const em = getFontSize();
  const x = clientX - textRect.left;
  const y = Math.min(Math.max(clientY - textRect.top, 0), textRect.height - 1);
  const line = Math.floor(y / lineHeight);
  const getGraphemeBox = (index) =>
    getLineBoxes({ start: graphemeBoundaries[index], end: graphemeBoundaries[index + 1] })[0] ?? { line, left: 0, right: 0 };
  const startsBeforePointer = (index) => {
    const box = getGraphemeBox(index);
    return box.line < line || (box.line === line && box.left <= x);
  };
  let index = Math.max(findPartitionPoint([...graphemeBoundaries.keys()].slice(0, -1), startsBeforePointer) - 1, 0);
  if (getGraphemeBox(index).line < line && index + 2 < graphemeBoundaries.length) index += 1;
  const box = getGraphemeBox(index);
  const candidates = [
    { boundary: graphemeBoundaries[index], x: box.left },
    { boundary: graphemeBoundaries[index + 1], x: box.right },
  ].sort((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x));
  const snapDistance = Math.min(SNAP_DISTANCE_EM * em, 0.7 * (box.right - box.left));
  const isSnapTarget = (candidate) => includesOffset(rendered.boundaries, candidate.boundary) && Math.abs(candidate.x - x) <= snapDistance;
  const nearest = candidates.find(isSnapTarget) ?? candidates[0];
  const offsetY = y - (line + 0.5) * lineHeight;
  const zone = Math.abs(offsetY) <= GLYPH_HALF_HEIGHT_EM * em ? "on" : offsetY < 0 ? "above" : "below";
  return { ...nearest, graphemeStart: graphemeBoundaries[index], line, zone, offsetY, isPastLineEnd: x > box.right + em };
}
