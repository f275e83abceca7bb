"""The editor accepts and deletes only what is on screen, at any window size and with any input device."""

import pytest
from playwright.sync_api import expect

from tests.browser.page_objects import Editor, make_sentence, send_second_click

# Small laptops, half a screen, 200% zoom, and phones in both orientations.
WINDOW_SIZES = [(1093, 520), (640, 720), (683, 384), (546, 260), (320, 568), (390, 664), (568, 320), (844, 390)]
NEWS = "ดร.|มะลิ| |ใจงาม|บอก|ว่า|ไทย|ส่ง|ข้าว|ไป|น่าน|แล้ว"
LONG_NEWS = "ฝน|ตก|หนัก|ตลอด|คืน| |" * 60 + "ที่|สตูล"

_FIND_HIDDEN_ELEMENTS = """() => [...document.querySelectorAll("#text > *, .editor-actions button")].filter(element =>
    [...element.getClientRects()].some(({x, y, width, height}) =>
        width && !element.closest("#sentence-canvas, button").contains(
            document.elementFromPoint(x + width / 2, y + height / 2)))
).map(element => element.textContent)"""


@pytest.fixture
def phone_editor(open_page, server, context):
    page = open_page(viewport={"width": 320, "height": 568}, has_touch=True, is_mobile=True)
    page.goto(server.link)
    return Editor(page, context)


def add_numbered_sentences(add_sentences, count):
    return add_sentences(*(make_sentence(f"{NEWS}| |{number}", ("น่าน", "L", 0.5)) for number in range(count)))


def count_done(editor, sentence_ids):
    editor.wait_until_ready()
    return sum(editor.get_saved_sentence(sentence_id).status == "done" for sentence_id in sentence_ids)


def test_new_sentence_and_actions_are_visible_at_every_window_size(page, context, add_sentences):
    sentence_ids = add_numbered_sentences(add_sentences, len(WINDOW_SIZES) + 1)
    editor = Editor(page, context).open()
    for width, height in WINDOW_SIZES:
        page.set_viewport_size({"width": width, "height": height})
        editor.press("ArrowDown", "Enter")
        assert page.evaluate(_FIND_HIDDEN_ELEMENTS) == [], (width, height)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert count_done(editor, sentence_ids) == len(WINDOW_SIZES)


def test_double_click_and_held_key_accept_one_sentence_each(page, context, add_sentences):
    sentence_ids = add_numbered_sentences(add_sentences, 6)
    editor = Editor(page, context).open().click_button("Accept")
    accept_button = page.get_by_role("button", name="Accept")
    send_second_click(page, accept_button)
    assert count_done(editor, sentence_ids) == 1

    accept_button.focus()
    for _ in range(3):
        page.keyboard.down("Enter")
        editor.wait_until_ready()
    page.keyboard.up("Enter")
    assert count_done(editor, sentence_ids) == 2
    assert count_done(editor.press("Enter", "Enter"), sentence_ids) == 4

    page.locator(".site-header summary").first.click()
    assert editor.press("KeyX").get_entities() == ["?น่าน/L"]
    editor.press("Escape")
    for _ in range(3):
        page.keyboard.down("KeyG")
    expect(page.get_by_role("dialog").get_by_label("Note")).to_have_value("")


def test_text_out_of_view_is_scrolled_to_before_it_is_changed_or_accepted(phone_editor, add_sentences):
    editor = phone_editor
    sentence_ids = add_sentences(make_sentence(LONG_NEWS, ("สตูล", "L", 0.5)))
    first_word, last_word = (editor.text.locator("span").nth(index) for index in (0, -1))
    editor.open(sentence_ids[0])
    expect(first_word).to_be_in_viewport()
    assert count_done(editor.press("Enter"), sentence_ids) == 0
    expect(editor.notice).to_contain_text("Read it to the end")

    assert editor.press("KeyX").get_entities() == ["?สตูล/L"]
    expect(last_word).to_be_in_viewport()
    assert editor.press("KeyX").get_entities() == []
    assert count_done(editor.press("Enter"), sentence_ids) == 1


def test_touch_below_word_selects_it(phone_editor, add_sentences):
    editor = phone_editor
    (sentence_id,) = add_sentences(make_sentence(NEWS))
    (left, y), _ = editor.open(sentence_id).get_endpoints("งาม")
    editor.page.touchscreen.tap(left, y + 22)
    expect(editor.page.locator(".focus-text")).to_have_text("ใจงาม")
    editor.page.get_by_role("button", name="Person").tap()
    expect(editor.page.locator(".entity-box")).to_have_attribute("data-text", "ใจงาม")
    editor.page.get_by_role("button", name="Accept").tap()
    expect(editor.page.locator("#queue-empty")).to_be_visible()
    assert editor.get_saved_words(sentence_id) == NEWS
