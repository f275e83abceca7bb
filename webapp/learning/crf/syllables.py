"""Segmentation into dictionary syllables. Their boundaries fit nearly every entity; word boundaries miss some."""

from collections.abc import Sequence

import numpy as np

from webapp.text.segmentation.pieces import Indices, Mask, PieceShape
from webapp.text.segmentation.words import SegmentationOverrides, SegmentedBatch

MAX_MATCH_SYLLABLES = 24  # syllables


class SyllableBatch:
    """A row indexes the sentences' syllables; a slot also counts the padding between sentences."""

    def __init__(self, texts: Sequence[str], overrides: SegmentationOverrides) -> None:
        self.pieces = pieces = SegmentedBatch(texts)
        is_boundary = pieces.compute_syllable_cuts()
        if overrides.cuts:
            for text, boundaries, first_piece in zip(
                texts, pieces.get_word_boundaries(), pieces.first.tolist(), strict=True
            ):
                if added := overrides.get_added_boundaries(text, boundaries):
                    is_boundary[pieces.offsets.searchsorted(np.array(list(added)) + pieces.offsets[first_piece])] = True
        self.boundaries = np.flatnonzero(is_boundary)  # each slot's start, as a piece index
        self.shapes = pieces.shapes[self.boundaries[:-1]]
        self.is_space = self.shapes == PieceShape.SPACE.value
        self.slots = np.flatnonzero(self.shapes)  # each row's slot
        self.ngram_hashes = pieces.hash_ngrams(self.boundaries, MAX_MATCH_SYLLABLES)


def find_trimmed_ranges(is_space: Mask, starts: Indices, ends: Indices) -> Indices:
    """Return the indices of the ranges that neither start nor end with a space, which their hashes ignore."""
    return np.flatnonzero(~(is_space[starts] | is_space[ends - 1]))


def find_maximal_ranges(starts: Indices, ends: Indices) -> Indices:
    """Return the indices of the ranges that no other contains. The ranges must be sorted by start, then by end."""
    kept = np.flatnonzero(np.append(starts[1:] != starts[:-1], True)[: len(starts)])
    max_ends = np.maximum.accumulate(ends[kept])
    return kept.compress(np.append(True, max_ends[1:] > max_ends[:-1])[: len(kept)])
