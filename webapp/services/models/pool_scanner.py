"""The candidate pools of active learning.

Only a pool is scored, a few more sentences after each query, so the cost does not grow with the corpus.
"""

from functools import partial

from cachetools import LRUCache

from webapp.db.database import Connection
from webapp.db.queries import queue
from webapp.db.queries.queue import QueueFilter
from webapp.learning.active_learning import RESERVED_RANDOM_KEY_LIMIT, CandidatePool
from webapp.learning.model import ProjectModel
from webapp.learning.windows import MAX_WINDOW_CHARACTERS

INITIAL_SCAN_SIZE = 150  # sentences scored before the first query
MAX_SCANNERS = 32


class PoolScanner:
    """A pool, filled from a cursor in the random order. The cursor wraps around, which renews stale utilities."""

    def __init__(self, queue_filter: QueueFilter) -> None:
        self.pool = CandidatePool()
        self._queue_filter, self._cursor = queue_filter, RESERVED_RANDOM_KEY_LIMIT

    def score_next_batch(self, connection: Connection, model: ProjectModel, count: int) -> bool:
        """Score the next `count` available sentences. Return False if the cursor wrapped around."""
        rows = queue.list_candidates(connection, self._queue_filter, self._cursor, count, MAX_WINDOW_CHARACTERS)
        has_more = len(rows) == count
        self._cursor = rows[-1].shuffle if has_more else RESERVED_RANDOM_KEY_LIMIT
        self.pool.score_candidates(model, {row.id: row.text for row in rows})
        self.pool.trim_candidates()
        return has_more

    def query_next(self, connection: Connection, model: ProjectModel, excluded_id: int | None = None) -> int | None:
        """Return the most useful available sentence other than `excluded_id`. An empty pool is filled first."""
        filter_available = partial(self._filter_available, connection, excluded_id)
        if (sentence_id := self.pool.query_next(model, filter_available)) is None and not self.pool.candidates:
            self.score_next_batch(connection, model, INITIAL_SCAN_SIZE)
            sentence_id = self.pool.query_next(model, filter_available)
        return sentence_id

    def prepare_batch(self, connection: Connection, model: ProjectModel) -> None:
        self.pool.prepare_batch(model, partial(self._filter_available, connection, None))

    def _filter_available(self, connection: Connection, excluded_id: int | None, sentence_ids: list[int]) -> list[int]:
        available_ids = queue.filter_available(connection, self._queue_filter, sentence_ids)
        return [sentence_id for sentence_id in available_ids if sentence_id != excluded_id]


class PoolScanners:
    """A project's scanners: one for each queue filter, since annotators' assignments and filters differ."""

    def __init__(self) -> None:
        # Shared, or the scans of a whole team would slow every save. By `time.monotonic`.
        self.next_scan_time = 0.0
        self._scanners: LRUCache[QueueFilter, PoolScanner] = LRUCache(MAX_SCANNERS)
        self._latest: PoolScanner | None = None
        self._is_latest_scheduled = True

    def query_next(
        self, connection: Connection, model: ProjectModel, queue_filter: QueueFilter, excluded_id: int | None
    ) -> int | None:
        if (scanner := self._scanners.get(queue_filter)) is None:
            scanner = self._scanners[queue_filter] = PoolScanner(queue_filter)
            if self._latest:
                scanner.pool.copy_top_candidates(self._latest.pool, INITIAL_SCAN_SIZE)
        self._latest, self._is_latest_scheduled = scanner, False
        return scanner.query_next(connection, model, excluded_id)

    def pop_last_queried(self) -> PoolScanner | None:
        """Return the scanner of the latest query, or None if there was no query since the previous call."""
        was_scheduled, self._is_latest_scheduled = self._is_latest_scheduled, True
        return None if was_scheduled else self._latest
