"""The CRF's tokens: syllables with their hashed features. Nothing here depends on the weights."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from webapp.domain.spans import Range
from webapp.learning.crf.features import FeatureRows, hash_features
from webapp.learning.crf.syllables import SyllableBatch
from webapp.text.segmentation.pieces import Hashes, Indices, Mask
from webapp.text.segmentation.words import SegmentationOverrides


class TokenColumns(NamedTuple):
    """Arrays with an entry for every token along their last axis."""

    starts: Indices  # character offsets within the sentence
    ends: Indices
    is_space: Mask
    is_word_start: Mask  # according to the dictionary, without overrides
    features: FeatureRows
    ngram_hashes: Hashes  # of the 1, 2, ... tokens that start at this one


class TokenBatch:
    """The tokens of several sentences, concatenated. A row is an index into the concatenation."""

    def __init__(self, texts: Sequence[str], lengths: Indices, columns: TokenColumns) -> None:
        self.texts, self.lengths, self.columns = texts, lengths, columns
        self.starts, self.ends, self.is_space, self._is_word_start, self.features, ngram_hashes = columns
        self.ngram_hashes = ngram_hashes.T
        self.sentence_bounds = np.append(0, lengths.cumsum())
        self.sentence_indices = np.arange(len(texts)).repeat(lengths)

    @classmethod
    def from_texts(cls, texts: Sequence[str], overrides: SegmentationOverrides) -> TokenBatch:
        """Tokenise `texts`, splitting syllables at the boundaries that `overrides` adds, and hash their features."""
        syllables = SyllableBatch(texts, overrides)
        pieces, boundaries, slots = syllables.pieces, syllables.boundaries, syllables.slots
        lengths = np.diff(slots.searchsorted(boundaries.searchsorted(np.append(pieces.first, pieces.count))))
        sentence_offsets = pieces.offsets[pieces.first].repeat(lengths)
        columns = TokenColumns(
            pieces.offsets[boundaries[slots]] - sentence_offsets,
            pieces.offsets[boundaries[slots + 1]] - sentence_offsets,
            syllables.is_space[slots],
            pieces.cuts[boundaries[slots]],
            hash_features(syllables),
            syllables.ngram_hashes.take(slots, 0).T,
        )
        return cls(texts, lengths, columns)

    @classmethod
    def from_columns(cls, texts: Sequence[str], sentences: Sequence[TokenColumns]) -> TokenBatch:
        """Concatenate the columns of single `sentences` into a batch."""
        columns = TokenColumns._make(np.concatenate(column, -1) for column in zip(*sentences, strict=True))
        return cls(texts, np.array([len(sentence.starts) for sentence in sentences]), columns)

    def iter_sentence_columns(self) -> Iterator[TokenColumns]:
        """Yield each sentence's columns as copies, so that caching one does not keep the whole batch in memory."""
        for first, last in pairwise(self.sentence_bounds.tolist()):
            yield TokenColumns._make(column[..., first:last].copy("K") for column in self.columns)

    def __len__(self) -> int:
        return len(self.starts)

    def get_token_ranges(self) -> list[list[Range]]:
        """Return the character ranges of each sentence's tokens."""
        ranges = list(zip(self.starts.tolist(), self.ends.tolist(), strict=True))
        return [ranges[first:last] for first, last in pairwise(self.sentence_bounds.tolist())]

    def get_word_boundaries(self, sentence_index: int) -> list[int]:
        """Return a sentence's word boundaries from the dictionary, without overrides."""
        rows = slice(*self.sentence_bounds[sentence_index : sentence_index + 2])
        return [*self.starts[rows][self._is_word_start[rows]].tolist(), len(self.texts[sentence_index])]

    def find_covering_rows(self, sentence_indices: Indices, starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        """Return the start row and exclusive end row of the tokens that each character range overlaps."""
        token_keys, query_keys = self.sentence_indices << 32, sentence_indices << 32
        return (token_keys + self.ends).searchsorted(query_keys + starts, "right"), (
            token_keys + self.starts
        ).searchsorted(query_keys + ends)
