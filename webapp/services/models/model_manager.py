"""The owner of a workspace's online models and of their background threads."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from cachetools import LRUCache

from webapp.db.database import Connection
from webapp.learning.model import ProjectModel
from webapp.services.models import embedding_prefetch
from webapp.services.models.background_tasks import BackgroundTasks
from webapp.services.models.online_model import LogTail, OnlineModel
from webapp.services.models.pool_scanner import PoolScanner
from webapp.services.projects.context import ProjectContext
from webapp.services.workspace.workspace import Workspace

MAX_LOADED_PROJECTS = 3  # each takes about 50 MB
SCAN_BATCH_COUNT, SCAN_BATCH_SIZE = 10, 12  # of one background scan; a request may wait for one batch
SCAN_IDLE_FACTOR = 10  # the pause after a scan, as a multiple of its working time
PREPARE_DELAY_SECONDS = 0.15  # by then the page has been rendered


class ModelManager:
    """A workspace component. Using a model starts no thread: only `schedule_background_work` does."""

    def __init__(self) -> None:
        self._models: LRUCache[int, OnlineModel] = LRUCache(MAX_LOADED_PROJECTS)
        self._lock = threading.Lock()
        self._tasks = BackgroundTasks()

    def read_log_tail(self, connection: Connection, project_id: int) -> LogTail:
        return self._get_online_model(project_id).read_log_tail(connection, project_id)

    @contextmanager
    def acquire_model(
        self, context: ProjectContext, log: LogTail | None = None, *, wait: bool = False
    ) -> Iterator[OnlineModel]:
        """Lock and refresh the project's model; see `OnlineModel.refresh`. Never call it in a write transaction."""
        online = self._get_online_model(context.project.id)
        with online.lock:
            online.refresh(context, log, wait=wait)
            yield online

    def schedule_background_work(self, context: ProjectContext) -> None:
        """Start the work that earlier use of the project's model has made due. It opens no transaction."""
        online = self._get_online_model(context.project.id)
        start_task = partial(self._tasks.start_task, context.project.id)
        if online.has_backlog or online.is_checkpoint_due:
            start_task("replay" if online.has_backlog else "checkpoint", partial(self._catch_up, context, online))
        if scanner := online.scanners.pop_last_queried():
            start_task("prepare", partial(self._prepare_next_save, context, online, scanner, online.change_number))
            if time.monotonic() > online.scanners.next_scan_time:
                start_task("scan", partial(self._scan_candidates, context, online, scanner))
        if online.needs_cached_embeddings and time.monotonic() >= online.next_prefetch_time:
            online.next_prefetch_time = time.monotonic() + embedding_prefetch.POLL_INTERVAL_SECONDS
            start_task(embedding_prefetch.JOB_KIND, partial(_prefetch_embeddings, context, online))

    def wait_for_background_work(self) -> None:
        self._tasks.join_tasks()

    def unload_project(self, project_id: int) -> None:
        """Unload the project's model. Its threads end without writing anything more."""
        with self._lock:
            online = self._models.pop(project_id, None)
        if online:
            with online.lock:
                online.unload()

    def close(self) -> None:
        self._tasks.close()
        for project_id in list(self._models):
            self.unload_project(project_id)

    def _get_online_model(self, project_id: int) -> OnlineModel:
        with self._lock:
            if project_id not in self._models:
                self._models[project_id] = OnlineModel()
            return self._models[project_id]

    def _catch_up(self, context: ProjectContext, online: OnlineModel) -> None:
        while self._tasks.pause_task(0.005):
            with online.lock:
                if not online.catch_up(context):
                    return

    def _prepare_next_save(
        self, context: ProjectContext, online: OnlineModel, scanner: PoolScanner, change_number: int
    ) -> None:
        """While the annotator reads, do the part of the next save that does not depend on the annotation."""
        if self._tasks.pause_task(PREPARE_DELAY_SECONDS):
            with online.lock:
                if online.is_loaded and online.change_number == change_number:
                    online.model.prepare_update()
                    with context.read() as connection:
                        scanner.prepare_batch(connection, online.model)

    def _scan_candidates(self, context: ProjectContext, online: OnlineModel, scanner: PoolScanner) -> None:
        working_seconds, has_more = 0.0, True
        for _ in range(SCAN_BATCH_COUNT):
            if not (has_more and self._tasks.pause_task(0.01)):
                break
            with online.lock:
                if not online.is_loaded:
                    return
                start_time = time.monotonic()
                with context.read() as connection:
                    has_more = scanner.score_next_batch(connection, online.model, SCAN_BATCH_SIZE)
                working_seconds += time.monotonic() - start_time
        online.scanners.next_scan_time = time.monotonic() + SCAN_IDLE_FACTOR * working_seconds


def _prefetch_embeddings(context: ProjectContext, online: OnlineModel) -> None:
    with online.lock:
        if not online.is_loaded:
            return
        spec, cache = online.model.encoder_spec, online.model.embedding_cache
    if spec and cache:
        embedding_prefetch.start_prefetch_if_needed(context, spec, cache)


def get_model_manager(workspace: Workspace) -> ModelManager:
    return workspace.get_component(ModelManager)


def read_log_tail(connection: Connection, context: ProjectContext) -> LogTail:
    """Read, in the caller's transaction, what the model needs to refresh without a transaction of its own.

    A tail from a write transaction may be used only after the commit.
    """
    return get_model_manager(context.workspace).read_log_tail(connection, context.project.id)


def acquire_online_model(
    context: ProjectContext, log: LogTail | None = None, *, wait: bool = False
) -> AbstractContextManager[OnlineModel]:
    return get_model_manager(context.workspace).acquire_model(context, log, wait=wait)


def schedule_background_work(context: ProjectContext) -> None:
    get_model_manager(context.workspace).schedule_background_work(context)


def load_model_copy(context: ProjectContext) -> ProjectModel:
    """Return a private copy of the online model that has learned every change, for a command or a job."""
    online = OnlineModel()
    online.refresh(context, wait=True)
    if online.load_error:
        raise online.load_error
    return online.model
