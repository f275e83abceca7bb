"""Conversion of other tools' offsets to code points."""

import json

import pytest

from tests.formats.helpers import get_mentions, get_spans, read_files
from webapp.domain.spans import Suggestion
from webapp.formats.common.offsets import OffsetConvention
from webapp.formats.common.report import ConversionReport


@pytest.mark.parametrize(
    ("utf16_range", "expected"),
    [
        ((0, 2), (0, 1)),
        ((2, 3), (1, 2)),
        ((3, 7), (2, 4)),
        ((7, 8), (4, 5)),
        ((1, 2), None),  # inside a surrogate pair
        ((2, 4), None),
        ((6, 8), None),
        ((7, 9), None),  # past the end
    ],
)
def test_convert_range_maps_utf16_units_to_code_points(utf16_range, expected):
    assert OffsetConvention("🐘ก🐘🐘ข", utf16=True).convert_range(*utf16_range) == expected


@pytest.mark.parametrize(
    ("text", "offsets", "expected_notice"),
    [
        ("ฝน\r\nตก\r\nไปน่าน", "8 12", "line ends"),
        ("\ufeffไปน่าน", "3 7", "byte order mark"),
        ("🐘ไปน่าน", "4 8", "UTF-16"),
        ("\ufeff🐘🐘🐘\r\nตก\r\nไปน่าน", "13 17", "line ends"),
    ],
)
def test_brat_locates_entity_by_its_quote_and_reports_the_convention(text, offsets, expected_notice):
    records = read_files({"a.txt": text, "a.ann": f"T1\tLOC {offsets}\tน่าน"}, report := ConversionReport())
    assert get_mentions(records[-1]) == [("น่าน", "L")]
    assert [(expected_notice in message, count) for (message, _), count in report.notices.items()] == [(True, 1)]


def test_split_document_makes_offsets_relative_to_each_sentence():
    text = "ฝนตก\n" * 400 + "ไปน่าน"
    span = {"start": 2002, "end": 2006, "label": "LOC"}
    predicted, accepted = ({"text": text, "spans": [span]} | extra for extra in ({}, {"answer": "accept"}))
    assert get_spans(read_files({"a": json.dumps(accepted)}, format="prodigy")[-1]) == [(2, 6, "L")]
    assert read_files({"a": json.dumps(predicted)}, format="prodigy")[-1].suggestions == [Suggestion(2, 6, "L", 0.5)]
