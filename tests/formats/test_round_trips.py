"""Every capability that a format declares survives a round trip, over adversarial text."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.helpers import export_bytes, read_files
from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES, UNTYPED, to_referent_type
from webapp.domain.spans import Span, Suggestion, filter_outermost, sort_spans, spans_cross
from webapp.formats import registry
from webapp.formats.registry import FORMATS, TAG_SCHEMES, FormatCapabilities

PIECES = [
    *(
        "มะลิ",
        "ไป",
        "น่าน",
        "กรม",
        "ล\u0e4d\u0e32ปาง",
        "ดร.",
        "Ab",
        "7",
        "e\u0301",
        "🐘",
        "👩\u200d🌾",
        "\u200b",
        "\ufeff",
    ),
    *(" ", " ", "  ", "\t", "\n", "\r\n", "\r", "\xa0", "\u2028", "\x00", "\x0b", "\x1f", "\x85", "\uffff"),
    *"|<>&\"'[]\\_*#=,;-+@",
    *("<s>", "&amp;", "<NE>", "[PERSON]", "</persName>", "-DOCSTART-", "<U+0041>", "_x0041_", "\\n", "]]>", "B-PER"),
]
LABELS = [*ENTITY_TYPES, "DATE", "บุคคล", "X", "a b|c"]
awkward_text = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@st.composite
def records(draw, document):
    pieces = draw(st.lists(st.sampled_from(PIECES), max_size=7))
    pieces.insert(draw(st.integers(0, len(pieces))), "เมฆ")
    text = "".join(pieces)
    edges = sorted({len("".join(pieces[:count])) for count in range(len(pieces) + 1)})
    ranges = st.sampled_from(
        [
            (left, right)
            for left in edges
            for right in edges
            if left < right and text[left:right] == text[left:right].strip()
        ]
        or [(0, len(text))]
    )
    details = st.one_of(st.just(()), st.tuples(awkward_text, awkward_text, st.booleans(), st.booleans(), awkward_text))
    annotated = []
    for (start, end), label in draw(st.lists(st.tuples(ranges, st.sampled_from(LABELS)), max_size=5, unique=True)):
        if not any(spans_cross(Span(start, end, ""), other) for other in annotated):
            annotated.append(Span(start, end, label, *draw(details)))
    record = Record(text, status=draw(st.sampled_from(["done", "done", "partial", "todo"])), **document)
    if annotated and draw(st.booleans()):
        record.abbreviations = [annotated.pop()[:2]]
    if record.status == "todo":
        record.suggestions = sorted(Suggestion(*span[:3], 0.75) for span in filter_outermost(annotated))
    else:
        record.spans = sort_spans(annotated)
    if draw(st.booleans()):
        record.words = list(pairwise(edges))
        record.parts_of_speech = [draw(st.sampled_from(["NOUN", "NCMN"])) for _ in record.words]
    record.note, record.flagged = draw(awkward_text), draw(st.booleans())
    record.after = draw(st.sampled_from(["\n", "\n", " ", "\r\n\r\n"]))
    return record


@st.composite
def corpora(draw):
    fields = st.dictionaries(
        st.sampled_from(["url", "วันที่", "a=b"]), awkward_text.map(lambda text: text + "ก"), max_size=2
    )
    documents = [{}, {"document": "ข่าว/1 <a>.txt", "fields": draw(fields)}, {"document": "=2"}]
    return [record for document in documents for record in draw(st.lists(records(document), max_size=2))] or [
        Record("มะลิไปน่าน", status="done")
    ]


def get_preserved_parts(record, name):
    """Return the parts of `record` that the format `name` declares as capabilities."""
    keeps = FORMATS[name].capabilities
    spans = record.spans if FormatCapabilities.NESTING in keeps else filter_outermost(record.spans)
    spans = [span if FormatCapabilities.DETAILS in keeps else span.without_details() for span in spans]
    ranges = [
        (left, right, tag) for (left, right), tag in zip(record.words or (), record.parts_of_speech or (), strict=False)
    ]
    parts = {
        FormatCapabilities.ENTITIES: [span if FormatCapabilities.TYPES in keeps else span[:2] for span in spans],
        FormatCapabilities.ABBREVIATIONS: record.abbreviations,
        FormatCapabilities.PARTS_OF_SPEECH: [
            word for word in ranges if len(record.text[word[0] : word[1]].split()) == 1 and word[2]
        ],
        FormatCapabilities.SUGGESTIONS: record.suggestions,
        FormatCapabilities.STATUS: record.status,
        FormatCapabilities.NOTES: (record.note, record.flagged),
        FormatCapabilities.DOCUMENTS: record.document,
        FormatCapabilities.FIELDS: record.fields,
        FormatCapabilities.SPACING: (record.before, record.after),
    }
    return {"text": record.text} | {part.name: value for part, value in parts.items() if part in keeps}


def strip_record(record):
    shift = len(record.text) - len(record.text.lstrip())
    end = shift + len(record.text.strip())
    words = [(word, tag) for word, tag in zip(record.words or (), record.parts_of_speech or (), strict=True)]
    inside = [((left - shift, right - shift), tag) for (left, right), tag in words if shift <= left and right <= end]
    spans = [span.shift(-shift) for span in record.spans]
    return replace(
        record,
        text=record.text.strip(),
        spans=spans,
        words=[word for word, _ in inside],
        parts_of_speech=[tag for _, tag in inside],
    )


# A row with a space tells the reader of a file of columns that it need not guess where spaces go.
SPACED_RECORD = Record("มะลิ ไป", [Span(0, 4, "P")], "done")


@pytest.mark.parametrize("name", [name for name in registry.READABLE_FORMATS if name not in ("text", "brat", "docx")])
@given(corpus=corpora())
def test_round_trip_preserves_declared_capabilities(name, corpus):
    corpus = [*corpus, SPACED_RECORD]
    actual = read_files({"corpus": export_bytes(corpus, name, suggestions=True)}, format=name)
    expected = map(strip_record, corpus) if name == "webanno" else corpus
    assert [get_preserved_parts(record, name) for record in actual] == [
        get_preserved_parts(record, name) for record in expected
    ]


@pytest.mark.parametrize("name", ["jsonl", "inline", "tei", "conll", "crfpp", "conllu", "prodigy", "webanno"])
@given(corpus=corpora())
def test_round_trip_preserves_word_boundaries(name, corpus):
    def get_boundaries(record):
        text, shift = record.text, len(record.text) - len(record.text.lstrip())
        return {end - shift for _, end in record.words if re.fullmatch(r"\S\S", text[end - 1 : end + 1])}

    corpus = [*(record for record in corpus if record.words), replace(SPACED_RECORD, words=[(0, 4), (4, 5), (5, 7)])]
    actual = read_files({"corpus": export_bytes(corpus, name, word_bars=True)}, format=name)
    assert list(map(get_boundaries, actual)) == list(map(get_boundaries, corpus))


@pytest.mark.parametrize("scheme", TAG_SCHEMES)
@given(corpus=corpora())
def test_conll_tag_schemes_keep_adjacent_entities_separate(scheme, corpus):
    corpus = [*corpus, SPACED_RECORD]
    actual = read_files({"corpus": export_bytes(corpus, "conll", scheme=scheme)}, format="conll")
    assert [get_preserved_parts(record, "conll") for record in actual] == [
        get_preserved_parts(record, "conll") for record in corpus
    ]


@pytest.mark.parametrize("pattern", [2, 4])
@given(corpus=corpora())
def test_crfpp_folded_patterns_lose_only_metonymy(pattern, corpus):
    def get_folded_spans(record):
        return [(span.start, span.end, to_referent_type(span.type)) for span in filter_outermost(record.spans)]

    corpus = [*corpus, SPACED_RECORD]
    actual = read_files({"corpus": export_bytes(corpus, "crfpp", pattern=pattern)}, format="crfpp")
    assert list(map(get_folded_spans, actual)) == list(map(get_folded_spans, corpus))


@pytest.mark.parametrize("name", ["text", "brat"])
@given(corpus=corpora())
def test_document_round_trip_preserves_text_and_offsets(name, corpus):
    def join_document(document):
        text, spans = "", []
        for record in document:
            annotated = [*record.spans, *(Span(start, end, UNTYPED) for start, end in record.abbreviations)]
            spans += [span.shift(len(text + record.before)) for span in annotated]
            text += record.before + record.text + record.after
        return text, sorted(spans) if name == "brat" else None

    corpus = [replace(record, document="ข่าว.txt") for record in corpus]
    assert join_document(read_files({"corpus": export_bytes(corpus, name)}, format=name)) == join_document(corpus)
