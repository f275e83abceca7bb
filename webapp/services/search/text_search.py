"""Substring search that ignores spelling variants."""

from dataclasses import dataclass
from typing import Any

from webapp.db.queries import search
from webapp.domain.spans import Range
from webapp.domain.states import SentenceStatus
from webapp.services.projects.context import ProjectContext
from webapp.text.substring_search import find_matches


@dataclass(frozen=True, slots=True)
class SearchHit:
    """A matching sentence. The field names are JSON keys of the API."""

    id: int
    text: str
    status: SentenceStatus
    document: str
    spans: list[dict[str, Any]]
    matches: list[Range]


@dataclass(frozen=True, slots=True)
class SearchResult:
    total: int  # the number of matching sentences on all pages
    hits: list[SearchHit]


def search_sentences(context: ProjectContext, text: str, limit: int = 20, offset: int = 0) -> SearchResult:
    """Find the non-excluded sentences that contain `text`, oldest first, with their accepted spans."""
    with context.read() as connection:
        sentences, total = search.find_sentences(connection, context.project.id, text, limit, offset)
    return SearchResult(total, [SearchHit(*sentence, find_matches(sentence.text, text)) for sentence in sentences])
