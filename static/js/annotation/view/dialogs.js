// The modal dialogs for an entity's attributes and for the note on a flag.

import { getElement } from "../../common/dom.js";
import { setAttributes } from "../commands/editing.js";
import { flag } from "../commands/save.js";
import { ENTITY_ATTRIBUTES } from "../model/entities.js";
import { commitEdit, getFocusedEntity, state } from "../store.js";

/** Open `dialog` with `initialValues` in its form, and pass the submitted values to `onSubmit`. */
function openFormDialog(dialog, initialValues, onSubmit) {
  const form = dialog.querySelector("form");
  const getValueProperty = (field) => (form.elements[field].type === "checkbox" ? "checked" : "value");
  const readField = (field) => [field, form.elements[field][getValueProperty(field)]];
  for (const [field, value] of Object.entries(initialValues)) form.elements[field][getValueProperty(field)] = value;
  form.onsubmit = () => onSubmit(Object.fromEntries(Object.keys(initialValues).map(readField)));
  form.elements.cancel.onclick = () => dialog.close();
  let isOpeningKeyHeld = true;
  form.onkeydown = (event) => {
    isOpeningKeyHeld &&= event.repeat;
    if (isOpeningKeyHeld) {
      event.preventDefault();
    } else if (event.target.matches("textarea") && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      form.requestSubmit();
    }
  };
  dialog.showModal();
}

export function openAttributesDialog() {
  const entity = getFocusedEntity();
  if (!entity) return;
  getElement("attributes-title").textContent = state.text.slice(entity);
  const attributes = Object.fromEntries(ENTITY_ATTRIBUTES.map((attribute) => [attribute, entity[attribute] ?? ""]));
  openFormDialog(getElement("attributes-dialog"), attributes, setAttributes);
}

export function openFlagDialog() {
  openFormDialog(getElement("flag-dialog"), { note: state.edit.note }, ({ note }) => {
    commitEdit({ ...state.edit, note });
    flag();
  });
}
