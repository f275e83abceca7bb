"""Jinja globals and filters: labels, annotated text, formatting and chart geometry."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from flask import Flask, request
from flask_babel import gettext
from markupsafe import Markup, escape

from webapp.domain.scheme import ENTITY_TYPES, UNTYPED
from webapp.domain.spans import Range, Span, Suggestion
from webapp.domain.states import SentenceStatus
from webapp.errors import N_

TYPE_LABELS = {
    "P": N_("Person"),
    "O": N_("Organisation"),
    "L": N_("Place"),
    "LO": N_("Place for organisation"),
    "OL": N_("Organisation for place"),
    UNTYPED: N_("No type yet"),
}
STATUS_LABELS: dict[str, str] = {
    SentenceStatus.TODO: N_("To do"),
    SentenceStatus.PARTIAL: N_("Unfinished"),
    SentenceStatus.DONE: N_("Done"),
    SentenceStatus.EXCLUDED: N_("Excluded"),
}
JOB_LABELS = {
    "agreement": N_("Agreement"),
    "bias": N_("Suggestion bias"),
    "boilerplate": N_("Boilerplate"),
    "boilerplate survey": N_("Boilerplate"),
    "duplicates": N_("Duplicates"),
    "encode": N_("Encoder"),
    "fields": N_("Fill in fields"),
    "import": N_("Import"),
    "metonymy": N_("Metonymy pass"),
    "mistakes": N_("Likely mistakes"),
    "patterns experiment": N_("Answer patterns (2011)"),
    "release": N_("New release"),
    "retrain": N_("Retrain"),
    "sample": N_("Sample"),
    "sample size": N_("Sample"),
    "statistics": N_("Statistics"),
    "winnow experiment": N_("Winnow (1998)"),
}
CUSTOM_TYPE_COLOR_COUNT = 4  # .type-custom-N in theme.css


def get_type_label(entity_type: str) -> str:
    return str(gettext(TYPE_LABELS[entity_type])) if entity_type in TYPE_LABELS else entity_type


def get_type_class(entity_type: str) -> str:
    """Return the CSS class that colours `entity_type`."""
    if entity_type in ENTITY_TYPES:
        return f"type-{entity_type}"
    return (
        "type-untyped"
        if entity_type == UNTYPED
        else f"type-custom-{sum(map(ord, entity_type)) % CUSTOM_TYPE_COLOR_COUNT}"
    )


def get_status_label(status: str) -> str:
    return str(gettext(STATUS_LABELS[status]))


def get_job_label(kind: str) -> str:
    return str(gettext(JOB_LABELS.get(kind, kind)))


def render_annotated_text(
    text: str, spans: Iterable[Span] = (), suggestions: Iterable[Suggestion] = (), hit: Range | None = None
) -> Markup:
    """Render `text`, escaped, with a <mark> around each entity. The search `hit` may cross entity boundaries."""

    def render_segment(start: int, end: int) -> str:
        if hit is None or hit[0] >= end or hit[1] <= start or start == end:
            return escape(text[start:end])
        hit_start, hit_end = max(start, hit[0]), min(end, hit[1])
        pieces = text[start:hit_start], text[hit_start:hit_end], text[hit_end:end]
        return Markup('{}<b class="search-hit">{}</b>{}').format(*pieces)

    entities = [(span.start, span.end, span.type, "entity") for span in spans]
    entities += [(span.start, span.end, span.type, "entity suggested") for span in suggestions]
    parts: list[str] = []
    open_ends: list[int] = []
    position = 0

    def write_up_to(offset: int) -> None:
        nonlocal position
        while open_ends and open_ends[-1] <= offset:
            parts.append(f"{render_segment(position, open_ends[-1])}</mark>")
            position = open_ends.pop()
        parts.append(render_segment(position, offset))
        position = offset

    for start, end, entity_type, classes in sorted(entities, key=lambda entity: (entity[0], -entity[1])):
        write_up_to(start)
        if open_ends and end > open_ends[-1]:
            continue  # only a suggestion can cross an entity
        parts.append(f'<mark class="{classes} {get_type_class(entity_type)}" data-type="{escape(entity_type)}">')
        open_ends.append(end)
    write_up_to(len(text))
    return Markup("".join(parts))


def render_inline_examples(text: str, types: Sequence[str]) -> Markup:
    """Render `text`, escaped, with each example such as `[น่าน]L` as an entity. Examples may nest one level."""
    types_by_html = {str(escape(entity_type)): entity_type for entity_type in sorted(types, key=len, reverse=True)}
    pattern = re.compile(rf"\[([^][]+)\]({'|'.join(map(re.escape, types_by_html))})(?![A-Za-z0-9])")

    def render_match(match: re.Match[str]) -> str:
        type_class = get_type_class(types_by_html[match[2]])
        return f'<mark class="example entity {type_class}" data-type="{match[2]}">{match[1]}</mark>'

    inner = pattern.sub(render_match, str(escape(text)))
    return Markup(pattern.sub(render_match, inner))


def build_query_string(**changes: object) -> str:
    """Return the request's query string with `changes` applied. A value of None removes that argument."""
    unchanged = [(key, value) for key, value in request.args.items(multi=True) if key not in changes]
    return "?" + urlencode(unchanged + [(key, str(value)) for key, value in changes.items() if value is not None])


def format_number(value: float | None, digits: int | None = 0) -> str:
    """Format `value` with thousands separators and `digits` decimals, or as many as needed if `digits` is None."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.10g}" if digits is None else f"{value:,.{digits}f}"


def format_datetime(value: datetime | float) -> Markup:
    """Render `value` as a <time>, which the client converts to local time. A naive datetime is in UTC."""
    utc = value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)
    utc = utc.astimezone(UTC) if utc.tzinfo else utc.replace(tzinfo=UTC)
    return Markup('<time datetime="{}">{:%Y-%m-%d %H:%M} UTC</time>').format(utc.isoformat(timespec="seconds"), utc)


def format_percentage(value: float, total: float) -> str:
    return f"{min(max(value / total, 0), 1):.1%}"


def compute_axis_ticks(values: Sequence[float]) -> list[float]:
    """Return about five round axis ticks that span `values`. Integer values get integer ticks."""
    low, high = min(values, default=0), max(values, default=1)
    raw_step = ((high - low) or 1) / 5
    power = 10.0 ** math.floor(math.log10(raw_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= raw_step)
    if all(value == int(value) for value in values):
        step = max(step, 1)
    first = math.floor(low / step)
    return [round(count * step, 10) for count in range(first, max(math.ceil(high / step), first + 1) + 1)]


@dataclass(frozen=True)
class LinePlot:
    """A line chart in SVG units."""

    x_ticks: list[tuple[float, float]]
    y_ticks: list[tuple[float, float]]
    lines: list[list[tuple[float, float]]]
    width, height = 560, 260
    left, right, top, bottom = 52, 536, 28, 214


def build_line_plot(series: Mapping[str, Sequence[tuple[float, float]]], y_from_zero: bool) -> LinePlot:
    xs = compute_axis_ticks([x for points in series.values() for x, _ in points])
    ys = compute_axis_ticks([y for points in series.values() for _, y in points] + ([0] if y_from_zero else []))

    def scale_x(x: float) -> float:
        return round(LinePlot.left + (x - xs[0]) / (xs[-1] - xs[0]) * (LinePlot.right - LinePlot.left), 1)

    def scale_y(y: float) -> float:
        return round(LinePlot.bottom - (y - ys[0]) / (ys[-1] - ys[0]) * (LinePlot.bottom - LinePlot.top), 1)

    lines = [[(scale_x(x), scale_y(y)) for x, y in points] for points in series.values()]
    return LinePlot([(x, scale_x(x)) for x in xs], [(y, scale_y(y)) for y in ys], lines)


def register_template_helpers(app: Flask) -> None:
    helpers: list[Any] = [
        get_type_label,
        get_type_class,
        get_status_label,
        get_job_label,
        render_annotated_text,
        render_inline_examples,
        build_query_string,
        format_percentage,
        build_line_plot,
    ]
    for helper in helpers:
        app.add_template_global(helper)
    app.add_template_filter(format_number)
    app.add_template_filter(format_datetime)
