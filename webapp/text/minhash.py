"""Near-duplicate detection by one-permutation MinHash (Li, Owen and Zhang 2012) and locality-sensitive hashing.

Signatures are not stored, but they decide which documents share a split, so changing them moves documents between the
splits of successive releases.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

JACCARD_THRESHOLD = 0.7  # minimum estimated similarity of two texts' sets of 8-byte shingles
MIN_TEXT_BYTES = 200  # bytes; shorter texts have too few shingles for a reliable estimate
_BIN_COUNT, _BAND_SIZE = 128, 4
_EMPTY_BIN = np.uint32(0xFFFFFFFF)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
Signatures = NDArray[np.uint32]


def compute_signatures(texts: Sequence[bytes]) -> Signatures:
    """Return one signature row per text: the minimum hash of its 8-byte shingles in each bin.

    Each of `texts` must have at least 8 bytes.
    """
    signatures = np.full((len(texts), _BIN_COUNT), _EMPTY_BIN)
    for row, text in zip(signatures, texts, strict=True):
        hashes = np.ndarray(len(text) - 7, "<u8", text, strides=(1,)) * _HASH_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
        hashes *= _HASH_MULTIPLIER
        np.minimum.at(row, (hashes >> np.uint64(57)).astype(np.intp), (hashes >> np.uint64(24)).astype(np.uint32))
    return signatures


def estimate_jaccard(first: Signatures, second: Signatures) -> NDArray[np.float64]:
    """Estimate the Jaccard similarity of each row of `first` with the same row of `second`."""
    is_filled = (first != _EMPTY_BIN) | (second != _EMPTY_BIN)
    similarity: NDArray[np.float64] = ((first == second) & is_filled).sum(1) / is_filled.sum(1)
    return similarity


def cluster_near_duplicates(signatures: Signatures) -> list[int]:
    """Return, for each signature, the lowest index in its connected component of near-duplicates."""
    parents = list(range(len(signatures)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for a, b in _iter_similar_pairs(signatures):
        first, second = sorted((find_root(a), find_root(b)))
        parents[second] = first
    return [find_root(index) for index in range(len(parents))]


def _iter_similar_pairs(signatures: Signatures) -> Iterator[tuple[int, int]]:
    """Yield index pairs whose estimated similarity reaches the threshold.

    Each member of an LSH bucket is compared only with the previous and the first member, which keeps the number of
    comparisons linear.
    """
    for band_start in range(0, _BIN_COUNT, _BAND_SIZE):
        band_hashes = np.zeros(len(signatures), np.uint64)
        for column in signatures[:, band_start : band_start + _BAND_SIZE].T:
            band_hashes = (band_hashes + column) * _HASH_MULTIPLIER
        order = np.argsort(band_hashes, kind="stable")
        sorted_hashes = band_hashes[order]
        later = np.flatnonzero(sorted_hashes[1:] == sorted_hashes[:-1]) + 1
        for earlier in (later - 1, np.searchsorted(sorted_hashes, sorted_hashes[later])):
            a, b = order[earlier], order[later]
            is_similar = estimate_jaccard(signatures[a], signatures[b]) >= JACCARD_THRESHOLD
            yield from zip(a[is_similar].tolist(), b[is_similar].tolist(), strict=True)
