// The storage keys and JSON field names below are a persistent format: browsers hold drafts across upgrades.
// A draft from version 0.1.0 has no `sent` and no `conflicts`, and its edits have no `status` and no `flagged`.

import { hasUnsavedWork } from "./edit.js";

const serializeEdit = ({ entities, boundaries, ...rest }) => ({ names: entities, edges: boundaries, ...rest });
const deserializeEdit = ({ names, edges, ...rest }) => ({ entities: names, boundaries: edges, ...rest });

function parseDraft(json) {
  const { text, based_on, base, edit, sent = [], conflicts = [] } = JSON.parse(json);
  return { text, baseRevision: based_on, base: deserializeEdit(base), edit: deserializeEdit(edit), sentEdits: sent.map(deserializeEdit), conflicts };
}

/**
 * Persist unsaved edits in the browser. Each draft is written twice: `tabStorage` keeps a save in one tab
 * from deleting the draft of another, and `sharedStorage` outlives a closed tab.
 */
export class DraftStore {
  #keyPrefix;
  #tabStorage;
  #sharedStorage;

  /** Create a store for `scope`, which identifies the workspace, the user and the project. */
  constructor(scope, tabStorage, sharedStorage) {
    this.#keyPrefix = `naam:draft:${scope}:`;
    this.#tabStorage = tabStorage;
    this.#sharedStorage = sharedStorage;
  }

  /** Return the draft of `sentenceId` and copy it to this tab, or return null. drafts.js describes a draft's fields. */
  load(sentenceId) {
    const key = this.#keyPrefix + sentenceId;
    const json = this.#tabStorage.getItem(key) ?? this.#sharedStorage.getItem(key);
    if (json === null) return null;
    this.#tabStorage.setItem(key, json);
    return parseDraft(json);
  }

  save(id, { text, baseRevision, base, edit, sentEdits = [], conflicts = [] }) {
    const json = JSON.stringify({
      text,
      based_on: baseRevision,
      base: serializeEdit(base),
      edit: serializeEdit(edit),
      sent: sentEdits.map(serializeEdit),
      conflicts,
    });
    this.#tabStorage.setItem(this.#keyPrefix + id, json);
    this.#sharedStorage.setItem(this.#keyPrefix + id, json);
  }

  /** Delete this tab's draft, and the shared draft unless another tab has overwritten it. */
  release(sentenceId) {
    const key = this.#keyPrefix + sentenceId;
    if (this.#tabStorage.getItem(key) === this.#sharedStorage.getItem(key)) this.#sharedStorage.removeItem(key);
    this.#tabStorage.removeItem(key);
  }

  /** Delete this tab's draft and the shared draft unconditionally. */
  discard(sentenceId) {
    this.#sharedStorage.removeItem(this.#keyPrefix + sentenceId);
    this.#tabStorage.removeItem(this.#keyPrefix + sentenceId);
  }

  /** Return the IDs of the sentences whose shared draft has unsaved work. */
  listSentenceIds() {
    return Object.entries(this.#sharedStorage)
      .filter(([key]) => key.startsWith(this.#keyPrefix))
      .map(([key, json]) => ({ id: Number(key.slice(this.#keyPrefix.length)), ...parseDraft(json) }))
      .filter(({ base, edit, conflicts }) => conflicts.length > 0 || hasUnsavedWork(base, edit))
      .map(({ id }) => id);
  }
}
