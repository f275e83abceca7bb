from itertools import accumulate, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import Span
from webapp.text.answer_patterns import ANSWER_PATTERNS, decode_answer_tags


def make_word_ranges(*words):
    return list(pairwise(accumulate(map(len, words), initial=0)))


def test_encode_pattern_4_reproduces_figure_1_of_the_paper():
    words = make_word_ranges("กระทรวง", "สาธารณสุข", " ", "องค์การ", "อนามัย", "โลก", "และ")
    tags = ANSWER_PATTERNS[4].encode(words, [Span(0, 16, "O"), Span(17, 33, "O")])
    assert tags == ["B-ORG", "E-ORG", "X", "B-ORG", "I-ORG", "E-ORG", "X"]


@pytest.mark.parametrize(
    ("number", "tags"),
    [
        (1, "O O X L"),
        (2, "B-ORG I-ORG X B-LOC"),
        (3, "B-LO I-LO X B-OL"),
        (4, "B-ORG E-ORG X B-LOC"),
        (5, "B-LO E-LO X B-OL"),
    ],
)
def test_encode_maps_metonyms_to_referent_type_in_patterns_1_2_and_4(number, tags):
    words = make_word_ranges("ประเทศ", "ไทย", "ที่", "โรงพยาบาล")
    assert ANSWER_PATTERNS[number].encode(words, [Span(0, 9, "LO"), Span(12, 21, "OL")]) == tags.split()


def test_pattern_1_merges_adjacent_mentions_of_one_type():
    words, spans = make_word_ranges("ตะกั่วทุ่ง", "ตะกั่วป่า"), [Span(0, 10, "L"), Span(10, 19, "L")]
    assert decode_answer_tags(words, ANSWER_PATTERNS[1].encode(words, spans)) == [Span(0, 19, "L")]
    assert decode_answer_tags(words, ANSWER_PATTERNS[2].encode(words, spans)) == spans


def test_encode_tags_only_outermost_spans():
    words = make_word_ranges("มหาวิทยาลัย", "ดอยเมฆ")
    assert ANSWER_PATTERNS[3].encode(words, [Span(11, 17, "L"), Span(0, 17, "O")]) == ["B-O", "I-O"]


def test_decode_starts_mention_at_orphan_inside_or_end_tag():
    spans = decode_answer_tags(make_word_ranges(*"abcd"), ["I-PER", "E-PER", "E-PER", "I-LOC"])
    assert spans == [Span(0, 2, "P"), Span(2, 3, "P"), Span(3, 4, "L")]


@given(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([*ENTITY_TYPES, ""]))), st.sampled_from([3, 5]))
def test_five_type_patterns_round_trip(runs, number):
    boundaries = list(accumulate((length for length, _ in runs), initial=0))
    spans = [
        Span(*offsets, entity_type)
        for offsets, (_, entity_type) in zip(pairwise(boundaries), runs, strict=True)
        if entity_type
    ]
    words = list(pairwise(range(boundaries[-1] + 1)))
    assert decode_answer_tags(words, ANSWER_PATTERNS[number].encode(words, spans)) == spans
