"""Thai word segmentation: Viterbi search over dictionary words with unigram costs, linear in the text length.

Words cover their sentence completely, so a run of whitespace is a word too.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from webapp.domain.spans import Range
from webapp.text.lexicon import LexiconFlags, load_lexicon
from webapp.text.segmentation.pieces import Indices, Mask, PieceBatch, PieceShape

_MAX_WORD_PIECES = 12
_MAX_OVERRIDE_LENGTH = 80  # characters
BATCH_CHARACTERS = 30_000  # characters: enough to amortize NumPy's overhead, and few enough for the CPU cache
_UNKNOWN_PIECE_COST = 150  # on the scale of `Lexicon.cost`
_CAN_FOLLOW_FULL_STOP = np.isin(list(PieceShape), [PieceShape.EDGE, PieceShape.SPACE, PieceShape.DOT])


class SegmentationOverride(NamedTuple):
    """A substring that an annotator segmented differently from the dictionary. `cuts` are offsets into `text`."""

    text: str
    cuts: tuple[int, ...]


class SegmentationOverrides:
    """A project's manual segmentations. The latest override of a substring applies wherever it occurs."""

    def __init__(self) -> None:
        self.cuts: dict[str, tuple[int, ...]] = {}
        self._lengths_by_prefix: dict[str, set[int]] = {}  # keyed by an override's first two characters

    def add(self, override: SegmentationOverride) -> None:
        self.cuts[override.text] = override.cuts
        self._lengths_by_prefix.setdefault(override.text[:2], set()).add(len(override.text))

    def find_matches(self, text: str, boundaries: Sequence[int]) -> Iterator[Range]:
        """Yield the leftmost-longest overridden ranges of `text` that start and end on `boundaries`."""
        matched_end, boundary_set = 0, set(boundaries)
        for start in boundaries:
            if start >= matched_end and (lengths := self._lengths_by_prefix.get(text[start : start + 2])):
                ends = [
                    start + length
                    for length in lengths
                    if start + length in boundary_set and text[start : start + length] in self.cuts
                ]
                if ends:
                    matched_end = max(ends)
                    yield start, matched_end

    def apply(self, text: str, boundaries: list[int]) -> list[int]:
        """Return the word `boundaries` of `text` with the overrides applied."""
        if not self.cuts:
            return boundaries
        updated = set(boundaries)
        for start, end in self.find_matches(text, boundaries):
            updated.difference_update(range(start + 1, end))
            updated.update(start + cut for cut in self.cuts[text[start:end]])
        return sorted(updated)

    def get_added_boundaries(self, text: str, boundaries: list[int]) -> set[int]:
        """Return the offsets that the overrides add to the word `boundaries` of `text`."""
        matches = self.find_matches(text, boundaries) if self.cuts else ()
        return {start + cut for start, end in matches for cut in self.cuts[text[start:end]]}.difference(boundaries)


def diff_segmentations(
    text: str, boundaries: Iterable[int], target_boundaries: Iterable[int]
) -> list[SegmentationOverride]:
    """Return the overrides that turn the word `boundaries` of `text` into `target_boundaries`."""
    source, target = set(boundaries), set(target_boundaries)
    return [
        SegmentationOverride(text[start:end], tuple(cut - start for cut in range(start + 1, end) if cut in target))
        for start, end in pairwise(sorted(source & target))
        if end - start <= _MAX_OVERRIDE_LENGTH and any(cut in source or cut in target for cut in range(start + 1, end))
    ]


def _find_best_path(piece_count: int, starts: Indices, ends: Indices, costs: NDArray[np.integer]) -> Mask:
    """Return a mask of the boundaries on the lowest-cost path through the lattice `starts`, `ends`, `costs`.

    It maximizes the saving of each entry over the cost of its pieces as unknown ones.
    """
    order = ends.argsort(kind="stable")
    starts, ends = starts[order], ends[order]
    savings = (ends - starts) * _UNKNOWN_PIECE_COST - costs[order]
    best_savings, backpointers = [0] * (piece_count + 1), list(range(-1, piece_count))
    position = running_best = 0
    for start, end, saving in zip(starts.tolist(), ends.tolist(), savings.tolist(), strict=True):
        while position < end:
            position += 1
            best_savings[position] = running_best
        if best_savings[start] + saving > running_best:
            best_savings[end] = running_best = best_savings[start] + saving
            backpointers[end] = start
    path, boundary = [0], piece_count
    while boundary:
        path.append(boundary)
        boundary = backpointers[boundary]
    cuts = np.zeros(piece_count + 1, np.bool_)
    cuts[path] = True
    return cuts


class SegmentedBatch(PieceBatch):
    """A batch of sentences segmented into words. `cuts[i]` is true if boundary `i` is a word boundary."""

    def __init__(self, texts: Sequence[str]) -> None:
        super().__init__(texts)
        table = load_lexicon()
        starts, ends, rows = table.find_entries(self.hash_ngrams(np.arange(self.count + 1), _MAX_WORD_PIECES))
        has_no_space = self.rank[ends] - self.rank[starts] == ends - starts
        self._entries = starts, ends, rows = starts[has_no_space], ends[has_no_space], rows[has_no_space]
        costs = table.cost[rows]
        # The dot that ends "…น่าน." is a full stop, though น. is a word too.
        shapes = self.shapes
        before_full_stop = (
            (shapes[:-3] == PieceShape.THAI.value)
            & (shapes[2:-1] == PieceShape.DOT.value)
            & _CAN_FOLLOW_FULL_STOP[shapes[3:]]
        )
        is_word = (costs > 0) & ~(before_full_stop.take(starts - 1, mode="clip") & (ends - starts == 2))
        starts, ends, costs = starts[is_word], ends[is_word], costs[is_word]
        self.cuts = _find_best_path(self.count, starts, ends, costs)

        # Adjacent Thai pieces that no dictionary word covers are merged into one unknown word.
        is_unknown = self.cuts[:-1] & self.cuts[1:] & (self.shapes == PieceShape.THAI.value)
        is_unknown[starts[ends - starts == 1]] = False
        self.cuts[1:-1] &= ~(is_unknown[:-1] & is_unknown[1:])

    def compute_syllable_cuts(self) -> Mask:
        """Return a mask of the syllable boundaries, which include all word boundaries."""
        starts, ends, rows = self._entries
        word_indices = self.cuts.cumsum()
        selected = (load_lexicon().lists[rows] & LexiconFlags.SYLLABLE.value > 0) & (
            word_indices[starts] == word_indices[ends - 1]
        )
        starts, ends = starts[selected], ends[selected]
        # Most words are one syllable, and need no search.
        is_monosyllabic = np.zeros(word_indices[-1] + 1, np.bool_)
        is_monosyllabic[word_indices[starts[self.cuts[starts] & self.cuts[ends]]]] = True
        needs_search = ~is_monosyllabic[word_indices]
        compact_indices, selected = needs_search.cumsum() - needs_search, needs_search[starts]
        starts, ends, cuts = compact_indices[starts[selected]], compact_indices[ends[selected]], self.cuts.copy()
        cuts[needs_search] |= _find_best_path(
            int(compact_indices[-1]), starts, ends, np.full(len(starts), _UNKNOWN_PIECE_COST - 1)
        )
        return cuts

    def get_word_boundaries(self) -> list[list[int]]:
        """Return each sentence's word boundaries, as offsets into that sentence."""
        cuts = np.flatnonzero(self.cuts)
        offsets = self.offsets[cuts]
        bounds = zip(cuts.searchsorted(self.first).tolist(), cuts.searchsorted(self.last).tolist(), strict=True)
        return [(offsets[first : last + 1] - offsets[first]).tolist() for first, last in bounds]


def iter_batch_slices(texts: Sequence[str]) -> Iterator[slice]:
    """Yield consecutive slices of `texts`, each of about the batch size in characters."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 10
        if size >= BATCH_CHARACTERS or end == len(texts):
            yield slice(start, end)
            start, size = end, 0


def segment_words_batch(texts: Sequence[str], overrides: SegmentationOverrides | None = None) -> list[list[Range]]:
    """Return the word ranges of each of `texts`. Batching is several times faster than one call per sentence."""
    return [
        list(pairwise(overrides.apply(text, boundaries) if overrides else boundaries))
        for batch in iter_batch_slices(texts)
        for text, boundaries in zip(texts[batch], SegmentedBatch(texts[batch]).get_word_boundaries(), strict=True)
    ]


def segment_words(text: str, overrides: SegmentationOverrides | None = None) -> list[Range]:
    """Return the word ranges of `text`."""
    return segment_words_batch([text], overrides)[0]


def split_words_at(words: Iterable[Range], offsets: Iterable[int]) -> list[Range]:
    """Split `words` at each of `offsets`, so that every span boundary is also a word boundary."""
    return list(pairwise(sorted({boundary for word in words for boundary in word}.union(offsets))))
