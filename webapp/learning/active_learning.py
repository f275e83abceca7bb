"""Pool-based active learning: uncertainty sampling, normalised by annotation cost."""

import heapq
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from webapp.learning.model import ProjectModel

# One sentence in this many is random, which gives an unbiased sample for reporting accuracy. Active learning skips
# the first tenth of the random order, or it would remove the hardest sentences from that sample.
RANDOM_SAMPLE_INTERVAL = 10
RESERVED_RANDOM_KEY_LIMIT = 2**31 // RANDOM_SAMPLE_INTERVAL
POOL_SIZE = 3000  # candidates kept, whatever the size of the corpus
# Utilities go stale as the model trains, so a shortlist is rescored and its best few are served in turn. Scoring
# twelve sentences at once costs far less than scoring them one by one.
SHORTLIST_SIZE, QUERY_BATCH_SIZE = 12, 4
DIVERSITY_WINDOW = 100  # a candidate is skipped if half its shingles occur in one of this many latest queries


AvailabilityFilter = Callable[[list[int]], Collection[int]]  # returns the sentence ids that can still be served


class PoolCandidate(NamedTuple):
    utility: float
    text: str


def _hash_shingles(text: str) -> set[int]:
    return {hash(text[start : start + 8]) for start in range(max(1, len(text) - 7))}


class CandidatePool:
    """The highest-utility sentences among those scored so far."""

    def __init__(self) -> None:
        self.candidates: dict[int, PoolCandidate] = {}
        self._batch: list[tuple[int, set[int]]] = []  # sentence ids, with their shingles
        self._recent_shingles: deque[set[int]] = deque(maxlen=DIVERSITY_WINDOW)
        self._shingle_union: set[int] = set()  # a superset of `_recent_shingles`, rebuilt once in each window
        self._query_count = 0

    def score_candidates(self, model: ProjectModel, texts: Mapping[int, str], *, use_cache: bool = False) -> None:
        """Add or rescore `texts`, which maps sentence ids to text."""
        for sentence_id, utility in model.score_uncertainty(texts, use_cache=use_cache).items():
            self.candidates[sentence_id] = PoolCandidate(utility, texts[sentence_id])

    def copy_top_candidates(self, other: CandidatePool, count: int) -> None:
        """Copy the `count` highest-utility candidates of `other`."""
        self.candidates |= {
            sentence_id: other.candidates[sentence_id] for sentence_id in other._get_top_ids(count, other.candidates)
        }

    def trim_candidates(self) -> None:
        if len(self.candidates) > POOL_SIZE * 1.1:
            self.candidates = {
                sentence_id: self.candidates[sentence_id]
                for sentence_id in self._get_top_ids(POOL_SIZE, self.candidates)
            }

    def query_next(self, model: ProjectModel, filter_available: AvailabilityFilter = set) -> int | None:
        """Remove and return the best available sentence id, or None if the batch is empty or all near-duplicates."""
        if (sentence_id := self._pop_next(filter_available)) is not None:
            return sentence_id
        self.prepare_batch(model, filter_available)
        return self._pop_next(set)

    def prepare_batch(self, model: ProjectModel, filter_available: AvailabilityFilter) -> None:
        """Rescore the shortlist and select the next batch, unless a batch is pending."""
        if self._batch:
            return
        shortlist: list[int] = []
        while self.candidates and not shortlist:
            shortlist = self._drop_unavailable(self._get_top_ids(SHORTLIST_SIZE, self.candidates), filter_available)
        self.score_candidates(
            model, {sentence_id: self.candidates[sentence_id].text for sentence_id in shortlist}, use_cache=True
        )
        self._batch = [
            (sentence_id, _hash_shingles(self.candidates[sentence_id].text))
            for sentence_id in self._get_top_ids(QUERY_BATCH_SIZE, shortlist)
        ]

    def _get_top_ids(self, count: int, sentence_ids: Collection[int]) -> list[int]:
        return heapq.nlargest(count, sentence_ids, key=self.candidates.__getitem__)

    def _drop_unavailable(self, sentence_ids: list[int], filter_available: AvailabilityFilter) -> list[int]:
        """Remove unavailable sentences from the pool, and return the rest of `sentence_ids`."""
        for unavailable_id in set(sentence_ids).difference(filter_available(sentence_ids)):
            del self.candidates[unavailable_id]
        return [sentence_id for sentence_id in sentence_ids if sentence_id in self.candidates]

    def _pop_next(self, filter_available: AvailabilityFilter) -> int | None:
        while self._batch:
            sentence_id, shingles = self._batch.pop(0)
            if sentence_id not in self.candidates or not self._drop_unavailable([sentence_id], filter_available):
                continue
            del self.candidates[sentence_id]
            if not self._is_near_duplicate(shingles):
                self._record_query(shingles)
                return sentence_id
        return None

    def _is_near_duplicate(self, shingles: set[int]) -> bool:
        # One intersection rules out most sentences, where comparing with each recent query takes a hundred.
        shared = shingles & self._shingle_union
        return 2 * len(shared) >= len(shingles) and any(
            2 * len(shared & earlier) >= len(shingles) for earlier in self._recent_shingles
        )

    def _record_query(self, shingles: set[int]) -> None:
        self._recent_shingles.append(shingles)
        self._shingle_union |= shingles
        self._query_count += 1
        if self._query_count % DIVERSITY_WINDOW == 0:
            self._shingle_union = set().union(*self._recent_shingles)
