import os
import time
from pathlib import Path

import pytest

from tests.jobs import job_functions
from webapp.db.queries.jobs import insert_job
from webapp.domain.jobs import JobState
from webapp.errors import ConflictError, ForbiddenError
from webapp.services.jobs import jobs


@pytest.fixture(autouse=True)
def _add_tests_to_child_import_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))


def wait_until(context, job, predicate=lambda job: job.state is not JobState.RUNNING):
    for _ in range(1200):
        if predicate(job := jobs.get_job(context.workspace, context.user, job.id)[1]):
            return job
        time.sleep(0.05)
    raise AssertionError(job)


def test_job_runs_in_child_process_and_stores_result(context):
    job = wait_until(context, jobs.start_job(context, "echo", job_functions.echo, {"word": "น่าน"}))
    assert (job.state, job.progress, job.result["word"], job.result["project"]) == ("done", 1, "น่าน", "default")
    assert job.result["pid"] != os.getpid()


def test_failed_job_stores_message_and_cause(context):
    job = wait_until(context, jobs.start_job(context, "fail", job_functions.fail, {}))
    assert (job.state, str(job.error)) == ("failed", "ข่าว.txt: Line 3 is bad.")


def test_crashed_job_is_marked_failed(context):
    job = wait_until(context, jobs.start_job(context, "crash", job_functions.crash, {}))
    assert (job.state, "No saved work was lost" in str(job.error)) == ("failed", True)


def test_running_job_without_locks_is_marked_failed(context):
    with context.write() as connection:
        insert_job(connection, context.project.id, context.user.id, "echo", {})
    assert [job.state for job in jobs.list_recent_jobs(context)] == ["failed"]


@pytest.mark.parametrize("reports_progress", [True, False])
def test_cancel_job_stops_child_with_or_without_progress_calls(context, add_member, reports_progress):
    job = jobs.start_job(context, "wait", job_functions.wait, {"reports_progress": reports_progress})
    wait_until(context, job, lambda job: job.progress > 0)
    with pytest.raises(ConflictError):
        jobs.start_job(context, "wait", job_functions.wait, {})
    with pytest.raises(ForbiddenError):
        jobs.cancel_job(add_member("เมฆ"), job)
    jobs.cancel_job(context, job)
    assert wait_until(context, job).state == "cancelled"


def test_get_job_hides_result_from_other_annotators(context, add_member):
    jobs.run_job(context, "echo", job_functions.echo, {"word": "น่าน"})
    job_id = jobs.get_latest_job(context, "echo").id
    annotator, reviewer = add_member("ฝน"), add_member("ดาว", "reviewer")
    assert jobs.get_job(context.workspace, annotator.user, job_id)[1].result is None
    assert jobs.get_job(context.workspace, reviewer.user, job_id)[1].result["word"] == "น่าน"
