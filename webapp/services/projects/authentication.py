"""Authentication of a request and lookup of its project, in one statement, which needs no transaction."""

from typing import NamedTuple

from webapp.db.queries import projects as project_queries
from webapp.db.queries.projects import Authentication
from webapp.domain.users import User
from webapp.services.accounts.accounts import hash_token
from webapp.services.accounts.sessions import get_expiry_cutoff
from webapp.services.projects.context import ProjectContext, build_context
from webapp.services.workspace.workspace import Workspace


class Principal(NamedTuple):
    user: User
    context: ProjectContext | None  # None unless the user is a member of the requested project


def authenticate_token(workspace: Workspace, token: str, project_name: str | None = None) -> Principal | None:
    with workspace.database.connect() as connection:
        authentication = project_queries.authenticate_token(connection, hash_token(token), project_name)
    return _build_principal(workspace, authentication)


def authenticate_session(workspace: Workspace, token: str, project_name: str | None = None) -> Principal | None:
    digest, cutoff = hash_token(token), get_expiry_cutoff()
    with workspace.database.connect() as connection:
        authentication = project_queries.authenticate_session(connection, digest, cutoff, project_name)
    return _build_principal(workspace, authentication)


def _build_principal(workspace: Workspace, authentication: Authentication | None) -> Principal | None:
    if authentication is None:
        return None
    return Principal(authentication.user, build_context(workspace, authentication.user, authentication.access))
