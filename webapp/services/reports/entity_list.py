"""A project's distinct entities, with their mention counts by type."""

from webapp.db.queries import reports
from webapp.db.queries.reports import EntitySummary
from webapp.domain.entity_filter import EntityFilter
from webapp.services.projects.context import ProjectContext

PAGE_SIZE = 50


def list_entities(
    context: ProjectContext, entity_filter: EntityFilter, page_number: int
) -> tuple[list[EntitySummary], int]:
    """Return a page of entities, most frequent first, and their total count. `page_number` starts at 1."""
    offset = (page_number - 1) * PAGE_SIZE
    with context.read() as connection:
        return reports.list_entities(connection, context.project.id, entity_filter, PAGE_SIZE, offset)
