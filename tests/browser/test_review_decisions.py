"""A reviewer's decisions survive navigation between the review pages and the editor."""

import pytest
from playwright.sync_api import expect

from tests.browser.page_objects import Editor
from tests.markup import dump_corpus, save_markup
from webapp.services.annotation import assignments, queue, sentence_views
from webapp.services.corpus import corpus
from webapp.services.review import approval, revision_history

PROJECT_URL = "/projects/default"


@pytest.fixture
def disputed_id(context, add_sentences, add_member):
    annotators = add_member("ฝน"), add_member("เมฆ")
    assignments.set_double_annotation_percent(context, 100)
    [sentence_id] = add_sentences("มะลิไปน่าน")
    for annotator, entity_type in zip(annotators, ("O", "LO"), strict=True):
        save_markup(annotator.reload(), sentence_id, f"มะลิไป[น่าน/{entity_type}]")
    return sentence_id


def open_dispute_in_editor(page):
    page.goto(f"{PROJECT_URL}/adjudication")
    expect(page.locator(".difference.current")).to_contain_text("น่าน")
    page.keyboard.press("KeyE")
    return Editor(page).wait_until_ready()


def test_decision_finished_in_editor_is_final(context, page, disputed_id):
    editor = open_dispute_in_editor(page)
    assert editor.get_entities() == []
    editor.drag_over("น่าน").press("Digit3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Nothing is in dispute")).to_be_visible()
    [record] = corpus.iter_records(context)
    assert (dump_corpus(context), record.how) == (["มะลิไป[น่าน/L]"], "adjudicated")
    assert queue.lease_next_sentence(context.reload()) is None


def test_dispute_stays_listed_after_leaving_editor(context, page, disputed_id):
    open_dispute_in_editor(page)
    page.go_back()
    expect(page.get_by_text("In dispute: 1.")).to_be_visible()
    expect(page.locator(".version")).to_have_count(2)
    assert len(revision_history.get_sentence_history(context, disputed_id).revisions) == 2


def test_arrow_keys_on_radio_button_do_not_settle_dispute(context, page, disputed_id):
    page.goto(f"{PROJECT_URL}/adjudication")
    page.locator(".difference.current").get_by_role("radio").first.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".difference :checked")).to_have_count(0)
    assert corpus.count_sentences(context) == 0


def test_approval_keeps_comment_and_cleared_checkbox_after_editing_another_row(
    context, page, add_sentences, add_member
):
    annotator, sentence_ids = add_member("ฝน"), add_sentences("ไปน่าน", "ไปตาก", "ไปเลย")
    for sentence_id in sentence_ids:
        save_markup(annotator, sentence_id, "")
    page.goto(f"{PROJECT_URL}/approval")
    rows = page.locator(".approval-item")
    rows.nth(1).get_by_role("textbox").fill("ลืมชื่อจังหวัด")
    rows.nth(2).get_by_role("checkbox").uncheck()
    rows.nth(0).get_by_role("link", name="Edit").click()
    Editor(page).wait_until_ready().drag_over("น่าน").press("Digit3", "Enter")
    page.go_back()

    expect(rows).to_have_count(2)
    expect(rows.nth(0).get_by_role("textbox")).to_have_value("ลืมชื่อจังหวัด")
    page.get_by_role("button", name="Approve the ticked").click()
    expect(page.get_by_role("status")).to_have_text("Approved: 0. Sent back: 1.")
    assert sentence_views.get_sentence_view(annotator, sentence_ids[1]).comment == "ลืมชื่อจังหวัด"
    assert [item.sentence_id for item in approval.list_unapproved(context)] == [sentence_ids[2]]

    save_markup(annotator, sentence_ids[1], "ไป[ตาก/L]")
    page.reload()
    expect(rows).to_have_count(2)
    expect(rows.filter(has_text="ตาก").get_by_role("textbox")).to_have_value("")
