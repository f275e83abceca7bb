"""Creation of projects, their entity types and their progress."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from unicodedata import normalize

from webapp.db.database import Connection
from webapp.db.queries import projects as project_queries
from webapp.domain.projects import ProjectProgress
from webapp.domain.resource_names import MAX_RESOURCE_NAME_LENGTH, validate_resource_name
from webapp.domain.scheme import ENTITY_TYPES, UNTYPED
from webapp.domain.states import Role
from webapp.domain.users import User
from webapp.errors import ConflictError, InvalidError, TooLargeError
from webapp.services.accounts.accounts import require_installation_owner
from webapp.services.projects.context import ProjectContext, open_project
from webapp.services.workspace.workspace import Workspace

MAX_TYPES = 200
_RESERVED_TYPE_NAMES = (UNTYPED, "ALL")


def create_project(workspace: Workspace, user: User, name: str) -> ProjectContext:
    require_installation_owner(user)
    name = validate_resource_name(name)
    with workspace.write() as connection:
        if project_queries.find_project_access(connection, user.id, name):
            raise ConflictError("There is already a project %(name)s.", name=name)
        project_id = project_queries.insert_project(connection, name, ENTITY_TYPES)
        project_queries.insert_member(connection, project_id, user.id, Role.OWNER)
    return open_project(workspace, user, name)


def open_or_create_project(workspace: Workspace, user: User, name: str) -> ProjectContext:
    with suppress(ConflictError):
        return create_project(workspace, user, name)
    return open_project(workspace, user, name.strip())


def find_equivalent_type(entity_types: Collection[str], name: str) -> str | None:
    """Return `name` if `entity_types` has it, else the first type that differs from it only in case or width."""
    if name in entity_types:
        return name
    key = normalize("NFKC", name).casefold()
    return next((entity_type for entity_type in entity_types if normalize("NFKC", entity_type).casefold() == key), None)


def add_entity_type(context: ProjectContext, entity_type: str) -> None:
    context.require_role(Role.OWNER)
    with context.write() as connection:
        entity_type = entity_type.strip()
        existing = find_equivalent_type(project_queries.get_project(connection, context.project.id).types, entity_type)
        if existing:
            raise ConflictError(
                "This project already has the type %(existing)s. Use it, or choose a name that differs from %(type)s "
                "by more than capitals.",
                existing=existing,
                type=entity_type,
            )
        add_entity_types(connection, context.project.id, [entity_type])


def add_entity_types(connection: Connection, project_id: int, new_types: Iterable[str]) -> None:
    """Append those of `new_types` that the project lacks, in the caller's write transaction."""
    entity_types = list(dict.fromkeys([*project_queries.get_project(connection, project_id).types, *new_types]))
    for entity_type in entity_types:
        if (
            entity_type in _RESERVED_TYPE_NAMES
            or not 0 < len(entity_type) <= MAX_RESOURCE_NAME_LENGTH
            or not entity_type.isprintable()
            or entity_type != entity_type.strip()
        ):
            raise InvalidError(
                "%(type)r cannot be the name of a type. Choose another.", type=entity_type[:MAX_RESOURCE_NAME_LENGTH]
            )
    if len(entity_types) > MAX_TYPES:
        raise TooLargeError("A project may have at most %(limit)s types.", limit=MAX_TYPES)
    project_queries.set_entity_types(connection, project_id, entity_types)


def remove_entity_type(context: ProjectContext, entity_type: str) -> None:
    context.require_role(Role.OWNER)
    project_id = context.project.id
    if entity_type in ENTITY_TYPES:
        raise ConflictError("%(type)s is one of the five built-in types, which cannot be removed.", type=entity_type)
    with context.write() as connection:
        if mention_count := project_queries.count_mentions_of_type(connection, project_id, entity_type):
            raise ConflictError(
                "Names that still have the type %(type)s: %(count)s. Retype or delete them in the concordance first.",
                type=entity_type,
                count=mention_count,
            )
        current_types = project_queries.get_project(connection, project_id).types
        project_queries.set_entity_types(
            connection, project_id, [name for name in current_types if name != entity_type]
        )


def get_project_progress(context: ProjectContext) -> ProjectProgress:
    with context.read() as connection:
        return project_queries.get_project_progress(connection, context.project.id, context.user.id)
