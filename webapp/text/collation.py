"""Collation in Thai dictionary order."""

import re
from functools import lru_cache

from webapp.text.normalization import normalize_text

_LEADING_VOWEL = re.compile("([เ-ไ])([ก-ฮ])")
_TONES_AND_SIGNS = re.compile("[\u0e47-\u0e4eฯๆ.]")


@lru_cache(maxsize=1 << 15)
def make_collation_key(word: str) -> tuple[str, str]:
    """Return the sort key of `word`. A leading vowel sorts after its consonant, and tone marks only break ties."""
    reordered = _LEADING_VOWEL.sub(r"\2\1", normalize_text(word))
    marks = "".join(char if _TONES_AND_SIGNS.match(char) else " " for char in reordered)
    return _TONES_AND_SIGNS.sub("", reordered), marks
