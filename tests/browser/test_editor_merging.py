"""The editor's merge of an unsaved edit: in a stale tab, after a lost response, and through a split or a join."""

import pytest
from playwright.sync_api import expect

from tests.browser.editor_helpers import (
    LOCATION_SPAN,
    PERSON_SPAN,
    TRIP_SENTENCES,
    drop_next_save_response,
    save_as_user,
)
from tests.browser.page_objects import Editor, make_sentence
from webapp.db.queries import projects as project_queries
from webapp.domain.spans import Span
from webapp.domain.states import SentenceStatus
from webapp.services.annotation import split_join
from webapp.services.corpus import corpus


@pytest.fixture
def editor(page, context):
    return Editor(page, context)


@pytest.fixture
def other_tab(page, context):
    return Editor(page.context.new_page(), context)


@pytest.fixture
def sentence_ids(add_sentences):
    return add_sentences(*TRIP_SENTENCES)


def flag_sentence(editor, note):
    editor.press("KeyG").page.keyboard.type(note)
    editor.page.keyboard.press("Enter")
    expect(editor.notice).to_contain_text("Flagged.")
    return editor.wait_until_ready()


def test_stale_tab_keeps_its_deletion_of_a_suggestion(editor, other_tab, sentence_ids):
    other_tab.open(sentence_ids[0])
    editor.open(sentence_ids[0]).press("KeyX")
    other_tab.press("Enter")
    expect(editor.press("Enter").notice).to_contain_text("Your edit replaces or deletes น่าน (L).")
    assert editor.get_entities() == []
    expect(editor.reload().notice).to_contain_text("Your edit replaces or deletes น่าน (L).")
    assert editor.press("Enter").get_saved_sentence(sentence_ids[0]).spans == []


def test_edit_after_lost_response_builds_on_that_save(editor, sentence_ids):
    drop_next_save_response(editor.open(sentence_ids[0]), stay_offline=True)
    expect(editor.drag_over("มะลิ").press("Digit1", "Enter", "KeyX").notice).to_be_empty()
    assert editor.get_saved_sentence(sentence_ids[0]).spans == [PERSON_SPAN, LOCATION_SPAN]
    expect(editor.reload().notice).to_contain_text("Your last save did arrive")
    assert editor.press("Enter").get_saved_sentence(sentence_ids[0]).spans == [LOCATION_SPAN]


def test_shortened_entity_is_not_nested_in_its_original(editor, add_sentences, add_member):
    (sentence_id,) = add_sentences(make_sentence("ข้าม|แม่น้ำ|โขง", ("แม่น้ำโขง", "L", 0.8)))
    editor.open(sentence_id).press("KeyS")
    save_as_user(add_member("ฝน"), sentence_id, spans=[Span(4, 13, "L")])
    expect(editor.press("Enter").notice).to_contain_text("replaces or deletes แม่น้ำโขง (L)")
    assert editor.press("Enter").get_saved_sentence(sentence_id).spans == [Span(10, 13, "L")]


@pytest.mark.parametrize(
    ("fields", "expected_notice"),
    [
        ({"status": SentenceStatus.EXCLUDED}, "It was excluded elsewhere"),
        ({"status": SentenceStatus.PARTIAL, "flagged": True, "note": "คนหรือดอกไม้"}, "flagged elsewhere (“คนหรือดอกไม้”)"),
    ],
)
def test_exclusion_or_flag_by_another_user_is_named(editor, sentence_ids, add_member, fields, expected_notice):
    editor.open(sentence_ids[0]).press("KeyM")
    save_as_user(add_member("ฝน"), sentence_ids[0], **fields)
    expect(editor.press("Enter").notice).to_contain_text(expected_notice)
    assert editor.get_saved_sentence(sentence_ids[0]).status == fields["status"]


def test_refused_exclusion_is_offered_again(editor, other_tab, sentence_ids):
    editor.open(sentence_ids[0])
    other_tab.open(sentence_ids[0]).press("Enter")
    expect(editor.press("Shift+KeyX").notice).to_contain_text("It was accepted elsewhere. Check it, then exclude it")
    editor.reload().notice.get_by_role("button", name="Exclude").click()
    expect(editor.notice).to_contain_text("Excluded.")
    assert editor.get_saved_sentence(sentence_ids[0]).status == "excluded"


def test_deleted_suggestion_stays_deleted_after_its_type_changes(editor, sentence_ids, add_sentences):
    editor.open(sentence_ids[0]).press("KeyX", "Period")
    add_sentences(make_sentence("มะลิ|ไป|น่าน", ("มะลิ", "P"), ("น่าน", "O"), document="repeat"))
    assert editor.press("Comma").get_entities() == ["?มะลิ/P"]
    assert editor.press("KeyZ").get_entities() == ["?มะลิ/P", "?น่าน/O"]


def test_edit_carries_over_to_the_parts_of_a_split_by_another_user(editor, add_sentences, add_member, context):
    (sentence_id,) = add_sentences(make_sentence("มะลิ|มา| |เมฆ|ไป|น่าน", ("น่าน", "L", 0.8), document="trip"))
    editor.open(sentence_id).press("Digit2").drag_over("มะลิ").press("Digit1").drag_over("มา เมฆ").press("Digit1")
    split_join.split_sentence(add_member("ฝน"), sentence_id, 0, 7)
    expect(editor.press("Enter").notice).to_contain_text("carried over. The split goes through มา เมฆ (P)")
    assert (editor.text.text_content(), editor.get_entities()) == ("มะลิมา", ["มะลิ/P"])
    assert "น่าน/O" in editor.press("Enter").get_entities()
    editor.press("Enter")
    first, second = corpus.iter_records(context)
    assert (first.spans, second.spans[-1]) == ([PERSON_SPAN], Span(5, 9, "O"))


def test_kept_draft_carries_over_to_a_join_in_another_tab(editor, other_tab, sentence_ids):
    other_tab.open(sentence_ids[0])
    editor.open(sentence_ids[1]).press("KeyM")
    other_tab.press("Shift+KeyJ")
    editor.press("Digit2", "Enter")
    expect(editor.notice).to_contain_text("carried over")
    assert editor.get_entities()[-1] == "แพร่/O"


def test_flag_keeps_the_suggestions_as_they_were_left(editor, add_sentences):
    suggestions = [("มะลิ", "P", 0.5), ("โรงเรียนบ้านน่าน", "O", 0.8)]
    sentence_id, _ = add_sentences(make_sentence("มะลิ|ไป|โรงเรียน|บ้าน|น่าน", *suggestions), "ฝนตก")
    flag_sentence(editor.open(sentence_id).press("KeyX").drag_over("น่าน").press("Digit3"), "ชื่อซ้อน")
    assert editor.press("Comma").get_entities() == ["?โรงเรียนบ้านน่าน/O", "น่าน/L"]
    assert editor.reload().get_entities() == ["?โรงเรียนบ้านน่าน/O", "น่าน/L"]
    expect(editor.notice).to_have_text("Note: ชื่อซ้อน")
    expect(editor.page.locator("#status")).to_have_text("Flagged")


def test_adjudication_survives_a_skip_and_a_reload_and_is_final(editor, sentence_ids, add_member, context):
    with context.write() as connection:
        project_queries.update_settings(connection, context.project.id, double_share=1)
    save_as_user(add_member("ฝน"), sentence_ids[0], spans=[LOCATION_SPAN])
    save_as_user(add_member("หมอก"), sentence_ids[0], spans=[])
    editor.page.goto(f"/projects/default/annotate?sentence={sentence_ids[0]}&adjudicate=1&choices=0")
    expect(editor.wait_until_ready().notice).to_contain_text("settling a dispute")
    editor.press("KeyM", "Period", "Comma").page.wait_for_url("**adjudicate=1*")
    assert (editor.reload().get_entities(), list(corpus.iter_records(context))) == (["น่าน/LO"], [])
    editor.page.keyboard.press("Enter")
    expect(editor.page.get_by_role("heading", name="Nothing is in dispute")).to_be_visible()
    assert [record.spans for record in corpus.iter_records(context)] == [[Span(6, 10, "LO")]]
