"""Sentences split into pieces, with prefix hashes so that NumPy can hash any range of pieces in constant time.

A piece is the smallest unit of word segmentation: a Thai character cluster with its dependent vowels, a number, a run
of non-Thai letters, or a run of whitespace.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from webapp.text.graphemes import find_grapheme_boundaries
from webapp.text.normalization import normalize_text

Hashes = NDArray[np.uint64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# Empty pieces separate sentences, so that a feature window of this radius never reaches another sentence.
_PADDING_PIECES = 3

_PIECE = re.compile(
    r"(?:[เ-ไ]+[ก-ฮ]?|[ก-ฮ]|\s+|\d+(?:[.,:]\d+)*|[^\W\d_ก-๛]+|.)"
    r"(?:[\u0e31\u0e37][\u0e48-\u0e4b]?[ก-ฮ](?![\u0e30-\u0e3a\u0e47-\u0e4b])"
    r"|[\u0e30-\u0e3a\u0e45\u0e47-\u0e4e\u00ad\u200b-\u200f\u2060\ufeff]|[ก-ฮ][\u0e34\u0e38]?\u0e4c)*",
    re.DOTALL,
)
_NEEDS_GRAPHEME_CHECK = re.compile("[^\t-~\u00a0ก-๛\u200b\u2010-\u2027\ufeff]")
_HASH_BASE = 0x9E3779B97F4A7C15
_HASH_BASE_INVERSE = pow(_HASH_BASE, -1, 2**64)
_SHAPE_MASK = np.uint64(15)


class PieceShape(IntEnum):
    """The orthographic shape of a piece. The values are hashed into model features."""

    EDGE = 0  # padding
    SPACE = 1
    THAI = 2
    LOWER = 3
    CAPITALISED = 4
    UPPER = 5
    SHORT_NUMBER = 6
    YEAR = 7
    NUMBER = 8
    DOT = 9
    OPENING = 10
    CLOSING = 11
    QUOTE = 12
    SIGN = 13  # ฯ and ๆ
    OTHER = 14


_PUNCTUATION_SHAPES = {
    mark: shape
    for shape, marks in {
        PieceShape.DOT: ".",
        PieceShape.OPENING: "([{",
        PieceShape.CLOSING: ")]}",
        PieceShape.QUOTE: "\"'“”‘’",
        PieceShape.SIGN: "ฯๆ",
    }.items()
    for mark in marks
}


def hash_text(text: str) -> int:
    """Return a 64-bit hash of `text` that is stable across processes and releases."""
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), "little")


def _classify_shape(piece: str, normalized: str) -> PieceShape:
    if not normalized:
        return PieceShape.SPACE
    if normalized[0] in _PUNCTUATION_SHAPES:
        return _PUNCTUATION_SHAPES[normalized[0]]
    if normalized[0].isdigit():
        return (
            PieceShape.SHORT_NUMBER
            if len(normalized) < 3
            else PieceShape.YEAR
            if len(normalized) == 4
            else PieceShape.NUMBER
        )
    if "ก" <= normalized[0] <= "๛":
        return PieceShape.THAI
    if normalized[0].isalpha():
        return (
            PieceShape.UPPER if piece.isupper() else PieceShape.CAPITALISED if piece[0].isupper() else PieceShape.LOWER
        )
    return PieceShape.OTHER


@lru_cache(maxsize=50_000)
def _encode_piece(piece: str) -> int:
    """Return the hash of the normalized `piece`, with its shape in the low four bits. Whitespace hashes to zero."""
    normalized = normalize_text(piece)
    shape = _classify_shape(piece, normalized) if piece else PieceShape.EDGE
    return int(shape) if shape == PieceShape.SPACE else hash_text(normalized) & ~15 | shape


def _split_pieces(text: str) -> list[str]:
    pieces = _PIECE.findall(text)
    if _NEEDS_GRAPHEME_CHECK.search(text):
        boundaries = set(accumulate(map(len, pieces), initial=0)).intersection(find_grapheme_boundaries(text))
        return [text[start:end] for start, end in pairwise(sorted(boundaries))]
    return pieces


def _compute_powers(base: int, count: int) -> Hashes:
    """Return `base**1` to `base**count`, modulo 2**64."""
    return np.full(count, base, np.uint64).cumprod(dtype=np.uint64)


class PieceBatch:
    """The pieces of a batch of sentences, concatenated. Boundary `i` is the position before piece `i`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        padding = [""] * _PADDING_PIECES
        pieces = list(padding)
        bounds = []
        for text in texts:
            start = len(pieces)
            pieces += _split_pieces(text)
            bounds.append((start, len(pieces)))
            pieces += padding
        self.count = len(pieces)
        self.first, self.last = np.array(bounds, np.intp).reshape(-1, 2).T  # each sentence's outer boundaries
        self.offsets = np.zeros(self.count + 1, np.intp)  # of each boundary, in the concatenated texts
        np.fromiter(map(len, pieces), np.intp, self.count).cumsum(out=self.offsets[1:])

        codes = np.fromiter(map(_encode_piece, pieces), np.uint64, self.count)
        self.shapes = (codes & _SHAPE_MASK).astype(np.intp)
        self.hashes = codes & ~_SHAPE_MASK
        self.is_space = self.shapes == PieceShape.SPACE.value
        self.rank = np.zeros(self.count + 1, np.intp)  # non-whitespace pieces before each boundary
        (~self.is_space).cumsum(out=self.rank[1:])
        self._prefix_sums = np.zeros(self.count + 1, np.uint64)
        (self.hashes * _compute_powers(_HASH_BASE, self.count + 1)[self.rank[:-1]]).cumsum(out=self._prefix_sums[1:])
        self._inverse_powers = _compute_powers(_HASH_BASE_INVERSE, self.count + 1)[self.rank]

    def hash_ranges(self, starts: Indices, ends: Indices) -> Hashes:
        """Return the polynomial hash of each range of pieces. It ignores spelling variants and whitespace."""
        return (self._prefix_sums[ends] - self._prefix_sums[starts]) * self._inverse_powers[starts]

    def hash_ngrams(self, boundaries: Indices, max_length: int) -> Hashes:
        """Return a matrix whose row `i` has the hashes from `boundaries[i]` to the next `max_length` boundaries."""
        prefix_sums = np.concatenate(
            [self._prefix_sums[boundaries], np.full(max_length, self._prefix_sums[boundaries[-1]] + np.uint64(1))]
        )
        end_sums = np.ndarray(
            (len(boundaries) - 1, max_length), np.uint64, prefix_sums, prefix_sums.itemsize, prefix_sums.strides * 2
        )
        hashes: Hashes = (end_sums - prefix_sums[: len(boundaries) - 1, None]) * self._inverse_powers[
            boundaries[:-1], None
        ]
        return hashes


def hash_phrases(phrases: Sequence[str]) -> Hashes:
    """Return the hash of each phrase, equal to that of its range of pieces in any sentence."""
    pieces = PieceBatch(phrases)
    return pieces.hash_ranges(pieces.first, pieces.last)
