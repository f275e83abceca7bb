"""Passwords, and the invitation links with which users set one."""

import secrets
import unicodedata
from datetime import timedelta

from webapp.db.database import Connection
from webapp.db.queries import accounts as account_queries
from webapp.db.queries.accounts import Invitation
from webapp.db.queries.projects import get_roles_by_project
from webapp.domain.clock import utc_now
from webapp.domain.states import Role
from webapp.domain.users import User
from webapp.errors import ForbiddenError, InvalidError, NotFoundError
from webapp.services.accounts import accounts
from webapp.services.workspace.workspace import Workspace

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 10, 200
INVITATION_DAYS = 7


def has_password(workspace: Workspace, user: User) -> bool:
    return _get_password_hash(workspace, user) is not None


def authenticate_user(workspace: Workspace, name: str, password: str) -> User | None:
    """Return the user called `name`, if `password` is theirs."""
    from werkzeug.security import check_password_hash  # slow to import, and most commands do not need it

    user = accounts.find_user_by_name(workspace, name)
    if user and (password_hash := _get_password_hash(workspace, user)):
        return user if check_password_hash(password_hash, _normalize_password(password)) else None
    _hash_password(password)  # so that the response time does not reveal which names exist
    return None


def change_password(workspace: Workspace, user: User, current_password: str, new_password: str) -> User:
    """Set the password and end every session. The caller signs the returned user in again."""
    if has_password(workspace, user) and not authenticate_user(workspace, user.name, current_password):
        raise InvalidError("That is not your current password. Nothing was changed.")
    password_hash = _hash_password(_validate_password(user, new_password))
    with workspace.write() as connection:
        return account_queries.replace_password(connection, user.id, password_hash)


def reissue_invitation(workspace: Workspace, inviter: User, user: User) -> str:
    """Return the key of a new invitation for an existing account. It replaces any earlier one."""
    with workspace.write() as connection:
        if not can_reissue_invitation(connection, inviter, user):
            raise ForbiddenError(
                "Only the owner of this installation can make a new link for %(name)s.", name=user.name
            )
        return create_invitation(connection, inviter, user)


def create_invitation(connection: Connection, inviter: User, user: User) -> str:
    if not _can_grant_access(connection, inviter, user):
        raise InvalidError("%(name)s is in no project. Add them to one with `naam user add`.", name=user.name)
    key = secrets.token_urlsafe(24)
    account_queries.replace_invitation(connection, user.id, inviter.id, accounts.hash_token(key))
    return key


def can_reissue_invitation(connection: Connection, inviter: User, user: User) -> bool:
    """Return whether `inviter` owns the installation, or made the invitation of `user` and can still grant it."""
    if inviter.is_owner:
        return True
    invitation = account_queries.find_invitation_by_user(connection, user.id)
    return bool(invitation and invitation.inviter.id == inviter.id and _can_grant_access(connection, inviter, user))


def has_valid_invitation(connection: Connection, user: User) -> bool:
    invitation = account_queries.find_invitation_by_user(connection, user.id)
    return invitation is not None and _is_valid(connection, invitation)


def get_invited_user(workspace: Workspace, key: str) -> User:
    with workspace.read() as connection:
        return _load_invited_user(connection, key)


def accept_invitation(workspace: Workspace, key: str, password: str) -> User:
    """Set the invited user's password, and delete the invitation."""
    password_hash = _hash_password(_validate_password(get_invited_user(workspace, key), password))
    with workspace.write() as connection:
        return account_queries.replace_password(connection, _load_invited_user(connection, key).id, password_hash)


def _can_grant_access(connection: Connection, inviter: User, user: User) -> bool:
    """Return whether `user` is in at least one project, and only in projects that `inviter` owns.

    Whoever creates an invitation can use it, and it opens the account in all its projects. Roles can change after it
    is created, so this is also checked when it is used.
    """
    if user.is_owner:
        return inviter.is_owner
    granted_ids, inviter_roles = (get_roles_by_project(connection, account.id) for account in (user, inviter))
    return bool(granted_ids) and (
        inviter.is_owner or all(inviter_roles.get(project_id) is Role.OWNER for project_id in granted_ids)
    )


def _is_valid(connection: Connection, invitation: Invitation) -> bool:
    is_unexpired = invitation.created_at > utc_now() - timedelta(days=INVITATION_DAYS)
    return is_unexpired and _can_grant_access(connection, invitation.inviter, invitation.invitee)


def _load_invited_user(connection: Connection, key: str) -> User:
    invitation = account_queries.find_invitation_by_digest(connection, accounts.hash_token(key))
    if invitation and _is_valid(connection, invitation):
        return invitation.invitee
    raise NotFoundError(
        "This link was used already, was withdrawn, or is over %(days)s days old. "
        "Sign in with your password, or ask for a new link.",
        days=INVITATION_DAYS,
    )


def _get_password_hash(workspace: Workspace, user: User) -> str | None:
    with workspace.read() as connection:
        return account_queries.get_password_hash(connection, user.id)


def _validate_password(user: User, password: str) -> str:
    is_user_name = password.strip().casefold() == user.name.casefold()
    if is_user_name or not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InvalidError(
            "Choose a password of %(shortest)s to %(longest)s characters that is not your name.",
            shortest=MIN_PASSWORD_LENGTH,
            longest=MAX_PASSWORD_LENGTH,
        )
    return password


def _normalize_password(password: str) -> str:
    """Truncate overlong input and apply NFKC, because keyboards type ำ as either one code point or two."""
    return unicodedata.normalize("NFKC", password[: 2 * MAX_PASSWORD_LENGTH + 1])


def _hash_password(password: str) -> str:
    from werkzeug.security import generate_password_hash

    return generate_password_hash(_normalize_password(password), "scrypt")
