"""The entity memory, which biases the emission scores wherever a phrase that annotators labelled recurs."""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from webapp.learning.crf.inference import Float32Array
from webapp.learning.crf.syllables import find_maximal_ranges, find_trimmed_ranges
from webapp.learning.crf.tags import TagSet, expand_token_ranges, get_tag_index
from webapp.learning.crf.tokens import TokenBatch
from webapp.text.lexicon import BloomFilter
from webapp.text.segmentation.pieces import Indices

OUTSIDE_LABEL = ""  # the label of a phrase that was left unannotated

CONFIRMED_BIAS = 1.2  # for a phrase that was always confirmed, divided among its tokens
PER_TOKEN_BIAS_GAIN = 0.5
REJECTED_BIAS = 1.0
CORRECTED_BIAS = 24.0  # for a phrase that was corrected in the last update; it decays
# A half-life of one update needs 1% fewer corrections than one of four.
CORRECTION_HALF_LIFE = 1.0  # in updates
_DECAYED_UPDATE_COUNT = 1000  # the age at which a correction's bias is negligible
COUNT_SMOOTHING = 0.5  # added to the denominator, so that one confirmation counts for less than many


class MemoryEntry(NamedTuple):
    label_counts: dict[str, int]  # never mutated, so that an undo can restore the previous entry
    corrected_label: str = OUTSIDE_LABEL  # from the latest correction
    corrected_at: int | None = None  # the update count at that time
    overturn_count: int = 0  # corrections later contradicted: such a phrase depends on its context


class PhraseMatches(NamedTuple):
    """Occurrences of known phrases in a batch, as ranges of rows."""

    starts: Indices
    ends: Indices
    hashes: list[int]

    def select_matches(self, indices: Indices) -> PhraseMatches:
        return PhraseMatches(
            self.starts[indices], self.ends[indices], [self.hashes[match_index] for match_index in indices.tolist()]
        )


def find_known_phrases(
    tokens: TokenBatch, bloom_filter: BloomFilter, known_hashes: Container[int], row_limit: int | None = None
) -> PhraseMatches:
    """Return the occurrences of `known_hashes` that start before `row_limit` and lie in no longer occurrence."""
    candidates = bloom_filter.find_candidates(tokens.ngram_hashes[:row_limit])
    starts, lengths = np.divmod(candidates, tokens.ngram_hashes.shape[1])
    hashes = tokens.ngram_hashes[starts, lengths].tolist()
    matches = PhraseMatches(starts, starts + lengths + 1, hashes)
    kept = np.array([index for index, phrase_hash in enumerate(hashes) if phrase_hash in known_hashes], np.intp)
    if len(kept):
        kept = kept[find_trimmed_ranges(tokens.is_space, matches.starts[kept], matches.ends[kept])]
    if len(kept) > 1:
        kept = kept[find_maximal_ranges(matches.starts[kept], matches.ends[kept])]
    return matches.select_matches(kept)


def add_match_bias(scores: Float32Array, matches: PhraseMatches, bias_by_type: Float32Array) -> None:
    """Add `bias_by_type`, of shape (matches, types), to the tags that make each match an entity of each type."""
    rows, match_indices, positions = expand_token_ranges(matches.starts, matches.ends)
    lengths = (matches.ends - matches.starts)[match_indices]
    scales = (1 + PER_TOKEN_BIAS_GAIN * (lengths - 1)) / lengths
    np.add.at(
        scores,
        (rows[:, None], get_tag_index(np.arange(bias_by_type.shape[1]), positions[:, None])),
        bias_by_type[match_indices] * scales[:, None],
    )


def restore_entries[Key, Value](table: dict[Key, Value], previous_values: Mapping[Key, Value | None]) -> None:
    """Write `previous_values` back to `table`. None marks a key that was absent."""
    for key, value in previous_values.items():
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value


class EntityMemory:
    """The labels that annotators gave to phrases, by phrase hash."""

    def __init__(self, entries: dict[int, MemoryEntry] | None = None) -> None:
        self.entries = entries or {}
        self.update_count = 0
        self._bloom_filter = BloomFilter(21)
        self._bloom_filter.add(np.fromiter(self.entries, np.uint64))

    def count_labels(
        self, phrase_labels: Iterable[tuple[int, str]], increment: int = 1
    ) -> dict[int, MemoryEntry | None]:
        """Add `increment` to each (phrase hash, label) count. Return the previous entries, for `restore_entries`."""
        previous_entries: dict[int, MemoryEntry | None] = {}
        for phrase_hash, label in phrase_labels:
            previous_entries.setdefault(phrase_hash, self.entries.get(phrase_hash))
            entry = self.entries.pop(phrase_hash, MemoryEntry({}))
            counts = entry.label_counts | {label: entry.label_counts.get(label, 0) + increment}
            if counts := {label: count for label, count in counts.items() if count > 0}:
                # A correction holds only until an annotator gives another label.
                if entry.corrected_at is not None and (entry.corrected_label != label or increment < 0):
                    entry = MemoryEntry({}, overturn_count=entry.overturn_count + (increment > 0))
                self.entries[phrase_hash] = entry._replace(label_counts=counts)
        self._bloom_filter.add(np.fromiter(previous_entries, np.uint64))
        return previous_entries

    def record_correction(self, phrase_hash: int, label: str) -> None:
        """Record that an annotator corrected this phrase to `label` in the current update."""
        self.entries[phrase_hash] = self.entries[phrase_hash]._replace(
            corrected_label=label, corrected_at=self.update_count
        )

    def record_decayed_correction(self, phrase_hash: int, label: str) -> None:
        """Record a correction that overrides the gazetteers, and adds no bias of its own."""
        self.entries[phrase_hash] = self.entries[phrase_hash]._replace(
            corrected_label=label, corrected_at=self.update_count - _DECAYED_UPDATE_COUNT
        )

    def copy_corrections(self, source: EntityMemory, phrase_hashes: Container[int], types: Iterable[str]) -> None:
        """Copy from `source` the corrections of `phrase_hashes`, as ones whose own bias has decayed.

        A phrase with a label outside `types` is skipped, since the bias has no column for it.
        """
        labels = {*types, OUTSIDE_LABEL}
        copied = {
            phrase_hash: entry._replace(
                label_counts=self.entries.get(phrase_hash, entry).label_counts,
                corrected_at=None if entry.corrected_at is None else self.update_count - _DECAYED_UPDATE_COUNT,
            )
            for phrase_hash, entry in source.entries.items()
            if (entry.corrected_at is not None or entry.overturn_count)
            and phrase_hash in phrase_hashes
            and labels.issuperset([*entry.label_counts, entry.corrected_label])
        }
        self.entries |= copied
        self._bloom_filter.add(np.fromiter(copied, np.uint64))

    def find_matches(self, tokens: TokenBatch, row_limit: int | None = None) -> PhraseMatches:
        return find_known_phrases(tokens, self._bloom_filter, self.entries, row_limit)

    def add_bias(self, scores: Float32Array, matches: PhraseMatches, tags: TagSet) -> None:
        """Bias `scores` in place by the label counts and recent corrections of `matches`."""
        if not matches.hashes:
            return
        column_by_label = {column_label: index for index, column_label in enumerate([*tags.types, OUTSIDE_LABEL])}
        counts, recency = np.zeros((2, len(matches.hashes), len(column_by_label)), np.float32)
        for match_index, phrase_hash in enumerate(matches.hashes):
            entry = self.entries[phrase_hash]
            for label, count in entry.label_counts.items():
                counts[match_index, column_by_label[label]] = count
            if entry.corrected_at is not None:
                decay = CORRECTION_HALF_LIFE / (CORRECTION_HALF_LIFE + self.update_count - entry.corrected_at)
                recency[match_index, column_by_label[entry.corrected_label]] = decay / (1 + entry.overturn_count)
        fractions = counts / (counts.sum(1, keepdims=True) + COUNT_SMOOTHING)
        entity_bias = CONFIRMED_BIAS * fractions[:, :-1] + CORRECTED_BIAS * recency[:, :-1]
        outside_bias = REJECTED_BIAS * fractions[:, -1:] + CORRECTED_BIAS * recency[:, -1:]
        # The counterpart type is biased too, so that context decides between literal and metonymic use.
        add_match_bias(scores, matches, entity_bias @ tags.counterpart_weights - outside_bias)
