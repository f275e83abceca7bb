"""Substring search over the normalized text in `search_keys`, and conditions that control query plans."""

from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from webapp.db.database import Connection
from webapp.db.queries.sentences import SENTENCES_WITH_ACCEPTED, IdParameter
from webapp.db.tables.corpus import changes, documents, revisions, search_keys, sentences
from webapp.domain.states import SentenceStatus
from webapp.text.normalization import encode_search_key


class _SubstringPosition(FunctionElement[int]):
    """The 1-based position of the second byte string in the first, or 0 if it is absent."""

    type = sa.Integer()
    inherit_cache = True


@compiles(_SubstringPosition)
def _compile_position_sqlite(element: _SubstringPosition, compiler: SQLCompiler, **options: Any) -> str:
    return f"instr({compiler.process(element.clauses, **options)})"


@compiles(_SubstringPosition, "postgresql")
def _compile_position_postgresql(element: _SubstringPosition, compiler: SQLCompiler, **options: Any) -> str:
    haystack, needle = (compiler.process(clause, **options) for clause in element.clauses)
    return f"position({needle} in {haystack})"


def contains_text(text: str | sa.BindParameter[bytes]) -> sa.ColumnElement[bool]:
    """Return a condition on `search_keys`. Bind a parameter `text` to the result of `encode_search_key`."""
    key = sa.literal(encode_search_key(text), sa.LargeBinary) if isinstance(text, str) else text
    return _SubstringPosition(search_keys.c.key, key) > 0


def disable_index(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Wrap `condition` so that it uses no index. SQLite would pick any index that starts with `project_id`."""
    return sa.case((condition, 1), else_=0) == 1


def is_not_in(dialect: str, sentence_id: sa.ColumnElement[int], others: sa.SelectBase) -> sa.ColumnElement[bool]:
    """Return an anti-join against `others`: SQLite is fast only with NOT IN, and PostgreSQL only with NOT EXISTS."""
    if dialect == "sqlite":
        return sentence_id.not_in(others)
    return ~sa.exists().where(others.subquery().c[0] == sentence_id)


def select_hidden_sentence_ids(project_id: IdParameter) -> sa.CompoundSelect[int]:
    """Select the ids of excluded, retired and unpublished sentences. The query reads only indexes."""
    running_imports = sa.select(changes.c.id).where(changes.c.project_id == project_id, changes.c.number.is_(None))
    unpublished_documents = sa.select(documents.c.id).where(documents.c.change_id.in_(running_imports))
    ids = sa.select(sentences.c.id)
    return sa.union_all(
        *(
            ids.where(sentences.c.project_id == project_id, sentences.c.status == status)
            for status in (SentenceStatus.EXCLUDED, "retired")
        ),
        ids.where(sentences.c.document_id.in_(unpublished_documents)),
    )


class MatchingSentence(NamedTuple):
    id: int
    text: str
    status: SentenceStatus
    document: str
    spans: list[dict[str, Any]]  # serialized, as the API returns them


@cache
def _build_search_statements(dialect: str) -> tuple[sa.Executable, sa.Executable]:
    """Return the statements that select one page of matches and that count the matches."""
    project_id, sentence_id = sa.bindparam("project_id", type_=sa.Integer), search_keys.c.sentence_id
    conditions = (
        search_keys.c.project_id == project_id,
        contains_text(sa.bindparam("key", type_=sa.LargeBinary)),
        is_not_in(dialect, sentence_id, select_hidden_sentence_ids(project_id)),
        sentence_id > sa.bindparam("after_id"),
    )
    page_ids = sa.select(sentence_id).where(*conditions).order_by(sentence_id)
    page_ids = page_ids.limit(sa.bindparam("limit")).offset(sa.bindparam("offset"))
    page = (
        sa.select(*sentences.c["id", "text", "status"], documents.c.name, revisions.c.spans)
        .select_from(SENTENCES_WITH_ACCEPTED.join(documents))
        .where(sentences.c.id.in_(page_ids))
        .order_by(sentences.c.id)
    )
    return page, sa.select(sa.func.count()).select_from(search_keys).where(*conditions)


def find_sentences(
    connection: Connection, project_id: int, text: str, limit: int, offset: int
) -> tuple[list[MatchingSentence], int]:
    """Return one page of the non-excluded sentences that contain `text`, ordered by id, and their total count."""
    if not (key := encode_search_key(text)):
        return [], 0
    select_page, select_count = _build_search_statements(connection.dialect.name)
    parameters = {"project_id": project_id, "key": key, "after_id": 0}
    rows = connection.execute(select_page, parameters | {"limit": limit, "offset": offset})
    page = [
        MatchingSentence(sentence_id, sentence_text, SentenceStatus(status), document, spans or [])
        for sentence_id, sentence_text, status, document, spans in rows
    ]
    # The count resumes after the page's last id, so the corpus is scanned once.
    total = offset + len(page) if page else 0
    if len(page) == limit or (offset and not page):
        total += connection.execute(select_count, parameters | {"after_id": page[-1].id if page else 0}).scalar_one()
    return page, total
