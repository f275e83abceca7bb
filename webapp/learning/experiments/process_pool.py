"""A process pool for independent training runs, with progress reports and cancellation."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from webapp.domain.progress import ProgressCallback
from webapp.errors import NaamError


def _exit_with_parent() -> None:
    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()


def run_in_processes[T](
    tasks: Sequence[Callable[[], T]], worker_count: int | None, progress: ProgressCallback, costs: Sequence[float] = ()
) -> list[T]:
    """Run `tasks` in `worker_count` processes (None: one per core) and return their results in order.

    crfsuite holds the GIL, so threads would not run in parallel. `costs` are the tasks' relative durations, which
    weight `progress`. An exception from a task or from `progress` kills the workers.
    """
    with ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"), _exit_with_parent) as pool:
        try:
            futures = [pool.submit(task) for task in tasks]
            pending, cost_by_future = set(futures), dict(zip(futures, costs or [1] * len(tasks), strict=True))
            while pending:
                finished, pending = wait(pending, timeout=0.5)
                for future in finished:
                    future.result()
                progress(1 - sum(cost_by_future[future] for future in pending) / sum(cost_by_future.values()))
        except BrokenProcessPool as error:
            raise NaamError(
                "A process that was fitting a model was stopped, most likely for lack of memory. "
                "Close other programs, or pass --workers 1."
            ) from error
        except BaseException:
            # Otherwise a cancelled job would wait for every queued task.
            pool.kill_workers()
            raise
    return [future.result() for future in futures]
