import pytest
from hypothesis import given
from hypothesis import strategies as st

from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.text import record_edits
from webapp.text.graphemes import find_grapheme_boundaries
from webapp.text.segmentation import sentences

FRAGMENTS = st.sampled_from(
    ["มะลิไปน่าน", "ทั้งนี้", "กรรม" * 30, " ", "  ", "\u00a0", "\n", "\r\n", "🐘", "่", "\ufeff", "12."]
)
CLAUSE = "ฝนตกหนักติดต่อกันหลายวันจนน้ำล้นตลิ่งเข้าท่วมบ้านเรือน"


def get_sentence_texts(text, protected=()):
    return [text[start:end] for start, end in sentences.segment_sentences(text, protected)]


@given(st.lists(FRAGMENTS, max_size=80).map("".join))
def test_segmentation_leaves_only_whitespace_between_sentences(text):
    boundaries = [0, *(offset for sentence in sentences.segment_sentences(text) for offset in sentence), len(text)]
    assert boundaries == sorted(boundaries)
    assert not "".join(text[start:end] for start, end in zip(boundaries[::2], boundaries[1::2], strict=True)).strip()


def test_segmentation_splits_at_every_line_terminator():
    assert get_sentence_texts(" มะลิมาแล้ว\r\n\r\nเมฆกลับบ้าน \rน่านฝนตก") == ["มะลิมาแล้ว", "เมฆกลับบ้าน", "น่านฝนตก"]


def test_long_line_is_split_before_sentence_opener_and_not_inside_person_name():
    first, second = f"{CLAUSE} {CLAUSE} นายเมฆ ทองฟ้าใส {CLAUSE}", f"นอกจากนี้ {CLAUSE} {CLAUSE}"
    assert get_sentence_texts(f"{first} {second}") == [first, second]


@pytest.mark.parametrize("phrase", ["(น่าน แพร่ และพะเยา)", "“รักน้ำ และรักป่า”", "สมเด็จพระนางมะลิวัลย์ดอยเมฆาฯ พระราชธิดา"])
def test_long_line_is_not_split_inside_brackets_quotation_or_royal_name(phrase):
    for prefix_length in range(100, 170, 10):
        assert any(
            phrase in text
            for text in get_sentence_texts(f"{(CLAUSE * 4)[:prefix_length]} {phrase} {CLAUSE} {CLAUSE} {CLAUSE}")
        )


def test_protected_range_is_never_split():
    assert get_sentence_texts("พบมะลิ\nใจงาม\nที่น่าน", [(2, 12)]) == ["พบมะลิ\nใจงาม", "ที่น่าน"]


def test_line_without_whitespace_is_not_split():
    assert sentences.segment_sentences("กรรม" * 50000) == [(0, 200000)]


def test_join_records_inverts_split_record_at_any_offset_outside_spans():
    words, tags = [(0, 1), (1, 5), (6, 8), (8, 12)], ["SYM", "PROPN", "VERB", "PROPN"]
    spans = [Span(1, 5, "P", note="ชื่อเล่น"), Span(8, 12, "L")]
    record = Record("🐘มะลิ ไปน่าน", spans, "done", words=words, parts_of_speech=tags, before=" ", after="\r\n")
    assert find_grapheme_boundaries(record.text)[:4] == [0, 1, 2, 3]
    assert all(
        record_edits.join_records(*record_edits.split_record(record, offset)) == record for offset in (1, 5, 6, 8)
    )
