"""The paginated list of a project's sentences."""

import math
from typing import NamedTuple

from webapp.db.queries import records
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.services.projects.context import ProjectContext

PAGE_SIZE = 50


class SentencePage(NamedTuple):
    sentences: list[tuple[int, Record]]  # each with its id
    page_number: int
    total_count: int


def get_sentence_page(context: ProjectContext, selection: SentenceFilter, page_number: int) -> SentencePage:
    """Return the page `page_number`, counted from 1, or the nearest page that exists."""
    with context.read() as connection:
        total_count = records.count_sentences(connection, context.project.id, selection)
        page_number = max(min(page_number, math.ceil(total_count / PAGE_SIZE)), 1)
        # Skipping ids is several times faster than skipping joined rows.
        sentence_ids = records.list_sentence_ids(
            connection, context.project.id, selection, limit=PAGE_SIZE, offset=(page_number - 1) * PAGE_SIZE
        )
        return SentencePage(records.load_records(connection, sentence_ids), page_number, total_count)
