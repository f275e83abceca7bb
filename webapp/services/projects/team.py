"""A project's members and their roles."""

from webapp.db.queries import accounts as account_queries
from webapp.db.queries import projects as project_queries
from webapp.db.queries.sentences import apply_review_actions
from webapp.domain.projects import ProjectMember
from webapp.domain.review import Actor, RemoveAssignee
from webapp.domain.states import Role
from webapp.domain.users import User
from webapp.errors import ConflictError, InvalidError, NotFoundError
from webapp.services.accounts import accounts, passwords
from webapp.services.projects.context import ProjectContext, list_project_contexts, open_project
from webapp.services.workspace.workspace import Workspace


class ExistingAccountError(ConflictError):
    """The account `values["name"]` exists, and the caller has not confirmed that it is the same person."""


def list_members(context: ProjectContext) -> list[ProjectMember]:
    """Return the owner of the installation, then the other members by name."""
    with context.read() as connection:
        return project_queries.list_members(connection, context.project.id)


def get_member(context: ProjectContext, user_id: int) -> User:
    for member in list_members(context):
        if member.user.id == user_id:
            return member.user
    raise NotFoundError("That person is not in this project.")


def add_member(context: ProjectContext, name: str, role: Role, *, existing: bool = False) -> tuple[User, str | None]:
    """Add `name` to the project. Return the user, and an invitation key unless they have a password or a valid link.

    Raise ExistingAccountError if an account has that name, in any letter case, unless `existing` is set.
    """
    context.require_role(Role.OWNER)
    existing_user = accounts.find_user_by_name(context.workspace, name)
    user = existing_user or accounts.create_user(context.workspace, name)
    with context.write() as connection:
        if user.is_owner or context.project.id in project_queries.get_roles_by_project(connection, user.id):
            raise ConflictError("%(name)s is already in this project.", name=user.name)
        if existing_user and not existing:
            raise ExistingAccountError(
                "There is already an account %(name)s. Pass --existing if it is the same person, "
                "or choose another name.",
                name=user.name,
            )
        had_invitation = passwords.has_valid_invitation(connection, user)
        project_queries.insert_member(connection, context.project.id, user.id, role)
        if had_invitation and passwords.has_valid_invitation(connection, user):
            return user, None
        if account_queries.get_password_hash(connection, user.id):
            # A password reset link that was withdrawn must not become valid again.
            account_queries.delete_invitation(connection, user.id)
            return user, None
        if existing_user and not passwords.can_reissue_invitation(connection, context.user, user):
            raise ConflictError(
                "%(name)s has no password yet. Add them once they have one, or ask the owner of this installation.",
                name=user.name,
            )
        return user, passwords.create_invitation(connection, context.user, user)


def reissue_invitation(context: ProjectContext, user_id: int) -> tuple[User, str]:
    """Return the member and the key of their new invitation."""
    context.require_role(Role.OWNER)
    user = get_member(context, user_id)
    return user, passwords.reissue_invitation(context.workspace, context.user, user)


def change_role(context: ProjectContext, user_id: int, role: Role) -> None:
    context.require_role(Role.OWNER)
    _get_modifiable_member(context, user_id)
    with context.write() as connection:
        project_queries.update_member_role(connection, context.project.id, user_id, role)


def remove_member(context: ProjectContext, user_id: int) -> User:
    """Remove the user, and release the work that is assigned or returned to them. Their revisions are kept."""
    context.require_role(Role.OWNER)
    user = _get_modifiable_member(context, user_id)
    with context.write() as connection:
        project_queries.delete_member(connection, context.project.id, user_id)
        returned = project_queries.list_returned_sentences(connection, context.project.id, user_id)
        actions = {sentence_id: RemoveAssignee(has_accepted) for sentence_id, has_accepted in returned.items()}
        apply_review_actions(connection, actions, Actor(context.user.id, context.role))
    return user


def close_account(workspace: Workspace, user: User) -> None:
    """Remove `user` from every project, and delete their credentials. Their revisions are kept."""
    owner = accounts.get_or_create_owner(workspace)
    if user.is_owner:
        raise InvalidError("The account that owns this installation cannot be closed.")
    for context in list_project_contexts(workspace, user):
        remove_member(open_project(workspace, owner, context.project.name), user.id)
    with workspace.write() as connection:
        account_queries.delete_user_tokens(connection, user.id)
        account_queries.replace_password(connection, user.id, None)


def _get_modifiable_member(context: ProjectContext, user_id: int) -> User:
    user = get_member(context, user_id)
    if user.is_owner or user.id == context.user.id:
        raise InvalidError("You cannot change your own place in a project, nor that of the installation's owner.")
    return user
