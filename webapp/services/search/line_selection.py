"""Resolve the concordance lines that a user has selected for a bulk edit."""

import re
from collections.abc import Iterable, Set

from webapp.errors import InvalidError, NotFoundError
from webapp.services.projects.context import ProjectContext
from webapp.services.search.concordance import get_line
from webapp.services.search.concordance_lines import ConcordanceLine

_LINE_ID_PATTERN = re.compile(r"(\d{1,9})-(\d{1,9})-(\d{1,9})")


def _load_line(context: ProjectContext, line_id: str) -> ConcordanceLine:
    try:
        if match := _LINE_ID_PATTERN.fullmatch(line_id):
            sentence_id, start, end = map(int, match.groups())
            return get_line(context, sentence_id, start, end, None)
    except NotFoundError:
        pass
    raise InvalidError("A ticked line (%(line)s) no longer exists. Untick all, and tick again.", line=line_id[:40])


def select_lines(
    context: ProjectContext, lines: Iterable[ConcordanceLine], line_ids: Set[str]
) -> list[ConcordanceLine]:
    """Return the search result `lines` that have one of `line_ids`, or all of them if `line_ids` is empty.

    A selected line that was corrected may have left the result. It is loaded by its id, and so stays selected.
    """
    selected_lines = [line for line in lines if not line_ids or line.line_id in line_ids]
    missing_ids = line_ids - {line.line_id for line in selected_lines}
    return selected_lines + [_load_line(context, line_id) for line_id in sorted(missing_ids)]
