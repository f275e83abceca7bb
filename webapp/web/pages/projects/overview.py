"""A project's progress, and what to do next."""

from flask import Blueprint, render_template

from webapp.domain.jobs import JobState
from webapp.domain.states import Role
from webapp.services.annotation import queue_summary
from webapp.services.jobs import jobs
from webapp.services.projects import projects
from webapp.services.projects.context import ProjectContext
from webapp.web.security.access import requires_access

blueprint = Blueprint("overview", __name__)


@blueprint.get("/projects/<project>/")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    running = [job for job in jobs.list_recent_jobs(context) if job.state is JobState.RUNNING]
    return render_template(
        "projects/overview.html",
        progress=projects.get_project_progress(context),
        queue=queue_summary.get_queue_summary(context),
        running=running,
    )
