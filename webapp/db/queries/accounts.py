"""Users, their credentials, and the installation's secret key. A token is stored only as its digest."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.tables import work
from webapp.db.tables.people import invitations, sessions, tokens, users
from webapp.domain.users import User


class ApiToken(NamedTuple):
    id: int
    label: str
    created_at: datetime


class Invitation(NamedTuple):
    invitee: User
    inviter: User
    created_at: datetime


USER_COLUMNS = tuple(users.c["id", "name", "is_owner", "session_key"])  # in the order of `User`'s fields
_USERS = sa.select(*USER_COLUMNS)
_OWNER = _USERS.where(users.c.is_owner)
_USER_BY_ID = _USERS.where(users.c.id == sa.bindparam("id"))
_USER_BY_NAME = _USERS.where(sa.func.lower(users.c.name) == sa.func.lower(sa.bindparam("name", type_=sa.Text)))
_USER_NAMES = sa.select(users.c.id, users.c.name)


def _find_user(connection: Connection, query: sa.Executable, **parameters: object) -> User | None:
    row = connection.execute(query, parameters).first()
    return User(*row) if row else None


def _generate_session_key() -> str:
    return secrets.token_hex(16)


def get_user_names(connection: Connection) -> dict[int, str]:
    """Return every user's name by id, closed accounts included."""
    return dict(connection.execute(_USER_NAMES).all())


def find_owner(connection: Connection) -> User | None:
    return _find_user(connection, _OWNER)


def find_user_by_id(connection: Connection, user_id: int) -> User | None:
    return _find_user(connection, _USER_BY_ID, id=user_id)


def find_user_by_name(connection: Connection, name: str) -> User | None:
    """Match `name` case-insensitively."""
    return _find_user(connection, _USER_BY_NAME, name=name)


def insert_user(connection: Connection, name: str, *, is_owner: bool = False) -> User:
    values = {"name": name, "is_owner": is_owner, "session_key": _generate_session_key()}
    return User(*connection.execute(users.insert().returning(*USER_COLUMNS), values).one())


def get_password_hash(connection: Connection, user_id: int) -> str | None:
    password_hash: str | None = connection.scalar(sa.select(users.c.password_hash).filter_by(id=user_id))
    return password_hash


def replace_password(connection: Connection, user_id: int, password_hash: str | None) -> User:
    """Set or clear the password, and invalidate the user's invitation and sessions."""
    delete_invitation(connection, user_id)
    connection.execute(users.update().filter_by(id=user_id).values(password_hash=password_hash))
    return invalidate_sessions(connection, user_id)


def insert_session(connection: Connection, user_id: int, digest: str) -> None:
    connection.execute(sessions.insert().values(digest=digest, user_id=user_id))


def delete_session(connection: Connection, digest: str) -> None:
    connection.execute(sessions.delete().filter_by(digest=digest))


def delete_expired_sessions(connection: Connection, cutoff: datetime) -> None:
    connection.execute(sessions.delete().where(sessions.c.created_at <= cutoff))


def invalidate_sessions(connection: Connection, user_id: int) -> User:
    """Delete the user's sessions, and return the user with a new `session_key`."""
    connection.execute(sessions.delete().filter_by(user_id=user_id))
    update = users.update().filter_by(id=user_id).values(session_key=_generate_session_key())
    return User(*connection.execute(update.returning(*USER_COLUMNS)).one())


def insert_token(connection: Connection, user_id: int, digest: str, label: str) -> None:
    connection.execute(tokens.insert().values(user_id=user_id, digest=digest, label=label))


def list_tokens(connection: Connection, user_id: int) -> Sequence[ApiToken]:
    """Return the user's API tokens, newest first."""
    query = sa.select(*tokens.c[ApiToken._fields]).filter_by(user_id=user_id).order_by(tokens.c.id.desc())
    return [ApiToken(*row) for row in connection.execute(query)]


def delete_token(connection: Connection, user_id: int, token_id: int) -> bool:
    """Return whether the user had the token."""
    return bool(connection.execute(tokens.delete().filter_by(id=token_id, user_id=user_id)).rowcount)


def delete_user_tokens(connection: Connection, user_id: int) -> None:
    connection.execute(tokens.delete().filter_by(user_id=user_id))


def replace_invitation(connection: Connection, user_id: int, inviter_id: int, digest: str) -> None:
    delete_invitation(connection, user_id)
    connection.execute(invitations.insert(), {"user_id": user_id, "inviter_id": inviter_id, "digest": digest})


def delete_invitation(connection: Connection, user_id: int) -> None:
    connection.execute(invitations.delete().filter_by(user_id=user_id))


def find_invitation_by_user(connection: Connection, user_id: int) -> Invitation | None:
    return _find_invitation(connection, user_id=user_id)


def find_invitation_by_digest(connection: Connection, digest: str) -> Invitation | None:
    return _find_invitation(connection, digest=digest)


def _find_invitation(connection: Connection, **key: Any) -> Invitation | None:
    if (row := connection.execute(sa.select(invitations).filter_by(**key)).first()) is None:
        return None
    invitee, inviter = (
        User(*connection.execute(_USER_BY_ID, {"id": user_id}).one()) for user_id in (row.user_id, row.inviter_id)
    )
    return Invitation(invitee, inviter, row.created_at)


def get_or_create_secret_key(connection: Connection) -> str:
    """Return the key that signs cookies and sign-in links. `connection` must be a write transaction."""
    key: str | None = connection.scalar(sa.select(work.secrets.c.value).filter_by(name="key"))
    if key is None:
        key = secrets.token_hex(32)
        connection.execute(work.secrets.insert().values(name="key", value=key))
    return key
