// Entry point of the adjudication page. A digit selects a version for the current difference; the last selection submits the form.

import { getElement, isShortcutSuppressed } from "../common/dom.js";
import { getDigit } from "../common/shortcuts.js";
import { ensureInView } from "../common/visibility.js";

const form = getElement("adjudication-form");
const differences = [...document.querySelectorAll(".difference")];
let currentIndex = 0;

function selectDifference(index) {
  currentIndex = Math.max(0, Math.min(index, differences.length - 1));
  differences.forEach((difference, otherIndex) => difference.classList.toggle("current", otherIndex === currentIndex));
  // A segment may contain several differences. Its `data-difference` is the index of the first.
  const segments = [...document.querySelectorAll("[data-difference]")];
  const getFirstIndex = (segment) => Number(segment.dataset.difference);
  const containingIndex = Math.max(...segments.map(getFirstIndex).filter((firstIndex) => firstIndex <= currentIndex));
  for (const segment of segments) segment.classList.toggle("current", getFirstIndex(segment) === containingIndex);
}

function selectNextOrSubmit() {
  const unresolvedIndex = differences.findIndex((difference) => !difference.querySelector(":checked"));
  if (unresolvedIndex < 0) return form.requestSubmit();
  selectDifference(unresolvedIndex);
  differences[unresolvedIndex].scrollIntoView({ block: "nearest" });
}

/** Pad each segment to its widest version, so that words align in columns despite the type labels. */
function alignSegments() {
  const rows = [...document.querySelectorAll(".aligned")].map((row) => [...row.children]);
  const measureWidth = (segment) => [...segment.getClientRects()].reduce((sum, rect) => sum + rect.width, 0);
  const widths = rows.map((row) => row.map(measureWidth));
  rows.forEach((row, rowIndex) => row.forEach((segment, columnIndex) => {
    const maxWidth = Math.max(...widths.map((rowWidths) => rowWidths[columnIndex]));
    segment.style.paddingRight = `${maxWidth - widths[rowIndex][columnIndex]}px`;
  }));
}

form?.addEventListener("change", selectNextOrSubmit);

/** Return the radio button, button or link that the key press `event` activates, if any. */
function findControl(event) {
  const digit = getDigit(event);
  if (digit) return differences[currentIndex]?.querySelector(`[type="radio"][value="${digit}"]`);
  const activatesTarget = event.code === "Enter" && event.target.matches("a, button, summary");
  return activatesTarget ? null : document.querySelector(`[data-key="${event.code}"]`);
}

document.addEventListener("keydown", (event) => {
  if (isShortcutSuppressed(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  // The browser would check the adjacent radio button, and the last choice settles the dispute.
  if (event.code.startsWith("Arrow") && event.target.type === "radio") event.preventDefault();
  const direction = { ArrowUp: -1, ArrowDown: 1 }[event.code];
  const control = findControl(event);
  if (direction && differences.length) {
    event.preventDefault();
    selectDifference(currentIndex + direction);
    differences[currentIndex].scrollIntoView({ block: "nearest" });
  } else if (control) {
    event.preventDefault();
    // Nothing is decided while it is off screen: the first key press scrolls to it.
    const isDecision = form?.contains(control);
    const subject = differences[currentIndex] ?? document.querySelector(".versions");
    if (!event.repeat && (!isDecision || ensureInView(subject))) control.click();
  }
});

selectDifference(0);
document.fonts.ready.then(alignSegments);
