"""The app factory."""

import importlib
import mimetypes
import pkgutil
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

import orjson
from apiflask import APIFlask
from flask.json.provider import DefaultJSONProvider
from werkzeug.routing import IntegerConverter, Map

from webapp import resources
from webapp.domain.limits import MAX_ID
from webapp.services.workspace.workspace import Workspace
from webapp.web import api, pages
from webapp.web.common import error_handlers, i18n, navigation, template_helpers
from webapp.web.security import access, middleware
from webapp.web.server.network_sharing import SharingManager


class _OrjsonProvider(DefaultJSONProvider):
    """Faster than `json`, and rejects lone surrogates, which cannot be stored."""

    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return orjson.dumps(
            obj, default=self.default, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
        ).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return orjson.loads(s or b"null")  # a call whose fields are all optional may have no body


class _IdConverter(IntegerConverter):
    def __init__(self, map: Map) -> None:
        super().__init__(map, max=MAX_ID)


def create_app(workspace: Workspace, hosts: Sequence[str] = (), *, https: bool = False) -> APIFlask:
    """Create the app. `hosts` are the trusted host names, besides those of the loopback interface."""
    # Windows reads these from its registry, where they are often wrong, and a module with a wrong type won't run.
    for mime_type, suffix in (
        ("text/javascript", ".js"),
        ("text/css", ".css"),
        ("image/svg+xml", ".svg"),
        ("font/woff2", ".woff2"),
    ):
        mimetypes.add_type(mime_type, suffix)
    app = APIFlask(
        "webapp",
        title="Naam",
        version=version("thai-naam"),
        enable_openapi=False,  # its own docs page loads from another host
        template_folder=str(resources.TEMPLATES),
        static_folder=str(resources.STATIC),
    )
    app.json = _OrjsonProvider(app)
    app.url_map.converters["int"] = _IdConverter
    app.extensions["workspace"] = workspace
    app.extensions["sharing"] = SharingManager(workspace, partial(create_app, workspace, https=True))
    i18n.register_i18n(app)
    middleware.register_security(app, workspace.get_secret_key(), hosts, https=https)
    error_handlers.register_error_handlers(app)
    template_helpers.register_template_helpers(app)
    app.context_processor(navigation.build_template_context)
    app.url_defaults(access.add_project_url_default)
    for package in (pages, api):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.ispkg:
                app.register_blueprint(importlib.import_module(module.name).blueprint)
    return app
