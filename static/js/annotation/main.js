// Entry point of the editor: binds shortcuts, buttons and pointer input to commands.
// model/ is pure logic without the DOM, commands/ updates the store and calls the API, and view/ renders the store.

import { ApiError } from "../common/api.js";
import { getElement } from "../common/dom.js";
import { _ } from "../common/i18n.js";
import { pollJob } from "../common/jobs.js";
import { startRetraining } from "./client.js";
import * as editing from "./commands/editing.js";
import * as navigation from "./commands/navigation.js";
import { showError } from "./commands/notices.js";
import { accept, exclude } from "./commands/save.js";
import { joinFollowing, joinPrevious, splitSentence } from "./commands/split-join.js";
import { redo, undo } from "./commands/undo.js";
import { settings } from "./settings.js";
import { setFocus, showNotice, state, subscribe } from "./store.js";
import { openAttributesDialog, openFlagDialog } from "./view/dialogs.js";
import { addInputListeners, focusViewport } from "./view/input.js";
import { updateOverlay } from "./view/overlay.js";
import { updatePanels } from "./view/panels.js";

const ORDER_STORAGE_KEY = `naam:order:${settings.storageScope}`;
const SHORTCUTS_PANEL_STORAGE_KEY = "naam:keys";

async function retrainModel() {
  const button = getElement("retrain");
  const jobContainer = getElement("job");
  button.disabled = true;
  try {
    const job = await pollJob(jobContainer, (await startRetraining()).id);
    const scoresAction = { label: _("See its scores"), run: () => location.assign(settings.models) };
    if (job.state === "failed") showNotice(job.message, "error");
    else if (job.state === "cancelled") showNotice(_("Cancelled."));
    else if (job.result.in_use) showNotice(_("Retrain has finished. Suggestions now come from the new model."), "success", scoresAction);
    else showNotice(_("Retrain has finished, but scored clearly worse, so the old model stays in use."), "warning", scoresAction);
  } finally {
    jobContainer.replaceChildren();
    button.disabled = false;
  }
}

// These commands are available even when the queue is empty.
const GLOBAL_COMMANDS = { goBack: navigation.goBack, undo, redo, openNext: navigation.openNext, retrain: retrainModel };
const SENTENCE_COMMANDS = {
  setType: editing.setType,
  mark: editing.createOrConfirmEntity,
  toggleMetonymy: editing.toggleMetonymy,
  deleteEntity: editing.deleteEntity,
  clearFocus: () => setFocus(null),
  stepEntity: editing.stepEntity,
  stepWord: editing.stepWord,
  stepPhrase: editing.stepPhrase,
  moveBoundary: editing.moveBoundary,
  cycleAlternatives: editing.cycleAlternatives,
  toggleAbbreviation: editing.toggleAbbreviation,
  propagateEntity: editing.propagateEntity,
  mergeIntoWord: editing.mergeIntoWord,
  joinNextWord: editing.joinNextWord,
  editAttributes: openAttributesDialog,
  accept,
  exclude,
  flag: openFlagDialog,
  skip: navigation.skip,
  openAdjacent: navigation.openAdjacent,
  splitSentence,
  joinFollowing,
  joinPrevious,
};

async function runCommand(commandName, argument) {
  if (state.isBusy) return;
  const command = GLOBAL_COMMANDS[commandName] ?? (state.sentence ? SENTENCE_COMMANDS[commandName] : null);
  try {
    await command?.(argument);
  } catch (error) {
    showError(error);
    if (!(error instanceof ApiError)) throw error;
  }
}

const orderSelect = getElement("order");
orderSelect.value = localStorage.getItem(ORDER_STORAGE_KEY) ?? orderSelect.value;
orderSelect.addEventListener("change", () => {
  localStorage.setItem(ORDER_STORAGE_KEY, orderSelect.value);
  focusViewport();
  runCommand("openNext");
});

getElement("document-filter")?.addEventListener("change", ({ target }) => location.assign(target.value));

const shortcutsPanel = getElement("shortcuts-panel");
shortcutsPanel.open = localStorage.getItem(SHORTCUTS_PANEL_STORAGE_KEY) !== "closed";
shortcutsPanel.addEventListener("toggle", () => localStorage.setItem(SHORTCUTS_PANEL_STORAGE_KEY, shortcutsPanel.open ? "open" : "closed"));

subscribe(updatePanels);
subscribe(updateOverlay);
addInputListeners(runCommand);
await navigation.openInitialSentence();
focusViewport();
