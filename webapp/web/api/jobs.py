"""Polling and cancelling jobs."""

from apiflask import APIBlueprint

from webapp.services.jobs import jobs
from webapp.web.common.schemas import JobJson
from webapp.web.security.access import get_current_user, get_workspace, requires_access

blueprint = APIBlueprint("jobs_api", __name__, tag="Jobs", url_prefix="/api/jobs/<int:job_id>")


@blueprint.get("")
@requires_access("user")
@blueprint.output(JobJson)
def get_job(job_id: int) -> JobJson:
    """Get a job's state and progress"""
    return JobJson.from_job(jobs.get_job(get_workspace(), get_current_user(), job_id)[1])


@blueprint.post("/cancel")
@requires_access("user")
@blueprint.output(JobJson)
def cancel_job(job_id: int) -> JobJson:
    """Cancel a job"""
    jobs.cancel_job(*jobs.get_job(get_workspace(), get_current_user(), job_id))
    return JobJson.from_job(jobs.get_job(get_workspace(), get_current_user(), job_id)[1])
