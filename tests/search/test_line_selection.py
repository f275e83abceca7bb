import pytest

from tests.markup import parse_markup
from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.services.search.line_selection import select_lines


def test_selected_line_outside_result_is_loaded_by_id(context, add_sentences):
    (sentence_id,) = add_sentences(parse_markup("ไป[น่าน/L]"))
    assert [line.mention for line in select_lines(context, [], {f"{sentence_id}-2-6"})] == [Span(2, 6, "L")]


@pytest.mark.parametrize("line_id", ["999-0-4", "1-0", "1" * 30 + "-0-4"])
def test_unknown_line_id_is_rejected(context, line_id):
    with pytest.raises(InvalidError, match="no longer exists"):
        select_lines(context, [], {line_id})
