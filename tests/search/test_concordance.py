"""Concordance search, filters and sorting."""

import tracemalloc
from dataclasses import replace

import pytest

from tests.markup import parse_markup, save_markup
from webapp.domain.records import Record
from webapp.domain.sentence_filter import NOT_EXCLUDED, SentenceFilter
from webapp.domain.spans import Span
from webapp.services.search import concordance
from webapp.services.search.concordance import ConcordanceQuery
from webapp.text.collation import make_collation_key


def search_lines(context, sort="corpus", **query):
    lines = concordance.sort_lines(
        context, concordance.search_concordance(context, ConcordanceQuery(**query)).lines, sort
    )
    return [f"{line.text[: line.start]}<{line.keyword}>{line.text[line.end :]}" for line in lines]


def test_search_ignores_spelling_variants_and_invisible_characters(context, add_sentences):
    add_sentences("🐘ไปล\u0e4d\u0e32ปาง", "ที่ลำ\u200bปาง ณ ลำปาง", "ไปลำพูน")
    assert search_lines(context, text="ลำปาง") == [
        "🐘ไป<ล\u0e4d\u0e32ปาง>",
        "ที่<ลำ\u200bปาง> ณ ลำปาง",
        "ที่ลำ\u200bปาง ณ <ลำปาง>",
    ]
    assert search_lines(context, text="ณ") == ["ที่ลำ\u200bปาง <ณ> ลำปาง"]
    assert search_lines(context, text="%") == search_lines(context, text="\0x") == []


def test_match_modes_and_type_filter(context, add_sentences):
    add_sentences(*map(parse_markup, ["ไป[ตาก/L]", "ไป[โรงเรียนตาก/O]", "เขาตากผ้า", "หน้าตากลม", "ปี"]))
    assert len(search_lines(context, text="ตาก")) == 4
    assert "หน้า<ตาก>ลม" not in search_lines(context, text="ตาก", match="words")
    assert search_lines(context, text="ป", match="words") == []
    assert search_lines(context, text="ตาก", match="name") == ["ไป<ตาก>"]
    assert search_lines(context, text="ตาก", match="untagged") == ["เขา<ตาก>ผ้า", "หน้า<ตาก>ลม"]
    assert search_lines(context, text="ตาก", entity_type="O") == ["ไปโรงเรียน<ตาก>"]
    assert search_lines(context, entity_type="O") == ["ไป<โรงเรียนตาก>"]


def test_search_filters_by_adjacent_word_or_pos_tag(context, add_sentences):
    add_sentences(*map(parse_markup, ["เขาอยู่ใน[น่าน/L]มาก", "เขารัก [น่าน/L] มานาน", "[น่าน/LO]ชนะ"]))
    assert search_lines(context, text="น่าน", word_before="รัก") == ["เขารัก <น่าน> มานาน"]
    assert search_lines(context, text="น่าน", word_after="มา") == ["เขารัก <น่าน> มานาน"]  # and not มาก
    assert search_lines(context, entity_type="L", tag_before="ADP") == ["เขาอยู่ใน<น่าน>มาก"]
    assert search_lines(context, name="น่าน", tag_after="VERB", entity_type="LO") == ["<น่าน>ชนะ"]


def test_imported_pos_tag_overrides_tagger(context, add_sentences):
    add_sentences(parse_markup("ใน[น่าน/L]", words=[(0, 2), (2, 6)], parts_of_speech=["NOUN", "PROPN"]))
    assert (
        search_lines(context, entity_type="L", tag_before="NOUN"),
        search_lines(context, entity_type="L", tag_before="ADP"),
    ) == (
        ["ใน<น่าน>"],
        [],
    )


def test_sort_lines_compares_context_outwards_in_dictionary_order(context, add_sentences):
    add_sentences("ขาไปน่านเก่า", "แม่กลับน่านไกล", "กาไปน่านขาว", "พ่อเข้าน่านกว้าง")
    assert search_lines(context, "left", text="น่าน") == [
        "แม่กลับ<น่าน>ไกล",
        "พ่อเข้า<น่าน>กว้าง",
        "กาไป<น่าน>ขาว",
        "ขาไป<น่าน>เก่า",
    ]
    assert [line.partition(">")[2] for line in search_lines(context, "right", text="น่าน")] == [
        "กว้าง",
        "เก่า",
        "ไกล",
        "ขาว",
    ]


def test_collation_key_reorders_leading_vowel_and_breaks_ties_by_tone():
    words = ["กก", "กา", "ก่า", "ก้า", "กาก", "กิน", "เก", "เกา", "แก", "โก", "ไก่", "ขา", "เขา", "ไข่", "ฮา"]
    assert sorted(words[1::2] + words[::2], key=make_collation_key) == words


def test_search_filters_by_status_annotator_and_fields(context, add_sentences, add_member):
    north, south = ({"document": part, "fields": {"section": part}} for part in ("north", "south"))
    *_, last = add_sentences(
        parse_markup("ก [น่าน/L]", **north),
        parse_markup("ข [น่าน/O]", "excluded", **north),
        parse_markup("ค น่าน", "todo", **south),
    )
    assert search_lines(context, text="น่าน") == ["ก <น่าน>", "ค <น่าน>"]
    assert search_lines(context, text="น่าน", selection=SentenceFilter(("excluded",))) == ["ข <น่าน>"]
    save_markup(add_member("ฝน"), last, "ค [น่าน/LO]")
    for selection in (replace(NOT_EXCLUDED, annotator="ฝน"), replace(NOT_EXCLUDED, fields={"section": "south"})):
        assert search_lines(context, selection=selection) == ["ค <น่าน>"]


def test_canonical_form_groups_mentions(context, add_sentences):
    add_sentences(
        *map(
            parse_markup,
            ["ไป[กทม./L=กรุงเทพ]", "[กรุงเทพ/LO]แถลง", "[กรุงเทพฯ/L=กรุงเทพ]", "[ล\u0e4d\u0e32ปาง/L] [ลำปาง/L]"],
        )
    )
    group = ["ไป<กทม.>", "<กรุงเทพ>แถลง", "<กรุงเทพฯ>"]
    assert search_lines(context, text="กรุงเทพ") == search_lines(context, name="กรุงเทพ") == group
    assert search_lines(context, text="กทม.") == ["ไป<กทม.>"]
    assert search_lines(context, text="กรุงเทพ", match="untagged") == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"detail": "uncertain"}, ["<ก> ข ค"]),
        ({"detail": "mixed"}, ["ก <ข> ค"]),
        ({"detail": "metonymy", "detail_text": "team"}, ["ก ข <ค>"]),
        ({"detail_text": "TEAM"}, ["<ก> ข ค", "ก ข <ค>"]),
        ({"detail_text": "nothing"}, []),
    ],
)
def test_search_filters_by_span_details(context, add_sentences, query, expected):
    spans = [Span(0, 1, "L", "a team?", uncertain=True), Span(2, 3, "L", mixed=True), Span(4, 5, "LO", metonymy="team")]
    add_sentences(replace(parse_markup("ก ข ค"), spans=spans), parse_markup("[ง/L]"))
    assert search_lines(context, **query) == expected


def test_cursor_pagination_returns_each_line_once(context, add_sentences, monkeypatch):
    monkeypatch.setattr(concordance, "RESULT_PART_SIZE", 3)
    add_sentences(*(parse_markup(f"[น่าน/L] {n} [น่าน/L]") for n in range(5)))
    for query in (ConcordanceQuery(text="น่าน"), ConcordanceQuery(entity_type="L"), ConcordanceQuery(name="น่าน")):
        parts = [concordance.search_concordance(context, query)]
        while parts[-1].next_cursor:
            parts.append(concordance.search_concordance(context, replace(query, cursor=parts[-1].next_cursor)))
        assert [len(part.lines) for part in parts] == [4, 4, 2]
        assert len({line.line_id for part in parts for line in part.lines}) == 10


@pytest.mark.parametrize("filters", [{"entity_type": "L"}, {"name": "น่าน"}, {"text": "น่าน"}, {}])
def test_search_memory_is_linear_in_entities_per_sentence(context, add_sentences, filters):
    def measure_peak_memory(entity_count):
        spans = [Span(7 * index + 2, 7 * index + 6, "L") for index in range(entity_count)]
        document = f"size-{entity_count}"
        add_sentences(Record("ไปน่าน " * entity_count + "จบ", spans, "done", document=document))
        query = concordance.ConcordanceQuery(selection=SentenceFilter(documents=(document,)), **filters)
        assert len(concordance.search_concordance(context, query).lines) == entity_count
        tracemalloc.start()
        try:
            concordance.search_concordance(context, query)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_memory(500) < 15 * measure_peak_memory(50)
