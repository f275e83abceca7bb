from playwright.sync_api import expect

from tests.browser.page_objects import find_accessibility_violations
from tests.learning.invented import create_invented_records
from webapp.learning.model import ProjectModel
from webapp.services.models import gazetteers


def test_retrain_confusion_cell_download_and_rollback(add_sentences, page):
    add_sentences(*create_invented_records(90))
    page.goto("/projects/default/models")
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_role("heading", name="Version 1 on held-out sentences")).to_be_visible(timeout=120_000)
    expect(page.get_by_role("row", name="All types")).to_contain_text("100.0")

    page.get_by_role("region", name="Confusion matrix").get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Marked P, and suggested as P")
    expect(page.get_by_role("link", name="Open").first).to_be_visible()
    page.go_back()

    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    model = ProjectModel.load(download.value.path())
    assert all(model.was_trained_on(record.text for record in create_invented_records(90)))

    page.get_by_role("row", name="The starter").get_by_role("button", name="Use").click()
    expect(page.get_by_role("row", name="The starter")).to_contain_text("In use")


def test_gazetteer_import_preview_options_and_undo(context, page):
    content = "ลำดับ,ชื่อ,ชื่อเล่น\n1,ดอยเมฆ,เมฆขาว\n2,บ้านฝนพรำ,ฝนพรำ\n".encode("cp874")
    page.goto("/projects/default/gazetteers?kind=places")
    page.get_by_label("A file of entries").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_label("Remove every entry").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("ดอยเมฆ · บ้านฝนพรำ")).to_be_visible()
    assert find_accessibility_violations(page) == []
    page.get_by_label("ชื่อ, ดอยเมฆ").uncheck()
    page.get_by_label("ชื่อเล่น, เมฆขาว").check()
    page.get_by_role("button", name="Preview again").click()
    expect(page.get_by_text("เมฆขาว · ฝนพรำ")).to_be_visible()
    assert gazetteers.load_edited_entries(context) == ({}, {})

    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Entries: 2")).to_be_visible()
    assert find_accessibility_violations(page) == []
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undone")).to_be_visible()
    assert gazetteers.load_edited_entries(context) == ({}, {})


def test_start_button_returns_after_cancelled_job(add_sentences, page):
    add_sentences(*create_invented_records(300))
    page.goto("/projects/default/models")
    page.get_by_role("button", name="Retrain").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Retrain")).to_be_visible()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
