"""The parts of exports that other tools read and Naam's own readers ignore, and the losses that exports report."""

import io
import json
import sys
import zipfile

import pytest

from tests.formats.helpers import export_bytes, get_losses
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.zip_stream import stream_zip
from webapp.formats.hf import assign_split


def test_prodigy_writer_gives_inclusive_token_ranges_and_trailing_space_flags():
    record = Record("มะลิ ใจงามไป", [Span(0, 10, "P")], "done", words=[(0, 4), (4, 5), (5, 10), (10, 12)])
    task = json.loads(export_bytes([record], "prodigy"))
    assert [(token["text"], token["ws"]) for token in task["tokens"]] == [
        ("มะลิ", True),
        ("ใจงาม", False),
        ("ไป", False),
    ]
    assert [(span["token_start"], span["token_end"]) for span in task["spans"]] == [(0, 1)]


def test_webanno_writer_counts_utf16_units_with_one_between_sentences():
    records = [Record("🐘 ไป", words=[(0, 1), (2, 4)]), Record("น่าน", words=[(0, 4)])]
    rows = [line.split("\t") for line in export_bytes(records, "webanno").decode().splitlines() if "\t" in line]
    assert [row[:3] for row in rows] == [["1-1", "0-2", "🐘"], ["1-2", "3-5", "ไป"], ["2-1", "6-10", "น่าน"]]


def test_brat_writer_counts_whitespace_before_a_sentence():
    record = Record("ไปน่าน", [Span(2, 6, "L")], "done", document="a", before="\n ")
    archive = zipfile.ZipFile(io.BytesIO(export_bytes([record], "brat")))
    assert archive.read("a.ann").decode() == "T1\tLOC 4 8\tน่าน\n"


def test_inline_writer_drops_an_abbreviation_that_crosses_an_entity():
    record = Record("ดร.มะลิ", [Span(2, 7, "P")], "done", abbreviations=[(0, 3)])
    assert (
        export_bytes([record], "inline", report=(report := ConversionReport())).decode()
        == "ดร<persName>.มะลิ</persName>\n"
    )
    assert get_losses(report) == {"abbreviations and suggestions that cross a name": 1}


def test_fold_replaces_metonymic_types():
    record = Record("น่านแพร่", [Span(0, 4, "LO"), Span(4, 8, "OL")], "done")
    assert [span["type"] for span in json.loads(export_bytes([record], "jsonl", fold=True))["spans"]] == ["ORG", "LOC"]


def test_writer_reports_each_part_that_the_format_lacks():
    record = Record("กรมเมฆ", [Span(0, 6, "O", note="ดู"), Span(3, 6, "L")], "partial", document="a", fields={"b": "c"})
    export_bytes([record], "conll", report=(report := ConversionReport()))
    assert get_losses(report) == {
        "names inside names": 1,
        "notes and attributes of names": 1,
        "the status of unfinished sentences": 1,
        "the names of documents": 1,
        "document fields": 1,
    }


def test_hf_splits_of_numbered_blocks_are_stable():
    splits = {number: assign_split(Record("ก", group=f"a.txt#{number}")) for number in range(10, 20)}
    assert {number: split for number, split in splits.items() if split != "train"} == {13: "dev", 18: "test"}


@pytest.mark.parametrize(("compress", "expected"), [(True, zipfile.ZIP_DEFLATED), (False, zipfile.ZIP_STORED)])
def test_zip_headers_do_not_depend_on_the_platform(compress, expected, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        data = b"".join(stream_zip([("a.txt", [b"ab", b"c"])], compress=compress))
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert [(info.create_system, info.compress_type) for info in archive.infolist()] == [(3, expected)]
    assert archive.read("a.txt") == b"abc"
