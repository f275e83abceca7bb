from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webapp.text import abbreviations
from webapp.text.graphemes import find_grapheme_boundaries
from webapp.text.segmentation.pieces import hash_phrases
from webapp.text.segmentation.words import (
    SegmentationOverrides,
    diff_segmentations,
    segment_words,
    segment_words_batch,
    split_words_at,
)

EDGE_CASE_TEXT = st.text("กนมรลอเแไะาำัิู่้์ํ .ฯa1\n\r\u200b\ufeff\u200d\u0301🐘🇹🇭\0", max_size=30)


def format_words(text, overrides=None):
    return "|".join(text[start:end] for start, end in segment_words(text, overrides))


@pytest.mark.parametrize(
    "expected",
    [
        "มะลิ|ไป|น่าน",
        "มะลิ|\n|ไป|น่าน",
        "มะลิ|ไป|ล\u0e4d\u0e32ปาง|และ|น่าน",
        "🐘|🌾|มะลิ|  |ซื้อ|iPhone| |12,500.50| |บาท",
        "👨‍👩‍👧|ไป|ตลาด",
    ],
)
def test_segment_words_finds_dictionary_words(expected):
    assert format_words(expected.replace("|", "")) == expected


@given(st.lists(EDGE_CASE_TEXT, max_size=4))
def test_words_cover_sentence_at_grapheme_boundaries_regardless_of_batch(texts):
    for text, ranges in zip(texts, segment_words_batch(texts), strict=True):
        assert "".join(text[start:end] for start, end in ranges) == text
        assert {end for _, end in ranges} <= set(find_grapheme_boundaries(text))
        assert ranges == segment_words(text)


def test_segment_words_covers_very_long_text_without_whitespace():
    ranges = segment_words("กรรม" * 50_000 + "ที่น่าน")
    assert all(before[1] == after[0] for before, after in pairwise(ranges))
    assert ranges[-1] == (200_003, 200_007)


def test_split_words_at_splits_word_containing_offset():
    assert split_words_at([(0, 3), (3, 7), (7, 12)], [9, 12]) == [(0, 3), (3, 7), (7, 9), (9, 12)]


def test_phrase_hash_ignores_only_spelling_variants_and_whitespace():
    hashes = hash_phrases(["นายเมฆ ลำปาง", "นาย เมฆล\u0e4d\u0e32ปาง\u200b", "นายเมฆ ลำพูน"]).tolist()
    assert hashes[0] == hashes[1] != hashes[2]


def test_latest_override_applies_to_other_sentences():
    overrides = SegmentationOverrides()
    for override in diff_segmentations("มะลิไปน่าน", [0, 4, 6, 10], [0, 4, 10]):
        overrides.add(override)
    assert format_words("เมฆจะไปน่านอีก", overrides) == "เมฆ|จะ|ไปน่าน|อีก"
    overrides.add(override._replace(cuts=(2,)))
    assert format_words("เมฆจะไปน่านอีก", overrides) == "เมฆ|จะ|ไป|น่าน|อีก"


def get_abbreviation_texts(text, labels=None):
    return [text[start:end] for start, end in abbreviations.find_abbreviations(text, segment_words(text), labels or {})]


def test_find_abbreviations_detects_dotted_paiyannoi_and_uppercase_forms():
    assert get_abbreviation_texts("ดร.มะลิ ของ กขคง. และ ABC ไปกรุงเทพฯ เวลา 9.30 น.") == [
        "ดร.",
        "กขคง.",
        "ABC",
        "กรุงเทพฯ",
        "น.",
    ]
    assert get_abbreviation_texts("มะลิไปน่าน... It was good.") == []


def test_annotator_labels_override_abbreviation_rules():
    assert get_abbreviation_texts("ABC อยู่ มศว", {"abc": False, "มศว": True}) == ["มศว"]
    assert get_abbreviation_texts("Abc อยู่ที่ www.abc.org", {"abc": True}) == ["Abc"]


def test_full_stop_is_not_joined_to_preceding_letter():
    assert format_words("มะลิไปน่าน. เวลา 9 น. ที่จ.ตาก") == "มะลิ|ไป|น่าน|.| |เวลา| |9| |น.| |ที่|จ.|ตาก"
