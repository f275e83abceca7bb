import { getElement } from "../common/dom.js";

/**
 * The server-rendered settings:
 * { api, models, adjudicationUrl, progressUrl, progress, guidelineVersion, storageScope, types: [{ code, label, colorClass }], untyped, fields }.
 */
export const settings = JSON.parse(getElement("editor-settings").textContent);

/** Return the `{ code, label, colorClass }` of an entity type. */
export function getTypeInfo(code) {
  return settings.types.find((type) => type.code === code) ?? { ...settings.untyped, code };
}
