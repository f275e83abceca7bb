"""Releases, revisions and the API store these names and positions, so a change needs a migration."""

from dataclasses import fields

from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion


def test_span_field_names_and_order_are_stable():
    span = Span(1, 5, "LO", "note", "canonical", True, False, "government")
    assert Span._fields == ("start", "end", "type", "note", "canonical", "uncertain", "mixed", "metonymy")
    assert span.to_json() == {
        "start": 1,
        "end": 5,
        "type": "LO",
        "note": "note",
        "canonical": "canonical",
        "uncertain": True,
        "metonymy": "government",
    }
    assert Span.from_json(span.to_json()) == span


def test_suggestion_field_names_and_order_are_stable():
    assert Suggestion._fields == ("start", "end", "type", "confidence")
    assert Suggestion(1, 5, "P", 0.123456).to_json() == {"start": 1, "end": 5, "type": "P", "confidence": 0.1235}


def test_record_field_names_are_stable():
    assert {field.name for field in fields(Record)} == {
        "text",
        "spans",
        "status",
        "suggestions",
        "words",
        "parts_of_speech",
        "abbreviations",
        "document",
        "fields",
        "before",
        "after",
        "note",
        "flagged",
        "annotator",
        "how",
        "group",
    }
