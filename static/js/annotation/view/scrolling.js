// Scrolls the page to a new sentence and to the focus, and tracks whether a long sentence has been scrolled to its end.

import { getElement } from "../../common/dom.js";
import { getVisibleBottom, isInView, scrollToRect } from "../../common/visibility.js";
import { state } from "../store.js";
import { getLineHeight, getLinesRect } from "./text-layout.js";

const LINE_PADDING_FRACTION = 0.25; // of the line height, between the glyphs and the bottom of their line
const textElement = getElement("text");
let displayed = { text: null, timeMs: 0, scrollY: 0, hasSeenEnd: false };

/** Return whether the input `event` occurred before the open sentence was rendered, and so was meant for the previous one. */
export const predatesSentence = (event) => event.timeStamp < displayed.timeMs;

/** Record whether the last line has been on screen. */
export function trackReadingPosition() {
  if (displayed.hasSeenEnd || !state.sentence) return;
  const { bottom } = textElement.getBoundingClientRect();
  displayed.hasSeenEnd = bottom - LINE_PADDING_FRACTION * getLineHeight() <= getVisibleBottom();
}

function scrollToSentence() {
  const textRect = textElement.getBoundingClientRect();
  if (textRect.top >= 0 && textRect.bottom <= getVisibleBottom()) return;
  // The context above the sentence is shown too, where there is room for it.
  scrollToRect(getElement("sentence-view").getBoundingClientRect());
  scrollToRect(textElement.getBoundingClientRect());
}

/** Scroll to the start of a new sentence, or else to the focus. */
export function updateScrollPosition() {
  if (displayed.text !== state.text) {
    displayed = { text: state.text, timeMs: performance.now(), hasSeenEnd: false };
    scrollToSentence();
    displayed.scrollY = scrollY;
  } else if (state.focus) scrollToRect(getLinesRect(state.focus));
  trackReadingPosition();
}

/** Scroll to the sentence again after a resize or a font load has moved it, unless the user has scrolled. */
export function restoreScrollPosition() {
  if (state.sentence && displayed.scrollY === scrollY) {
    scrollToSentence();
    displayed.scrollY = scrollY;
  }
  trackReadingPosition();
}

/** Return true if there is no focus or it is in view. Otherwise scroll to it and return false. */
export function ensureFocusInView() {
  const rect = state.focus && getLinesRect(state.focus);
  if (!rect || isInView(rect)) return true;
  scrollToRect(rect);
  return false;
}

/** Return true if a line of the sentence is in view. Otherwise scroll to the sentence and return false. */
export function ensureSentenceInView() {
  const { top, bottom } = textElement.getBoundingClientRect();
  if (Math.min(bottom, getVisibleBottom()) - Math.max(top, 0) >= (1 - LINE_PADDING_FRACTION) * getLineHeight()) return true;
  scrollToSentence();
  return false;
}

export function hasSeenEnd() {
  trackReadingPosition();
  return displayed.hasSeenEnd;
}

/** Scroll down by at most one screen, keeping the last visible line in view. */
export function scrollTowardsEnd() {
  const { bottom } = textElement.getBoundingClientRect();
  const visibleBottom = getVisibleBottom();
  scrollBy(0, Math.min(bottom - visibleBottom, Math.max(visibleBottom - getLineHeight(), visibleBottom / 2)));
}
