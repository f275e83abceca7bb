"""Counts on the report pages follow edits made in place."""

from playwright.sync_api import expect

from tests.browser.page_objects import find_accessibility_violations
from tests.markup import parse_markup


def test_entity_page_follows_a_flip_and_its_undo(page, add_sentences):
    add_sentences(parse_markup("ไป[น่าน/L]"), parse_markup("[น่าน/L]ชนะ"))
    page.goto("/projects/default/names/uses?name=น่าน")
    page.wait_for_selector(".kwic > .current")
    assert find_accessibility_violations(page) == []
    for key, type_counts, literal_count in (("KeyM", ["L 1", "LO 1"], 1), ("KeyZ", ["L 2"], 2)):
        page.keyboard.press(key)
        expect(page.locator("#type-counts a")).to_have_count(len(type_counts))
        assert (
            sorted(" ".join(text.split()) for text in page.locator("#type-counts a").all_inner_texts()) == type_counts
        )
        expect(page.locator("section h2")).to_have_text([f"Literal {literal_count}", f"Metonymic {2 - literal_count}"])
        expect(page.locator("#literal-uses li")).to_have_count(literal_count)
        expect(page.locator("#metonymic-uses li")).to_have_count(2 - literal_count)
        expect(page.get_by_text("No such use.")).to_have_count(literal_count - 1)
        expect(page.locator(".kwic > .current")).to_be_focused()
