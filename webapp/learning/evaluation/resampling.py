"""Cross-validation folds, bootstrap intervals and paired significance tests.

Each keeps a group (a document or a block of sentences) whole, because adjacent sentences share entities.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES
from webapp.errors import InvalidError
from webapp.learning.evaluation.metrics import MatchCounts
from webapp.text.normalization import normalize_text

RESAMPLE_COUNT = 2000
MAX_BLOCK_SIZE = 50  # sentences
BLOCKS_PER_FOLD = 5
FloatArray = NDArray[np.float64]


def prepare_records(records: Sequence[Record], fold_count: int) -> tuple[list[Record], bool]:
    """Return `records` without custom entity types, and whether they have at least `fold_count` groups.

    With fewer groups, short contiguous blocks replace the groups.
    """
    has_enough_groups = len({record.group for record in records}) >= fold_count
    groups = [record.group for record in records] if has_enough_groups else _assign_blocks(records, fold_count)
    prepared = [
        replace(record, spans=[span for span in record.spans if span.type in ENTITY_TYPES], group=group)
        for record, group in zip(records, groups, strict=True)
    ]
    entity_count = sum(len(record.spans) for record in prepared)
    if len(set(groups)) < fold_count or not entity_count:
        raise InvalidError(
            "This experiment needs at least %(least)s different finished sentences, some with names. "
            "Different sentences: %(sentences)s. Names: %(names)s. Finish or import more sentences first.",
            least=fold_count,
            sentences=len(set(map(get_duplicate_key, records))),
            names=entity_count,
        )
    return prepared, has_enough_groups


def get_duplicate_key(record: Record) -> str:
    return normalize_text(record.text).replace(" ", "")


def _assign_blocks(records: Sequence[Record], fold_count: int) -> list[str]:
    """Return each record's block. A duplicate sentence is in the block of its first occurrence."""
    index_by_key: dict[str, int] = {}
    indices = [index_by_key.setdefault(get_duplicate_key(record), len(index_by_key)) for record in records]
    block_size = max(1, min(MAX_BLOCK_SIZE, len(index_by_key) // (BLOCKS_PER_FOLD * fold_count)))
    return [str(index // block_size) for index in indices]


def assign_folds(records: Sequence[Record], fold_count: int) -> list[int]:
    """Return each record's fold index.

    Folds are contiguous runs of groups, as even in size as the groups allow. scikit-learn's `GroupKFold` would separate
    adjacent groups.
    """
    sizes = Counter(record.group for record in records)
    fold_by_group, fold, fold_size, remaining_size = {}, 0, 0, len(records)
    for index, (group, size) in enumerate(sizes.items()):
        remaining_folds = fold_count - fold
        if (
            fold_size
            and remaining_folds > 1
            and (fold_size + size / 2 > remaining_size / remaining_folds or len(sizes) - index < remaining_folds)
        ):
            fold, fold_size, remaining_size = fold + 1, 0, remaining_size - fold_size
        fold_by_group[group] = fold
        fold_size += size
    return [fold_by_group[record.group] for record in records]


def _to_array(group_counts: Sequence[MatchCounts]) -> FloatArray:
    return np.array([(counts.correct, counts.suggested, counts.gold) for counts in group_counts], np.float64)


def _compute_f1(counts: FloatArray) -> FloatArray:
    """Compute F1 over the last axis of `counts`, which is (correct, suggested, gold)."""
    return 200 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)


@lru_cache(maxsize=1)
def _draw_resamples(group_count: int) -> NDArray[np.uint8]:
    """Return how often each resample contains each group. The fixed seed pairs the resamples of two systems."""
    rng = np.random.default_rng(0)
    draws = (np.bincount(rng.integers(group_count, size=group_count), None, group_count) for _ in range(RESAMPLE_COUNT))
    return np.array([counts.astype(np.uint8) for counts in draws])


def _bootstrap_f1(group_counts: Sequence[MatchCounts]) -> FloatArray:
    return _compute_f1(np.einsum("rg,gc->rc", _draw_resamples(len(group_counts)), _to_array(group_counts)))


def _compute_percentile_interval(values: FloatArray) -> dict[str, float]:
    low, high = np.percentile(values, [2.5, 97.5]).round(2).tolist()
    return {"low": low, "high": high}


def bootstrap_f1_interval(group_counts: Sequence[MatchCounts]) -> dict[str, float]:
    """Return the 95% percentile bootstrap interval of F1, resampling the groups of `group_counts`."""
    return _compute_percentile_interval(_bootstrap_f1(group_counts))


def run_paired_test(baseline: Sequence[MatchCounts], system: Sequence[MatchCounts]) -> dict[str, float]:
    """Return the F1 of `system` minus that of `baseline`, its bootstrap interval, and a two-sided p-value.

    Both arguments have the counts of the same groups in the same order. The p-value is by approximate randomisation.
    """
    baseline_counts, system_counts, rng = _to_array(baseline), _to_array(system), np.random.default_rng(0)
    baseline_total, system_total, deltas = baseline_counts.sum(0), system_counts.sum(0), system_counts - baseline_counts
    difference = float(_compute_f1(system_total) - _compute_f1(baseline_total))
    swapped = np.array([rng.integers(2, size=len(baseline_counts)) @ deltas for _ in range(RESAMPLE_COUNT)])
    is_as_extreme = (
        np.abs(_compute_f1(system_total - swapped) - _compute_f1(baseline_total + swapped)) >= abs(difference) - 1e-9
    )
    return {
        "difference": round(difference, 2),
        **_compute_percentile_interval(_bootstrap_f1(system) - _bootstrap_f1(baseline)),
        "p": round((int(is_as_extreme.sum()) + 1) / (RESAMPLE_COUNT + 1), 4),
    }
