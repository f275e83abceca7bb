// Tests whether content is on screen, and scrolls it there. A `[data-dock]` element is a toolbar that sticks to the
// bottom of the window and hides what is behind it. A `rect` has `top` and `bottom` in client coordinates.

const TOLERANCE_PX = 2;
const SCROLL_MARGIN_PX = 8;

const getDock = () => document.querySelector("[data-dock]");
const getDockHeight = () => getDock()?.offsetHeight ?? 0;

/** Return the client coordinate at which the visible part of the page ends. */
export function getVisibleBottom() {
  return Math.min(getDock()?.getBoundingClientRect().top ?? Infinity, innerHeight);
}

/** Return whether `rect` is entirely visible or fills half of the window, or all that the dock leaves of it. */
export function isInView({ top, bottom }) {
  const visibleBottom = getVisibleBottom();
  const visibleHeight = Math.min(bottom, visibleBottom) - Math.max(top, 0);
  return visibleHeight >= Math.min(bottom - top, innerHeight / 2, innerHeight - getDockHeight() - SCROLL_MARGIN_PX) - TOLERANCE_PX;
}

/** Scroll by the least distance that shows `rect`. If it does not fit, its top is shown. */
export function scrollToRect({ top, bottom }) {
  if (top >= 0 && bottom <= getVisibleBottom()) return;
  scrollBy(0, Math.min(top - SCROLL_MARGIN_PX, Math.max(bottom + SCROLL_MARGIN_PX - (innerHeight - getDockHeight()), 0)));
}

/** Return true if `element` is in view. Otherwise scroll to it and return false, so that the caller does not act on it yet. */
export function ensureInView(element) {
  const rect = element.getBoundingClientRect();
  if (isInView(rect)) return true;
  scrollToRect(rect);
  return false;
}
