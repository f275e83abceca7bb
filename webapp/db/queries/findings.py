"""The stored results of annotation error detection, and the findings that reviewers dismissed."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db import bulk
from webapp.db.database import Connection
from webapp.db.queries.concordance import CONCORDANCE_COLUMNS, ConcordanceSentence
from webapp.db.queries.records import matches_filter
from webapp.db.queries.search import contains_text, disable_index
from webapp.db.queries.sentences import SENTENCES_WITH_ACCEPTED
from webapp.db.tables.corpus import changes, documents, revisions, search_keys, sentences
from webapp.db.tables.review import dismissals, findings
from webapp.domain.sentence_filter import DONE_SENTENCES
from webapp.domain.spans import Range, Span
from webapp.domain.states import ChangeKind


class StoredFinding(NamedTuple):
    rank: int
    sentence_id: int
    marked: tuple[Span, ...]
    proposed: tuple[Span, ...]
    reasons: Sequence[tuple[str, dict[str, Any]]]  # each a message and its values


class DismissalKey(NamedTuple):
    """Identifies a finding by document offsets, so that a dismissal survives a split or join of its sentence."""

    document_id: int
    start: int
    end: int
    types: str  # the space-separated types of the marked spans


def get_document_offsets(connection: Connection, sentence_ids: Collection[int]) -> dict[int, tuple[int, int]]:
    """Return the document id and the offset in that document, by sentence id."""
    query = sa.select(*sentences.c["id", "document_id", "start"]).where(sentences.c.id.in_(sentence_ids))
    return {sentence_id: (document_id, start) for sentence_id, document_id, start in connection.execute(query)}


def replace_findings(connection: Connection, project_id: int, kind: str, new_findings: Sequence[StoredFinding]) -> None:
    rows = [
        {
            "project_id": project_id,
            "kind": kind,
            "rank": finding.rank,
            "sentence_id": finding.sentence_id,
            "marked": [span[:3] for span in finding.marked],
            "proposed": [span[:3] for span in finding.proposed],
            "reasons": [tuple(reason) for reason in finding.reasons],
        }
        for finding in new_findings
    ]
    connection.execute(findings.delete().filter_by(project_id=project_id, kind=kind))
    bulk.insert_rows(connection, findings, rows)


def list_findings(
    connection: Connection, project_id: int, kind: str
) -> list[tuple[StoredFinding, ConcordanceSentence]]:
    """Return the findings whose sentence is still done, ordered by rank."""
    query = (
        sa.select(*findings.c["rank", "marked", "proposed", "reasons"], *CONCORDANCE_COLUMNS)
        .join_from(findings, SENTENCES_WITH_ACCEPTED, sentences.c.id == findings.c.sentence_id)
        .where(findings.c.project_id == project_id, findings.c.kind == kind)
        .where(disable_index(matches_filter(project_id, DONE_SENTENCES)))
        .order_by(findings.c.rank)
    )
    results = []
    for rank, marked, proposed, reasons, *sentence_values in connection.execute(query):
        sentence = ConcordanceSentence.from_row(sentence_values)
        old, new = (tuple(Span(*span) for span in spans) for spans in (marked, proposed))
        results.append((StoredFinding(rank, sentence.id, old, new, reasons), sentence))
    return results


class RevisedFinding(NamedTuple):
    """A stored finding and the spans now in its sentence's text. Offsets are relative to the document."""

    document_id: int
    marked: list[Span]
    proposed: list[Span]
    sentence_range: Range
    current_spans: list[Span]


def list_revised_findings(
    connection: Connection, project_id: int, kind: str, user_ids: Collection[int]
) -> list[RevisedFinding]:
    """Pair each finding with the done sentences that cover its sentence, if one of `user_ids` last saved them.

    They differ from that sentence after a split or a join. A bulk edit does not count as a save.
    """
    original = sentences.alias("original")
    covers_original = sa.and_(
        sentences.c.document_id == original.c.document_id,
        sentences.c.start < original.c.end,
        sentences.c.end > original.c.start,
    )
    query = (
        sa.select(original.c.start, *findings.c["marked", "proposed"])
        .add_columns(*sentences.c["document_id", "start", "end"], revisions.c.spans)
        .join_from(findings, original, original.c.id == findings.c.sentence_id)
        .join(sentences, covers_original)
        .join(revisions, (revisions.c.sentence_id == sentences.c.id) & revisions.c.accepted)
        .where(findings.c.project_id == project_id, findings.c.kind == kind)
        .where(disable_index(matches_filter(project_id, DONE_SENTENCES)))
        .where(revisions.c.user_id.in_(user_ids), revisions.c.how.not_in((ChangeKind.IMPORTED, ChangeKind.BULK_EDIT)))
    )
    return [
        RevisedFinding(
            document_id,
            [Span(*span).shift(offset) for span in marked],
            [Span(*span).shift(offset) for span in proposed],
            (start, end),
            [Span(**span).without_details().shift(start) for span in spans],
        )
        for offset, marked, proposed, document_id, start, end, spans in connection.execute(query)
    ]


def list_changed_texts(connection: Connection, project_id: int, since: datetime, limit: int) -> list[str] | None:
    """Return the texts of the sentences that were saved, or had a save undone, since `since`.

    Return None if there are more than `limit`, or if a rule excluded or restored sentences, which logs no revisions.
    """
    is_recent = (changes.c.project_id == project_id) & (changes.c.created_at >= since)
    is_rule = changes.c.how.in_((ChangeKind.EXCLUDED_BY_RULE, ChangeKind.RESTORED_BY_RULE))
    if connection.scalar(sa.select(sa.exists().where(is_recent, is_rule))):
        return None
    change_ids = sa.union(sa.select(changes.c.id).where(is_recent), sa.select(changes.c.undoes_id).where(is_recent))
    sentence_ids = sa.select(revisions.c.sentence_id).where(revisions.c.change_id.in_(change_ids))
    texts = list(
        connection.scalars(sa.select(sentences.c.text).where(sentences.c.id.in_(sentence_ids)).limit(limit + 1))
    )
    return texts if len(texts) <= limit else None


def find_done_sentence_ids(connection: Connection, project_id: int, text: str, limit: int) -> list[int]:
    """Return the ids of at most `limit` done sentences that contain `text`."""
    query = (
        sa.select(search_keys.c.sentence_id)
        .join_from(search_keys, sentences)
        .where(search_keys.c.project_id == project_id, contains_text(text))
        .where(disable_index(matches_filter(project_id, DONE_SENTENCES)))
    )
    return list(connection.scalars(query.limit(limit)))


def _select_dismissals(project_id: int, kind: str, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*columns).join_from(dismissals, documents)
    return query.where(documents.c.project_id == project_id, dismissals.c.kind == kind)


def load_dismissals(connection: Connection, project_id: int, kind: str) -> set[DismissalKey]:
    query = _select_dismissals(project_id, kind, *dismissals.c[DismissalKey._fields])
    return set(map(DismissalKey._make, connection.execute(query)))


def count_dismissals(connection: Connection, project_id: int, kind: str) -> int:
    return int(connection.execute(_select_dismissals(project_id, kind, sa.func.count())).scalar_one())


def set_dismissed(connection: Connection, kind: str, key: DismissalKey, dismissed: bool) -> None:
    row = key._asdict() | {"kind": kind}
    connection.execute(dismissals.delete().filter_by(**row))
    if dismissed:
        connection.execute(dismissals.insert(), row)


def delete_dismissals(connection: Connection, project_id: int, kind: str) -> None:
    document_ids = sa.select(documents.c.id).where(documents.c.project_id == project_id)
    connection.execute(dismissals.delete().where(dismissals.c.kind == kind, dismissals.c.document_id.in_(document_ids)))
