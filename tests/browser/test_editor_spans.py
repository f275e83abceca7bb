"""Span editing within one sentence, by keyboard with the Thai layout and by mouse."""

import pytest
from playwright.sync_api import expect

from tests.browser.page_objects import Editor, make_sentence
from webapp.domain.spans import Span
from webapp.services.projects import projects

pytestmark = pytest.mark.cross_browser

NEWS = "ดร.|มะลิ| |ใจงาม|บอก|ว่า|ไทย|ส่ง|ข้าว|ไป|น่าน|แล้ว"
SUGGESTIONS = (("ดร.มะลิ", "P", 0.9), ("ไทย", "L", 0.4), ("ข้าว", "O", 0.6))
EXPECTED_SPANS = [Span(0, 13, "P"), Span(19, 22, "LO"), Span(31, 35, "L")]


@pytest.fixture
def editor(page, context):
    return Editor(page, context)


def test_each_correction_takes_one_key(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence(NEWS, *SUGGESTIONS))
    assert editor.open(sentence_id).get_entities() == ["?ดร.มะลิ/P", "?ไทย/L", "?ข้าว/O"]
    assert editor.get_focused_text() == "ไทย"
    assert editor.press("KeyM").get_entities()[1] == "ไทย/LO"
    assert editor.press("Digit2").get_entities()[1] == "ไทย/O"
    assert editor.press("KeyM").get_entities()[1] == "ไทย/OL"
    assert editor.press("KeyZ", "KeyZ").get_entities()[1] == "ไทย/LO"
    assert editor.press("Shift+KeyZ").get_entities()[1] == "ไทย/O"
    assert editor.press("Digit4", "KeyF", "KeyF").get_entities()[1:] == ["ไทยส่งข้าว/LO"]
    assert editor.press("KeyD", "KeyD").get_entities()[1:] == [
        "ไทย/LO",
        "?ข้าว/O",
    ]  # shrinking restores the overlapped suggestion
    assert editor.press("ArrowUp", "KeyF").get_entities()[0] == "ดร.มะลิ ใจงาม/P"
    assert editor.press("KeyS").get_entities()[0] == "มะลิ ใจงาม/P"
    assert editor.press("KeyA", "Shift+KeyD").get_entities()[0] == "ดร.มะลิ ใจงา/P"
    assert editor.press("Shift+KeyF", "Control+ArrowRight").get_focused_text() == "ใจงาม"
    assert editor.count_abbreviations() == 1  # ดร. is pre-annotated
    assert editor.press("Control+ArrowLeft", "KeyB").count_abbreviations() == 0
    editor.press("KeyB")
    assert editor.press("ArrowUp", "KeyX").get_entities() == ["ดร.มะลิ ใจงาม/P", "ไทย/LO"]
    editor.press("ArrowRight", "ArrowRight", "Digit3", "Enter")

    saved = editor.get_saved_sentence(sentence_id)
    assert (saved.status, saved.spans, saved.abbreviations) == ("done", EXPECTED_SPANS, [(0, 3)])
    assert editor.get_saved_words(sentence_id) == NEWS  # an intermediate span boundary does not split a word
    expect(editor.page.get_by_role("heading", name="Nothing is left to annotate")).to_be_visible()


def test_each_correction_takes_one_click_or_drag(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence(NEWS, *SUGGESTIONS))
    assert editor.open(sentence_id).click_button("Metonymy").get_entities()[1] == "ไทย/LO"
    assert editor.click_label_button(2, "Person").get_entities()[2] == "ข้าว/P"
    assert editor.click_label_button(2, "Delete").get_entities() == ["?ดร.มะลิ/P", "ไทย/LO"]
    assert (
        editor.press("ArrowDown").click("มะลิ").get_focused_text() == "ดร.มะลิ"
    )  # the first click selects an already focused entity
    assert editor.drag_handle("end", "ใจงาม").get_entities()[0] == "ดร.มะลิ ใจงาม/P"
    assert editor.drag_over("น่าน").wait_for_predicted_type().get_entities()[2] == "น่าน/L"
    assert editor.click("ดร.").click("ดร.").click_button("Abbreviation").count_abbreviations() == 0
    editor.click_button("Abbreviation")
    editor.click_before("ว่า", "below").click_before("งาม", "below").click_button("Accept")

    saved = editor.get_saved_sentence(sentence_id)
    assert (saved.spans, saved.abbreviations) == (EXPECTED_SPANS, [(0, 3)])
    assert editor.get_saved_words(sentence_id) == "ดร.|มะลิ| |ใจ|งาม|บอกว่า|ไทย|ส่ง|ข้าว|ไป|น่าน|แล้ว"


def test_drag_selects_code_points_under_pointer(editor, add_sentences):
    emoji_id, multiline_id, spaced_id, compound_id = add_sentences(
        make_sentence("🐘|🌾|มะลิ|ไป|น่าน"),
        make_sentence("ข่าว|เช้า|\n|น่าน|ฝน|ตก"),
        make_sentence("พบ| |มะลิ| |ที่|น่าน"),
        make_sentence("เขา|เป็น|คนไทย"),
    )
    editor.open(emoji_id).drag_over("มะลิ").press("Digit1").drag_over("น่าน").press("Digit3", "Enter")
    assert editor.get_saved_sentence(emoji_id).spans == [Span(2, 6, "P"), Span(8, 12, "L")]

    editor.open(multiline_id).drag_over("น่าน").press("Digit3", "Enter")
    assert editor.get_saved_sentence(multiline_id).spans == [Span(9, 13, "L")]
    box = editor.open(multiline_id).page.locator(".entity-box").bounding_box()
    (left, y), (right, _) = editor.get_endpoints("น่าน")
    assert (box["x"], box["width"], box["y"] + box["height"] / 2) == pytest.approx((left, right - left, y), abs=3)

    editor.open(spaced_id).page.mouse.dblclick(*editor.get_endpoints("าน")[0])
    assert editor.wait_for_predicted_type().get_entities()[0].startswith("น่าน/")
    editor.press("KeyZ").drag_over(" มะลิ ").press("Digit1", "Enter")
    assert editor.get_saved_sentence(spaced_id).spans == [Span(3, 7, "P")]

    editor.open(compound_id).drag_over("ไทย").press("Digit3", "Enter")
    assert (editor.get_saved_sentence(compound_id).spans, editor.get_saved_words(compound_id)) == (
        [Span(9, 12, "L")],
        "เขา|เป็น|คน|ไทย",
    )


def test_spans_nest_and_crossing_span_is_rejected(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("มหาวิทยาลัย|ดอย|เมฆ|รับ|มะลิ", ("มหาวิทยาลัยดอยเมฆ", "O")))
    editor.open(sentence_id).drag_over("ดอยเมฆ").press("Digit3").drag_over("มะลิ").press("Digit1").drag_over("เมฆรับ")
    expect(editor.notice).to_contain_text("is in the way")
    expect(editor.text).to_have_text("มหาวิทยาลัยดอยเมฆรับมะลิ")
    editor.press("Enter")
    assert editor.get_saved_sentence(sentence_id).spans == [Span(0, 17, "O"), Span(11, 17, "L"), Span(20, 24, "P")]


def test_drag_can_start_at_boundary_of_focused_span(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("ค่าย|ดอยเมฆ|บ้าน|ห้วยหมอก", ("ค่ายดอยเมฆ", "OL")))
    assert editor.open(sentence_id).drag_over("บ้านห้วยหมอก").press("Digit3").get_entities() == [
        "ค่ายดอยเมฆ/OL",
        "บ้านห้วยหมอก/L",
    ]


def test_word_split_and_join_respect_graphemes_and_line_breaks(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("มะลิ|\n|ไป|น่าน|แล้ว|นะ"))
    editor.open(sentence_id).press("ArrowRight", "KeyJ")
    expect(editor.notice).to_have_text("A word cannot run across a line break.")
    assert editor.press("ArrowRight", "ArrowRight", "Shift+KeyS").get_focused_text() == "าน"
    editor.press("KeyW", "ArrowRight", "KeyJ", "Enter")
    assert editor.get_saved_words(sentence_id) == "มะลิ|\n|ไป|น่|าน|แล้วนะ"


def test_untyped_span_blocks_save_until_it_has_builtin_or_custom_type(editor, add_sentences, context):
    with context.write() as connection:
        projects.add_entity_types(connection, context.project.id, ["<b>วัน"])
    text = "ไป|จังหวัด|น่าน|วันจันทร์"
    (sentence_id,) = add_sentences(make_sentence(text, ("จังหวัดน่าน", "?"), ("วันจันทร์", "?"), status="partial"))
    editor.open(sentence_id).press("Space").page.wait_for_selector('.entity-box[data-type="L"]')
    editor.press("Enter")
    assert (editor.get_saved_sentence(sentence_id).status, editor.get_focused_text()) == ("partial", "วันจันทร์")
    editor.press("Digit6", "Enter")
    assert editor.get_saved_sentence(sentence_id).spans == [Span(2, 13, "L"), Span(13, 22, "<b>วัน")]


def test_boundary_move_preserves_span_details(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("พบ|มะลิ| |ใจงาม|ที่|น่าน", ("มะลิ", "P")))
    page = editor.open(sentence_id).press("KeyI").page
    page.get_by_role("dialog").get_by_label("Note").press_sequentially(
        "max 1"
    )  # these keys are shortcuts outside a form
    page.get_by_label("Canonical form").fill("มะลิ ใจงาม")
    page.get_by_label("Uncertain").check()
    page.get_by_role("button", name="Keep").click()
    editor.press("KeyF", "Enter")
    assert editor.get_saved_sentence(sentence_id).spans == [
        Span(2, 12, "P", note="max 1", canonical="มะลิ ใจงาม", uncertain=True)
    ]


def test_alternative_boundaries_cycle_back_to_original(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("นาย|เมฆ| |ใจงาม| |กล่าว|ว่า|ฝน|ตก", ("นายเมฆ", "P", 0.5)))
    editor.open(sentence_id).press("KeyN")
    expect(editor.page.locator("#focus-summary .focus-text")).to_have_text("นายเมฆ ใจงาม")
    alternatives = [editor.press("KeyN").get_entities() for _ in range(8)]
    assert ["?นายเมฆ/P"] in alternatives


def test_mark_other_occurrences_applies_to_sentence_and_corpus(editor, add_sentences):
    current_id, other_id = add_sentences(make_sentence("ชอบ|กระรอกบิน|เพราะ|กระรอกบิน|ใจดี"), "ฉันเห็นกระรอกบินเมื่อวาน")
    editor.open(current_id).drag_over("กระรอกบิน").press("Digit2", "KeyO")
    expect(editor.notice).to_contain_text("Marked in this sentence: 1. Suggested in other sentences: 1.")
    assert editor.get_entities() == ["กระรอกบิน/O", "กระรอกบิน/O"]
    assert editor.press("Enter").open(other_id).get_entities() == ["?กระรอกบิน/O"]


def test_editor_saves_span_in_200_000_character_sentence(editor, add_sentences):
    (sentence_id,) = add_sentences(make_sentence("กรรม|" * 50_000 + "ที่|น่าน"))
    editor.open(sentence_id).press("ArrowLeft", "Digit3", "Enter")
    assert editor.get_saved_sentence(sentence_id).spans == [Span(200_003, 200_007, "L")]
