// Commands that change the open sentence: open, next, skip and back.

import { ApiError, CONFLICT, NOT_FOUND } from "../../common/api.js";
import { getElement } from "../../common/dom.js";
import { _ } from "../../common/i18n.js";
import * as client from "../client.js";
import { drafts, isDirty, setState, showNotice, state } from "../store.js";
import { displaySentence, fetchSentence } from "./loading.js";
import { showError } from "./notices.js";
import { initialSentenceId } from "./page-url.js";

let retryTimer = null;

/** The IDs of the sentences visited before the open one, most recent last. */
export const backStack = [];

export const getQueueOrder = () => getElement("order").value;
const leaseNextSentence = (skippedId) => client.leaseNextSentence(getQueueOrder(), skippedId);

/** Wrap `command` so that no other command runs until it ends, and no key press reaches a sentence that the user has not seen. */
export const makeExclusive = (command) => async (argument) => {
  if (state.isBusy) return;
  clearTimeout(retryTimer);
  setState({ isBusy: true });
  try {
    await command(argument);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    showError(error);
  } finally {
    setState({ isBusy: false });
  }
};

/** Call `callback` after `delayMs`, unless an exclusive command starts first. */
export function scheduleRetry(callback, delayMs) {
  retryTimer = setTimeout(callback, delayMs);
}

/** Push the open sentence onto the back stack, and display `sentence`. */
export function navigateTo(sentence, notice) {
  if (state.sentence && state.sentence.id !== sentence?.id) backStack.push(state.sentence.id);
  displaySentence(sentence, notice);
}

/** Return the notice that offers the drafts of `sentenceIds`, except the open sentence's, or null if there are none. */
export function getOtherDraftsNotice(sentenceIds = drafts.listSentenceIds(), openId = state.sentence?.id) {
  const ids = sentenceIds.filter((id) => id !== openId);
  const text = _("Other sentences with unsaved edits: %(count)s.", { count: ids.length });
  return ids.length ? { text, action: { label: _("Open one"), run: () => openSentence(ids[0]) } } : null;
}

function createDiscardAction(sentenceId) {
  const run = () => {
    drafts.discard(sentenceId);
    setState({ notice: getOtherDraftsNotice() });
  };
  return { label: _("Discard my edit"), run };
}

const openSentence = makeExclusive(async (id) => {
  try {
    const { sentence, notice } = await fetchSentence(id);
    navigateTo(sentence, notice);
  } catch (error) {
    if (![NOT_FOUND, CONFLICT].includes(error.status)) throw error;
    const action = drafts.listSentenceIds().includes(id) && createDiscardAction(id);
    if (!state.sentence) displaySentence(await leaseNextSentence());
    showNotice(error.message, "warning", action);
  }
});

export const openNext = makeExclusive(async () => navigateTo(await leaseNextSentence()));

/** Open the sentence that the URL names, or else the next sentence in the queue. */
export async function openInitialSentence() {
  await (initialSentenceId ? openSentence(initialSentenceId) : openNext());
  if (!state.notice) setState({ notice: getOtherDraftsNotice() });
}

export const skip = makeExclusive(async () => {
  const { id } = state.sentence;
  const notice = isDirty() ? { text: _("Skipped. Your edit is kept in this browser until you come back to it.") } : null;
  try {
    navigateTo(await leaseNextSentence(id), notice);
  } catch (error) {
    if (error.status !== CONFLICT) throw error;
    // The sentence was split or joined elsewhere, so it has left the queue. Fetching it moves its draft to its successors.
    await fetchSentence(id);
    navigateTo(await leaseNextSentence(), notice);
  }
});

export const goBack = makeExclusive(async () => {
  // A visited sentence that was joined into the open one resolves to it, and is passed over.
  while (backStack.length) {
    const { sentence, notice } = await fetchSentence(backStack.at(-1));
    backStack.pop();
    if (sentence.id !== state.sentence?.id) return displaySentence(sentence, notice);
  }
  if (!state.sentence?.previous) return showNotice(_("There is no sentence before this one."));
  const { sentence, notice } = await fetchSentence(state.sentence.previous.id);
  displaySentence(sentence, notice);
});

/** Return the sentence on `side` ("previous" or "following"). If there is none, show a notice and return undefined. */
export function getAdjacentOrNotify(side) {
  const messages = { previous: _("This is the first sentence of its document."), following: _("This is the last sentence of its document.") };
  return state.sentence[side] ?? showNotice(messages[side]);
}

export function openAdjacent(side) {
  const adjacent = getAdjacentOrNotify(side);
  return adjacent && openSentence(adjacent.id);
}
