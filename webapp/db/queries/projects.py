"""Projects, their members and their guidelines."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.accounts import USER_COLUMNS
from webapp.db.queries.queue import QueueFilter, get_review_queues
from webapp.db.queries.sentences import has_review_state, is_published
from webapp.db.tables.corpus import documents, names, projects, revisions, sentences
from webapp.db.tables.people import invitations, members, sessions, tokens, users
from webapp.db.tables.team import guidelines
from webapp.db.tables.work import leases
from webapp.domain.projects import GuidelineTexts, GuidelineVersion, Project, ProjectMember, ProjectProgress, ReviewWork
from webapp.domain.states import ReviewState, Role, SentenceStatus
from webapp.domain.users import User


class ProjectAccess(NamedTuple):
    project: Project
    role: Role | None  # None unless the user has a row in `members`


class Authentication(NamedTuple):
    user: User
    access: ProjectAccess | None  # None if no project has the requested name


_PROJECT_COLUMNS = tuple(projects.c["id", "name", "types", "settings", "guideline_version"])
_PROJECT_BY_ID = sa.select(*_PROJECT_COLUMNS).where(projects.c.id == sa.bindparam("id"))
_HAS_REQUESTED_NAME = projects.c.name == sa.bindparam("name")
_ALL_ACCESS = sa.select(*_PROJECT_COLUMNS, members.c.role).outerjoin(
    members, (members.c.project_id == projects.c.id) & (members.c.user_id == sa.bindparam("user_id"))
)
_ACCESS_BY_NAME = _ALL_ACCESS.where(_HAS_REQUESTED_NAME)


def _build_authentication_query(credentials: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    return (
        sa.select(*USER_COLUMNS, *_PROJECT_COLUMNS, members.c.role)
        .join_from(credentials, users)
        .outerjoin(projects, _HAS_REQUESTED_NAME)
        .outerjoin(members, (members.c.project_id == projects.c.id) & (members.c.user_id == users.c.id))
        .where(credentials.c.digest == sa.bindparam("digest"))
    )


_AUTHENTICATION_BY_TOKEN = _build_authentication_query(tokens)
_AUTHENTICATION_BY_SESSION = _build_authentication_query(sessions).where(sessions.c.created_at > sa.bindparam("cutoff"))


def _build_project(values: Sequence[Any]) -> Project:
    project_id, name, entity_types, settings, guideline_version = values
    return Project(project_id, name, tuple(entity_types), settings, guideline_version)


def _build_access(values: Sequence[Any]) -> ProjectAccess:
    return ProjectAccess(_build_project(values[:-1]), values[-1] and Role(values[-1]))


def _authenticate(connection: Connection, query: sa.Executable, **parameters: object) -> Authentication | None:
    if (row := connection.execute(query, parameters).first()) is None:
        return None
    user_values, access_values = row[: len(USER_COLUMNS)], row[len(USER_COLUMNS) :]
    return Authentication(User(*user_values), None if access_values[0] is None else _build_access(access_values))


def authenticate_token(connection: Connection, digest: str, project_name: str | None) -> Authentication | None:
    """Return the user of an API token and their access to `project_name`, in one statement."""
    return _authenticate(connection, _AUTHENTICATION_BY_TOKEN, digest=digest, name=project_name)


def authenticate_session(
    connection: Connection, digest: str, cutoff: datetime, project_name: str | None
) -> Authentication | None:
    """Return the user of a session created after `cutoff` and their access to `project_name`, in one statement."""
    return _authenticate(connection, _AUTHENTICATION_BY_SESSION, digest=digest, cutoff=cutoff, name=project_name)


def find_project_access(connection: Connection, user_id: int, project_name: str) -> ProjectAccess | None:
    row = connection.execute(_ACCESS_BY_NAME, {"user_id": user_id, "name": project_name}).first()
    return _build_access(row) if row else None


def list_project_access(connection: Connection, user_id: int) -> list[ProjectAccess]:
    """Return every project with the user's role in it, ordered by name."""
    rows = connection.execute(_ALL_ACCESS.order_by(projects.c.name), {"user_id": user_id})
    return [_build_access(row) for row in rows]


def get_project(connection: Connection, project_id: int) -> Project:
    """Return the project's entity types and settings as of this transaction."""
    return _build_project(connection.execute(_PROJECT_BY_ID, {"id": project_id}).one())


def list_project_ids(connection: Connection) -> set[int]:
    return set(connection.scalars(sa.select(projects.c.id)))


def get_pseudonym_key(connection: Connection, project_id: int) -> str:
    key: str = connection.execute(sa.select(projects.c.pseudonym_key).filter_by(id=project_id)).scalar_one()
    return key


def insert_project(connection: Connection, name: str, entity_types: Sequence[str]) -> int:
    insert = projects.insert().values(name=name, types=entity_types, settings={})
    project_id: int = connection.execute(insert.returning(projects.c.id)).scalar_one()
    return project_id


def update_settings(connection: Connection, project_id: int, **settings: Any) -> None:
    """Merge `settings` into the project's settings."""
    merged = get_project(connection, project_id).settings | settings
    connection.execute(projects.update().filter_by(id=project_id).values(settings=merged))


def set_entity_types(connection: Connection, project_id: int, entity_types: Sequence[str]) -> None:
    connection.execute(projects.update().filter_by(id=project_id).values(types=entity_types))


def count_mentions_of_type(connection: Connection, project_id: int, entity_type: str) -> int:
    query = sa.select(sa.func.count()).select_from(names).filter_by(project_id=project_id, type=entity_type)
    return connection.execute(query).scalar_one()


def get_project_progress(connection: Connection, project_id: int, user_id: int) -> ProjectProgress:
    is_in_project = (sentences.c.project_id == project_id) & is_published(sentences.c.change_id, project_id)
    status_query = sa.select(sentences.c.status, sa.func.count()).where(is_in_project).group_by(sentences.c.status)
    counts_by_status = dict(connection.execute(status_query).all())
    is_live = is_in_project & sentences.c.retired_by.is_(None) & sentences.c.exclusion_id.is_(None)

    def count_rows(*conditions: sa.ColumnElement[bool]) -> int:
        return connection.execute(sa.select(sa.func.count()).where(*conditions)).scalar_one()

    return ProjectProgress(
        by_status={status: counts_by_status.get(status, 0) for status in SentenceStatus},
        documents=count_rows(documents.c.project_id == project_id, is_published(documents.c.change_id, project_id)),
        flagged=count_rows(is_live, sentences.c.flagged),
        disputed=count_rows(is_live, has_review_state(ReviewState.DISPUTED)),
        awaiting_second=count_rows(
            is_live, has_review_state(ReviewState.AWAITING_SECOND_ANNOTATOR), sentences.c.review_user_id == user_id
        ),
    )


def list_review_work(connection: Connection, queue_filter: QueueFilter) -> list[ReviewWork]:
    """Count the user's review work by state and comment, largest group first."""
    columns = sentences.c["review", "comment"]
    work = sa.union_all(*(query.add_columns(*columns) for query in get_review_queues(queue_filter))).subquery()
    query = sa.select(work.c.review, work.c.comment, sa.func.count()).group_by(work.c.review, work.c.comment)
    rows = connection.execute(query.order_by(sa.func.count().desc(), work.c.review, work.c.comment))
    return [ReviewWork(ReviewState(review), comment, sentence_count) for review, comment, sentence_count in rows]


def list_members(connection: Connection, project_id: int) -> list[ProjectMember]:
    """Return the owner of the installation, who is in every project, then the other members by name."""
    query = (
        sa.select(*USER_COLUMNS, members.c.role, users.c.password_hash.is_not(None), invitations.c.inviter_id)
        .outerjoin(members, (members.c.user_id == users.c.id) & (members.c.project_id == project_id))
        .outerjoin(invitations, invitations.c.user_id == users.c.id)
        .where(users.c.is_owner | members.c.role.is_not(None))
        .order_by(users.c.is_owner.desc(), sa.func.lower(users.c.name))
    )
    project_members = []
    for *user_values, role, has_password, inviter_id in connection.execute(query):
        user = User(*user_values)
        role = Role.OWNER if user.is_owner else Role(role)
        project_members.append(ProjectMember(user, role, user.is_owner or has_password, inviter_id))
    return project_members


def get_roles_by_project(connection: Connection, user_id: int) -> dict[int, Role]:
    rows = connection.execute(sa.select(members.c.project_id, members.c.role).filter_by(user_id=user_id))
    return {project_id: Role(role) for project_id, role in rows}


def insert_member(connection: Connection, project_id: int, user_id: int, role: Role) -> None:
    connection.execute(members.insert().values(project_id=project_id, user_id=user_id, role=role))


def update_member_role(connection: Connection, project_id: int, user_id: int, role: Role) -> None:
    connection.execute(members.update().filter_by(project_id=project_id, user_id=user_id).values(role=role))


def delete_member(connection: Connection, project_id: int, user_id: int) -> None:
    """Delete the membership and its lease, and clear the user's document assignments."""
    for table in (members, leases):
        connection.execute(table.delete().filter_by(project_id=project_id, user_id=user_id))
    assigned_documents = documents.update().filter_by(project_id=project_id, assignee_id=user_id)
    connection.execute(assigned_documents.values(assignee_id=None))


def list_returned_sentences(connection: Connection, project_id: int, user_id: int) -> dict[int, bool]:
    """Return whether each sentence that was returned to the user has an accepted revision, by sentence id."""
    has_accepted_revision = sa.exists().where(revisions.c.sentence_id == sentences.c.id, revisions.c.accepted)
    query = sa.select(sentences.c.id, has_accepted_revision).where(
        sentences.c.project_id == project_id,
        has_review_state(ReviewState.RETURNED),
        sentences.c.review_user_id == user_id,
    )
    return dict(connection.execute(query).all())


def find_guideline_texts(connection: Connection, project_id: int, version: int) -> GuidelineTexts | None:
    query = sa.select(*guidelines.c["text", "translations"]).filter_by(project_id=project_id, version=version)
    row = connection.execute(query).first()
    return GuidelineTexts(row.text, row.translations or {}) if row else None


def list_guideline_versions(connection: Connection, project_id: int) -> list[GuidelineVersion]:
    """Return the versions that users wrote, newest first."""
    query = (
        sa.select(guidelines.c.version, guidelines.c.summary, users.c.name, guidelines.c.created_at)
        .outerjoin(users)
        .where(guidelines.c.project_id == project_id, guidelines.c.version > 0)
        .order_by(guidelines.c.version.desc())
    )
    return [GuidelineVersion(*row) for row in connection.execute(query)]


def increment_guideline_version(connection: Connection, project_id: int, expected_version: int) -> bool:
    """Return False, and change nothing, unless the project's current version is `expected_version`."""
    update = projects.update().filter_by(id=project_id, guideline_version=expected_version)
    return bool(connection.execute(update.values(guideline_version=expected_version + 1)).rowcount)


def insert_guidelines(
    connection: Connection,
    project_id: int,
    version: int,
    texts: GuidelineTexts,
    summary: str = "",
    user_id: int | None = None,
) -> None:
    key = {"project_id": project_id, "version": version}
    values = {"text": texts.text, "translations": texts.translations, "summary": summary, "user_id": user_id}
    connection.execute(guidelines.insert(), key | values)
