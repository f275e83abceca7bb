"""Sentences and actions that the editor's saving, merging and undo tests share."""

from tests.browser.page_objects import make_sentence
from webapp.domain.spans import Span
from webapp.services.annotation import sentence_saves, sentence_views
from webapp.services.annotation.edits import AnnotationEdit

# Three sentences of one document, each with a suggestion.
TRIP_SENTENCES = [
    make_sentence(f"มะลิ|ไป|{location}", (location, "L", 0.8), document="trip") for location in ("น่าน", "แพร่", "ตราด")
]
PERSON_SPAN, LOCATION_SPAN = Span(0, 4, "P"), Span(6, 10, "L")
# In the page, because Playwright's route.fetch() never completes for a PUT that it intercepted in Firefox.
_DROP_NEXT_SAVE_RESPONSE = """stayOffline => {
    const originalFetch = fetch;
    window.fetch = async (url, options) => {
        const response = await originalFetch(url, options);
        if (options?.method !== "PUT") return response;
        window.fetch = stayOffline ? () => Promise.reject(new TypeError("Offline.")) : originalFetch;
        throw new TypeError("The connection was lost.");
    };
}"""


def drop_next_save_response(editor, *, stay_offline=False):
    """Let the next save arrive without a response. With `stay_offline`, requests then fail until a reload."""
    editor.page.evaluate(_DROP_NEXT_SAVE_RESPONSE, stay_offline)


def open_in_document_order(editor, first_id):
    editor.open(first_id).page.get_by_label("Order").select_option("document")
    return editor.wait_until_ready()


def save_as_user(context, sentence_id, **fields):
    """Save the `fields` of an AnnotationEdit as the user of `context`, who has seen the current revision."""
    sentence = sentence_views.get_sentence_view(context, sentence_id)
    edit = AnnotationEdit(sentence.version, based_on=sentence.based_on, **fields)
    sentence_saves.save_annotation(context, sentence_id, edit)
