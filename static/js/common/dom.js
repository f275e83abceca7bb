export const getElement = (id) => document.getElementById(id);

/** Create an element. String `children` become text nodes, never markup; function `attributes` such as `onclick` become listeners. */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

/** Replace the children of `parent`, flattening arrays and omitting falsy values other than 0. */
export function setChildren(parent, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  parent.replaceChildren(fragment);
  return parent;
}

export const isDialogOpen = () => document.querySelector("dialog[open]") !== null;

/** Return whether the key press `event` belongs to a text field, a select, or an open dialog or menu, and is not a shortcut. */
export function isShortcutSuppressed(event) {
  const isTextEntry = event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
  return isTextEntry || document.querySelector("dialog[open], .menu[open]") !== null;
}
