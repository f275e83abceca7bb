// Loading a sentence and displaying it. Every draft passes through here, and is merged with what the server has.

import { CONFLICT } from "../../common/api.js";
import { _ } from "../../common/i18n.js";
import * as client from "../client.js";
import { getRevisionId, rebaseDraft, transferDraft } from "../model/drafts.js";
import { hasUnsavedWork, isSameDecision, isSameEdit } from "../model/edit.js";
import { clearSentence, createEditStep, drafts, setSentence, setState, state } from "../store.js";
import { createMergeNotice, getInitialNotice } from "./notices.js";
import { adjudicationChoices, initialSentenceId, updatePageUrl } from "./page-url.js";
import { refreshProgress } from "./progress.js";

/** The IDs of the sentences that received a part of a draft when its sentence was split or joined elsewhere. */
export const transferTargetIds = new Set();

/** Resolve to `{ sentence, notice }`. The sentence that the adjudication page opened starts from the reviewer's choices. */
async function fetchLiveSentence(id) {
  const sentence = await client.getSentence(id);
  if (id !== initialSentenceId || adjudicationChoices === null) return { sentence };
  try {
    const { latest_revision_id: adjudicates, spans, note, words, abbreviations } = await client.getDispute(id, adjudicationChoices);
    return { sentence: { ...sentence, adjudicates, spans, note, words, abbreviations, suggestions: [], hints: [], status: "partial", flagged: false } };
  } catch (error) {
    if (error.status !== CONFLICT) throw error;
    return { sentence, notice: { text: error.message, level: "warning" } };
  }
}

/**
 * Move the draft of the retired sentence `id` to `successors`, each `{ sentence, offset }`, and return those that received a part.
 * `isReported` selects the conflicts that are kept for the user.
 */
export function moveDraft(id, successors, isReported = () => true) {
  const draft = drafts.load(id);
  const targets = [];
  for (const { sentence, offset } of draft && !isSameEdit(draft.base, draft.edit) ? successors : []) {
    const transferred = transferDraft(draft, sentence, offset, loadDraft(sentence));
    const conflicts = transferred.conflicts.filter(isReported);
    if (!conflicts.length && isSameEdit(transferred.base, transferred.edit)) continue;
    drafts.save(sentence.id, { ...transferred, conflicts });
    targets.push(sentence);
  }
  drafts.release(id);
  return targets;
}

/** Resolve to `{ sentence, notice }`. If `id` was split or joined, its draft moves to its successors, and one of them is returned. */
export async function fetchSentence(id) {
  try {
    return await fetchLiveSentence(id);
  } catch (error) {
    if (!error.body?.successors?.length) throw error;
    const successors = await Promise.all(error.body.successors.map(async ({ id, offset }) => ({ sentence: await client.getSentence(id), offset })));
    const targets = moveDraft(id, successors);
    for (const target of targets) transferTargetIds.add(target.id);
    if (targets.length) state.history = state.history.removeEdits(id);
    const text = targets.length ? _("Not saved yet: this sentence was split or joined elsewhere, and your edit is carried over.") : _("This sentence has been split or joined.");
    return { sentence: targets[0] ?? successors[0].sentence, notice: { text, level: "warning" } };
  }
}

function loadDraft({ id, text }) {
  const draft = drafts.load(id);
  if (!draft || draft.text === text) return draft;
  drafts.discard(id); // a draft with other text belongs to a database that was replaced
  return null;
}

function getMergeSummary(cause, hasWork, refusedDecision) {
  if (!cause && !refusedDecision) return _("Your unsaved edit is back.");
  if (cause === "ownSave") return _("Your last save did arrive. What you changed after it is not saved yet.");
  return hasWork
    ? _("Not saved yet: this sentence was changed elsewhere, and your edit is merged with that. Undo shows the other version.")
    : _("This sentence was changed elsewhere, and this is how it now stands.");
}

/**
 * Display `sentence` with its draft merged in. A null `sentence` means that the queue is empty.
 * `refusedDecision` is the `{ status, flagged }` of a save that has just been refused, which the notice offers again.
 */
export function displaySentence(sentence, notice = null, refusedDecision = null) {
  updatePageUrl(sentence);
  if (state.sentence !== undefined) refreshProgress();
  if (!sentence) return clearSentence(notice);
  const stored = loadDraft(sentence);
  if (!stored) return setSentence(sentence, null, { notice: notice ?? getInitialNotice(sentence) });

  const { draft, cause } = rebaseDraft(stored, sentence);
  const hasWork = hasUnsavedWork(draft.base, draft.edit);
  let { history } = state;
  if (cause) history = history.removeEdits(sentence.id);
  if (hasWork && (cause || !history.includesSentence(sentence.id))) {
    history = history.push(createEditStep({ sentence, base: draft.base, edit: draft.base, focus: null }));
  }
  const decision = refusedDecision ?? (isSameDecision(draft.base, draft.edit) ? null : draft.edit);
  if (decision || draft.conflicts.length || (cause && hasWork)) {
    // The caller's notice must not hide that someone else's work was merged in.
    const summary = [notice?.text, (cause || !notice) && getMergeSummary(cause, hasWork, refusedDecision)].filter(Boolean).join(" ");
    notice = createMergeNotice(summary, draft, decision);
  }
  notice ??= hasWork && !sentence.adjudicates ? { text: _("Your unsaved edit is back.") } : getInitialNotice(sentence);
  setSentence(sentence, draft, { history, notice });
}

/** Reload the open sentence after the 409 `error`, and merge `draft` into it. If it has not changed, show the error's reason. */
export async function recoverFromConflict(error, draft, refusedDecision) {
  const { id, version } = state.sentence;
  drafts.save(id, draft);
  const { sentence, notice } = await fetchSentence(id);
  const isUnchanged = sentence.id === id && sentence.version === version && getRevisionId(sentence) === draft.baseRevision;
  if (!isUnchanged) {
    const isUnmerged = !notice && !refusedDecision && isSameEdit(draft.base, draft.edit);
    return displaySentence(sentence, isUnmerged ? { text: error.message, level: "warning" } : notice, refusedDecision);
  }
  // The decision is not kept as pending, because repeating it would be refused for the same reason.
  drafts.save(id, { ...draft, edit: state.edit });
  displaySentence(sentence);
  setState({ notice: { text: error.message, level: "error" } });
}
