"""End-to-end test of the correction loop, from an empty workspace to an export."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.page_objects import Editor, follow_links

pytestmark = pytest.mark.cross_browser

PEOPLE = ("มะลิ", "เมฆ", "หมอก", "ดาวเรือง", "ใบตอง", "ต้นกล้า")


@pytest.fixture
def server(start_server):
    """Run `naam serve` in a subprocess, instead of the in-thread server."""
    return start_server()


def test_import_correct_retrain_and_export(page):
    expect(page.get_by_role("heading", name="No projects yet")).to_be_visible()
    page.get_by_label("Name of a new project").fill("ข่าว #1")
    page.get_by_role("button", name="Create").click()
    page.get_by_role("link", name="Import text").click()
    page.get_by_label("Paste Thai text").fill("\n".join(f"🐘นาย{person}ไปจังหวัดน่าน" for person in PEOPLE))
    page.get_by_role("button", name="Import and annotate").click()
    page.wait_for_url("**/annotate*")

    editor = Editor(page).wait_until_ready()
    expect(editor.click_button("Retrain").notice).to_contain_text("nothing to train on", ignore_case=True)
    page.get_by_label("Order").select_option("document")
    for person in PEOPLE:
        expect(editor.wait_until_ready().text).to_have_text(f"🐘นาย{person}ไปจังหวัดน่าน")
        editor.delete_entities().drag_over(f"นาย{person}").press("Digit1").drag_over("จังหวัดน่าน").press(
            "Digit3", "Enter"
        )
    expect(editor.click_button("Retrain").notice).to_contain_text("Retrain has finished", timeout=180_000)

    follow_links(page, "Overview")
    page.get_by_role("main").get_by_role("link", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    records = [json.loads(text) for text in download.value.path().read_text(encoding="utf-8").splitlines()]
    entities = [
        [(record["text"][span["start"] : span["end"]], span["type"]) for span in record["spans"]] for record in records
    ]
    assert entities == [[(f"นาย{person}", "P"), ("จังหวัดน่าน", "L")] for person in PEOPLE]
