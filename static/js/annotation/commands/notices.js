// The notices that a sentence opens with: its own, and those that describe a merge or an error.

import { UNAUTHORIZED } from "../../common/api.js";
import { _ } from "../../common/i18n.js";
import { settings } from "../settings.js";
import { showNotice } from "../store.js";

/** Return the notice that `sentence` opens with, or null. */
export function getInitialNotice(sentence) {
  if (sentence.adjudicates) return { text: _("You are settling a dispute. What you accept or exclude here is final."), level: "neutral" };
  if (sentence.comment) return { text: _("Sent back for another look: %(comment)s", { comment: sentence.comment }), level: "warning" };
  if (sentence.guideline_version > settings.guidelineVersion && !sentence.note) {
    return { text: _("The guidelines have changed since you opened this page."), action: { label: _("Reload"), run: () => location.reload() } };
  }
  if (sentence.repeat) return { text: _("This sentence is a repeat, and has the names from last time. Enter confirms them.") };
  if (sentence.note) return { text: _("Note: %(note)s", { note: sentence.note }), level: sentence.flagged ? "warning" : "" };
  return sentence.unassisted ? { text: _("This sentence comes without suggestions, on purpose. Mark its names yourself."), level: "neutral" } : null;
}

/** Return one sentence of text for each kind of conflict in `conflicts`. `note` is the merged note. */
function describeConflicts(conflicts, note) {
  return [...Map.groupBy(conflicts, ({ kind }) => kind)].map(([kind, group]) => {
    const names = [...new Set(group.map(({ text, type }) => (type ? `${text} (${type})` : text)))].join(", ");
    return {
      done: _("It was accepted elsewhere."),
      excluded: _("It was excluded elsewhere, and saving brings it back."),
      flagged: note ? _("It was flagged elsewhere (“%(note)s”), and saving clears the flag.", { note }) : _("It was flagged elsewhere, and saving clears the flag."),
      replaced: _("Your edit replaces or deletes %(names)s.", { names }),
      restored: _("Your edit keeps %(names)s, which was deleted elsewhere.", { names }),
      cut: _("The split goes through %(names)s, so that mark is left out.", { names }),
      abbreviation: _("Both versions changed the abbreviation %(names)s.", { names }),
      word: _("Both versions changed the words in %(names)s.", { names }),
      note: _("Both versions changed the note, which reads “%(note)s”.", { note }),
    }[kind];
  });
}

/** Return the notice of a merged `draft`: `summary`, then each conflict, then how to save it with `decision`. */
export function createMergeNotice(summary, { edit, conflicts }, decision) {
  let [instruction, action] = [_("Check it, then press Enter."), null];
  if (decision?.status === "excluded") [instruction, action] = [_("Check it, then exclude it again."), { label: _("Exclude"), command: "exclude" }];
  else if (decision?.flagged) [instruction, action] = [_("Check it, then flag it again."), { label: _("Flag"), command: "flag" }];
  return { text: [summary, ...describeConflicts(conflicts, edit.note), instruction].join(" "), level: "warning", action };
}

export function showError(error) {
  if (error.status !== UNAUTHORIZED) return showNotice(error.message, "error");
  // This page redirects to the sign-in page, which then returns to the same sentence.
  showNotice(_("Your session has ended. Any unsaved edit is kept in this browser."), "error", { label: _("Sign in"), href: location.href });
}
