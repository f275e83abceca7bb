"""Ambiguous offsets, zips, and files that exceed the limits."""

import io
import zipfile

import pytest

from tests.formats.helpers import build_zip, export_bytes, get_losses, get_mentions, get_spans, read_files
from webapp.domain.records import Record
from webapp.errors import InvalidError, TooLargeError
from webapp.formats.common import limits
from webapp.formats.common.report import ConversionReport


@pytest.mark.parametrize("offsets", ["4, 8", "5, 9"])
def test_doccano_resolves_ambiguous_offsets_by_word_boundaries(offsets):
    [record] = read_files({"a.jsonl": f'{{"text": "🐘 ไปน่านวันนี้", "label": [[{offsets}, "LOC"]]}}'})
    assert get_mentions(record) == [("น่าน", "L")]


def test_doccano_rejects_undecidable_offsets_without_the_offsets_option():
    files = {"a.jsonl": '{"text": "🐘 aaaaaaaa", "label": [[4, 6, "LOC"]]}'}
    with pytest.raises(InvalidError, match=r"line 1: .*--offsets"):
        read_files(files)
    assert get_spans(read_files(files, offsets="utf-16")[0]) == [(3, 5, "L")]
    assert get_spans(read_files(files, offsets="code-points")[0]) == [(4, 6, "L")]


def test_decoding_error_beyond_the_sample_reports_its_line():
    with pytest.raises(InvalidError, match=r"a\.txt, line 20001: This is not utf-8"):
        read_files({"a.txt": "มะลิไปน่าน\n".encode() * 20_000 + "น่าน".encode("cp874")})


def test_zip_members_are_sorted_naturally_without_system_files():
    inner = build_zip({"ข่าว.TXT": "ฝนตก"})
    files = {"10/ก.txt": "น่าน", "2/ก.txt": "มะลิ", "__MACOSX/._ก.txt": b"\0\5", "ภาพ.png": b"\x89", "z.zip": inner}
    records = read_files({"all.zip": build_zip(files)}, report := ConversionReport())
    assert [record.document for record in records] == ["all/2/ก.txt", "all/10/ก.txt", "all/z/ข่าว.TXT"]
    assert get_losses(report) == {"files that hold no corpus: .png": 1}


def test_zip_member_with_an_empty_name_is_read():
    assert read_files({"a.zip": build_zip({"x.txt": "มะลิ"}).replace(b"x.txt", b"\0.txt")})[0].text == "มะลิ"


def test_zip_member_names_are_decoded_from_cp874():
    data = build_zip({"xxxx.txt": "มะลิ"}).replace(b"xxxx", "ข่าว".encode("cp874"))
    assert read_files({"a.zip": data})[0].document == "a/ข่าว.txt"


@pytest.mark.parametrize("path", ["../a.txt", "/a.txt", "C:\\a.txt", "b\\..\\..\\a.txt"])
def test_zip_rejects_path_traversal(path):
    with pytest.raises(InvalidError, match="leads out of it"):
        read_files({"a.zip": build_zip({path: "มะลิ"})})


def test_export_file_names_are_sanitized_and_unique():
    records = [Record("มะลิ", document=name) for name in ("../../a.txt", "con.txt", "ก?.txt", "ก*.txt")]
    paths = zipfile.ZipFile(io.BytesIO(export_bytes(records, "brat"))).namelist()
    assert paths[:-1:2] == ["__/__/a.txt", "_con.txt", "ก_.txt", "ก_-3.txt"]


@pytest.mark.parametrize(
    ("name", "build_content", "message"),
    [
        ("a.zip", lambda: build_zip({"a.txt": bytes(60 << 20)}), "would unpack to more than"),
        (
            "a.zip",
            lambda: build_zip({"b.zip": build_zip({"c.zip": build_zip({"d.zip": build_zip({})})})}),
            "too many zips",
        ),
        ("a.txt", lambda: "a" * (limits.MAX_LINE_LENGTH + 1), "line 1: A line or record may have at most"),
        ("a.txt", lambda: "a" * 1_000_001, "line 1: A sentence may have at most"),
        ("a.txt", lambda: "<ORG>ก" * 5000 + "</ORG>" * 5000, "nest at most 16"),
        ("a.xml", lambda: "<TEI>" + "<div>" * 5000, "nest at most 200"),
        ("a.json", lambda: "[" * 100_000, "nested too deeply"),
        ("a.xml", lambda: '<!DOCTYPE TEI [<!ENTITY a "b">]><TEI><text><p>&a;</p></text></TEI>', "expands none"),
    ],
)
def test_reader_rejects_input_that_exceeds_a_limit(name, build_content, message):
    with pytest.raises((InvalidError, TooLargeError), match=message):
        read_files({name: build_content()})
