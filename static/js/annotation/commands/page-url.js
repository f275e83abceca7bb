// The page's URL, which names the open sentence so that a reload or a language switch returns to it.

const URL_UPDATE_DELAY_MS = 50; // replaceState blocks for longer than rendering a sentence, so it runs after the paint
const pageUrl = new URL(location.href);
const { searchParams } = pageUrl;

export const initialSentenceId = Number(searchParams.get("sentence"));

/** The reviewer's choices on the adjudication page, if that page opened the initial sentence. Otherwise null. */
export const adjudicationChoices = searchParams.has("adjudicate") ? (searchParams.get("choices") ?? "") : null;

function writeUrl() {
  history.replaceState(null, "", pageUrl);
  for (const link of document.querySelectorAll(".preferences a[lang]")) {
    const languageUrl = new URL(pageUrl);
    languageUrl.searchParams.set("lang", link.lang);
    link.href = languageUrl;
  }
}

export function updatePageUrl(sentence) {
  for (const name of ["sentence", "adjudicate", "choices"]) searchParams.delete(name);
  if (sentence) searchParams.set("sentence", sentence.id);
  if (sentence?.adjudicates) {
    searchParams.set("adjudicate", "1");
    searchParams.set("choices", adjudicationChoices);
  }
  setTimeout(writeUrl, URL_UPDATE_DELAY_MS);
}
