"""The import and export pages."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.page_objects import find_accessibility_violations


def test_import_preview_skips_bad_line_maps_label_and_exports(context, page):
    text = "[PERSON]มะลิ[/PERSON]ไป[GPE]น่าน[/GPE] <b>วันนี้</b>\r\n[PERSON]เมฆ\r\n"
    page.goto("/projects/default/import")
    assert find_accessibility_violations(page) == []
    file = {"name": "ข่าว.TXT", "mimeType": "text/plain", "buffer": text.encode("cp874")}
    page.get_by_label("Or choose files").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("ข่าว.TXT, line 2")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()

    with page.expect_navigation():
        page.get_by_label("Skip what cannot be read").check()
    with page.expect_navigation():
        page.get_by_label("GPE (1)").select_option("L")
    expect(page.locator(".sentence")).to_contain_text("<b>วันนี้</b>")
    assert find_accessibility_violations(page) == []
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("heading", name="Lines and files skipped: 1")).to_be_visible()

    page.goto("/projects/default/export")
    with page.expect_navigation():
        page.get_by_label("Format").select_option("inline")
    assert find_accessibility_violations(page) == []
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "default-inline.txt"
    assert Path(download.value.path()).read_text(encoding="utf-8") == (
        "<persName>มะลิ</persName>ไป<placeName>น่าน</placeName> &lt;b&gt;วันนี้&lt;/b&gt;\n"
    )
