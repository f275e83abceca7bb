"""Files as other tools and people write them, and exports as other readers see them."""

import csv
import io
import json
import zipfile
from dataclasses import replace

import conllu
import docx
import openpyxl
import pytest
from lxml import etree

from tests.formats.helpers import export_bytes, get_losses, get_mentions, get_spans, read_files
from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion
from webapp.errors import InvalidError
from webapp.formats.common.report import ConversionReport

TEXT = "มะลิ ใจงามไปน่าน"
EXPECTED_SPANS = [(0, 10, "P"), (12, 16, "L")]
RECORD = Record(
    TEXT, [Span(*name) for name in EXPECTED_SPANS], "done", words=[(0, 4), (4, 5), (5, 10), (10, 12), (12, 16)]
)


@pytest.mark.parametrize(
    "text",
    [
        "มะลิ B-PER\n<s> I-PER\nใจงาม I-PER\nไป O\nน่าน B-LOC",
        "มะลิ\tB-PERSON\r\n \tI-PERSON\r\nใจงาม\tE-PERSON\r\nไป\tO\r\nน่าน\tS-LOCATION\r\n\r\n\r\n",
        "มะลิ B-PER\n  I-PER\nใจงาม L-PER\nไป O\nน่าน U-LOC\n",
        "มะลิ\tNN\tB_PER\tB_CLS\n_\tPU\tI_PER\tI_CLS\nใจงาม\tNN\tE_PER\tI_CLS\nไป\tVV\tO\tI_CLS\nน่าน\tNN\tB_LOC\tE_CLS\n",
        "-DOCSTART- -X- O O\n\nมะลิ N B-NP I-PER\n<_> S I-NP I-PER\nใจงาม N I-NP I-PER\nไป V B-VP O\nน่าน N B-NP I-LOC",
        "# id = 1\n1\tมะลิ\tB-PER\tO\n2\t<s>\tI-PER\tO\n3\tใจงาม\tI-PER\tO\n4\tไป\tO\tO\n5\tน่าน\tO\tB-LOC\n",
        "มะลิ\tY\tN\tP\n<s>\tN\tN\tP\nใจงาม\tN\tY\tP\nไป\tN\tN\tX\nน่าน\tY\tN\tL\n",
        "<persName>มะลิ|<s>|ใจงาม</persName>|ไป|<placeName>น่าน</placeName>|",
        '<?xml version="1.0"?>\n<corpus>\n<s><PERSNAME>มะลิ ใจงาม</persName>ไป<LOC>น่าน</LOC></s>\n</corpus>',
        "[PERSON]มะลิ ใจงาม[/PERSON]ไป[LOCATION]น่าน[/LOCATION]\n",
        "[person]มะลิ ใจงาม[/person]ไป[ＬＯＣ]น่าน[/ＬＯＣ]\n",
        json.dumps([{"text": TEXT, "labels": [[0, 10, "Person"], [12, 16, "Location"]]}], indent=2),
        json.dumps(
            {
                "text": TEXT,
                "entities": [
                    {"start_offset": start, "end_offset": end, "label": label} for start, end, label in EXPECTED_SPANS
                ],
            }
        ),
    ],
)
def test_dialects_parse_to_the_same_record(text):
    [record] = read_files({"ข่าว.TXT": text})
    assert (record.text, get_spans(record), record.status) == (TEXT, EXPECTED_SPANS, "done")


def test_columns_distinguish_entity_type_o_from_outside_tag_o():
    assert get_mentions(read_files({"a.txt": "กรม\tO\nน้ำ\tO\nมา\tX\n"})[0]) == [("กรมน้ำ", "O")]
    assert get_mentions(read_files({"a.txt": "กรม\tB-O\nน้ำ\tI-O\nมา\tO\n"})[0]) == [("กรมน้ำ", "O")]


def test_columns_without_space_rows_insert_spaces_between_latin_words_only():
    records = read_files({"a.conll": "ไป O\nNew B-LOC\nHaven I-LOC\n\nMali B-PER\nleft O\n. O\n"})
    assert [record.text for record in records] == ["ไปNew Haven", "Mali left ."]


def test_conll_rejects_row_without_tag_and_reports_its_line():
    with pytest.raises(InvalidError, match='line 3: The row "น่าน" has 1 columns'):
        read_files({"a.conll": "มะลิ\tB-PER\nไป\tO\nน่าน\nนะ\tO\n"})


def test_crfpp_pattern_1_merges_adjacent_entities_and_reports_the_loss():
    record = Record("น่านแพร่", [Span(0, 4, "L"), Span(4, 8, "OL")], "done")
    assert (
        export_bytes([record], "crfpp", pattern=1, report=(report := ConversionReport())).decode()
        == "น่าน\tL\nแพร่\tL\n\n"
    )
    assert get_losses(report) == {
        "metonymies, folded into their three types": 1,
        "names merged with a neighbour by pattern 1": 1,
    }


def test_crfpp_pattern_4_writes_begin_inside_end_tags():
    assert (
        export_bytes([RECORD], "crfpp", pattern=4).decode()
        == "มะลิ\tB-PER\n<s>\tI-PER\nใจงาม\tE-PER\nไป\tX\nน่าน\tB-LOC\n\n"
    )


def test_inline_parses_metonymy_and_abbreviations_with_loose_quoting():
    [record] = read_files(
        {"a.txt": "<placeName ref=“org”>น่าน</placeName>ไป<orgName ref=loc><abb>รพ.</abb>เมฆ</orgName>"}
    )
    assert (get_mentions(record), record.abbreviations) == ([("น่าน", "LO"), ("รพ.เมฆ", "OL")], [(6, 9)])


def test_best_entities_are_untyped_and_partial():
    with_entity, plain = read_files({"a.txt": "<NE>มะลิ ใจงาม</NE>|ไป|<AB>รพ.</AB>|\nฝน|ตก|\n"})
    assert (get_spans(with_entity), with_entity.status, with_entity.abbreviations) == (
        [(0, 10, "?")],
        "partial",
        [(12, 15)],
    )
    assert (with_entity.words, plain.words, plain.status) == ([(0, 10), (10, 12), (12, 15)], [(0, 2), (2, 4)], "todo")


@pytest.mark.parametrize("text", ["ข่าวเช้า | น่านฝนตก | มะลิ\n", "{ข่าว} [1] ราคา < 5 <ใหม่>", "ก\tข\nค\tง\n"])
def test_text_that_resembles_markup_round_trips_unchanged(text):
    assert export_bytes(read_files({"a.txt": text}), "text").decode() == text


def test_tei_reader_skips_header_and_variants():
    records = read_files(
        {
            "a.xml": """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><persName>ผู้แต่ง</persName></teiHeader>
            <text><body><p><persName><forename>มะลิ</forename>
              <surname>ใจงาม</surname></persName><note>ดู <name type="org">กรมเมฆ</name></note><choice>
              <corr>ไป</corr> <sic>ไบ</sic></choice><settlement>น่าน</settlement></p></body></text></TEI>"""
        }
    )
    assert [(record.text, get_spans(record)) for record in records] == [
        (TEXT, EXPECTED_SPANS),
        ("ดู กรมเมฆ", [(3, 9, "O")]),
    ]


def test_tei_writer_puts_entities_in_the_tei_namespace():
    root = etree.fromstring(export_bytes([RECORD, Record("ก\x00")], "tei"))
    assert ["".join(name.itertext()) for name in root.iter("{http://www.tei-c.org/ns/1.0}persName")] == ["มะลิ ใจงาม"]


def test_conllu_export_parses_with_the_conllu_library():
    [sentence] = conllu.parse(export_bytes([RECORD], "conllu").decode())
    assert sentence.metadata["text"] == TEXT
    assert [(word["form"], word["misc"]) for word in sentence] == [
        ("มะลิ", {"NE": "B-PER"}),
        ("ใจงาม", {"NE": "I-PER", "SpaceAfter": "No"}),
        ("ไป", {"NE": "O", "SpaceAfter": "No"}),
        ("น่าน", {"NE": "B-LOC"}),
    ]


def test_conllu_without_entities_is_todo_and_keeps_surface_tokens():
    rows = ["1-2 zum _ _", "1 zu _ ADP", "2 dem _ DET", "2.1 geht _ VERB", "3 Meer _ NOUN"]
    [record] = read_files({"a.conllu": "".join(row.replace(" ", "\t") + "\t_" * 6 + "\n" for row in rows)})
    assert (record.text, record.status, record.words) == ("zum Meer", "todo", [(0, 3), (4, 8)])
    assert record.parts_of_speech == ["", "NOUN"]


def test_brat_keeps_notes_and_reports_unsupported_annotations():
    annotations = [
        "#1\tAnnotatorNotes T1\tชื่อเล่น",
        "T1\tPerson 0 4;5 10\tมะลิ ใจงาม",
        "T2\tPerson 0 2;12 16\tมะ น่าน",
        "R1\tVisits Arg1:T1 Arg2:T2\t",
        "E1\tTravel:T2 Who:T1",
    ]
    [record] = read_files({"a.txt": "มะลิ\nใจงามไปน่าน", "a.ann": "\n".join(annotations)}, report := ConversionReport())
    assert record.spans == [Span(0, 10, "P", note="ชื่อเล่น")]
    assert get_losses(report) == {"discontinuous names": 1, "relations": 1, "events": 1}


def test_brat_rejects_quote_that_does_not_match_its_offsets():
    with pytest.raises(InvalidError, match=r'a\.ann, line 1: The name "น่าน" is not at 11-15'):
        read_files({"a.txt": TEXT, "a.ann": "T1\tLOC 11 15\tน่าน"})


def test_webanno_converts_utf16_offsets_of_subtoken_entities():
    rows = [
        "#FORMAT=WebAnno TSV 3.3",
        "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value",
        "#T_RL=webanno.custom.Link|label|BT_de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity\n\n",
        "#Text=🐘มะลิ ใจงามไปน่าน",
        "1-1\t0-6\t🐘มะลิ\t_\t_\t_\t_\t",
        "1-1.1\t2-6\tมะลิ\t*[1]\tPER[1]\t_\t_\t",
        "1-2\t7-18\tใจงามไปน่าน\t_\t_\t_\t_\t",
        "1-2.1\t7-12\tใจงาม\t*[1]\tPER[1]\t_\t_\t",
        "1-2.2\t14-18\tน่าน\t*\tLOC\tvisits\t1-1.1[1_0]\t",
    ]
    [record] = read_files({"a.tsv": "\n".join(rows)}, report := ConversionReport())
    assert (get_mentions(record), get_losses(report)) == ([("มะลิ ใจงาม", "P"), ("น่าน", "L")], {"relations: Link": 1})


def test_label_studio_predictions_drafts_and_skips_are_not_done():
    result = {"result": [{"type": "labels", "value": {"start": 12, "end": 16, "text": "น่าน", "labels": ["LOC"]}}]}
    extras = [
        {"annotations": [result]},
        {"predictions": [result | {"score": 0.9}]},
        {"drafts": [result]},
        {"annotations": [result | {"was_cancelled": True}]},
    ]
    records = read_files({"a.json": json.dumps([{"data": {"ner": TEXT}} | extra for extra in extras])})
    assert [(record.status, len(record.spans)) for record in records] == [
        ("done", 1),
        ("todo", 0),
        ("partial", 1),
        ("todo", 0),
    ]
    assert records[1].suggestions == [Suggestion(12, 16, "L", 0.9)]


def test_prodigy_marks_only_accepted_manual_answers_done():
    task = {"text": TEXT, "spans": [{"start": 12, "end": 16, "label": "LOC"}], "_task_hash": 1}
    extras = [{"answer": "accept"}, {"answer": "accept", "_view_id": "ner"}, {"answer": "reject"}, {}]
    records = read_files({"a.jsonl": "\n".join(json.dumps(task | extra) for extra in extras)})
    assert [(record.status, len(record.spans), len(record.suggestions)) for record in records] == [
        ("done", 1, 0),
        ("partial", 1, 0),
        ("todo", 0, 0),
        ("todo", 0, 1),
    ]


def test_prodigy_classification_answer_is_todo():
    assert read_files({"a.jsonl": json.dumps({"text": TEXT, "label": "ดี", "answer": "accept"})})[0].status == "todo"


def test_json_array_syntax_error_reports_its_line():
    tasks = json.dumps([{"data": {"text": TEXT}}] * 3000, indent=1)
    assert len(read_files({"a.json": tasks})) == 3000
    with pytest.raises(InvalidError, match="line 15001: This is not valid JSON"):
        read_files({"a.json": tasks[:-4]})


@pytest.mark.parametrize(
    "text",
    [
        'หมวด,text\nข่าว,"มะลิ, เมฆ"\nกีฬา,น่าน\n',
        "ข่าวประจำวัน;\r\n;\r\n หมวด ; TEXT \r\nข่าว;มะลิ, เมฆ\r\n\r\nกีฬา;น่าน\r\n;\r\n",
        "sep=;\nข้อความ;หมวด\nมะลิ, เมฆ;ข่าว\nน่าน;กีฬา",
        "หมวด\ttext\nข่าว\tมะลิ, เมฆ\nกีฬา\tน่าน",
    ],
)
def test_csv_dialects_parse_to_the_same_records(text):
    records = read_files({"a.CSV": text.encode("cp874")})
    assert [(record.text, record.fields) for record in records] == [
        ("มะลิ, เมฆ", {"หมวด": "ข่าว"}),
        ("น่าน", {"หมวด": "กีฬา"}),
    ]


def test_csv_with_ambiguous_text_column_requires_the_column_option():
    files = {"a.csv": "th,en\nมะลิไปน่าน,Mali in Nan\n"}
    with pytest.raises(InvalidError, match="The columns are: th, en"):
        read_files(files)
    assert [record.text for record in read_files(files, column="th")] == ["มะลิไปน่าน"]


def test_csv_with_one_column_keeps_first_row_and_commas():
    assert [record.text for record in read_files({"a.csv": "มะลิ, เมฆ\nน่านฝนตก\n"})] == ["มะลิ, เมฆ", "น่านฝนตก"]


def test_xlsx_reader_skips_title_rows():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["ข่าวประจำวัน"], [], ["ปี", "เนื้อหา"], [2566, TEXT]):
        book.active.append(row)
    book.save(file)
    [record] = read_files({"a.XLSX": file.getvalue()})
    assert (record.text, record.fields) == (TEXT, {"ปี": "2566"})


def test_spreadsheet_writers_escape_formulas():
    record = Record("=1+มะลิ", [Span(0, 7, "P")], "done")
    cell = openpyxl.load_workbook(io.BytesIO(export_bytes([record], "xlsx"))).active["D2"]
    assert (cell.value, cell.data_type) == ("=1+มะลิ", "s")
    [row] = csv.DictReader(io.StringIO(export_bytes([record], "csv").decode("utf-8-sig")))
    assert row["text"] == row["name"] == "'=1+มะลิ"


def test_docx_reader_keeps_paragraph_and_table_order():
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph("มะลิ").add_run("ไปน่าน").bold = True
    document.add_table(1, 1).cell(0, 0).text = "ฝนตก"
    document.add_paragraph("เมฆกลับบ้าน")
    document.save(file)
    assert [record.text for record in read_files({"a.docx": file.getvalue()})] == ["มะลิไปน่าน", "ฝนตก", "เมฆกลับบ้าน"]


def test_hf_splits_keep_documents_whole_and_are_stable_as_the_corpus_grows():
    def export_splits(record_count):
        records = [
            replace(RECORD, document=f"ข่าว {index // 2}", group=f"ข่าว {index // 2}") for index in range(record_count)
        ]
        archive = zipfile.ZipFile(io.BytesIO(export_bytes(records, "hf")))
        assert archive.namelist() == ["train.jsonl", "dev.jsonl", "test.jsonl", "README.md"]
        rows = ((name, json.loads(line)) for name in archive.namelist()[:3] for line in archive.open(name))
        return {(row["document"], name) for name, row in rows}

    assert len(export_splits(200)) == 100
    assert export_splits(200) < export_splits(400)
