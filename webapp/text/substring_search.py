"""Substring search on normalized text, with matches mapped back to offsets in the stored text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

import regex

from webapp.domain.spans import Range
from webapp.text.normalization import normalize_text

_INVISIBLE = "[\x00-\x08\x0e-\x1b\u00ad\u200b-\u200f\u2060\ufeff]"
_COMBINING_MARK = "[\\p{M}\u0e33]"
# Normalization never acts across these units: a whitespace run, a doubled เ, or a base character with its marks.
_NORMALIZATION_UNIT = regex.compile(
    rf"{_INVISIBLE}*[\s\x1c-\x1f](?:[\s\x1c-\x1f]|{_INVISIBLE})*|{_INVISIBLE}+|เ{_INVISIBLE}*เ"
    rf"|\X(?:{_INVISIBLE}*+{_COMBINING_MARK})*(?:(?<=\u0e4d(?:{_COMBINING_MARK}|{_INVISIBLE})*){_INVISIBLE}*+\u0e32)?"
)
_COMBINING_MARKS = regex.compile(f"{_COMBINING_MARK}*")


def find_matches(text: str, query: str) -> list[Range]:
    """Return the ranges of `text` that match `query` after normalization, widened to include combining marks."""
    if not (normalized_query := normalize_text(query)):
        return []
    if (normalized_text := normalize_text(text)) == text.lower() and len(normalized_text) == len(text):
        return [
            (_find_base_character(text, offset), _skip_marks(text, offset + len(normalized_query)))
            for offset in _iter_occurrences(normalized_text, normalized_query)
        ]
    units = _NORMALIZATION_UNIT.findall(text)
    normalized_units = list(map(_normalize_unit, units))
    stored_offsets, normalized_offsets = (
        list(accumulate(map(len, parts), initial=0)) for parts in (units, normalized_units)
    )
    return [
        (
            stored_offsets[bisect_right(normalized_offsets, offset) - 1],
            stored_offsets[bisect_left(normalized_offsets, offset + len(normalized_query))],
        )
        for offset in _iter_occurrences("".join(normalized_units), normalized_query)
    ]


@lru_cache(maxsize=4096)
def _normalize_unit(unit: str) -> str:
    """Normalize `unit`, keeping one space for a whitespace run."""
    return normalize_text(unit) or (" " if any(map(str.isspace, unit)) else "")


def _iter_occurrences(normalized_text: str, normalized_query: str) -> Iterator[int]:
    """Yield the start offsets of non-overlapping occurrences."""
    offset = normalized_text.find(normalized_query)
    while offset >= 0:
        yield offset
        offset = normalized_text.find(normalized_query, offset + len(normalized_query))


def _skip_marks(text: str, offset: int) -> int:
    marks = _COMBINING_MARKS.match(text, offset)
    return marks.end() if marks else offset


def _find_base_character(text: str, offset: int) -> int:
    while offset and _skip_marks(text, offset) > offset:
        offset -= 1
    return offset
