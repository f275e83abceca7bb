"""Corpus layouts found in practice, and files that are easy to misread."""

import csv
import io
import json

import docx
import pytest

from tests.formats.helpers import export_bytes, get_losses, get_mentions, get_spans, read_files
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.formats.common.report import ConversionReport

TEXT = "มะลิ ใจงามไปน่าน"
EXPECTED_SPANS = [(0, 10, "P"), (12, 16, "L")]
WORDS, TAGS = ["มะลิ", " ", "ใจงาม", "ไป", "น่าน"], ["B-PER", "I-PER", "I-PER", "O", "B-LOC"]
ROWS = list(zip(WORDS, TAGS, strict=True))


def build_csv(*rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


def build_docx(text):
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph(text)
    document.save(file)
    return file.getvalue()


def build_label_studio_csv():
    regions = json.dumps(
        [
            {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]}
            for start, end, label in EXPECTED_SPANS
        ]
    )
    return build_csv(["annotation_id", "annotator", "id", "label", "lead_time", "text"], [1, 1, 7, regions, 2.5, TEXT])


@pytest.mark.parametrize(
    ("name", "build_content"),
    [
        ("a.docx", lambda: build_docx("<persName>มะลิ ใจงาม</persName>ไป<placeName>น่าน</placeName>")),
        ("a.txt", lambda: '<ENAMEX TYPE="PERSON">มะลิ ใจงาม</ENAMEX>ไป<ENAMEX TYPE="LOCATION">น่าน</ENAMEX>'),
        ("a.txt", lambda: "<P>มะลิ ใจงาม</P>ไป<L>น่าน</L>"),
        ("a.tsv", lambda: "word\ttag\n" + "".join(f"{word.strip()}\t{tag}\n" for word, tag in ROWS)),
        ("a.csv", lambda: build_csv(["Sentence #", "Word", "Tag"], ["1", *ROWS[0]], *(["", *row] for row in ROWS[1:]))),
        ("a.csv", lambda: build_csv(*ROWS)),
        ("a.csv", build_label_studio_csv),
        ("a.txt", lambda: "".join(f"{word}/NN/{tag}|" for word, tag in ROWS)),
        ("a.iob", lambda: " ".join(f"{word.strip() or '<s>'}|NN|{tag}" for word, tag in ROWS)),
        ("a.csv", lambda: f"text, start, end, type\n{TEXT}, 0.0, 10.0, p\n{TEXT}, 12.0, 16.0, l\n"),
        ("a.txt", lambda: '  <s n="1"><PER>มะลิ ใจงาม</PER>ไป<LOC>น่าน</LOC></s> \n'),
        ("a.txt", lambda: "[PERSON]มะลิ ใจงาม[/PERSON]ไป[LOCATION]น่าน[/LOCATION] \t\r\n"),
        ("a.json", lambda: json.dumps({"id": "0", "words": WORDS, "ner": TAGS})),
        ("a.zip", lambda: export_bytes([Record(TEXT, [Span(*name) for name in EXPECTED_SPANS], "done")], "hf")),
        (
            "a.xml",
            lambda: (
                '<TEI><text><s><persName><w>มะลิ</w> <w join="right">ใจ</w> <w>งาม</w></persName>\n'
                '<w join="both">ไป</w>\n<placeName><w>น่าน</w></placeName></s></text></TEI>'
            ),
        ),
    ],
)
def test_corpus_layouts_parse_to_the_same_record(name, build_content):
    [record] = read_files({name: build_content()})
    assert (record.text, get_spans(record), record.status) == (TEXT, EXPECTED_SPANS, "done")


def test_word_table_splits_at_empty_rows_and_new_sentence_numbers():
    assert len(read_files({"a.csv": build_csv(["คำ", "ป้าย"], *ROWS, [], *ROWS)})) == 2
    assert (
        len(
            read_files(
                {"a.csv": build_csv(["sentence", "word", "tag"], *([index, *row] for index in (1, 2) for row in ROWS))}
            )
        )
        == 2
    )


@pytest.mark.parametrize("text", ["ทีมชาติ U-23", "เครื่องบิน B-52\nอ่าน E-book\n", "เขียนถึง <org@example.org> ได้"])
def test_text_that_resembles_tags_is_detected_as_text(text):
    assert export_bytes(read_files({"a.txt": text}), "text").decode() == text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.conll", "มะลิ\tNPRP\nไป\tVACT\n", "No column holds the tags"),
        ("a.csv", build_csv(["word", "tag"], *ROWS, ["แล้ว", "0"]), '"0" is not a tag'),
        ("a.csv", "status,text,start,end,type\nrejected,กข,0,1,P", 'line 2: The status "rejected" is none of'),
        ("a.csv", "id,date\n1,2023-03-17\n", "Choose the column"),
        ("a.csv", "sentence,text,start,end,type\n1,กข,0,1,P\n2,ค,0,1,P\n1,กข,1,2,L", "line 4: .* not together"),
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n\n#Text=มะลิ ใจงาม\n1-1\t0-4\tมะลิ\t", "stop before"),
        ("a.jsonl", '{"tokens": ["มะลิ"], "ner_tags": [1]}', "not their numbers"),
        (
            "a.jsonl",
            '{"text": "มะลิไป", "entities": [{"start": 0, "end": 3, "type": "P", "text": "มะลิ"}]}',
            "not at 0-3",
        ),
    ],
)
def test_reader_rejects_input_that_would_give_wrong_entities(name, text, message):
    with pytest.raises(InvalidError, match=message):
        read_files({name: text})


def test_skip_bad_drops_only_the_line_with_an_undecodable_byte():
    files = {"a.txt": "มะลิ\nน่าน".encode() + b"\xa1" + "\nเมฆ\n".encode()}
    with pytest.raises(InvalidError, match="line 2: This is not utf-8"):
        read_files(files)
    records = read_files(files, report := ConversionReport(), skip_bad=True)
    assert [record.text for record in records] == ["มะลิ", "เมฆ"]
    assert report.skipped == 1


def test_utf16_table_is_detected_and_its_thai_dates_are_normalized():
    text = "sentence\tcontent\tวันที่\tseen\r\n1\tฝนตก\t๑๗ มี.ค. ๒๕๖๖\t01/02/2023\r\n"
    [record] = read_files({"a.txt": text.encode("utf-16")})
    assert (record.text, record.fields) == ("ฝนตก", {"sentence": "1", "วันที่": "2023-03-17", "seen": "01/02/2023"})


def test_doccano_classification_project_is_todo():
    lines = '{"id": 1, "text": "มะลิ", "label": []}\n{"id": 2, "text": "น่าน", "label": ["ดี"]}'
    assert [record.status for record in read_files({"a.jsonl": lines})] == ["todo", "todo"]


def test_inline_reports_unsupported_attributes_as_losses():
    [record] = read_files({"a.txt": '<PER sex="f">มะลิ</PER>เชียร์<LOC ref="ORG">น่าน</LOC>'}, report := ConversionReport())
    assert (get_mentions(record), get_losses(report)) == ([("มะลิ", "P"), ("น่าน", "LO")], {"attributes: sex": 1})


def test_doccano_writer_gives_every_line_the_same_keys():
    records = [Record("🐘น่าน", [Span(1, 5, "L")], "done"), Record("ฝน", document="ข่าว", fields={"ปี": "2566"})]
    assert {tuple(json.loads(line)) for line in export_bytes(records, "doccano").splitlines()} == {
        ("text", "label", "naam")
    }


@pytest.mark.parametrize("line", ["<NE>น่าน</NE>|&gt;&lt;|", "[LOCATION]น่าน[/LOCATION]&gt;&lt;"])
def test_xml_references_are_literal_text_in_best_and_thainer(line):
    assert read_files({"a.txt": line})[0].text == "น่าน&gt;&lt;"


def test_best_reads_a_bar_between_bars_as_a_word():
    assert read_files({"a.txt": "ข่าว|||<NE>น่าน</NE>|"})[0].text == "ข่าว|น่าน"
