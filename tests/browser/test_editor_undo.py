"""The editor's undo stack, across edits, pins, saves, splits and joins."""

import pytest
from playwright.sync_api import expect

from tests.browser.editor_helpers import PERSON_SPAN, TRIP_SENTENCES, open_in_document_order, save_as_user
from tests.browser.page_objects import Editor, make_sentence
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.services.annotation import sentence_views
from webapp.services.corpus import corpus


@pytest.fixture
def editor(page, context):
    return Editor(page, context)


@pytest.fixture
def sentence_ids(add_sentences):
    return add_sentences(*TRIP_SENTENCES)


def get_screen(editor):
    return editor.text.text_content(), editor.get_entities()


def list_records(context):
    return list(corpus.iter_records(context, ALL_SENTENCES))


def test_undo_of_join_restores_the_finished_sentence(editor, sentence_ids, context):
    open_in_document_order(editor, sentence_ids[0]).press("Enter")
    records = list_records(context)
    expect(editor.press("Shift+KeyH").notice).to_contain_text("stays out of the export")
    assert get_screen(editor.press("KeyZ")) == ("มะลิไปแพร่", ["?แพร่/L"])
    assert list_records(context) == records
    expect(editor.page.locator("#progress-text")).to_have_text("1 of 3 done")


def test_undo_walks_back_through_every_kind_of_step_and_redo_repeats_them(editor, sentence_ids, context):
    initial_records = list_records(context)
    screens = [get_screen(open_in_document_order(editor, sentence_ids[0]))]
    for key in ("KeyM", "Enter", "Digit2", "Digit1", "Slash", "Shift+KeyJ", "Enter"):
        screens.append(get_screen(editor.press(key)))
    final_spans = [record.spans for record in list_records(context)]
    assert final_spans == [[Span(6, 10, "LO")], [Span(6, 10, "P")], []]

    assert [get_screen(editor.press("KeyZ")) for _ in screens[1:]] == screens[-2::-1]
    assert list_records(context) == initial_records
    expect(editor.press("KeyZ").notice).to_have_text("There is nothing to undo.")

    assert [get_screen(editor.press("Shift+KeyZ")) for _ in screens[1:]] == screens[1:]
    assert [record.spans for record in list_records(context)] == final_spans
    expect(editor.press("Shift+KeyZ").notice).to_have_text("There is nothing to redo.")


def test_undo_returns_to_a_skipped_sentence(editor, sentence_ids):
    open_in_document_order(editor, sentence_ids[0]).press("KeyM", "Period")
    assert get_screen(editor.press("KeyZ")) == ("มะลิไปน่าน", ["?น่าน/L"])
    expect(editor.press("Period", "Shift+KeyZ").notice).to_contain_text("Redo again")
    assert get_screen(editor.press("Shift+KeyZ")) == ("มะลิไปน่าน", ["น่าน/LO"])


def test_refused_undo_says_why_and_stays_on_the_stack(editor, sentence_ids, add_member):
    open_in_document_order(editor, sentence_ids[0]).press("Enter", "KeyM", "Enter")
    save_as_user(add_member("ดาว", "reviewer"), sentence_ids[1], spans=[PERSON_SPAN])
    for _ in range(2):
        expect(editor.press("KeyZ").notice).to_contain_text(
            "Your save of “มะลิไปแพร่” stays. This cannot be undone yet: ดาว"
        )
        assert [editor.get_saved_sentence(sentence_id).status for sentence_id in sentence_ids[:2]] == ["done", "done"]
    assert get_screen(editor.click_button("Leave it").press("KeyZ")) == ("มะลิไปน่าน", ["?น่าน/L"])
    assert editor.get_saved_sentence(sentence_ids[0]).status == "todo"
    assert editor.get_saved_sentence(sentence_ids[1]).spans == [PERSON_SPAN]


def test_undo_of_others_too_withdraws_the_suggestion_elsewhere(editor, add_sentences, context):
    sentence_id, other_id = add_sentences(make_sentence("แมว|กิน|ปลา", ("แมว", "P", 0.8)), "ฉันชอบ แมว มาก")

    def list_suggestions():
        sentence = sentence_views.get_sentence_view(context.reload(), other_id)  # pins are project settings
        return [span.without_details() for span in sentence.suggestions]

    expect(editor.open(sentence_id).press("Digit2", "KeyO").notice).to_contain_text("Suggested in")
    assert list_suggestions() == [Span(7, 10, "O")]
    assert (editor.press("KeyZ", "KeyZ").get_entities(), list_suggestions()) == (["?แมว/P"], [])
    with editor.page.expect_response("**/spread"):
        editor.press("Shift+KeyZ", "Shift+KeyZ")
    assert list_suggestions() == [Span(7, 10, "O")]
    editor.press("KeyZ")
    assert list_suggestions() == []
