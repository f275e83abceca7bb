"""The sentences and stored tokens from which concordance lines are built."""

from collections.abc import Generator, Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db import bulk
from webapp.db.database import Connection
from webapp.db.queries.records import matches_filter
from webapp.db.queries.revision_log import make_entity_key
from webapp.db.queries.search import contains_text, disable_index
from webapp.db.queries.sentences import SENTENCES_WITH_ACCEPTED, is_visible
from webapp.db.tables.corpus import names, revisions, search_keys, sentences
from webapp.domain.annotations import parse_ranges
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import Range, Span
from webapp.domain.states import ReviewState, SentenceStatus

CONCORDANCE_COLUMNS = (
    *sentences.c["id", "document_id", "text", "position", "start", "digest", "status", "review"],
    revisions.c.spans,
)


class ConcordanceSentence(NamedTuple):
    id: int
    document_id: int
    text: str
    position: int
    start: int  # the offset in its document
    digest: int
    status: SentenceStatus
    review: ReviewState
    spans: list[Span]  # of the accepted revision

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> ConcordanceSentence:
        """Build the sentence from the values of `CONCORDANCE_COLUMNS`."""
        sentence_id, document_id, text, position, start, digest, status, review, stored_spans = row
        spans = [Span(**span) for span in stored_spans or ()]
        return cls(
            sentence_id, document_id, text, position, start, digest, SentenceStatus(status), ReviewState(review), spans
        )


class CandidateFilter(NamedTuple):
    """The necessary conditions for a sentence to have a concordance line. An empty value matches every sentence."""

    selection: SentenceFilter
    keyword: str  # occurs in the text, or is a mention's canonical form
    context_words: Sequence[str]  # all occur in the text
    requires_mention: bool
    entity_name: str
    entity_type: str
    detail_fields: Sequence[str]  # some span has one of these set
    after_id: int


def _is_first_matching_mention(criteria: CandidateFilter) -> sa.ColumnElement[bool]:
    """Return a condition on `names`: no earlier mention in the sentence has `entity_type` and `entity_name`."""
    if not (criteria.entity_name or criteria.entity_type):
        return names.c.ordinal == 0
    earlier = names.alias()
    conditions = [earlier.c.type == criteria.entity_type] if criteria.entity_type else []
    conditions += [earlier.c.key == make_entity_key(criteria.entity_name)] if criteria.entity_name else []
    # With no condition on `project_id`, this can only use the primary key.
    return ~sa.exists().where(
        earlier.c.sentence_id == names.c.sentence_id, earlier.c.ordinal < names.c.ordinal, *conditions
    )


def _select_candidates(project_id: int, criteria: CandidateFilter) -> sa.Select[*tuple[Any, ...]]:
    """Drive the join from a narrow table, `names` or `search_keys`, so that few rows of `sentences` are read."""
    mention_conditions = [names.c.type == criteria.entity_type] if criteria.entity_type else []
    if criteria.entity_name:
        mention_conditions += [names.c.project_id == project_id, names.c.key == make_entity_key(criteria.entity_name)]
    else:
        # Adding 0 keeps SQLite on the primary key, which is already in sentence order.
        mention_conditions.append(names.c.project_id + 0 == project_id)
    text_conditions = [contains_text(word) for word in criteria.context_words]
    if criteria.keyword:
        variant_ids = sa.select(names.alias().c.sentence_id).filter_by(
            project_id=project_id, key=make_entity_key(criteria.keyword)
        )
        text_conditions.append(contains_text(criteria.keyword) | (search_keys.c.sentence_id + 0).in_(variant_ids))
    sentence_conditions = [matches_filter(project_id, criteria.selection)]
    if criteria.detail_fields:
        spans_json = sa.cast(revisions.c.spans, sa.Text)
        sentence_conditions.append(sa.or_(*(spans_json.like(f'%"{field}"%') for field in criteria.detail_fields)))
    if text_conditions and not criteria.entity_name:
        sentence_id, conditions = search_keys.c.sentence_id, [search_keys.c.project_id == project_id, *text_conditions]
        if criteria.requires_mention:
            conditions.append(sa.exists().where(names.c.sentence_id == sentence_id, *mention_conditions))
    else:
        # One row for each sentence: a row carries all of its sentence's spans, so one for each mention is quadratic.
        sentence_id, conditions = names.c.sentence_id, [*mention_conditions, _is_first_matching_mention(criteria)]
    return (
        sa.select(*CONCORDANCE_COLUMNS)
        .join_from(sentence_id.table, SENTENCES_WITH_ACCEPTED, sentences.c.id == sentence_id)
        .where(*conditions, sentence_id > criteria.after_id, disable_index(sa.and_(*sentence_conditions)))
        .order_by(sentence_id)
    )


def iter_candidates(
    connection: Connection, project_id: int, criteria: CandidateFilter
) -> Generator[ConcordanceSentence]:
    """Stream the sentences that meet `criteria`, ordered by id. Closing the generator closes its cursor."""
    with connection.execute(_select_candidates(project_id, criteria), execution_options={"yield_per": 1000}) as rows:
        yield from map(ConcordanceSentence.from_row, rows)


def find_sentence(connection: Connection, project_id: int, sentence_id: int) -> ConcordanceSentence | None:
    query = sa.select(*CONCORDANCE_COLUMNS).select_from(SENTENCES_WITH_ACCEPTED)
    row = connection.execute(query.where(sentences.c.id == sentence_id, is_visible(project_id))).first()
    return ConcordanceSentence.from_row(row) if row else None


class StoredTokens(NamedTuple):
    words: list[Range]
    pos_tags: dict[Range, str]


def load_stored_tokens(connection: Connection, sentence_ids: Iterable[int]) -> dict[int, StoredTokens]:
    """Return the tokens by sentence id, for the sentences that an annotator or an imported file tokenized."""
    query: sa.Select[*tuple[Any, ...]] = (
        sa.select(*sentences.c["id", "words", "parts_of_speech"], revisions.c.words)
        .select_from(SENTENCES_WITH_ACCEPTED)
        .where(sentences.c.words.is_not(None) | revisions.c.words.is_not(None))
    )
    return {
        sentence_id: StoredTokens(
            parse_ranges(annotated_words or imported_words) or [],
            dict(zip(parse_ranges(imported_words) or [], pos_tags or [], strict=False)),
        )
        for batch in batched(set(sentence_ids), bulk.BATCH_SIZE, strict=False)
        for sentence_id, imported_words, pos_tags, annotated_words in connection.execute(
            query.where(sentences.c.id.in_(batch))
        )
    }
