"""Editing a project's entity types, and deleting the project."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field

from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.states import Role
from webapp.errors import InvalidError
from webapp.services.models import project_deletion
from webapp.services.projects import projects
from webapp.services.projects.context import ProjectContext
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("settings", __name__, url_prefix="/projects/<project>/settings")


class EntityTypeForm(BaseModel):
    entity_type: str = Field("", alias="code")


class DeletionForm(BaseModel):
    name: str = ""


@blueprint.get("")
@requires_access(Role.OWNER)
def show_page(context: ProjectContext) -> str:
    return render_template("projects/settings.html", built_in=ENTITY_TYPES)


@blueprint.post("/types")
@requires_access(Role.OWNER)
def add_type(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        projects.add_entity_type(context, forms.parse_form(EntityTypeForm).entity_type)
    return redirect(url_for(".show_page"))


@blueprint.post("/types/remove")
@requires_access(Role.OWNER)
def remove_type(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        projects.remove_entity_type(context, forms.parse_form(EntityTypeForm).entity_type)
    return redirect(url_for(".show_page"))


@blueprint.post("/delete")
@requires_access(Role.OWNER)
def delete_project(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        if forms.parse_form(DeletionForm).name.strip() != context.project.name:
            raise InvalidError("That is not this project's name, so nothing was deleted.")
        project_deletion.delete_project(context)
        flash(_("The project %(name)s is deleted.", name=context.project.name), "success")
        return redirect(url_for("projects.show_page"))
    return redirect(url_for(".show_page"))
