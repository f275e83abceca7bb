"""The threads that maintain online models between requests."""

import threading
from collections.abc import Callable
from contextlib import suppress

from webapp.errors import StorageError


class BackgroundTasks:
    """Runs at most one thread for each project and task name."""

    def __init__(self) -> None:
        self._threads: dict[tuple[int, str], threading.Thread] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def start_task(self, project_id: int, name: str, task: Callable[[], None]) -> None:
        """Run `task` in a thread, unless the project's task `name` is still running."""
        with self._lock:
            thread = self._threads.get((project_id, name))
            if not (self._closed.is_set() or (thread and thread.is_alive())):
                thread = threading.Thread(target=_run_task, args=(task,), name=f"naam-{name}", daemon=True)
                self._threads[project_id, name] = thread
                thread.start()

    def pause_task(self, seconds: float) -> bool:
        """Sleep, so that a waiting request can take the model's lock. Return False if the task must end."""
        return not self._closed.wait(seconds)

    def join_tasks(self) -> None:
        with self._lock:
            threads = list(self._threads.values())
        for thread in threads:
            thread.join()

    def close(self) -> None:
        """End every task at its next pause, and wait for it."""
        self._closed.set()
        self.join_tasks()


def _run_task(task: Callable[[], None]) -> None:
    with suppress(StorageError):  # the next request gets the same error, and reports it
        task()
