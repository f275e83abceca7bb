"""The CRF's emission weights: a row for each hashed feature and a column for each tag."""

import numpy as np
from numpy.typing import NDArray

from webapp.domain.scheme import ENTITY_TYPES
from webapp.learning.crf.features import HASH_BITS
from webapp.learning.crf.inference import Float32Array

FEATURE_ROW_COUNT = 1 << HASH_BITS
_DENSE_COLUMN_COUNT = 1 + 4 * len(ENTITY_TYPES)
_SUM_BLOCK_SIZE = 128  # tokens; a block stays in the CPU cache


class WeightTable:
    """A `ROW_COUNT` by `column_count` matrix, initially zero.

    The built-in types' columns are dense, since the pretrained model fills them. A custom type would take 8 MB that
    way, so its columns are stored only for the rows that hold a nonzero weight.
    """

    def __init__(self, column_count: int) -> None:
        self._dense = np.zeros((FEATURE_ROW_COUNT, min(column_count, _DENSE_COLUMN_COUNT)), np.float32)
        self._clear_custom_columns(column_count)

    def _clear_custom_columns(self, column_count: int) -> None:
        self._custom_column_count = column_count - self._dense.shape[1]
        # Rows are appended, and the operating system maps a page only when it is first written. Row 0 stays zero.
        self._custom = np.zeros((FEATURE_ROW_COUNT + 1, self._custom_column_count), np.float32)
        self._custom_row_indices = np.zeros(FEATURE_ROW_COUNT, np.int32)
        self._custom_row_count = 1

    def resize(self, column_count: int) -> None:
        """Drop the last columns, or append zero columns, in place. The built-in types' columns always remain."""
        old, row_indices, row_count = self._custom, self._custom_row_indices, self._custom_row_count
        self._clear_custom_columns(column_count)
        if shared_count := min(old.shape[1], self._custom_column_count):
            self._custom[:row_count, :shared_count] = old[:row_count, :shared_count]
            self._custom_row_indices, self._custom_row_count = row_indices, row_count

    def get_rows(self, rows: NDArray[np.integer]) -> Float32Array:
        """Return a copy of `rows`, with the tags along a new last axis."""
        dense = self._dense.take(rows, 0)
        if not self._custom_column_count:
            return dense
        return np.concatenate([dense, self._custom.take(self._custom_row_indices.take(rows), 0)], -1)

    def set_rows(self, rows: NDArray[np.integer] | slice, values: Float32Array) -> None:
        """Overwrite `rows`, which must be distinct."""
        self._dense[rows] = values[:, :_DENSE_COLUMN_COUNT]
        if self._custom_column_count:
            custom, indices = values[:, _DENSE_COLUMN_COUNT:], self._custom_row_indices[rows]
            new = np.flatnonzero((indices == 0) & custom.any(1))
            indices[new] = self._custom_row_count + np.arange(len(new))
            self._custom_row_count += len(new)
            self._custom_row_indices[rows] = indices
            self._custom[indices] = custom  # only all-zero rows map to row 0

    def sum_rows(self, rows: NDArray[np.integer]) -> Float32Array:
        """Return each token's score for each tag. `rows` has shape (features, tokens)."""
        sums = np.empty((rows.shape[1], self._dense.shape[1] + self._custom_column_count), np.float32)
        for start in range(0, len(sums), _SUM_BLOCK_SIZE):
            block = slice(start, start + _SUM_BLOCK_SIZE)
            np.add.reduce(self._dense.take(rows[:, block], 0), out=sums[block, :_DENSE_COLUMN_COUNT])
            if self._custom_column_count:
                indices = self._custom_row_indices.take(rows[:, block])
                np.add.reduce(self._custom.take(indices, 0), out=sums[block, _DENSE_COLUMN_COUNT:])
        return sums
