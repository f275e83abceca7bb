const translations = JSON.parse(document.getElementById("messages").textContent);

/** Translate the string literal `message`, and interpolate `values` into its `%(name)s` placeholders. */
export function _(message, values = {}) {
  return (translations[message] || message).replace(/%\((\w+)\)s/g, (placeholder, key) => values[key]);
}
