"""A user's access to one project: the first argument of most services."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from webapp.db.database import Connection
from webapp.db.queries import projects as project_queries
from webapp.db.queries.projects import ProjectAccess
from webapp.domain.projects import Project
from webapp.domain.states import ROLES, Role
from webapp.domain.users import User
from webapp.errors import ForbiddenError, NotFoundError
from webapp.services.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class ProjectContext:
    """A user, their role and a project, as of the time when the context was created."""

    workspace: Workspace
    project: Project
    user: User
    role: Role

    def read(self) -> AbstractContextManager[Connection]:
        return self.workspace.read()

    def write(self, *, durable: bool = True) -> AbstractContextManager[Connection]:
        return self.workspace.write(durable=durable)

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require_role(self, role: Role) -> None:
        if self.has_role(role):
            return
        if role == Role.OWNER:
            raise ForbiddenError("Only an owner of this project may do that.")
        raise ForbiddenError("Only a reviewer or an owner of this project may do that.")

    def reload(self) -> ProjectContext:
        """Return a context with the current role, entity types and settings."""
        return open_project(self.workspace, self.user, self.project.name)


def build_context(workspace: Workspace, user: User, access: ProjectAccess | None) -> ProjectContext | None:
    """Return None if the project does not exist or `user` is not a member."""
    if access is None or (role := Role.OWNER if user.is_owner else access.role) is None:
        return None
    return ProjectContext(workspace, access.project, user, role)


def require_context(context: ProjectContext | None, project_name: str) -> ProjectContext:
    """Raise the same error for a non-member as for a missing project, so that project names do not leak."""
    if context is None:
        raise NotFoundError("There is no project %(name)s. Check the name.", name=project_name)
    return context


def open_project(workspace: Workspace, user: User, name: str) -> ProjectContext:
    with workspace.read() as connection:
        access = project_queries.find_project_access(connection, user.id, name)
    return require_context(build_context(workspace, user, access), name)


def list_project_contexts(workspace: Workspace, user: User) -> list[ProjectContext]:
    with workspace.read() as connection:
        accesses = project_queries.list_project_access(connection, user.id)
    return [context for access in accesses if (context := build_context(workspace, user, access))]
