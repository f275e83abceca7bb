"""Listing and creating projects."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel

from webapp.services.projects import projects
from webapp.services.projects.context import list_project_contexts
from webapp.web.common import forms
from webapp.web.security.access import get_current_user, get_workspace, requires_access

blueprint = Blueprint("projects", __name__)


class ProjectForm(BaseModel):
    name: str = ""


@blueprint.get("/")
@requires_access("user")
def show_page() -> str:
    project_summaries = [
        (context, projects.get_project_progress(context))
        for context in list_project_contexts(get_workspace(), get_current_user())
    ]
    return render_template("projects/list.html", project_summaries=project_summaries)


@blueprint.post("/")
@requires_access("installation")
def create_project() -> ResponseReturnValue:
    with forms.flash_errors():
        context = projects.create_project(get_workspace(), get_current_user(), forms.parse_form(ProjectForm).name)
        return redirect(url_for("overview.show_page", project=context.project.name))
    return show_page(), 422
