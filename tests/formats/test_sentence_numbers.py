"""Tables in which a spreadsheet or a person has changed one row of a sentence."""

import io

import openpyxl
import pytest

from tests.formats.helpers import export_bytes, get_spans, read_files
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.formats.common import spreadsheet
from webapp.formats.common.report import ConversionReport

TEXT, EXPECTED_SPANS = "มะลิไปน่าน", [(0, 4, "P"), (6, 10, "L")]
SENTENCE_CELLS = f"ข่าว,1000,done,{TEXT}"


def build_entity_table(first, second):
    return {"a.csv": f"document,sentence,status,text,type,start,end\n{first},P,0,4\n{second},L,6,10\n"}


def build_word_table(number):
    return {"a.csv": f"sentence,word,tag\n1000,มะลิ,B-PER\n{number},ไป,O\n1000,น่าน,B-LOC\n"}


@pytest.mark.parametrize("number", ["1000.0", '"1,000"', "01000", " 1000 ", "๑๐๐๐", "１０００", ""])
def test_equivalent_number_spellings_identify_the_same_sentence(number):
    row = SENTENCE_CELLS.replace("1000", number)
    for files in (
        build_entity_table(SENTENCE_CELLS, row),
        build_entity_table(row, SENTENCE_CELLS),
        build_word_table(number),
    ):
        assert [(record.text, get_spans(record)) for record in read_files(files)] == [(TEXT, EXPECTED_SPANS)]


def test_entity_table_takes_merged_cells_from_the_first_row():
    assert [(item.document, get_spans(item)) for item in read_files(build_entity_table(SENTENCE_CELLS, ",,,"))] == [
        ("ข่าว", EXPECTED_SPANS)
    ]


@pytest.mark.parametrize(
    ("column", "old", "new"),
    [("sentence", "1000", "#N/A"), ("sentence", "1000", "1.000"), ("text", "ไป", "มา"), ("status", "done", "todo")],
)
def test_entity_table_rejects_conflicting_rows_of_one_sentence(column, old, new):
    row = SENTENCE_CELLS.replace(old, new)
    for files in (build_entity_table(SENTENCE_CELLS, row), build_entity_table(row, SENTENCE_CELLS)):
        with pytest.raises(InvalidError, match=f"line 3: This row and line 2 .* column {column}"):
            read_files(files)


def test_word_table_rejects_non_numeric_sentence_number():
    with pytest.raises(InvalidError, match='line 3: The sentence number "#N/A" follows "1000"'):
        read_files(build_word_table("#N/A"))


def test_entity_table_keeps_and_reports_duplicate_text_under_a_new_number():
    records = read_files(
        build_entity_table(SENTENCE_CELLS, SENTENCE_CELLS.replace("1000", "1001")), report := ConversionReport()
    )
    assert (list(map(get_spans, records)), list(report.notices.values())) == (
        [EXPECTED_SPANS[:1], EXPECTED_SPANS[1:]],
        [1],
    )


def test_xlsx_writer_starts_new_sheets_between_sentences(monkeypatch):
    monkeypatch.setattr(spreadsheet, "MAX_EXPORT_ROWS", 6)
    records = [Record(f"{TEXT} {index}", [Span(*name) for name in EXPECTED_SPANS], "done") for index in range(5)]
    data = export_bytes(records, "xlsx")
    assert [sheet.max_row for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True)] == [5, 5, 3]
    assert read_files({"a.xlsx": data}) == records
