"""Follow docs/tutorial.md step by step, on a small invented site."""

import json
import re
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.page_objects import Editor, find_accessibility_violations, follow_links
from tests.sample_site import PREFIX, write_site

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
JOB_TIMEOUT_MS = 120_000


def require_in_tutorial(label):
    """Return `label`, asserting that the tutorial names it in bold."""
    assert f"**{label}**" in " ".join(TUTORIAL.split()).replace(" › ", "** **")
    return label


def navigate_to(page, *labels):
    follow_links(page, *map(require_in_tutorial, labels))


def click_control(page, label, role="button"):
    page.locator("main").get_by_role(role, name=require_in_tutorial(label), exact=True).click()


def download_file(page, label):
    with page.expect_download() as download:
        click_control(page, label)
    return download.value.path()


def expect_text_on_accessible_page(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=JOB_TIMEOUT_MS)
    assert find_accessibility_violations(page) == []


def export_corpus(page, version):
    navigate_to(page, "Export")
    if version:
        with page.expect_navigation():
            page.get_by_label(require_in_tutorial("Version")).select_option(version)
    return download_file(page, "Download").read_bytes()


def test_tutorial_produces_immutable_release(page, context, tmp_path):
    page.goto("/projects/default/import")
    page.get_by_label(require_in_tutorial("Or a whole folder")).set_input_files(write_site(tmp_path / "site"))
    page.get_by_text(require_in_tutorial("Give the documents fields")).click()
    for field, source in (("url", "url"), ("date", "date"), ("section", "name-start")):
        with page.expect_navigation():
            page.get_by_label(f"Source of {field}").select_option(source)
    expect_text_on_accessible_page(page, "2023-03-")
    click_control(page, "Import")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible(timeout=JOB_TIMEOUT_MS)

    navigate_to(page, "Corpus", "Documents")
    for value in ("https://news.example/story/1", "2023-03-02", "เกษตร"):
        expect(page.get_by_role("row", name="site/2024/เกษตร_0.txt").get_by_title(value, exact=True)).to_be_visible()
    expect_text_on_accessible_page(page, "Documents: 12")

    navigate_to(page, "Corpus", "Boilerplate")
    page.get_by_role("row", name=PREFIX).get_by_role("link", name=require_in_tutorial("Preview")).click()
    expect_text_on_accessible_page(page, "Sentences: 12. Documents: 12.")
    expect(page.locator("del").first).to_have_text(PREFIX)
    click_control(page, "Exclude the ticked")
    expect(page.get_by_role("button", name=require_in_tutorial("Undo"), disabled=False)).to_have_count(
        4, timeout=JOB_TIMEOUT_MS
    )

    navigate_to(page, "Corpus", "Duplicates")
    expect_text_on_accessible_page(page, "site/2024/กีฬา_5.txt")

    navigate_to(page, "Corpus", "Sample")
    page.get_by_label(require_in_tutorial("Words, at most")).fill("300")
    page.get_by_label(require_in_tutorial("Stratify by")).select_option("section")
    click_control(page, "Draw the sample")
    expect_text_on_accessible_page(page, "Share of the sample")

    click_control(page, "Annotate the sample", "link")
    editor = Editor(page, context).wait_until_ready()
    with page.expect_response("**/next"):
        page.get_by_label(require_in_tutorial("Order")).select_option(label=require_in_tutorial("As in the documents"))
    headline = editor.wait_until_ready().text.text_content()
    editor.delete_entities().drag_over(re.search(r"(?<=ที่)\D+(?=ครั้ง)", headline)[0]).wait_for_predicted_type().press(
        "Digit4", "Enter"
    )
    expect(editor.notice).to_contain_text("This sentence is a repeat")
    editor.press("Enter", "Enter")

    navigate_to(page, "Corpus", "Releases")
    page.get_by_role("textbox", name=re.compile(f"^{require_in_tutorial('Name')}")).fill("v1")
    page.get_by_label(require_in_tutorial("Authors")).fill("มะลิ ใจงาม")
    page.get_by_label(require_in_tutorial("Licence")).select_option("CC-BY-4.0")
    click_control(page, "Make the release")
    expect_text_on_accessible_page(page, "Where the labels came from")
    with zipfile.ZipFile(download_file(page, "Download the archive")) as archive:
        released = archive.read("corpus.jsonl")
    first, duplicate, _ = map(json.loads, released.splitlines())
    assert (first["text"], [span["type"] for span in first["spans"]]) == (headline, ["LO"])
    assert (duplicate["text"], duplicate["spans"]) == (headline, first["spans"])
    assert set(first["fields"]) == {"url", "date", "section"}
    assert PREFIX.encode() not in released

    navigate_to(page, "Annotate")
    editor.wait_until_ready().press("Enter")
    assert len(export_corpus(page, "").splitlines()) == 4
    assert export_corpus(page, "v1") == released
