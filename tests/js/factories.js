export const makeEntity = (start, end, type, attributes = {}) => ({ start, end, type, ...attributes });
export const makeSuggestion = (start, end, type, confidence = 0.8) => ({ start, end, type, confidence });
export const makeEdit = (fields = {}) => ({ entities: [], boundaries: [0, 4, 6, 10], abbreviations: [], note: "", status: "todo", flagged: false, ...fields });

/** Return the API's form of a sentence whose edit is `makeEdit(fields)`. */
export function makeSentence({ id = 7, text = "มะลิไปน่าน", based_on = 0, ...fields } = {}) {
  const { entities, boundaries, abbreviations, ...rest } = makeEdit(fields);
  return {
    id,
    text,
    based_on,
    spans: entities.filter((entity) => !("confidence" in entity)),
    suggestions: entities.filter((entity) => "confidence" in entity),
    words: boundaries.slice(1).map((end, index) => [boundaries[index], end]),
    abbreviations: abbreviations.map(({ start, end }) => [start, end]),
    ...rest,
  };
}
