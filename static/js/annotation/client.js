// The editor's requests to the project API.

import { requestJson } from "../common/api.js";
import { UNTYPED } from "./model/entities.js";
import { settings } from "./settings.js";

const SAVE_TIMEOUT_MS = 20000;
const EMPTY_SPAN_DETAILS = { why: [], alternatives: [], before: {} };
const spanDetailsCache = new WeakMap();

const request = (method, path, body, fetchOptions) => requestJson(method, `${settings.api}/${path}`, body, fetchOptions);

export const getSentence = (id) => request("GET", `sentences/${id}`);
export const getDispute = (id, choices) => request("GET", `sentences/${id}/dispute?${new URLSearchParams({ choices })}`);
export const getProgress = () => requestJson("GET", settings.progressUrl);
export const leaseNextSentence = (order, skippedId) => request("POST", "next", { order, fields: settings.fields, skip: skippedId });
export const saveSentence = (id, body) => request("PUT", `sentences/${id}`, body, { signal: AbortSignal.timeout(SAVE_TIMEOUT_MS) });
export const undoChange = (changeId) => request("POST", `changes/${changeId}/undo`);
export const splitSentence = ({ id, version }, offset) => request("POST", `sentences/${id}/split`, { version, at: offset });
export const joinWithFollowing = ({ id, version }) => request("POST", `sentences/${id}/join`, { version });
export const propagateEntity = (id, span) => request("POST", `sentences/${id}/spread`, span);
export const undoPin = (changeId) => request("POST", `pins/${changeId}/undo`);
export const startRetraining = () => request("POST", "retrain", {});

/**
 * Resolve to the `{ type, why, alternatives, before }` of a span: the predicted type, its explanation, alternative
 * boundaries, and label counts in the corpus. Cached per `sentence` object. A failure gives empty details, so it never blocks annotation.
 */
export function getSpanDetails(sentence, { start, end, type }) {
  if (sentence.unassisted) return Promise.resolve(EMPTY_SPAN_DETAILS);
  if (!spanDetailsCache.has(sentence)) spanDetailsCache.set(sentence, new Map());
  const cache = spanDetailsCache.get(sentence);
  const key = `${start} ${end} ${type}`;
  if (!cache.has(key)) {
    const body = { start, end, type: type === UNTYPED ? undefined : type };
    cache.set(key, request("POST", `sentences/${sentence.id}/assist`, body).catch(() => {
      cache.delete(key);
      return EMPTY_SPAN_DETAILS;
    }));
  }
  return cache.get(key);
}
