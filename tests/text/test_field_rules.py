import pytest

from webapp.domain.records import Record
from webapp.errors import InvalidError
from webapp.text import dates, field_rules
from webapp.text.field_rules import FieldRule

PATH = "ข่าว/2566/03/18/กีฬา_๑๒.txt"
TEXT = """งานวิ่งจะจัดในวันที่ 1 เมษายน 2566
วันศุกร์ที่ ๑๗ มีนาคม ๒๕๖๖
หมวด : ท้องถิ่น
สมัครได้ทางเว็บไซต์ของมูลนิธิดอยเมฆตั้งแต่วันนี้ที่ https://other.example/run
ที่มา : https://news.example/story/7.
"""


@pytest.mark.parametrize(
    "text",
    [
        "17 มีนาคม 2566",
        "วันศุกร์ที่ ๑๗ มีนาคม พ.ศ. ๒๕๖๖",
        "17 มี.ค. 66",
        "๑๗ มี.ค.๒๕๖๖ เวลา ๑๐.๓๐ น.",
        "17 มีนาคม ค.ศ. 2023",
        "17/03/2566",
        "17/3/66",
        "2566-03-17",
        "2023-03-17",
        "March 17, 2023",
        "17 Mar 23",
    ],
)
def test_parse_dateline_accepts_both_eras_and_both_digit_sets(text):
    assert dates.parse_dateline(text) == "2023-03-17"


def test_parse_dateline_validates_leap_day_against_common_era_year():
    assert dates.parse_dateline("29 กุมภาพันธ์ 2567") == "2024-02-29"
    assert dates.parse_dateline("29 กุมภาพันธ์ 2568") == ""


def test_parse_dateline_rejects_sentence_containing_a_date():
    assert dates.parse_dateline("ฝนตกเมื่อ 17 มีนาคม 2566") == ""
    assert dates.find_first_date("ฝนตกเมื่อ 17 มีนาคม 2566 และ 1/4/2566") == "2023-03-17"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("url", "https://news.example/story/7"),
        ("date", "2023-03-17"),
        ("path-date", "2023-03-18"),
        ("folder", "18"),
        ("folder:2", "2566"),
        ("name-start", "กีฬา"),
        ("after:หมวด", "ท้องถิ่น"),
        ("value:CC0: 1.0", "CC0: 1.0"),
        (r"pattern:จัดในวันที่ (.+)", "2023-04-01"),
        (r"path-pattern:_(\d+)", "12"),
    ],
)
def test_extract_fields_supports_each_source(source, expected):
    assert field_rules.extract_fields([FieldRule.parse(f"x={source}")], PATH, TEXT) == {"x": expected}


def test_extract_fields_falls_back_to_next_rule():
    rules = [FieldRule.parse(rule) for rule in ("x=after:ผู้เขียน", "x=value:ไม่ทราบ", "y=folder:9")]
    assert field_rules.extract_fields(rules, PATH, TEXT) == {"x": "ไม่ทราบ"}


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        ("=url", "'' cannot be the name"),
        ("x", "x cannot come from ''"),
        ("x=sky", "x cannot come from 'sky'"),
        ("x=folder:0", "field x is '0'"),
        ("x=after", "field x needs a text"),
        ("x=pattern:(", r"“\(” is not a regular expression"),
        ("x" * 81 + "=url", "'x{81}' cannot be the name"),
        ("x=value:" + "ก" * 2001, "field x has 2001 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_parse_rejects_invalid_rule_and_quotes_the_value(specification, message):
    with pytest.raises(InvalidError, match=message):
        FieldRule.parse(specification)


def test_existing_field_takes_precedence_over_extracted_field():
    records = [Record("ก", document="a/1", fields={"x": "own"}), Record("ข", document="b/1")]
    updated = field_rules.add_extracted_fields(records, [FieldRule.parse("x=folder"), FieldRule.parse("y=folder")])
    assert [record.fields for record in updated] == [{"x": "own", "y": "a"}, {"x": "b", "y": "b"}]
