"""`naam import` and `naam export`."""

import json

import pytest

from webapp.domain.records import Record
from webapp.domain.spans import Span

RECORD = Record("มะลิไปน่าน", [Span(0, 4, "P"), Span(6, 10, "LO")], "done", document="ข่าว/1.txt")


def test_cp874_crlf_file_round_trips_exactly(run_naam, tmp_path):
    text = "\r\n มะลิไปน่าน… \r\n\r\n" + "ฝนตกหนักที่น่านเมื่อวานนี้ " * 30
    (path := tmp_path / "ข่าว.TXT").write_bytes(text.encode("cp874"))
    assert "(text, cp874)" in run_naam("import", path).stdout
    run_naam("export", "--format", "text", "--status", "all", "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_bytes().decode() == text


def test_import_error_names_location_cause_and_remedy(invoke_cli, tmp_path):
    (path := tmp_path / "a.txt").write_text("<PER>เมฆ</PER>\nไป<LOC>น่าน\n", encoding="utf-8")
    assert invoke_cli("import", path, exit_code=1).stderr == (
        'Error: a.txt, line 2: The tag LOC opens at "น่าน" and is never closed.\n'
        "Nothing was imported. Correct that, or pass --skip-bad to import the rest.\n"
    )
    assert invoke_cli("export", "--status", "all").stdout == ""
    assert "Skipped: a.txt, line 2" in invoke_cli("import", path, "--skip-bad", "--map", "PER=O").stderr
    assert invoke_cli("export", "--format", "inline").stdout == "<orgName>เมฆ</orgName>\n"
    assert "no file or folder" in invoke_cli("import", tmp_path / "none", exit_code=1).stderr


@pytest.mark.parametrize(
    ("pattern", "tags"),
    [(1, "P X O"), (2, "B-PER X B-ORG"), (3, "B-P X B-LO"), (4, "B-PER X B-ORG"), (5, "B-P X B-LO")],
)
def test_crfpp_export_uses_answer_pattern(invoke_cli, add_sentences, pattern, tags):
    add_sentences(RECORD, "เมฆอยู่บ้าน")
    result = invoke_cli("export", "--format", "crfpp", "--pattern", pattern)
    assert result.stdout.split()[1::2] == tags.split()
    assert "Unfinished sentences left out: 1" in result.stderr


@pytest.mark.parametrize("target", ["out", "out.zip"])
def test_brat_directory_or_zip_imports_into_another_project(invoke_cli, add_sentences, tmp_path, target):
    add_sentences(RECORD)
    invoke_cli("export", "--format", "brat", "-o", tmp_path / target)
    invoke_cli("import", tmp_path / target, "--project", "ใหม่", "--field", "section=folder")
    row = json.loads(invoke_cli("export", "--project", "ใหม่").stdout)
    assert (row["document"], row["fields"]) == ("out/ข่าว/1.txt", {"section": "ข่าว"})
    assert [Span(**span) for span in row["spans"]] == RECORD.spans


def test_failed_export_preserves_existing_output(invoke_cli, add_sentences, tmp_path):
    add_sentences(Record("ก" * 40_000, status="done"))
    (directory := tmp_path / "out").mkdir()
    (path := directory / "a.xlsx").write_bytes(b"earlier")
    assert "Export as csv" in invoke_cli("export", "--format", "xlsx", "-o", path, exit_code=1).stderr
    assert "is in use" in invoke_cli("export", "--format", "brat", "-o", directory, exit_code=1).stderr
    assert [entry.read_bytes() for entry in directory.iterdir()] == [b"earlier"]


def test_import_with_field_rules_is_idempotent(invoke_cli, tmp_path):
    (directory := tmp_path / "ข่าว" / "กีฬา").mkdir(parents=True)
    (directory / "1.txt").write_text("มะลิไปน่าน\n", encoding="utf-8")
    for project, *option_lists in (("ก", [], ["--field", "a=folder"]), ("ข", ["--field", "a=folder"], [])):
        for options in option_lists:
            invoke_cli("import", directory.parent, "--project", project, *options)
        assert len(invoke_cli("export", "--status", "all", "--project", project).stdout.splitlines()) == 1


@pytest.mark.parametrize(
    "filter_options",
    ["--type ZZ", "--document ข่าว/1.txt --document ข่าว", "--annotator เมฆ", "--field a=1", "--sampled"],
)
def test_unmatched_filter_is_rejected_and_preserves_output(invoke_cli, add_sentences, tmp_path, filter_options):
    add_sentences(RECORD)
    (path := tmp_path / "out.jsonl").write_bytes(b"earlier")
    assert "No sentence matches" in invoke_cli("export", "-o", path, *filter_options.split(), exit_code=1).stderr
    assert path.read_bytes() == b"earlier"
    assert invoke_cli("export", "--type", "OL").stdout == ""
