"""Gazetteer edits, pin changes, and the occurrences of one entity's text in the corpus."""

from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.revision_log import make_entity_key
from webapp.db.queries.search import contains_text, disable_index
from webapp.db.queries.sentences import is_visible
from webapp.db.tables.corpus import changes, names, search_keys, sentences
from webapp.db.tables.gazetteers import gazetteer_edits
from webapp.db.tables.people import users
from webapp.domain.states import ChangeKind, SentenceStatus


class GazetteerEdit(NamedTuple):
    kind: str
    added: list[str]
    removed: list[str]
    promoted: list[str]  # seed entries that the project adds as its own, so that they are suggested
    demoted: list[str]
    undoes_id: int | None = None

    @property
    def entries(self) -> list[str]:
        return [*self.added, *self.removed, *self.promoted, *self.demoted]

    @property
    def additions(self) -> list[str]:
        """The entries that a user sees as added."""
        return list(dict.fromkeys([*self.added, *self.promoted]))


class LoggedEdit(NamedTuple):
    id: int
    user_name: str
    created_at: datetime
    edit: GazetteerEdit


class PinChange(NamedTuple):
    id: int
    user_id: int
    user_name: str
    details: dict[str, Any]
    undoes_id: int | None


def _parse_edit(kind: str, added: list[Any], removed: list[Any], undoes_id: int | None) -> GazetteerEdit:
    """Parse a row. In `added` and `removed`, an item `{"seed": entry}` is a promoted or a demoted entry."""
    added_entries, removed_entries = ([item for item in items if isinstance(item, str)] for items in (added, removed))
    promoted, demoted = ([item["seed"] for item in items if isinstance(item, dict)] for items in (added, removed))
    return GazetteerEdit(kind, added_entries, removed_entries, promoted, demoted, undoes_id)


def list_edits(connection: Connection, project_id: int, max_edit_id: int | None = None) -> list[LoggedEdit]:
    """Return the edits, oldest first."""
    query = (
        sa.select(gazetteer_edits.c.id, users.c.name, gazetteer_edits.c.created_at)
        .add_columns(*gazetteer_edits.c["kind", "added", "removed", "undoes_id"])
        .join_from(gazetteer_edits, users)
        .where(gazetteer_edits.c.project_id == project_id)
        .order_by(gazetteer_edits.c.id)
    )
    if max_edit_id is not None:
        query = query.where(gazetteer_edits.c.id <= max_edit_id)
    return [
        LoggedEdit(edit_id, user_name, created_at, _parse_edit(*values))
        for edit_id, user_name, created_at, *values in connection.execute(query)
    ]


def insert_edit(connection: Connection, project_id: int, user_id: int, edit: GazetteerEdit) -> None:
    row = {
        "project_id": project_id,
        "user_id": user_id,
        "kind": edit.kind,
        "added": [*edit.added, *({"seed": entry} for entry in edit.promoted)],
        "removed": [*edit.removed, *({"seed": entry} for entry in edit.demoted)],
        "undoes_id": edit.undoes_id,
    }
    connection.execute(gazetteer_edits.insert(), row)


def list_pin_changes_since(connection: Connection, project_id: int, change_id: int) -> list[PinChange]:
    """Return the project's pin changes from the change `change_id` on, oldest first."""
    first = changes.alias()
    first_number = sa.select(first.c.number).where(first.c.id == change_id, first.c.project_id == project_id)
    query = (
        sa.select(changes.c.id, changes.c.user_id, users.c.name, changes.c.details, changes.c.undoes_id)
        .join_from(changes, users, changes.c.user_id == users.c.id)
        .where(changes.c.project_id == project_id, changes.c.number >= first_number.scalar_subquery())
        .where(changes.c.how == ChangeKind.PINNED)
        .order_by(changes.c.number)
    )
    return [PinChange(*row) for row in connection.execute(query)]


def get_last_edit_id(connection: Connection, project_id: int) -> int:
    """Return the id of the latest edit, or 0 if there is none."""
    return connection.scalar(sa.select(sa.func.max(gazetteer_edits.c.id)).filter_by(project_id=project_id)) or 0


def count_unfinished_with_text(connection: Connection, project_id: int, text: str, excluded_sentence_id: int) -> int:
    is_unfinished = sa.exists().where(
        sentences.c.id == search_keys.c.sentence_id,
        disable_index(is_visible(project_id) & sentences.c.status.in_((SentenceStatus.TODO, SentenceStatus.PARTIAL))),
    )
    query = sa.select(sa.func.count()).where(
        search_keys.c.project_id == project_id,
        contains_text(text),
        search_keys.c.sentence_id != excluded_sentence_id,
        is_unfinished,
    )
    return connection.execute(query).scalar_one()


def count_mentions_by_type(
    connection: Connection, project_id: int, text: str, excluded_sentence_id: int, limit: int
) -> dict[str, int]:
    """Count up to `limit` annotated mentions of `text`."""
    is_included = sa.exists().where(
        sentences.c.id == names.c.sentence_id,
        disable_index(is_visible(project_id) & (sentences.c.status != SentenceStatus.EXCLUDED)),
    )
    mentions = (
        sa.select(names.c.type)
        .where(names.c.project_id == project_id, names.c.key == make_entity_key(text))
        .where(names.c.sentence_id != excluded_sentence_id, is_included)
        .limit(limit)
        .subquery()
    )
    return dict(connection.execute(sa.select(mentions.c.type, sa.func.count()).group_by(mentions.c.type)).all())
