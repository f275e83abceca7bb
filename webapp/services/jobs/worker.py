"""The child process of a job: `python -m webapp.services.jobs.worker DATA_DIRECTORY JOB_ID MODULE:FUNCTION`."""

import os
import pkgutil
import sys
from contextlib import closing, suppress
from pathlib import Path

from webapp.db.queries.jobs import find_job
from webapp.domain.jobs import JobState
from webapp.errors import NaamError
from webapp.services.accounts import accounts
from webapp.services.jobs import jobs
from webapp.services.workspace.process_settings import configure_process
from webapp.services.workspace.shutdown import install_shutdown_handlers
from webapp.services.workspace.workspace import Workspace


def main(data_directory: Path, job_id: int, function_name: str) -> None:
    configure_process()
    install_shutdown_handlers()
    if hasattr(os, "nice"):
        os.nice(10)  # saves have priority
    workspace = Workspace(data_directory, migrate=False)
    # The job's row holds the message of any error that is meant for the user.
    with (
        suppress(NaamError, KeyboardInterrupt),
        closing(workspace),
        workspace.database.acquire_lock(jobs.get_child_lock_name(job_id), wait=True),
    ):
        with workspace.read() as connection:
            project_job = find_job(connection, job_id)
        assert project_job is not None
        user = accounts.find_user_by_id(workspace, project_job.job.user_id)
        assert user is not None
        context, job = jobs.get_job(workspace, user, job_id)
        if job.state is JobState.RUNNING:
            jobs.execute_job(context, job, pkgutil.resolve_name(function_name))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
