"""Users and their API tokens."""

import hashlib
import secrets
from collections.abc import Sequence

from webapp.db.queries import accounts as account_queries
from webapp.db.queries.accounts import ApiToken
from webapp.domain.resource_names import validate_resource_name
from webapp.domain.users import User
from webapp.errors import ConflictError, ForbiddenError, NotFoundError
from webapp.services.workspace.workspace import Workspace

OWNER_NAME = "owner"


def get_or_create_owner(workspace: Workspace) -> User:
    """Return the owner of the installation, as whom commands run."""
    with workspace.read() as connection:
        if owner := account_queries.find_owner(connection):
            return owner
    with workspace.write() as connection:
        owner = account_queries.find_owner(connection)
        return owner or account_queries.insert_user(connection, OWNER_NAME, is_owner=True)


def require_installation_owner(user: User) -> None:
    if not user.is_owner:
        raise ForbiddenError("Only the owner of this installation may do that.")


def find_user_by_id(workspace: Workspace, user_id: int) -> User | None:
    with workspace.read() as connection:
        return account_queries.find_user_by_id(connection, user_id)


def find_user_by_name(workspace: Workspace, name: str) -> User | None:
    """Match `name` case-insensitively, ignoring surrounding whitespace."""
    get_or_create_owner(workspace)
    if not (name := name.strip()).isprintable():
        return None
    with workspace.read() as connection:
        return account_queries.find_user_by_name(connection, name)


def get_user_by_name(workspace: Workspace, name: str) -> User:
    if user := find_user_by_name(workspace, name):
        return user
    raise NotFoundError("There is no user %(name)s. Add one with `naam user add`.", name=name)


def create_user(workspace: Workspace, name: str) -> User:
    name = validate_resource_name(name)
    get_or_create_owner(workspace)
    with workspace.write() as connection:
        if account_queries.find_user_by_name(connection, name):
            raise ConflictError("There is already a user %(name)s.", name=name)
        return account_queries.insert_user(connection, name)


def hash_token(token: str) -> str:
    """Return the digest that is stored instead of `token`, so that a copy of the database grants no access."""
    return hashlib.sha256(token.encode()).hexdigest()


def create_token(workspace: Workspace, user: User, label: str = "") -> str:
    token = f"naam_{secrets.token_urlsafe(32)}"
    with workspace.write() as connection:
        account_queries.insert_token(connection, user.id, hash_token(token), label)
    return token


def list_tokens(workspace: Workspace, user: User) -> Sequence[ApiToken]:
    with workspace.read() as connection:
        return account_queries.list_tokens(connection, user.id)


def revoke_token(workspace: Workspace, user: User, token_id: int) -> None:
    with workspace.write() as connection:
        if not account_queries.delete_token(connection, user.id, token_id):
            raise NotFoundError("You have no such token. It may have been revoked already.")
