// The controls around the sentence: adjacent sentences, progress, status, notice, buttons and the side panel.

import { createElement, getElement, setChildren } from "../../common/dom.js";
import { _ } from "../../common/i18n.js";
import { getSpanDetails } from "../client.js";
import { formatConfidence, isSuggestion, METONYMY_COUNTERPARTS, UNTYPED } from "../model/entities.js";
import { getTypeInfo } from "../settings.js";
import { canUndo, getFocusedEntity, isDirty, state } from "../store.js";

const SPAN_DETAILS_DEBOUNCE_MS = 60; // stepping quickly through entities sends no requests
const MAX_CONTEXT_LENGTH = 300;
const editor = getElement("editor");
let renderedState = {};
let spanDetailsTimer;

const createTypeBadge = (code) => createElement("span", { class: `type-badge ${getTypeInfo(code).colorClass}` }, code);
const createDefinition = (term, ...content) => createElement("div", {}, createElement("dt", {}, term), createElement("dd", {}, content));

function renderSentenceContext() {
  const { sentence } = state;
  editor.dataset.sentence = sentence?.id ?? "";
  getElement("sentence-view").hidden = !sentence;
  getElement("queue-empty").hidden = Boolean(sentence);
  getElement("document-link").textContent = sentence?.document ?? "";
  for (const link of editor.querySelectorAll("[data-url-template]")) link.href = link.dataset.urlTemplate.replace("/sentences/0/", `/sentences/${sentence?.id}/`);
  getElement("history-link").hidden = !sentence?.based_on;
  getElement("previous").firstElementChild.textContent = sentence?.previous?.text.slice(-MAX_CONTEXT_LENGTH) ?? "";
  getElement("following").firstElementChild.textContent = sentence?.following?.text.slice(0, MAX_CONTEXT_LENGTH) ?? "";
  for (const side of ["previous", "following"]) getElement(side).parentElement.classList.toggle("invisible", !sentence?.[side]);
}

function renderProgress() {
  const { progress } = state;
  Object.assign(getElement("progress"), { max: progress.total || 1, value: progress.done });
  const [done, total, count] = [progress.done, progress.total, progress.awaitingSecond].map((value) => value.toLocaleString("en"));
  const awaitingText = progress.awaitingSecond ? ` · ${_("awaiting a second annotator: %(count)s", { count })}` : "";
  getElement("progress-text").textContent = _("%(done)s of %(total)s done", { done, total }) + awaitingText;
}

function renderStatus() {
  const { sentence } = state;
  const statusLabels = { done: _("Done"), excluded: _("Excluded"), partial: sentence?.flagged ? _("Flagged") : _("Unfinished") };
  const isEdited = sentence && isDirty();
  getElement("status").textContent = isEdited ? _("Edited") : (statusLabels[sentence?.status] ?? "");
  getElement("status").className = `badge ${isEdited ? "neutral" : sentence?.status}`;
}

function renderNotice() {
  const { text, level, action } = state.notice ?? {};
  const { label, href, run, command } = action ?? {};
  const button = action && (href ? createElement("a", { href }, label) : createElement("button", { type: "button", class: "small", onclick: run, "data-command": command }, label));
  setChildren(getElement("notice"), text && createElement("p", { class: `notice ${level ?? ""}` }, text, " ", button));
}

function renderButtons(entity) {
  const { sentence, focus, history } = state;
  const preconditions = { sentence, focus, entity, metonymy: METONYMY_COUNTERPARTS[entity?.type], undo: canUndo(), redo: history.canRedo };
  for (const button of editor.querySelectorAll("[data-requires]")) button.disabled = !preconditions[button.dataset.requires];
  for (const button of getElement("types").children) button.setAttribute("aria-pressed", button.dataset.argument === entity?.type);
}

function renderSpanDetails({ type: predictedType, why: reasons, before: labelCounts }, entity) {
  const countElements = Object.entries(labelCounts)
    .sort((a, b) => b[1] - a[1])
    .map(([code, count]) => createElement("span", { class: "type-count" }, createTypeBadge(code), ` ${count}`));
  setChildren(
    getElement("span-details"),
    entity.type === UNTYPED && predictedType && createDefinition(_("The model's pick"), createTypeBadge(predictedType), " ", createElement("kbd", {}, "Space")),
    createDefinition(_("Tagged before"), countElements.length ? countElements : _("Never in this project")),
    reasons.length > 0 && createDefinition(_("Why"), reasons.join(" ")),
  );
}

function renderFocus() {
  const { sentence, focus, text } = state;
  const entity = getFocusedEntity();
  const confidenceText = entity && isSuggestion(entity) && _("suggested, %(confidence)s sure", { confidence: formatConfidence(entity.confidence) });
  const confidenceElement = confidenceText && createElement("span", { class: "muted" }, ` · ${confidenceText}`);
  setChildren(
    getElement("focus-summary"),
    focus && createElement("p", { class: "focus-text", lang: "th" }, text.slice(focus)),
    entity && createElement("p", { class: "focus-type" }, createTypeBadge(entity.type), " ", getTypeInfo(entity.type).label, confidenceElement),
    focus && !entity && createElement("p", { class: "muted" }, _("Press a digit to make this a name, or Space to let the model pick the type.")),
    !focus && sentence && createElement("p", { class: "muted" }, _("Drag over a name to mark it, or choose words with the arrow keys. If there is none, press Enter.")),
  );
  for (const guideline of getElement("guidelines").children) guideline.hidden = guideline.dataset.type !== entity?.type;
  getElement("span-details").replaceChildren();
  clearTimeout(spanDetailsTimer);
  if (!entity || sentence.unassisted) return;
  spanDetailsTimer = setTimeout(async () => {
    const details = await getSpanDetails(sentence, entity);
    if (state.focus === focus) renderSpanDetails(details, entity);
  }, SPAN_DETAILS_DEBOUNCE_MS);
}

/** Render the controls whose state has changed since the last call. */
export function updatePanels() {
  const hasChanged = (...keys) => keys.some((key) => renderedState[key] !== state[key]);
  editor.setAttribute("aria-busy", state.isBusy);
  if (hasChanged("sentence")) renderSentenceContext();
  if (hasChanged("progress")) renderProgress();
  if (hasChanged("edit")) renderStatus();
  if (hasChanged("notice")) renderNotice();
  // When one sentence replaces another, it is painted first, and the side panel follows in the next frame.
  if (renderedState.sentence && hasChanged("sentence")) requestAnimationFrame(() => setTimeout(renderFocus));
  else if (hasChanged("focus", "edit")) renderFocus();
  renderButtons(getFocusedEntity());
  renderedState = { ...state };
}
