"""Jinja globals and filters."""

import pytest

from webapp.domain.spans import Span, Suggestion
from webapp.web.common import template_helpers


def test_render_annotated_text_nests_entities_and_escapes_text():
    html = template_helpers.render_annotated_text(
        "ab<d&f", [Span(0, 4, "O"), Span(2, 4, "L")], [Suggestion(3, 6, "P", 1)], hit=(3, 5)
    )
    assert html == (
        '<mark class="entity type-O" data-type="O">ab'
        '<mark class="entity type-L" data-type="L">&lt;<b class="search-hit">d</b>'
        '</mark></mark><b class="search-hit">&amp;</b>f'
    )


def test_render_inline_examples_marks_entities_and_escapes_text():
    assert template_helpers.render_inline_examples("[ม.[น่าน]LO]O [<b>]P [1]Page", ["P", "O", "L", "LO"]) == (
        '<mark class="example entity type-O" data-type="O">ม.'
        '<mark class="example entity type-LO" data-type="LO">น่าน</mark>'
        '</mark> <mark class="example entity type-P" data-type="P">&lt;b&gt;</mark> [1]Page'
    )


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([0, 81.6], [0, 20, 40, 60, 80, 100]),
        ([1, 3], [1, 2, 3]),
        ([5], [5, 6]),
        ([0.1, 0.3], [0.1, 0.15, 0.2, 0.25, 0.3]),
    ],
)
def test_compute_axis_ticks_are_round_and_span_values(values, ticks):
    assert template_helpers.compute_axis_ticks(values) == ticks
