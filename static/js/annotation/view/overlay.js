// The overlay on the sentence: entity boxes and labels, abbreviations, hints, the selection and its drag handles.

import { createElement, getElement, setChildren } from "../../common/dom.js";
import { _ } from "../../common/i18n.js";
import { ENTITY_ATTRIBUTES, formatConfidence, isSameEntity, isSuggestion, isUnresolved } from "../model/entities.js";
import { contains, overlaps, pairsToRanges } from "../model/ranges.js";
import { getTypeInfo, settings } from "../settings.js";
import { state } from "../store.js";
import { updateScrollPosition } from "./scrolling.js";
import { getLineBoxes, renderText } from "./text-layout.js";

const QUICK_ACTION_TYPE_COUNT = 5;
const QUICK_ACTIONS_WIDTH_PX = 220;
const LABEL_GAP_PX = 2;
const MAX_STYLED_DEPTH = 3;
const overlay = getElement("overlay");
let rendered = {};

/** Position `element` at a line box by setting the custom properties that the style sheet reads. */
export function positionElement(element, { line, left, right = left }) {
  element.style.setProperty("--line-index", line);
  element.style.setProperty("--left", `${left}px`);
  element.style.setProperty("--width", `${right - left}px`);
  return element;
}

const createRangeElements = (range, attributes) => getLineBoxes(range).map((lineBox) => positionElement(createElement("div", attributes), lineBox));

/** Create the type label of `entity`. On hover it expands into buttons for the other types and for deletion. */
function createLabel(entity, index, isFocused) {
  const createButton = (attributes, content) => createElement("button", { type: "button", tabindex: -1, ...attributes }, content);
  const typeInfo = getTypeInfo(entity.type);
  const hasAttributes = ENTITY_ATTRIBUTES.some((attribute) => entity[attribute]);
  const otherTypes = settings.types.slice(0, QUICK_ACTION_TYPE_COUNT).filter((type) => type.code !== entity.type);
  const label = createElement(
    "div",
    { class: `entity-label ${typeInfo.colorClass}`, "data-entity-index": index },
    createButton({ class: "current-type", title: typeInfo.label }, [
      entity.type,
      hasAttributes && " ✎",
      isSuggestion(entity) && createElement("small", {}, formatConfidence(entity.confidence)),
    ]),
    createElement(
      "span",
      { class: "quick-actions" },
      otherTypes.map((type) => createButton({ class: type.colorClass, title: type.label, "data-command": "setType", "data-argument": type.code }, type.code)),
      createButton({ class: "error", title: _("Delete"), "data-command": "deleteEntity" }, "×"),
    ),
  );
  label.classList.toggle("suggested", isSuggestion(entity));
  label.classList.toggle("focused", isFocused);
  return label;
}

function createEntityBoxes(entity, lineBoxes, depth, isFocused) {
  const attributes = {
    class: `entity-box depth-${depth} ${getTypeInfo(entity.type).colorClass}`,
    "data-text": state.text.slice(entity),
    "data-type": entity.type,
  };
  return lineBoxes.map((lineBox, index) => {
    const box = createElement("div", attributes);
    box.classList.toggle("suggested", isUnresolved(entity));
    box.classList.toggle("focused", isFocused);
    box.classList.toggle("continues-before", index > 0);
    box.classList.toggle("continues-after", index < lineBoxes.length - 1);
    return positionElement(box, lineBox);
  });
}

function createDragHandles(focus) {
  const lineBoxes = getLineBoxes(focus);
  const colorClass = focus.type ? getTypeInfo(focus.type).colorClass : "";
  const createHandle = (side, line, left) => positionElement(createElement("div", { class: `drag-handle ${side} ${colorClass}`, "data-side": side }), { line, left });
  return [createHandle("start", lineBoxes[0].line, lineBoxes[0].left), createHandle("end", lineBoxes.at(-1).line, lineBoxes.at(-1).right)];
}

/** Shift each label right of its anchor where it would overlap the previous label, as for nested entities. */
function positionLabels(labels) {
  const widths = labels.map(({ element }) => element.offsetWidth);
  const overlayWidth = overlay.clientWidth; // read before the writes, which invalidate the layout
  let previous = { line: -1 };
  labels.forEach(({ element, anchor }, index) => {
    const preferredLeft = Math.min(anchor.left, overlayWidth - widths[index]);
    const left = anchor.line === previous.line ? Math.max(preferredLeft, previous.right + LABEL_GAP_PX) : preferredLeft;
    previous = { line: anchor.line, left, right: left + widths[index] };
    if (left !== anchor.left) positionElement(element, previous);
    element.classList.toggle("opens-left", left > overlayWidth - QUICK_ACTIONS_WIDTH_PX);
  });
}

/** Render the text and its overlay for the current state, or for a `{ edit, focus }` snapshot that previews a drag. */
export function renderOverlay({ edit, focus } = state) {
  const { text, sentence } = state;
  rendered = { edit, focus };
  if (!sentence) return;
  renderText(text, edit.boundaries);
  const labels = [];
  const ancestors = [];
  const boxes = edit.entities.map((entity, index) => {
    while (ancestors.length && !contains(ancestors.at(-1), entity)) ancestors.pop();
    const depth = Math.min(ancestors.length, MAX_STYLED_DEPTH);
    ancestors.push(entity);
    const isFocused = Boolean(focus) && isSameEntity(entity, focus);
    const lineBoxes = getLineBoxes(entity);
    labels.push({ element: positionElement(createLabel(entity, index, isFocused), lineBoxes[0]), anchor: lineBoxes[0] });
    return createEntityBoxes(entity, lineBoxes, depth, isFocused);
  });
  const hints = pairsToRanges(sentence.hints).filter((hint) => !edit.entities.some((entity) => overlaps(entity, hint)));
  setChildren(
    overlay,
    boxes,
    hints.map((hint) => createRangeElements(hint, { class: "hint" })),
    edit.abbreviations.map((range) => createRangeElements(range, { class: "abbreviation" })),
    focus && !focus.type && createRangeElements(focus, { class: "selection" }),
    focus && createDragHandles(focus),
    labels.map(({ element }) => element),
  );
  positionLabels(labels);
}

/** Render the overlay and scroll to what is new, if the edit or the focus has changed. */
export function updateOverlay() {
  if (rendered.edit === state.edit && rendered.focus === state.focus) return;
  renderOverlay();
  if (state.sentence) updateScrollPosition();
}
