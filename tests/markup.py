"""A markup for annotated sentences, with each mention in brackets: `[มะลิ/P]ไป[น่าน/L]`."""

import re

from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span, sort_spans
from webapp.services.annotation import sentence_saves, sentence_views
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus


def parse_markup(markup, status="done", **options):
    """Parse `markup` into a Record. `[กทม./L=กรุงเทพมหานคร]` has a canonical form, and mentions may nest."""
    text, spans, starts = "", [], []
    for opening, entity_type, canonical, char in re.findall(r"(\[)|/([A-Z]+)(?:=([^\]]+))?\]|(.)", markup, re.DOTALL):
        text += char
        if opening:
            starts.append(len(text))
        elif entity_type:
            spans.append(Span(starts.pop(), len(text), entity_type, canonical=canonical))
    return Record(text, sort_spans(spans), status, **options)


def format_markup(record):
    pieces = [*record.text, ""]
    for span in reversed(sort_spans(record.spans)):
        pieces[span.start] = "[" + pieces[span.start]
        pieces[span.end - 1] += f"/{span.type}{'=' * bool(span.canonical)}{span.canonical}]"
    return "".join(pieces)


def dump_corpus(context):
    return [format_markup(record) for record in corpus.iter_records(context, ALL_SENTENCES)]


def save_markup(context, sentence_id, markup, **options):
    """Save the spans of `markup` with the current version, as the editor does."""
    view = sentence_views.get_sentence_view(context, sentence_id)
    sentence_saves.save_annotation(
        context,
        sentence_id,
        AnnotationEdit(view.version, parse_markup(markup).spans, based_on=view.based_on, **options),
    )
