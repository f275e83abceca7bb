"""Corrections on the review pages, by keyboard with the Thai layout."""

from playwright.sync_api import expect

from tests.browser.page_objects import Editor, find_accessibility_violations, send_second_click
from tests.markup import dump_corpus, parse_markup, save_markup
from webapp.services.jobs import jobs
from webapp.services.review import findings


class Concordance(Editor):
    def wait_until_ready(self):
        self.page.wait_for_selector(".kwic > .current")
        self.page.wait_for_selector("#line-toolbar:not([aria-busy=true])")
        return self


def test_inline_correction_and_bulk_edit_can_be_undone(page, context, add_sentences):
    original_markup = ["🐘ไปจังหวัด[น่าน/L] [น่าน/L]ชนะ", "ฝนตกที่น่าน", "[น่าน/O]หนาว"]
    sentence_ids = add_sentences(*map(parse_markup, original_markup))
    page.goto("/projects/default/concordance")
    page.keyboard.type("น่าน\n")
    concordance = (
        Concordance(page)
        .wait_until_ready()
        .press("ArrowDown", "KeyA", "ArrowDown", "KeyM", "ArrowDown", "Digit3", "ArrowDown", "KeyX")
    )
    assert dump_corpus(context) == ["🐘ไป[จังหวัดน่าน/L] [น่าน/LO]ชนะ", "ฝนตกที่[น่าน/L]", "น่านหนาว"]
    expect(page.locator(".kwic > li").first.locator(".right-context .entity")).to_have_attribute("data-type", "LO")
    assert find_accessibility_violations(page) == []
    concordance.press("KeyZ", "KeyZ", "KeyZ", "KeyZ")
    assert dump_corpus(context) == original_markup

    save_markup(context, sentence_ids[0], "🐘ไปจังหวัด[น่าน/OL] [น่าน/L]ชนะ")
    concordance.press("Digit1")
    expect(page.get_by_role("alert")).to_contain_text("changed since")
    expect(page.locator(".current .keyword .entity")).to_have_attribute("data-type", "OL")

    concordance.press("ArrowDown", "Space", "ArrowDown", "Space")
    page.get_by_label("With the ticked lines (2)").select_option("retype:LO")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("Names to change: 2")).to_be_visible()
    assert find_accessibility_violations(page) == []
    page.get_by_role("button", name="Make this edit").click()
    expect(page.get_by_text("The bulk edit is saved.")).to_be_visible()
    assert dump_corpus(context) == ["🐘ไปจังหวัด[น่าน/OL] [น่าน/LO]ชนะ", original_markup[1], "[น่าน/LO]หนาว"]
    page.get_by_role("button", name="Undo it").click()

    concordance.wait_until_ready()
    page.get_by_role("link", name="History").click()
    assert find_accessibility_violations(page) == []
    page.get_by_role("button", name="Restore").last.click()
    page.get_by_role("link", name="Read the document").click()
    expect(page.locator(":target")).to_have_text("🐘ไปจังหวัดน่าน น่านชนะ")
    assert dump_corpus(context) == original_markup
    assert find_accessibility_violations(page) == []


def test_metonymy_pass_takes_one_key_per_entity(page, context, add_sentences):
    add_sentences(parse_markup("[ไทย/L]ชนะ 2-0 ในนัดชิงชนะเลิศ"), parse_markup("ฝนตกหนักทางภาคเหนือของ[ไทย/L]"))
    jobs.run_job(context, "metonymy", findings.run_metonymy_job, {})
    page.goto("/projects/default/metonymy")
    concordance = Concordance(page).wait_until_ready().press("Space", "KeyZ")
    assert findings.count_dismissed(context, "metonymy") == 0
    concordance.press("Enter")
    assert find_accessibility_violations(page) == []
    concordance.press("Space")
    expect(page.get_by_text("Left to decide: 0")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Nothing is left to decide")).to_be_visible()
    assert dump_corpus(context) == ["[ไทย/LO]ชนะ 2-0 ในนัดชิงชนะเลิศ", "ฝนตกหนักทางภาคเหนือของ[ไทย/L]"]

    page.goto("/projects/default/names")
    assert find_accessibility_violations(page) == []
    page.get_by_role("link", name="ไทย", exact=True).last.click()
    expect(page.get_by_role("list", name="Metonymic")).to_contain_text("ไทยชนะ")
    expect(page.get_by_role("list", name="Literal")).to_contain_text("ภาคเหนือของไทย")
    page.goto("/projects/default/statistics")
    assert find_accessibility_violations(page) == []


def test_keys_change_an_entity_only_in_a_focused_visible_row(page, context, add_sentences):
    markup = [f"ฝนตกที่[น่าน/L] {number}" for number in range(40)]
    add_sentences(*map(parse_markup, markup))
    page.goto("/projects/default/concordance?q=น่าน")
    concordance = Concordance(page).wait_until_ready().press("Backspace")
    expect(page.get_by_role("searchbox")).to_have_value("น่า")
    page.get_by_role("button", name="Search").focus()
    concordance.press("KeyX")
    page.get_by_text("Lines: 40").click()
    concordance.press("Backspace", "ArrowDown")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    concordance.press("KeyX")
    assert dump_corpus(context) == markup
    expect(page.locator(".kwic > .current")).to_be_in_viewport(ratio=1)
    concordance.press("KeyX")
    assert dump_corpus(context) == [markup[0], "ฝนตกที่น่าน 1", *markup[2:]]


def test_selected_lines_survive_paging_and_corrections(page, context, add_sentences, monkeypatch):
    monkeypatch.setattr("webapp.web.pages.search.concordance.PAGE_SIZE", 2)
    add_sentences(*map(parse_markup, ["ไปจังหวัด[น่าน/L]", "ฝนตกที่[แพร่/L]", "[ตาก/L]หนาว", "[สตูล/L]ร้อน"]))
    page.goto("/projects/default/concordance?q=&type=L")
    # The first line gets another range, and the second leaves the search result.
    concordance = Concordance(page).wait_until_ready().press("ArrowDown", "Space", "Space", "ArrowUp", "KeyA")
    concordance.press("ArrowDown", "Digit2")
    page.goto("/projects/default/concordance?q=&type=L&page=2")
    concordance.wait_until_ready().press("Space")
    page.get_by_role("link", name="Previous").click()
    expect(page.get_by_label("Choose this line").first).to_be_checked()
    page.get_by_label("With the ticked lines (3)").select_option("retype:LO")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Make this edit").click()
    expect(page.get_by_label("With all lines")).to_be_visible()
    assert dump_corpus(context) == ["ไป[จังหวัดน่าน/LO]", "ฝนตกที่[แพร่/LO]", "[ตาก/L]หนาว", "[สตูล/LO]ร้อน"]


def test_double_click_and_held_key_resolve_one_finding_each(page, context, add_sentences):
    add_sentences(*(parse_markup(f"[{name}/L]ชนะ 2-0") for name in ("ไทย", "ลาว", "จีน", "พม่า")))
    jobs.run_job(context, "metonymy", findings.run_metonymy_job, {})
    page.goto("/projects/default/metonymy")
    concordance = Concordance(page).wait_until_ready()
    button = page.locator(".current").get_by_role("button", name="Metonym")
    button.click()
    send_second_click(page, button)
    for _ in range(3):
        page.keyboard.down("Enter")
    concordance.wait_until_ready()
    assert "".join(dump_corpus(context)).count("/LO") == 2
