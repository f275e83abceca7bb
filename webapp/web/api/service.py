"""The health check and the OpenAPI document."""

from typing import Any

from apiflask import APIBlueprint
from flask import current_app

from webapp.web.security.access import requires_access

blueprint = APIBlueprint("service_api", __name__, tag="Service")


@blueprint.get("/health")
@requires_access("anyone")
def check_health() -> dict[str, str]:
    """Check that the server is running"""
    return {"status": "ok"}


@blueprint.get("/openapi.json")
@requires_access("anyone")
@blueprint.doc(hide=True)
def get_openapi_spec() -> dict[str, Any]:
    bearer = {"token": {"type": "http", "scheme": "bearer", "description": "From `naam token`."}}
    spec: dict[str, Any] = current_app.spec  # type: ignore[attr-defined]
    return spec | {"security": [{"token": []}], "components": spec["components"] | {"securitySchemes": bearer}}
