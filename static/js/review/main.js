// Entry point of the review pages: shortcuts and buttons for the focused row, active filters, and bulk edit counts.

import { createElement, getElement, isShortcutSuppressed, setChildren } from "../common/dom.js";
import { _ } from "../common/i18n.js";
import { resolveShortcut } from "../common/shortcuts.js";
import { ensureInView } from "../common/visibility.js";
import "./line-selection.js";

// These commands do not change the focused row, so they need neither the keyboard focus on it nor a view of it.
const ROW_INDEPENDENT_COMMANDS = new Set(["stepEntity", "stepWord", "undo"]);

function renderAffectedCount() {
  const affectedLabel = getElement("affected-count");
  const checkedGroups = [...document.querySelectorAll("[data-entity-count]:checked")];
  const entityCount = checkedGroups.reduce((sum, checkbox) => sum + Number(checkbox.dataset.entityCount), 0);
  if (affectedLabel) affectedLabel.textContent = _("Names to change: %(count)s", { count: entityCount.toLocaleString("en") });
}

document.addEventListener("change", renderAffectedCount);
addEventListener("pageshow", renderAffectedCount);
renderAffectedCount();

// The secondary filters are collapsed to leave space for the rows, so the active ones are listed as badges.
const activeFilters = getElement("active-filters");
if (activeFilters) {
  const controls = [...activeFilters.closest("details").querySelectorAll("input, select")];
  const badges = controls.filter((control) => (control.type === "checkbox" ? control.checked : control.value)).map((control) => {
    const label = control.closest("label").querySelector("span").textContent.trim();
    const value = control.selectedOptions?.[0].text ?? control.value;
    return createElement("span", { class: "badge" }, control.type === "checkbox" ? label : `${label}: ${value}`);
  });
  setChildren(activeFilters, badges);
  document.querySelector("select[name=sort]").addEventListener("change", ({ target }) => target.form.requestSubmit());
}

// These modules query the rows at import time, so a page without rows must not import them.
if (getElement("line-toolbar")) {
  const [{ rows, settings, focusRow, getFocusedRow, setCurrentRow }, { commands }] = await Promise.all([import("./rows.js"), import("./commands.js")]);

  function runCommand(commandName, argument) {
    if (ROW_INDEPENDENT_COMMANDS.has(commandName) || ensureInView(getFocusedRow())) commands[commandName](getFocusedRow(), argument);
  }

  document.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.code === "ArrowDown" && target.matches("[type=search]")) {
      event.preventDefault();
      return focusRow(getFocusedRow());
    }
    const [commandName, argument] = resolveShortcut(event, settings.types) ?? [];
    const activatesTarget = ["accept", "mark"].includes(commandName) && target.matches("a, button, input");
    const isAimedAtRow = Boolean(target.closest(".kwic, #line-toolbar")) && !activatesTarget;
    if (isShortcutSuppressed(event) || !commands[commandName] || !(isAimedAtRow || ROW_INDEPENDENT_COMMANDS.has(commandName))) return;
    event.preventDefault();
    runCommand(commandName, argument);
  });

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-command]");
    const row = target.closest(".kwic > li");
    if (row) focusRow(row);
    else if (button) focusRow(getFocusedRow(), { preventScroll: true });
    if (button) runCommand(...JSON.parse(button.dataset.command));
  });

  // After a search the keyboard focus stays in the search field, where a key changes the query and not an entity.
  if (document.querySelector("[autofocus]")) setCurrentRow(rows[0]);
  else focusRow(rows[0], { preventScroll: true });
}
