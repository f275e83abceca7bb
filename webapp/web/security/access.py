"""Access control. Every view declares its level with `@requires_access`, and one that does not is refused."""

from collections.abc import Callable
from typing import Any, Literal, cast

from flask import current_app, g, request
from flask_login import current_user
from werkzeug.exceptions import Unauthorized

from webapp.domain.states import Role
from webapp.domain.users import User
from webapp.services.accounts.accounts import require_installation_owner
from webapp.services.projects.context import require_context
from webapp.services.workspace.workspace import Workspace

# A role in the URL's project, or: anyone, any authenticated user, the owner of the installation.
AccessLevel = Role | Literal["anyone", "user", "installation"]


def requires_access[View: Callable[..., Any]](access: AccessLevel) -> Callable[[View], View]:
    """Apply directly below the route decorator. With a role, the view gets `context` instead of `project`."""

    def set_access(view: View) -> View:
        view.__dict__["access"] = access
        return view

    return set_access


def get_required_access(endpoint: str) -> AccessLevel:
    if endpoint == "static":
        return "anyone"
    return cast(AccessLevel, current_app.view_functions[endpoint].__dict__["access"])


def get_workspace() -> Workspace:
    return cast(Workspace, current_app.extensions["workspace"])


def get_current_user() -> User:
    return cast(User, current_user.account)


def enforce_access() -> None:
    if request.endpoint is None or (access := get_required_access(request.endpoint)) == "anyone":
        return
    if not current_user.is_authenticated:
        raise Unauthorized()
    if access == "installation":
        require_installation_owner(get_current_user())
    elif access != "user":
        assert request.view_args is not None
        context = require_context(current_user.context, request.view_args.pop("project"))
        g.context = request.view_args["context"] = context
        context.require_role(access)


def add_project_url_default(endpoint: str, values: dict[str, Any]) -> None:
    """Default the `project` argument of `url_for` to the request's project."""
    if "context" in g and "project" not in values and current_app.url_map.is_endpoint_expecting(endpoint, "project"):
        values["project"] = g.context.project.name
