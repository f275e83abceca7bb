"""Encoding and decoding of entity tags. A round trip cannot tell one valid scheme from another."""

import pytest

from webapp.domain.spans import Span
from webapp.formats.common.tokens import decode_tags, encode_tags, split_into_layers

WORDS = [(index, index + 1) for index in range(7)]
SPANS = [Span(0, 3, "P"), Span(3, 4, "P"), Span(4, 5, "L"), Span(6, 7, "L")]


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("iob2", "B-PER I-PER I-PER B-PER B-LOC O B-LOC"),
        ("iob1", "I-PER I-PER I-PER B-PER I-LOC O I-LOC"),
        ("bioes", "B-PER I-PER E-PER S-PER S-LOC O S-LOC"),
        ("bilou", "B-PER I-PER L-PER U-PER U-LOC O U-LOC"),
    ],
)
def test_tags_follow_the_scheme(scheme, expected):
    assert encode_tags(WORDS, SPANS, scheme) == expected.split()
    assert decode_tags(WORDS, expected.split()) == SPANS


def test_decode_tags_ends_an_entity_at_a_single_tag():
    assert decode_tags(WORDS[:3], ["S-PER", "I-PER", "E-PER"]) == [Span(0, 1, "P"), Span(1, 3, "P")]


def test_split_into_layers_keeps_adjacent_spans_in_one_layer():
    outer, inner, adjacent = Span(0, 4, "O"), Span(2, 4, "L"), Span(4, 6, "P")
    assert split_into_layers([adjacent, inner, outer]) == [[outer, adjacent], [inner]]
