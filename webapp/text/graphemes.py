"""Extended grapheme clusters (Unicode UAX #29). No span or word boundary may fall inside one."""

from itertools import accumulate

import regex

_GRAPHEME = regex.compile(r"\X")


def find_grapheme_boundaries(text: str) -> list[int]:
    """Return the offset of every grapheme boundary in `text`, from 0 to `len(text)` inclusive."""
    return list(accumulate(map(len, _GRAPHEME.findall(text)), initial=0))
