"""A document as running text, with its accepted mentions."""

from collections import Counter
from dataclasses import dataclass

from webapp.db.queries import documents, records
from webapp.db.queries.documents import DocumentRow
from webapp.db.queries.revision_log import make_entity_key
from webapp.domain.records import Record
from webapp.domain.sentences import SentenceRow
from webapp.domain.states import SentenceStatus
from webapp.services.corpus.metadata import load_document
from webapp.services.projects.context import ProjectContext

PAGE_SIZE = 300


@dataclass(frozen=True, slots=True)
class DocumentPage:
    document: DocumentRow
    sentences: list[tuple[int, Record]]  # each with its id
    total_count: int  # of the sentences on all pages
    previous_document: DocumentRow | None
    next_document: DocumentRow | None

    def count_entities(self) -> list[tuple[str, str, int]]:
        """Return the form, type and mention count of each entity on this page, the most frequent first."""
        form_by_key: dict[str, str] = {}
        counts: Counter[tuple[str, str]] = Counter()
        for _, record in self.sentences:
            for span in record.spans if record.status != SentenceStatus.EXCLUDED else ():
                form = span.canonical or record.text[span.start : span.end]
                counts[form_by_key.setdefault(make_entity_key(form), form), span.type] += 1
        return [(form, entity_type, count) for (form, entity_type), count in counts.most_common()]


def get_document_page(context: ProjectContext, document_id: int, page_number: int) -> DocumentPage:
    offset = (page_number - 1) * PAGE_SIZE
    with context.read() as connection:
        return DocumentPage(
            load_document(connection, context.project.id, document_id),
            records.load_document_records(connection, document_id, limit=PAGE_SIZE, offset=offset),
            documents.count_document_sentences(connection, document_id),
            *documents.get_adjacent_documents(connection, context.project.id, document_id),
        )


def get_page_number(context: ProjectContext, sentence: SentenceRow) -> int:
    """Return the number of the page of its document that shows `sentence`."""
    with context.read() as connection:
        return 1 + documents.count_document_sentences(connection, sentence.document_id, sentence.start) // PAGE_SIZE
