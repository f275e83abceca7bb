// Commands that split and join sentences. Unsaved edits are transferred to the resulting sentences.

import { ApiError, CONFLICT } from "../../common/api.js";
import { _ } from "../../common/i18n.js";
import * as client from "../client.js";
import { isSuggestion } from "../model/entities.js";
import { countCodePoints } from "../model/sentence-text.js";
import { drafts, getDraft, recordChange, showNotice, state } from "../store.js";
import { displaySentence, moveDraft, recoverFromConflict } from "./loading.js";
import { getAdjacentOrNotify, makeExclusive } from "./navigation.js";

// The user's own split or join also changes the status, the note and the predicted words, which is no conflict.
const isSpanConflict = ({ kind }) => ["replaced", "restored", "cut"].includes(kind);

/**
 * Record the split or join that gave `response` as an undo step, move the drafts, and display the first new sentence.
 * `parents` are the retired sentences, each `{ id, offsets }` with one offset for each new sentence.
 */
function replaceSentences(parents, response, step, isRedo, message) {
  const { change: changeId, sentences } = response;
  const parentDrafts = new Map(parents.map(({ id }) => [id, drafts.load(id)]));
  const createdIds = sentences.map(({ id }) => id);
  recordChange({ ...step, sentenceId: state.sentence.id, focus: state.focus, changeId, createdIds, parentDrafts }, isRedo);
  for (const { id, offsets } of parents) {
    moveDraft(id, sentences.map((sentence, index) => ({ sentence, offset: offsets[index] })), isSpanConflict);
  }
  displaySentence(sentences[0], { text: message, level: "success" });
}

/** Wrap `command` as `makeExclusive` does, and reload the open sentence if the server reports a conflict. */
const makeRecoverable = (command) =>
  makeExclusive(async (argument) => {
    try {
      await command(argument);
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      await recoverFromConflict(error, getDraft());
    }
  });

export const split = makeRecoverable(async ({ offset, isRedo = false }) => {
  const { sentence } = state;
  const response = await client.splitSentence(sentence, offset);
  const offsets = [0, countCodePoints(response.sentences[1].text) - countCodePoints(sentence.text)];
  replaceSentences([{ id: sentence.id, offsets }], response, { kind: "split", offset }, isRedo, _("Split. The rest is now the following sentence."));
});

export const join = makeRecoverable(async ({ side, isRedo = false }) => {
  const adjacentId = getAdjacentOrNotify(side)?.id;
  if (!adjacentId) return;
  const adjacent = await client.getSentence(adjacentId);
  const [first, second] = side === "previous" ? [adjacent, state.sentence] : [state.sentence, adjacent];
  // The server joins `first` with whatever follows it, which must be the text on screen.
  if (first.following?.id !== second.id) throw new ApiError(CONFLICT, _("This sentence has been split or joined."));
  const response = await client.joinWithFollowing(first);
  const secondStart = countCodePoints(response.sentences[0].text) - countCodePoints(second.text);
  const leavesExport = [first, second].some(({ status }) => status === "done") && response.sentences[0].status !== "done";
  const message = leavesExport ? _("Joined. One part was done, and stays out of the export until you accept the whole.") : _("Joined.");
  replaceSentences([{ id: first.id, offsets: [0] }, { id: second.id, offsets: [secondStart] }], response, { kind: "join", side }, isRedo, message);
});

export function splitSentence(offset = state.focus?.start) {
  if (!offset) return showNotice(_("Choose the word that should start the new sentence."));
  const entity = state.edit.entities.find((other) => other.start < offset && offset < other.end && !isSuggestion(other));
  if (entity) return showNotice(_("A sentence cannot be split inside the name “%(name)s”.", { name: state.text.slice(entity) }), "warning");
  return split({ offset });
}

export const joinFollowing = () => join({ side: "following" });
export const joinPrevious = () => join({ side: "previous" });
