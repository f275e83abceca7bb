// Routes keys and button clicks to commands. Input that is aimed at text out of view scrolls to that text instead.

import { getElement, isShortcutSuppressed } from "../../common/dom.js";
import { _ } from "../../common/i18n.js";
import { resolveShortcut } from "../../common/shortcuts.js";
import { settings } from "../settings.js";
import { setFocus, showNotice, state } from "../store.js";
import { renderOverlay } from "./overlay.js";
import { addPointerListeners } from "./pointer.js";
import * as scrolling from "./scrolling.js";
import { fitFontSize } from "./text-layout.js";

const SENTENCE_EDIT_COMMANDS = new Set(["accept", "exclude", "joinFollowing", "joinPrevious"]);
const FOCUS_EDIT_COMMANDS = new Set([
  "setType", "mark", "toggleMetonymy", "deleteEntity", "moveBoundary", "cycleAlternatives",
  "toggleAbbreviation", "propagateEntity", "mergeIntoWord", "joinNextWord", "splitSentence",
]);
const entityTypes = settings.types.map((type) => type.code);

export const focusViewport = () => getElement("sentence-viewport").focus({ preventScroll: true });

/** Return whether the user can see what `commandName` acts on. If not, scroll towards it. */
function ensureTargetSeen(commandName) {
  if (!state.sentence || state.isBusy) return true;
  if (FOCUS_EDIT_COMMANDS.has(commandName)) return scrolling.ensureFocusInView();
  if (!SENTENCE_EDIT_COMMANDS.has(commandName)) return true;
  if (!scrolling.ensureSentenceInView()) return false;
  if (commandName !== "accept" || scrolling.hasSeenEnd()) return true;
  if (!state.notice) showNotice(_("This sentence is long. Read it to the end, then accept it."));
  scrolling.scrollTowardsEnd();
  return false;
}

function updateLayout() {
  fitFontSize();
  renderOverlay();
  scrolling.restoreScrollPosition();
}

/** Listen for keys, clicks and pointer gestures, and call `runCommand(commandName, argument)` for each command. */
export function addInputListeners(runCommand) {
  function dispatchCommand(event, commandName, argument) {
    if (!scrolling.predatesSentence(event) && ensureTargetSeen(commandName)) runCommand(commandName, argument);
  }

  document.addEventListener("keydown", (event) => {
    const activatesTarget = ["Enter", "NumpadEnter", "Space"].includes(event.code) && event.target.matches("button, a, summary");
    const command = !activatesTarget && !isShortcutSuppressed(event) && resolveShortcut(event, entityTypes);
    if (!command) return;
    event.preventDefault();
    // The next Enter must accept the sentence, and not activate a button that had the focus.
    if (event.target.id !== "sentence-viewport") focusViewport();
    dispatchCommand(event, ...command);
  });

  // A clicked button does not take the focus, for the same reason.
  document.addEventListener("mousedown", (event) => {
    if (!event.target.closest("#editor :is(button, summary)")) return;
    event.preventDefault();
    focusViewport();
  });

  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (!button || button.closest("dialog")) return;
    if (event.detail > 0) focusViewport();
    const label = button.closest("[data-entity-index]");
    if (label && !state.isBusy) setFocus(state.edit.entities[label.dataset.entityIndex]);
    if (button.dataset.command) dispatchCommand(event, button.dataset.command, button.dataset.argument);
  });

  addPointerListeners();
  history.scrollRestoration = "manual"; // a reload shows the start of the sentence
  addEventListener("scroll", scrolling.trackReadingPosition);
  addEventListener("resize", updateLayout);
  document.fonts.addEventListener("loadingdone", updateLayout);
}
