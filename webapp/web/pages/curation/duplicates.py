"""The report on duplicate sentences and near-duplicate documents."""

from flask import Blueprint, render_template

from webapp.domain.states import Role
from webapp.services.curation import duplicates
from webapp.services.projects.context import ProjectContext
from webapp.web.security.access import requires_access

blueprint = Blueprint("duplicates", __name__, url_prefix="/projects/<project>/duplicates")


@blueprint.get("")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext) -> str:
    return render_template("curation/duplicates.html", report=duplicates.get_duplicates_report(context))
