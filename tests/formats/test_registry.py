"""Names that scripts and stored job rows depend on, and the contract between the registry and the format modules."""

import subprocess
import sys
from dataclasses import fields

import pytest

from tests.formats.helpers import read_files
from webapp.formats.common.read_context import ReadOptions
from webapp.formats.common.report import ConversionReport
from webapp.formats.registry import FORMATS


def test_format_names_are_stable():
    assert list(FORMATS) == [
        *("jsonl", "text", "inline", "tei", "crfpp", "conll", "conllu", "best", "thainer", "brat", "webanno"),
        *("doccano", "label-studio", "prodigy", "csv", "xlsx", "docx", "hf"),
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_format_module_defines_the_functions_that_the_registry_declares(name):
    file_format = FORMATS[name]
    actual = [hasattr(file_format.load_module(), key) for key in ("read_records", "write_records", "write_files")]
    assert actual == [True, file_format.writes_single_file, file_format.writes_directory]


def test_registry_imports_no_format_module():
    code = "import sys, webapp.formats.registry; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "webapp.formats.registry" in imported
    assert {file_format.load_module().__name__ for file_format in FORMATS.values()}.isdisjoint(imported)


def test_read_option_names_are_stable():
    expected = {"format", "encoding", "labels", "column", "offsets", "skip_bad", "whole_lines", "fields"}
    assert {field.name for field in fields(ReadOptions)} == expected


def test_report_json_keys_are_stable():
    lines = '{"text": "น่าน ", "spans": [{"start": 0, "end": 5, "type": "L"}], "extra": [1]}\n7\n'
    read_files({"a.jsonl": lines}, report := ConversionReport(), skip_bad=True)
    actual = report.to_json()
    assert len(actual.pop("problems")) == 1
    assert actual == {
        "formats": {"jsonl": 1},
        "encodings": {"utf-8": 1},
        "losses": [{"what": "values under a key that Naam does not read", "detail": "extra", "count": 1}],
        "notices": [{"what": "names that had spaces at an edge, now left outside the name", "detail": "", "count": 1}],
        "skipped": 1,
    }
