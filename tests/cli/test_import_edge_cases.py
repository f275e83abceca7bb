"""Edge cases of offsets, encodings and markup, through `naam import` and `naam export`."""

import json
import sqlite3

import pytest
import sqlalchemy as sa

from webapp.formats.registry import FORMATS, WRITABLE_FORMATS, FormatCapabilities

TEXT, EXPECTED_SPANS = "มะลิไปน่าน", [(0, 4, "P"), (6, 10, "L")]
MARKUP = "<PER>มะลิ</PER>ไป<LOC>น่าน</LOC>"
TYPED_FORMATS = [
    format_name for format_name in WRITABLE_FORMATS if FormatCapabilities.TYPES in FORMATS[format_name].capabilities
]


def make_jsonl_line(text, entities, **extra_keys):
    spans = [{"start": start, "end": end, "type": label} for start, end, label in entities]
    return json.dumps({"text": text, "spans": spans} | extra_keys) + "\n"


def reimport(import_file, project, format_name):
    """Export `project` as `format_name`, and import that into a new project with format detection."""
    return import_file({"a" + FORMATS[format_name].suffix: project.export_all_bytes(format_name)})


@pytest.mark.parametrize("format_name", TYPED_FORMATS)
def test_export_is_detected_and_round_trips_entities(import_file, format_name):
    sentences = [
        (TEXT, EXPECTED_SPANS),
        ("🐘🌾มะลิไปน่าน", [(2, 6, "P"), (8, 12, "L")]),
        ("พบมะลิ  ใจงามที่น่าน", [(2, 13, "P"), (16, 20, "L")]),
        ("ร้านเมฆ&หมอก <ใหม่> ที่น่าน", [(0, 12, "O"), (23, 27, "L")]),
        ("มะลิไปล\u0e4d\u0e32ปางและน่าน", [(6, 12, "L"), (15, 19, "L")]),
        (TEXT, [(0, 4, "บุคคล"), (6, 10, "สถานที่")]),
    ]
    reimported = reimport(
        import_file,
        import_file({"a.jsonl": "".join(make_jsonl_line(*sentence) for sentence in sentences)}),
        format_name,
    )
    assert (reimported.sentences, set(reimported.statuses)) == (sentences, {"done"})


def test_untyped_formats_keep_text_and_best_keeps_boundaries(import_file):
    project = import_file({"a.txt": MARKUP})
    assert reimport(import_file, project, "text").sentences == [(TEXT, [])]
    assert reimport(import_file, project, "best").sentences == [(TEXT, [(0, 4, "?"), (6, 10, "?")])]


def test_unknown_json_key_is_reported(import_file):
    project = import_file({"a.jsonl": '{"text": "มะลิไปน่าน", "mentions": [[0, 4, "P"]]}'})
    assert (project.sentences, project.statuses) == ([(TEXT, [])], ["todo"])
    assert project.stderr == "Left out: values under a key that Naam does not read (mentions): 1\n"


def test_doccano_utf16_offsets_are_converted_and_reported(import_file):
    project = import_file({"a.jsonl": '{"text": "🐘🐘ไปน่าน", "label": [[6, 10, "LOC"]]}'})
    assert project.sentences == [("🐘🐘ไปน่าน", [(4, 8, "L")])]
    assert "counted UTF-16 units, converted to code points: 1" in project.stderr


def test_out_of_range_span_is_rejected_not_clamped(import_file):
    project = import_file({"a.jsonl": '{"text": "มะลิไปน่าน", "label": [[6, 12, "LOC"]]}'}, exit_code=1)
    assert "a.jsonl, line 1: The range 6-12 is empty or outside" in project.stderr
    assert project.rows == []


@pytest.mark.parametrize("format_name", ["jsonl", "doccano", "label-studio", "tei", "csv"])
def test_line_endings_inside_record_round_trip(import_file, format_name):
    sentences = [
        ("มะลิมาแล้ว\r\nเมฆกลับบ้าน\r\nน่านฝนตก", [(0, 4, "P"), (12, 15, "P"), (25, 29, "L")]),
        ("ข่าวเช้า\nน่านฝนตก", [(9, 13, "L")]),
    ]
    project = import_file({"a.jsonl": "".join(make_jsonl_line(*sentence) for sentence in sentences)})
    assert reimport(import_file, project, format_name).sentences == sentences


@pytest.mark.parametrize(("second_offsets", "third_offsets"), [("12 15", "25 29"), ("11 14", "23 27")])
def test_brat_offsets_are_aligned_with_or_without_carriage_returns(
    import_file, tmp_path, second_offsets, third_offsets
):
    text = "มะลิมาแล้ว\r\nเมฆกลับบ้าน\r\nน่านฝนตก"
    project = import_file(
        {"a.txt": text, "a.ann": f"T1\tPER 0 4\tมะลิ\nT2\tPER {second_offsets}\tเมฆ\nT3\tLOC {third_offsets}\tน่าน\n"}
    )
    project.export("--format", "brat", "-o", output_directory := tmp_path / "out")
    assert (output_directory / "a.txt").read_bytes().decode() == text
    assert (
        output_directory / "a.ann"
    ).read_bytes().decode() == "T1\tPER 0 4\tมะลิ\nT2\tPER 12 15\tเมฆ\nT3\tLOC 25 29\tน่าน\n"


def test_nested_entity_is_imported_and_reported_on_lossy_export(import_file):
    project = import_file({"a.txt": "<ORG>มหาวิทยาลัย<LOC>ดอยเมฆ</LOC></ORG>รับ<PER>มะลิ</PER>"})
    assert project.sentences == [("มหาวิทยาลัยดอยเมฆรับมะลิ", [(0, 17, "O"), (11, 17, "L"), (20, 24, "P")])]
    assert "Not carried: names inside names: 1" in project.export("--format", "conll").stderr


def test_iob1_separates_adjacent_entities(import_file):
    project = import_file({"a.txt": "มะลิ\tI-PER\nเมฆ\tB-PER\nไป\tO\nน่าน\tI-LOC\n"})
    assert project.sentences == [("มะลิเมฆไปน่าน", [(0, 4, "P"), (4, 7, "P"), (9, 13, "L")])]
    assert "tagged in the scheme (IOB1)" in project.export("--format", "conll", "--scheme", "iob1").stderr


def test_conll_export_tokenizes_and_reports_scheme(import_file):
    result = import_file({"a.txt": MARKUP}).export("--format", "conll")
    assert result.stdout == "มะลิ\tB-PER\nไป\tO\nน่าน\tB-LOC\n\n"
    assert "tagged in the scheme (IOB2)" in result.stderr


def test_whitespace_at_span_boundaries_is_trimmed(import_file):
    project = import_file({"a.jsonl": make_jsonl_line("พบ มะลิ ที่น่าน", [(2, 8, "P")])})
    assert project.sentences == [("พบ มะลิ ที่น่าน", [(3, 7, "P")])]
    assert "spaces at an edge" in project.stderr


@pytest.mark.parametrize("extra_keys", [{}, {"words": [[0, 3], [3, 7], [7, 12]]}])
def test_span_inside_word_splits_word(import_file, extra_keys):
    project = import_file({"a.jsonl": make_jsonl_line("เขาเป็นคนไทย", [(9, 12, "L")], **extra_keys)})
    assert project.export_all_bytes("conll").decode() == "เขา\tO\nเป็น\tO\nคน\tO\nไทย\tB-LOC\n\n"


def test_nikhahit_spelling_is_preserved_as_one_word(import_file):
    exported = import_file({"a.txt": "มะลิไป<LOC>ล\u0e4d\u0e32ปาง</LOC>และน่าน"}).export_all_bytes("conll").decode()
    assert "\nล\u0e4d\u0e32ปาง\tB-LOC\nและ\tO\n" in exported


@pytest.mark.parametrize(
    ("prefix", "suffix", "encoding"),
    [
        ("", "…", "cp874"),
        ("", "", "tis-620"),
        ("\ufeff", "", "utf-16-le"),
        ("\ufeff", "", "utf-16-be"),
        ("\ufeff", "", "utf-8"),
    ],
)
def test_thai_encodings_are_detected(import_file, prefix, suffix, encoding):
    assert import_file({"a.txt": (prefix + TEXT + suffix).encode(encoding)}).sentences == [(TEXT + suffix, [])]
    assert import_file({"a.txt": (prefix + MARKUP + suffix).encode(encoding)}).sentences == [
        (TEXT + suffix, EXPECTED_SPANS)
    ]


@pytest.mark.parametrize(("text", "encoding"), [(TEXT, "utf-16-le"), ("café in Sète", "windows-1252")])
def test_undetectable_encoding_requires_option(import_file, text, encoding):
    assert "choose its encoding" in import_file({"a.txt": text.encode(encoding)}, exit_code=1).stderr
    assert import_file({"a.txt": text.encode(encoding)}, "--encoding", encoding).sentences == [(text, [])]


def test_byte_order_mark_does_not_hide_first_brat_entity(import_file):
    project = import_file({"a.txt": TEXT, "a.ann": "\ufeffT1\tPER 0 4\tมะลิ\nT2\tLOC 6 10\tน่าน\n"})
    assert project.sentences == [(TEXT, EXPECTED_SPANS)]


def test_markup_characters_are_read_literally_and_written_escaped(import_file):
    project = import_file({"a.txt": "<orgName>ร้านเมฆ&หมอก</orgName><s><ใหม่> ที่<placeName>น่าน</placeName>"})
    assert project.sentences == [("ร้านเมฆ&หมอก <ใหม่> ที่น่าน", [(0, 12, "O"), (23, 27, "L")])]
    exported = project.export_all_bytes("inline").decode()
    assert exported == "<orgName>ร้านเมฆ&amp;หมอก</orgName> &lt;ใหม่&gt; ที่<placeName>น่าน</placeName>\n"


def test_unclosed_tag_is_rejected_with_line_number(import_file):
    text = "<PER>เมฆ</PER>\n<PER>มะลิ</PER>ไป<LOC>น่าน<LOC>กับ<PER>เมฆ</PER>"
    refused = import_file({"a.txt": text}, exit_code=1)
    assert ("a.txt, line 2: The tag LOC opens at" in refused.stderr, refused.rows) == (True, [])
    assert import_file({"a.txt": text}, "--skip-bad").sentences == [("เมฆ", [(0, 3, "P")])]
    assert import_file({"a.txt": text.replace("น่าน<", "น่าน</")}).sentences[1] == (
        TEXT + "กับเมฆ",
        [*EXPECTED_SPANS, (13, 16, "P")],
    )


def test_import_of_40_000_documents_stays_under_sqlite_variable_limit(import_file):
    def set_variable_limit(dbapi_connection, _):
        if isinstance(dbapi_connection, sqlite3.Connection):
            dbapi_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32766)

    texts = [f"มะลิไปน่านครั้งที่ {n}" for n in range(1, 40_001)]
    sa.event.listen(sa.Engine, "connect", set_variable_limit)
    try:
        rows = import_file(
            {"a.jsonl": "".join(make_jsonl_line(text, EXPECTED_SPANS, document=text) for text in texts)}
        ).rows
    finally:
        sa.event.remove(sa.Engine, "connect", set_variable_limit)
    spans = json.loads(make_jsonl_line(TEXT, EXPECTED_SPANS))["spans"]
    assert [(row["document"], row["text"], row["spans"]) for row in rows] == [(text, text, spans) for text in texts]


def test_export_omits_unfinished_sentences(import_file):
    result = import_file({"a.jsonl": make_jsonl_line(TEXT, EXPECTED_SPANS) + '{"text": "เมฆอยู่บ้าน"}'}).export(
        "--format", "thainer"
    )
    assert result.stdout == "[PERSON]มะลิ[/PERSON]ไป[LOCATION]น่าน[/LOCATION]\n"
    assert "Unfinished sentences left out: 1" in result.stderr


@pytest.mark.parametrize("format_name", ["conll", "conllu", "inline", "csv"])
def test_long_unspaced_sentence_round_trips(import_file, format_name):
    sentence = "กรรม" * 50_000 + "ที่น่าน", [(200_003, 200_007, "L")]
    assert reimport(import_file, import_file({"a.jsonl": make_jsonl_line(*sentence)}), format_name).sentences == [
        sentence
    ]


def test_labels_are_mapped_or_dropped(import_file):
    files = {"a.txt": "[PERSON]มะลิ[/PERSON]ไป[GPE]น่าน[/GPE][DATE]วันนี้[/DATE]"}
    project = import_file(files, "--map", "GPE=L", "--drop", "DATE")
    assert project.sentences == [(TEXT + "วันนี้", EXPECTED_SPANS)]
    assert project.stderr == "Left out: names with a label that you dropped (DATE): 1\n"


def test_crossing_span_is_dropped_and_reported(import_file):
    project = import_file({"a.jsonl": make_jsonl_line(TEXT, [(0, 6, "P"), (4, 10, "L")])})
    assert (project.sentences, project.stderr) == (
        [(TEXT, [(0, 6, "P")])],
        "Left out: names that cross another name: 1\n",
    )
