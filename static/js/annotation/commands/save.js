// Commands that save the open sentence: accept, flag and exclude, with conflict recovery and retry.

import { CONFLICT, NETWORK_ERROR } from "../../common/api.js";
import { isDialogOpen } from "../../common/dom.js";
import { _ } from "../../common/i18n.js";
import * as client from "../client.js";
import { createSuggestionDraft } from "../model/drafts.js";
import { getDecision, isSameEdit, toAnnotation } from "../model/edit.js";
import { UNTYPED } from "../model/entities.js";
import { settings } from "../settings.js";
import { createEditStep, drafts, getDraft, recordChange, setState, setStateAndSyncDraft, showNotice, state } from "../store.js";
import { waitForTypePrediction } from "./editing.js";
import { recoverFromConflict, transferTargetIds } from "./loading.js";
import * as navigation from "./navigation.js";
import { getInitialNotice } from "./notices.js";

const RETRY_DELAY_MS = 2000;
let lastRequest = null; // { sentence, json, id }

/** Return the idempotency key for saving `payload`. A retry reuses its key, so a lost response causes no conflict. */
function getRequestId(sentence, payload) {
  const json = JSON.stringify(payload);
  if (lastRequest?.sentence !== sentence || lastRequest.json !== json) {
    lastRequest = { sentence, json, id: crypto.getRandomValues(new Uint32Array(3)).join("-") };
  }
  return lastRequest.id;
}

function sendSave(sentence, edit) {
  const { version, based_on, adjudicates } = sentence;
  // The side panel shows the guidelines as of the page's load, whatever version the sentence reports.
  const payload = { version, based_on, guideline_version: settings.guidelineVersion, adjudicates, ...toAnnotation(edit) };
  return client.saveSentence(sentence.id, {
    ...payload,
    request_id: getRequestId(sentence, payload),
    shown: sentence.suggestions,
    seconds: state.activeSeconds,
    next: adjudicates ? undefined : navigation.getQueueOrder(),
    fields: settings.fields,
  });
}

function getSavedNotice({ status }, nextSentence) {
  if (nextSentence && getInitialNotice(nextSentence)) return null;
  const text = { partial: _("Flagged. Find it again under Sentences."), excluded: _("Excluded. Undo brings it back.") }[status];
  if (text) return { text };
  if (!transferTargetIds.size) return null;
  return navigation.getOtherDraftsNotice(drafts.listSentenceIds().filter((id) => transferTargetIds.has(id)), nextSentence?.id ?? null);
}

async function saveAndOpenNext(decision, isRedo) {
  const { sentence, base, focus } = state;
  const edit = { ...state.edit, ...decision };
  const { change, next: nextSentence } = await sendSave(sentence, edit);
  drafts.release(sentence.id);
  if (sentence.adjudicates) {
    location.assign(`${settings.adjudicationUrl}?${new URLSearchParams({ after: sentence.id, settled: sentence.id })}`);
    return;
  }
  const suggestionDraft = decision.flagged && createSuggestionDraft(sentence, base, edit);
  if (suggestionDraft) drafts.save(sentence.id, suggestionDraft);
  const { snapshot } = createEditStep({ sentence, base, edit: { ...edit, ...getDecision(base) }, focus });
  recordChange({ kind: "save", sentenceId: sentence.id, changeId: change, decision, snapshot }, isRedo);
  navigation.navigateTo(nextSentence, getSavedNotice(decision, nextSentence));
}

/** Return the open edit with `decision` pending. Accepting is what Enter does anyway, so it needs no record. */
const getPendingEdit = (decision) => ({ ...state.edit, ...(decision.status === "done" ? getDecision(state.base) : decision) });

function retryAfterNetworkError(decision, isRedo) {
  const [sentEdit, edit] = [{ ...state.edit, ...decision }, getPendingEdit(decision)];
  setStateAndSyncDraft({ edit, sentEdits: [...state.sentEdits.filter((other) => !isSameEdit(other, sentEdit)), sentEdit] });
  showNotice(_("Not saved yet: Naam cannot be reached. Your edit is safe in this browser. Trying again…"), "error");
  // The retry is dropped if the user has resumed editing, because the edit may be incomplete.
  const isIdle = () => state.edit === edit && !isDialogOpen();
  navigation.scheduleRetry(() => (isIdle() ? save({ decision, isRedo }) : setState({ notice: null })), RETRY_DELAY_MS);
}

/** Save the open sentence with `decision`, a `{ status, flagged }`, and open the next one. */
export const save = navigation.makeExclusive(async ({ decision, isRedo = false }) => {
  await waitForTypePrediction();
  if (decision.flagged && state.sentence.adjudicates) return showNotice(_("A dispute cannot be flagged. Accept or exclude it, or leave it for later."), "warning");
  const untyped = decision.status === "done" && state.edit.entities.find((entity) => entity.type === UNTYPED);
  if (untyped) return setState({ focus: untyped, notice: { text: _("Give this name a type."), level: "warning" } });
  try {
    await saveAndOpenNext(decision, isRedo);
  } catch (error) {
    if (error.status === CONFLICT) return recoverFromConflict(error, { ...getDraft(), edit: getPendingEdit(decision) }, decision);
    if (error.status !== NETWORK_ERROR) throw error;
    retryAfterNetworkError(decision, isRedo);
  }
});

export const accept = () => save({ decision: { status: "done", flagged: false } });
export const flag = () => save({ decision: { status: "partial", flagged: true } });
export const exclude = () => save({ decision: { status: "excluded", flagged: false } });
