"""Saving, navigation, drafts and conflict handling in the editor."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.editor_helpers import (
    LOCATION_SPAN,
    PERSON_SPAN,
    TRIP_SENTENCES,
    drop_next_save_response,
    open_in_document_order,
)
from tests.browser.page_objects import Editor, is_chromium, make_sentence
from webapp.db.queries import projects as project_queries
from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.services.corpus import corpus
from webapp.services.curation import samples
from webapp.services.projects import guidelines

pytestmark = pytest.mark.cross_browser

_OBSERVE_LAYOUT_SHIFTS = """() => {
    window.shiftedNodes = [];
    const recordShift = ({sources}) => shiftedNodes.push(...sources.map(({node}) => node?.id || node?.nodeName));
    new PerformanceObserver(list => list.getEntries().forEach(recordShift)).observe({type: "layout-shift"});
}"""


@pytest.fixture
def editor(page, context):
    return Editor(page, context)


@pytest.fixture
def sentence_ids(add_sentences):
    return add_sentences(*TRIP_SENTENCES)


def test_accept_skip_back_and_undo_save(editor, sentence_ids):
    expect(open_in_document_order(editor, sentence_ids[0]).press("Enter").text).to_have_text("มะลิไปแพร่")
    expect(editor.press("Period").text).to_have_text("มะลิไปตราด")
    assert editor.press("Comma", "Comma").get_entities() == ["น่าน/L"]
    assert editor.press("Enter").get_saved_sentence(sentence_ids[0]).spans == [LOCATION_SPAN]

    editor.press("KeyM", "Enter")
    expect(editor.page.locator("#progress-text")).to_have_text("2 of 3 done")
    assert editor.press("KeyZ").get_saved_sentence(sentence_ids[2]).status == "todo"
    assert editor.get_entities() == ["ตราด/LO"]
    assert editor.press("KeyZ").get_entities() == ["?ตราด/L"]
    expect(editor.page.locator("#progress-text")).to_have_text("1 of 3 done")


def test_flag_and_exclude_do_not_save_suggestions(editor, sentence_ids):
    open_in_document_order(editor, sentence_ids[0]).drag_over("มะลิ").press("Digit1", "KeyG")
    editor.page.keyboard.type("คนหรือดอกไม้")
    editor.press("Enter")
    expect(editor.text).to_have_text("มะลิไปแพร่")
    editor.wait_until_ready().press("Shift+KeyX")
    flagged, excluded = editor.get_saved_sentence(sentence_ids[0]), editor.get_saved_sentence(sentence_ids[1])
    assert (flagged.status, flagged.flagged, flagged.note, flagged.spans) == (
        "partial",
        True,
        "คนหรือดอกไม้",
        [PERSON_SPAN],
    )
    assert (excluded.status, excluded.spans) == ("excluded", [])

    expect(editor.open(sentence_ids[0]).notice).to_have_text("Note: คนหรือดอกไม้")
    assert not editor.press("Enter").get_saved_sentence(sentence_ids[0]).flagged


def test_split_and_join_preserve_unsaved_edit(editor, add_sentences, context):
    (sentence_id,) = add_sentences(make_sentence("🐘|มะลิ|มา| |เมฆ|ไป|น่าน", ("น่าน", "L", 0.8), document="trip"))
    editor.open(sentence_id).drag_over("มะลิ").press("Digit1").drag_over("เมฆ").press("Digit1", "Slash")
    assert (editor.text.text_content(), editor.get_entities()) == ("🐘มะลิมา", ["มะลิ/P"])
    assert editor.press("Shift+KeyJ").get_entities() == ["มะลิ/P", "เมฆ/P", "?น่าน/L"]
    assert editor.press("KeyZ").text.text_content() == "🐘มะลิมา"
    assert editor.press("Shift+Period", "Shift+KeyH", "KeyZ").get_entities() == ["เมฆ/P", "?น่าน/L"]
    expect(editor.press("Shift+Comma", "Shift+Comma").notice).to_have_text(
        "This is the first sentence of its document."
    )
    assert editor.click_button("เมฆไปน่าน").get_entities() == ["เมฆ/P", "?น่าน/L"]
    editor.click_button("Join").click_button("Accept")
    (record,) = corpus.iter_records(context)
    assert (record.text, record.spans) == ("🐘มะลิมา เมฆไปน่าน", [Span(1, 5, "P"), Span(8, 11, "P"), Span(13, 17, "L")])

    editor.click_button("Back").click_before(" เมฆ", "above")
    assert [record.text for record in corpus.iter_records(context)] == ["🐘มะลิมา", "เมฆไปน่าน"]


def test_draft_survives_reload_and_closed_tab(editor, sentence_ids, context):
    editor.open(sentence_ids[0]).drag_over("มะลิ").press("Digit1")
    assert editor.reload().get_entities() == ["มะลิ/P", "?น่าน/L"]
    new_tab = Editor(editor.page.context.new_page(), context)
    editor.page.close()
    assert new_tab.open(sentence_ids[1]).click_button("Open one").get_entities() == ["มะลิ/P", "?น่าน/L"]
    assert new_tab.press("Enter").get_saved_sentence(sentence_ids[0]).spans == [PERSON_SPAN, LOCATION_SPAN]
    expect(new_tab.open(sentence_ids[1]).notice).to_be_empty()


def test_save_is_retried_idempotently_after_network_failure(editor, sentence_ids):
    open_in_document_order(editor, sentence_ids[0]).page.context.set_offline(True)
    expect(editor.press("KeyM", "Enter").notice).to_contain_text("Not saved yet")
    assert editor.get_entities() == ["น่าน/LO"]
    editor.page.context.set_offline(False)
    expect(editor.text).to_have_text("มะลิไปแพร่")
    assert editor.get_saved_sentence(sentence_ids[0]).spans == [Span(6, 10, "LO")]

    drop_next_save_response(editor)
    expect(editor.wait_until_ready().press("Enter").notice).to_contain_text("Not saved yet")
    assert editor.get_saved_sentence(sentence_ids[1]).version == 1
    expect(editor.press("Enter").text).to_have_text("มะลิไปตราด")
    assert editor.get_saved_sentence(sentence_ids[1]).version == 1


def test_version_conflict_merges_edits_and_shows_notice(editor, add_sentences, context):
    (sentence_id,) = add_sentences(make_sentence("มะลิ|ไป|น่าน"))
    stale_tab, reloaded_tab = (Editor(editor.page.context.new_page(), context).open(sentence_id) for _ in range(2))
    stale_tab.drag_over("น่าน").press("Digit3")
    reloaded_tab.drag_over("มะลิ").press("Digit2")
    editor.open(sentence_id).press("KeyZ").drag_over("มะลิ").press("Digit1", "Enter")

    expect(stale_tab.press("Enter").notice).to_contain_text("changed elsewhere")
    assert (stale_tab.get_entities(), stale_tab.get_saved_sentence(sentence_id).spans) == (
        ["มะลิ/P", "น่าน/L"],
        [PERSON_SPAN],
    )
    assert stale_tab.press("Enter").get_saved_sentence(sentence_id).spans == [PERSON_SPAN, LOCATION_SPAN]

    expect(reloaded_tab.reload().notice).to_contain_text("Your edit replaces or deletes มะลิ (P)")
    assert reloaded_tab.get_entities() == ["มะลิ/O", "น่าน/L"]
    assert reloaded_tab.press("KeyZ").get_entities() == ["มะลิ/P", "น่าน/L"]


def test_version_conflict_without_edit_shows_notice(editor, sentence_ids, context):
    unedited_tab, retired_tab = (
        Editor(editor.page.context.new_page(), context).open(sentence_id) for sentence_id in sentence_ids[:2]
    )
    editor.open(sentence_ids[0]).press("KeyM", "Enter").open(sentence_ids[1]).press("Slash")

    expect(unedited_tab.press("Enter").notice).to_contain_text("changed elsewhere")
    assert (unedited_tab.get_entities(), unedited_tab.get_saved_sentence(sentence_ids[0]).version) == (["น่าน/LO"], 1)
    expect(retired_tab.press("Enter").notice).to_contain_text("split or joined")
    assert retired_tab.text.text_content() == "มะลิไป"


def test_duplicate_sentence_is_confirmed_with_one_key(editor, add_sentences):
    add_sentences(make_sentence("มะลิ|ไป|น่าน", ("มะลิ", "P"), ("น่าน", "L"), document="first"))
    (duplicate_id,) = add_sentences("มะลิไปน่าน")
    expect(editor.open().notice).to_contain_text("is a repeat")
    assert editor.press("Enter").get_saved_sentence(duplicate_id).spans == [PERSON_SPAN, LOCATION_SPAN]


def test_unassisted_sentence_sends_no_assist_request(editor, add_sentences, context):
    with context.write() as connection:
        project_queries.update_settings(connection, context.project.id, unassisted_share=1)
    add_sentences("ฝนตกที่จังหวัดน่าน")
    assist_requests = []
    editor.page.on("request", lambda request: request.url.endswith("/assist") and assist_requests.append(request.url))
    expect(editor.open().notice).to_contain_text("without suggestions")
    expect(editor.drag_over("จังหวัดน่าน").notice).to_have_text("Give this name a type.")
    editor.press("Digit3", "KeyN", "Enter")
    assert assist_requests == []


def test_side_panel_shows_span_details_without_layout_shift(editor, add_sentences):
    lines = ["ฝนตกที่จังหวัดน่าน", "นายเมฆ ใจงาม เดินทางไปจังหวัดน่าน " * 5, "ฝนหยุดแล้ว", "ดร.มะลิกลับถึงจังหวัดน่าน"]
    first_id, *_ = add_sentences(*(Record(line.strip(), document="rain") for line in lines))
    page = open_in_document_order(editor, first_id).page
    expect(page.locator("#span-details")).to_contain_text("Tagged beforeNever in this projectWhy")
    expect(page.get_by_text("Countries, provinces, districts")).to_be_visible()
    page.evaluate(_OBSERVE_LAYOUT_SHIFTS)
    for _ in lines[1:]:
        editor.press("Enter")
    expect(editor.click("จังหวัดน่าน").page.locator("#span-details .type-count")).to_have_text("L 6")
    if is_chromium(page):  # Firefox does not report layout shifts
        assert page.evaluate("new Promise(requestAnimationFrame).then(() => shiftedNodes)") == []


def test_queue_is_filtered_by_field_or_sample(editor, add_sentences, context):
    section_by_text = {"ฝนตก": "อากาศ & ลม", "น้ำลด": "อากาศ & ลม", "บอลเสมอ": "กีฬา"}
    add_sentences(
        *(Record(text, document=text, fields={"section": section}) for text, section in section_by_text.items())
    )
    page = editor.open().page
    with page.expect_navigation(url="**/annotate?field*"):
        page.get_by_label("Which documents").select_option(label="section: อากาศ & ลม")
    assert {editor.wait_until_ready().text.text_content(), editor.press("Enter").text.text_content()} == {
        "ฝนตก",
        "น้ำลด",
    }
    expect(editor.press("Enter").page.locator("#progress-text")).to_have_text("2 of 2 done")
    page.get_by_role("link", name="Go on with all documents").click()
    expect(editor.text).to_have_text("บอลเสมอ")

    samples.run_sampling_job(context, {"words": 100}, ignore_progress)
    add_sentences("หลังจากสุ่มแล้ว")
    expect(editor.open().page.locator(".editor-header")).to_contain_text("2 of 3 done Sample")
    expect(editor.press("Enter").page.get_by_role("heading", name="Nothing is left in the sample")).to_be_visible()


def test_progress_does_not_count_blind_work_as_done(editor, sentence_ids, context):
    with context.write() as connection:
        project_queries.update_settings(connection, context.project.id, double_share=1)
    progress = open_in_document_order(editor, sentence_ids[0]).press("Enter", "Enter").page.locator("#progress-text")
    expect(progress).to_have_text("0 of 3 done · awaiting a second annotator: 2")
    editor.reload()
    expect(progress).to_have_text("0 of 3 done · awaiting a second annotator: 2")


def test_language_switch_keeps_the_open_sentence(editor, sentence_ids):
    page = open_in_document_order(editor, sentence_ids[0]).press("Enter", "Enter").page
    page.wait_for_url(f"**?sentence={sentence_ids[2]}")
    page.get_by_role("link", name="ไทย", exact=True).click()
    expect(page.locator("html")).to_have_attribute("lang", "th")
    assert editor.wait_until_ready().text.text_content() == "มะลิไปตราด"


def test_save_records_the_guideline_version_that_was_seen(editor, sentence_ids, context):
    open_in_document_order(editor, sentence_ids[0])
    seen_version = context.project.guideline_version
    assert guidelines.save_guidelines(context, "กฎใหม่", "New rule", seen_version, "th") > seen_version
    expect(editor.press("Enter").notice).to_contain_text("The guidelines have changed")
    editor.press("Enter").page.wait_for_url(f"**?sentence={sentence_ids[2]}")
    editor.reload().press("Enter")
    with context.read() as connection:
        states = [load_sentence_state(connection, context.project.id, key, context.user.id) for key in sentence_ids]
    assert [state.accepted.guideline_version for state in states] == [seen_version, seen_version, seen_version + 1]


def test_ended_session_links_to_sign_in_and_keeps_the_edit(editor, sentence_ids, server):
    editor.open(sentence_ids[1]).press("KeyM").page.context.clear_cookies()
    editor.press("Enter").notice.get_by_role("link", name="Sign in").click()
    expect(editor.page).to_have_url(re.compile(rf"/sign-in\?next=.*annotate.*sentence(=|%3D){sentence_ids[1]}"))
    editor.page.goto(server.link)
    assert editor.open(sentence_ids[1]).get_entities() == ["แพร่/LO"]


def test_back_after_join_passes_over_the_joined_sentence(editor, sentence_ids):
    open_in_document_order(editor, sentence_ids[0]).press("Enter", "Enter", "Shift+KeyH", "Comma")
    assert (editor.text.text_content(), editor.notice.text_content()) == ("มะลิไปน่าน", "")


def test_join_next_word_crosses_a_space_and_one_word_cannot_shrink(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("มะลิ| |ใจงาม|ไป|น่าน", ("น่าน", "L")))
    expect(editor.open(sentence_id).press("KeyS").notice).to_contain_text("a single word")
    editor.click("มะลิ").press("KeyJ", "Enter")
    assert editor.get_saved_words(sentence_id) == "มะลิ ใจงาม|ไป|น่าน"
