"""Browser sessions. Each is a database row, so that signing out also invalidates every copy of its cookie."""

import secrets
from datetime import datetime, timedelta

from webapp.db.queries import accounts as account_queries
from webapp.domain.clock import utc_now
from webapp.domain.users import User
from webapp.errors import ConflictError
from webapp.services.accounts.accounts import hash_token
from webapp.services.workspace.workspace import Workspace

SESSION_LIFETIME = timedelta(days=90)


def get_expiry_cutoff() -> datetime:
    """Return the creation time at or before which a session is expired."""
    return utc_now() - SESSION_LIFETIME


def create_session(workspace: Workspace, user: User) -> str:
    """Return the token of a new session for `user`, and delete expired sessions."""
    token = secrets.token_urlsafe(32)
    with workspace.write() as connection:
        # `session_key` changes with the password, so this rejects a sign-in that raced with a password change.
        if account_queries.find_user_by_id(connection, user.id) != user:
            raise ConflictError("The account %(name)s has just been signed out. Sign in again.", name=user.name)
        account_queries.delete_expired_sessions(connection, get_expiry_cutoff())
        account_queries.insert_session(connection, user.id, hash_token(token))
    return token


def delete_session(workspace: Workspace, token: str) -> None:
    with workspace.write() as connection:
        account_queries.delete_session(connection, hash_token(token))


def sign_out_everywhere(workspace: Workspace, user: User) -> User:
    """Delete every session of `user`, and return the user with a new `session_key`."""
    with workspace.write() as connection:
        return account_queries.invalidate_sessions(connection, user.id)
