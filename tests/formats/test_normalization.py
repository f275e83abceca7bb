"""The checks and corrections that apply to the records of every format."""

import json

import pytest

from tests.formats.helpers import get_losses, get_spans, read_files
from webapp.formats.common.report import ConversionReport


def read_spans(text, spans, report):
    line = json.dumps(
        {"text": text, "spans": [dict(zip(("start", "end", "type"), span, strict=True)) for span in spans]}
    )
    [record] = read_files({"a.jsonl": line}, report)
    return get_spans(record)


def test_reader_trims_whitespace_from_entities():
    assert read_spans("ไป น่าน นะ", [(2, 8, "L")], ConversionReport()) == [(3, 7, "L")]


def test_reader_keeps_nested_entities_and_drops_crossing_ones():
    spans = [(3, 6, "L"), (0, 6, "O"), (4, 8, "P"), (0, 6, "O")]
    assert read_spans("กรมเมฆไป", spans, report := ConversionReport()) == [(0, 6, "O"), (3, 6, "L")]
    assert get_losses(report) == {"names that cross another name": 1}


def test_inline_lists_the_outer_of_two_coextensive_entities_first():
    assert get_spans(read_files({"a.txt": "<ORG><LOC>น่าน</LOC></ORG>"})[0]) == [(0, 4, "O"), (0, 4, "L")]


@pytest.mark.parametrize(
    "task",
    [
        {"text": "น่าน", "url": "a", "answer": "accept", "_annotator_id": "mali", "_session_id": "mali"},
        {"text": "น่าน", "url": "a", "annotation_id": 1, "annotator": "mali"},
        {"data": {"text": "น่าน", "url": "a"}, "annotations": [{"completed_by": "mali", "result": []}]},
    ],
)
def test_annotator_ids_stay_out_of_the_fields_that_releases_publish(task):
    assert read_files({"a.json": json.dumps(task)})[0].fields == {"url": "a"}
