import multiprocessing
import multiprocessing.connection
import os
import time
from functools import partial

import pytest

from webapp.domain.progress import ignore_progress
from webapp.errors import NaamError
from webapp.learning.experiments.process_pool import run_in_processes


def test_run_in_processes_reports_killed_worker():
    with pytest.raises(NaamError, match="lack of memory"):
        run_in_processes([partial(os._exit, 1)], 1, ignore_progress)


def test_run_in_processes_returns_results_in_task_order():
    assert run_in_processes([partial(pow, 2, exponent) for exponent in range(4)], 2, ignore_progress) == [1, 2, 4, 8]


def test_run_in_processes_kills_workers_on_cancellation():
    workers = []

    def cancel(_fraction):
        workers.extend(set(multiprocessing.active_children()) - earlier_children)
        raise KeyboardInterrupt

    earlier_children = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt):
        run_in_processes([partial(time.sleep, 60)] * 2, 1, cancel)
    (worker,) = workers
    assert multiprocessing.connection.wait([worker.sentinel], timeout=30)
