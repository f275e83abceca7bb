"""End-to-end test of double annotation and adjudication, with two annotators and a reviewer."""

import json

from playwright.sync_api import expect

from tests.browser.page_objects import Editor, follow_links

AGREED, METONYM, BOUNDARY = "นายเมฆไปจังหวัดน่าน", "ดร.มะลิบอกว่าไทยชนะแล้ว", "พบนางใบตอง ใจงามเมื่อวาน"
# Annotator -> sentence -> mention -> the digit key of its entity type.
ANNOTATIONS = {
    "ฝน": {AGREED: {"นายเมฆ": 1, "จังหวัดน่าน": 3}, METONYM: {"ดร.มะลิ": 1, "ไทย": 3}, BOUNDARY: {"นางใบตอง ใจงาม": 1}},
    "หมอก": {AGREED: {"นายเมฆ": 1, "จังหวัดน่าน": 3}, METONYM: {"ดร.มะลิ": 1, "ไทย": 4}, BOUNDARY: {"นางใบตอง": 1}},
}


def invite_member(owner, guest, name, role):
    owner.get_by_label("Name", exact=True).fill(name)
    owner.get_by_role("main").locator("section").get_by_label("Role").select_option(role)
    owner.get_by_role("button", name="Make an invitation link").click()
    expect(owner.get_by_role("status")).to_contain_text(name)
    guest.goto(owner.locator(".copyable code").text_content())
    for label in ("New password", "The same password again"):
        guest.get_by_label(label).fill(f"รหัสผ่านของ{name}")
    guest.get_by_role("button", name="Save and sign in").click()
    expect(guest.get_by_role("heading", name="default")).to_be_visible()
    return guest


def annotate_queue(page, annotations):
    follow_links(page, "Annotate")
    editor = Editor(page).wait_until_ready()
    for _ in annotations:
        assert all(entity.startswith("?") for entity in editor.get_entities())  # the first annotation stays hidden
        editor.delete_entities()
        for mention, digit in annotations[editor.text.text_content()].items():
            editor.drag_over(mention).press(f"Digit{digit}")
        editor.press("Enter")
    expect(page.get_by_role("heading", name="Nothing is left to annotate")).to_be_visible()


def export_entities(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    records = map(json.loads, download.value.path().read_text(encoding="utf-8").splitlines())
    return [
        [f"{record['text'][span['start'] : span['end']]}/{span['type']}" for span in record["spans"]]
        for record in records
    ]


def test_double_annotation_is_adjudicated_approved_and_exported(add_sentences, page, open_page):
    add_sentences(AGREED, METONYM, BOUNDARY)
    page.goto("/projects/default/")
    follow_links(page, "Team", "People")
    annotators = {name: invite_member(page, open_page(), name, "annotator") for name in ANNOTATIONS}
    reviewer = invite_member(page, open_page(), "ดาว", "reviewer")
    follow_links(page, "Team", "Assignment")
    page.get_by_label("Share, in percent").fill("100")
    page.get_by_role("button", name="Save the share").click()
    expect(page.get_by_role("status")).to_contain_text("The share is saved")

    for name, annotator in annotators.items():
        annotate_queue(annotator, ANNOTATIONS[name])
    expect(annotators["ฝน"].get_by_role("link", name="Export")).to_have_count(0)

    follow_links(reviewer, "Export")
    expect(reviewer.get_by_text("Sentences in dispute or still under review: 2.")).to_be_visible()
    assert export_entities(reviewer) == [["นายเมฆ/P", "จังหวัดน่าน/L"]]

    follow_links(reviewer, "Team", "Agreement")
    expect(reviewer.locator(".stat", has_text="Span F1")).to_contain_text("60.0")  # three of five entities match
    # Columns: agreed, missed by one, then mismatches of boundary, type, metonymy, and boundary and type.
    assert reviewer.locator("tr.total td").all_text_contents()[3:] == ["3", "0", "1", "0", "1", "0"]

    reviewer.get_by_role("link", name="Adjudicate (2)").click()
    expect(reviewer.locator(".difference.current")).to_contain_text("ไทย")
    reviewer.keyboard.press("Digit2")
    expect(reviewer.locator(".difference.current")).to_contain_text("ใจงาม")
    reviewer.get_by_label("Or send it back with a comment").fill("นามสกุลอยู่ในชื่อ")
    reviewer.get_by_role("button", name="Send to หมอก").click()
    expect(reviewer.get_by_role("heading", name="Nothing is in dispute")).to_be_visible()

    editor = Editor(annotators["หมอก"]).reload()
    expect(editor.notice).to_contain_text("นามสกุลอยู่ในชื่อ")
    editor.drag_handle("end", "ใจงาม").press("Enter")

    follow_links(reviewer, "Team", "Approval")
    expect(reviewer.locator("tr.approval-item")).to_have_count(2)
    reviewer.get_by_role("button", name="Approve the ticked").click()
    expect(reviewer.get_by_role("status")).to_have_text("Approved: 2. Sent back: 0.")
    follow_links(reviewer, "Export")
    assert export_entities(reviewer) == [["นายเมฆ/P", "จังหวัดน่าน/L"], ["ดร.มะลิ/P", "ไทย/LO"], ["นางใบตอง ใจงาม/P"]]
    follow_links(page, "Team", "People")
    assert page.get_by_role("row", name="หมอก").locator("td.number").first.text_content() == "3"
