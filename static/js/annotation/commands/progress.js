// The progress counts. Only the server knows whether a save counts as done, so they are fetched, after the paint.

import { ApiError } from "../../common/api.js";
import { getProgress } from "../client.js";
import { setProgress } from "../store.js";

const MIN_DELAY_MS = 200;
const DELAY_PER_REQUEST_DURATION = 5; // counting is linear in the corpus size, so a large corpus is counted less often
let delayMs = MIN_DELAY_MS;
let isStale = false;
let isRefreshing = false;

/** Update the counts in the background. At most one request is in flight, and the last call is always honoured. */
export async function refreshProgress() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    while (isStale) {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      isStale = false;
      const startMs = performance.now();
      setProgress(await getProgress());
      delayMs = Math.max(MIN_DELAY_MS, (performance.now() - startMs) * DELAY_PER_REQUEST_DURATION);
    }
  } catch (error) {
    // The user's next command reports a lost connection or an ended session.
    if (!(error instanceof ApiError)) throw error;
  } finally {
    isRefreshing = false;
  }
}
