"""Sentence filters, pagination and concordance line rendering, shared by the search, review and report pages."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from flask import request
from markupsafe import Markup
from pydantic import BaseModel

from webapp.domain.scheme import METONYMY_FLIP
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import Range, Span
from webapp.services.corpus import metadata
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.search import concordance
from webapp.services.search.concordance_lines import ConcordanceLine
from webapp.web.common import forms
from webapp.web.common.template_helpers import render_annotated_text

FIELD_PARAMETER_PREFIX = "field."
CONTEXT_LENGTH = 90  # characters on each side of a keyword: more than a wide screen shows
PASSAGE_CONTEXT_LENGTH = 200  # the same, for the line in focus
_WHITESPACE_TO_SPACE = str.maketrans("\r\n\t", "   ")


class _FilterForm(BaseModel):
    annotator: str = ""
    flagged: str = ""
    sampled: str = ""


class _PageForm(BaseModel):
    page: Annotated[int, forms.DEFAULT_ON_ERROR] = 1


def _get_field_arguments() -> dict[str, str]:
    """Return the document field filters. Their keys depend on the corpus, so no form model can declare them."""
    return {key: value for key, value in request.args.items() if value and key.startswith(FIELD_PARAMETER_PREFIX)}


def parse_selection(base: SentenceFilter) -> SentenceFilter:
    """Return `base` with the filters of the query string."""
    form = forms.parse_form(_FilterForm)
    return replace(
        base,
        annotator=form.annotator.strip(),
        fields={key.removeprefix(FIELD_PARAMETER_PREFIX): value for key, value in _get_field_arguments().items()},
        flagged=bool(form.flagged),
        sampled=bool(form.sampled),
    )


def build_filter_options(context: ProjectContext, selection: SentenceFilter) -> dict[str, Any]:
    """Build the argument of the `render_filter_fields` macro. A field with no options renders as a text input."""
    counts = metadata.count_field_values(context)
    options = {
        name: sorted(values) if len(values) <= metadata.MAX_FIELD_VALUES else [] for name, values in counts.items()
    }
    options |= {name: [] for name, value in selection.fields.items() if value not in options.get(name, ())}
    user_names = [member.user.name for member in team.list_members(context)]
    return {"selection": selection, "fields": options, "user_names": user_names}


def get_filter_arguments() -> dict[str, Any]:
    """Return the active filters as `url_for` arguments."""
    return forms.parse_form(_FilterForm).model_dump(exclude_defaults=True) | _get_field_arguments()


def render_excerpt(text: str, spans: Sequence[Span], start: int, end: int, hit: Range | None = None) -> Markup:
    """Render `text[start:end]` on one line, with `spans` clipped to that range and `hit` highlighted."""
    start, end = max(start, 0), min(end, len(text))
    clipped_spans = [
        Span(max(span.start, start) - start, min(span.end, end) - start, span.type)
        for span in spans
        if span.start < end and start < span.end
    ]
    return render_annotated_text(
        text[start:end].translate(_WHITESPACE_TO_SPACE), clipped_spans, hit=hit and (hit[0] - start, hit[1] - start)
    )


class ConcordanceLineView(NamedTuple):
    line: ConcordanceLine
    words: list[Range]

    def _render_part(self, start: int, end: int) -> tuple[Markup, bool]:
        entity_continues = any(span.start < end < span.end for span in self.line.sentence.spans)
        return render_excerpt(self.line.text, self.line.sentence.spans, start, end), entity_continues

    @property
    def parts(self) -> dict[str, tuple[Markup, bool]]:
        """The markup of each cell by CSS class, and whether an entity continues past the cell's end."""
        start, end = self.line.start, self.line.end
        return {
            "left-context": self._render_part(start - CONTEXT_LENGTH, start),
            "keyword": self._render_part(start, end),
            "right-context": self._render_part(end, end + CONTEXT_LENGTH),
        }

    @property
    def passage(self) -> Markup:
        line = self.line
        start, end = line.start - PASSAGE_CONTEXT_LENGTH, line.end + PASSAGE_CONTEXT_LENGTH
        excerpt = render_excerpt(line.text, line.sentence.spans, start, end, (line.start, line.end))
        return Markup("{}{}{}").format("…" * (start > 0), excerpt, "…" * (end < len(line.text)))

    @property
    def script_data(self) -> dict[str, Any]:
        line, mention = self.line, self.line.mention
        return {
            "sentence": line.sentence.id,
            "start": line.start,
            "end": line.end,
            "name": mention and mention.without_details().to_json(),
            "flipped": mention and METONYMY_FLIP.get(mention.type),
            "words": self.words,
        }


def build_line_views(context: ProjectContext, lines: Sequence[ConcordanceLine]) -> list[ConcordanceLineView]:
    return list(map(ConcordanceLineView, lines, concordance.get_line_words(context, lines), strict=False))


def paginate(total: int, per_page: int) -> tuple[int, slice]:
    """Return the requested page number, clamped to the pages that exist, and its slice of `total` items."""
    page = max(min(forms.parse_form(_PageForm).page, math.ceil(total / per_page)), 1)
    return page, slice((page - 1) * per_page, page * per_page)
