"""Word lists as sets of strings, for the Winnow and answer-pattern experiments."""

import re
from functools import cache

_COMMON_WORD_COUNT = 5000
# Dictionaries list each letter as a headword, which would leave no string out of vocabulary.
_THAI_WORD = re.compile("[ก-๎]{2,}|[ณธ]")


@cache
def load_common_words() -> frozenset[str]:
    """Load the most frequent words of the Thai National Corpus."""
    from pythainlp.corpus import tnc

    ranked = sorted(tnc.word_freqs(), key=lambda entry: (-entry[1], entry[0]))
    return frozenset(word for word, _ in ranked[:_COMMON_WORD_COUNT])


@cache
def load_dictionary_words() -> frozenset[str]:
    """Load the Royal Society's dictionary, which has few proper names."""
    from pythainlp.corpus import thai_orst_words

    return frozenset(filter(_THAI_WORD.fullmatch, thai_orst_words()))
