"""PyThaiNLP's word lists as one hash table that loads in milliseconds. `scripts/build_lexicon.py` builds it."""

from enum import IntEnum, IntFlag, auto
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

LEXICON_PATH = Path(__file__).with_name("lexicon.npz")
# The file omits this many low bits of each hash, which halves its size.
HASH_SHIFT = np.uint64(22)


class LexiconFlags(IntFlag):
    """The source word lists that contain an entry. The values are stored in `lexicon.npz`."""

    GIVEN_NAME = auto()
    FAMILY_NAME = auto()
    TERRITORY = auto()  # countries and provinces
    PLACE = auto()  # follows a word such as อำเภอ in a Wikipedia title
    ORGANISATION = auto()  # follows a word such as พรรค in a Wikipedia title
    PERSON = auto()  # a Wikipedia title that begins with a given name
    TITLE = auto()  # any Wikipedia title
    DICTIONARY = auto()  # the Royal Society's dictionary
    COMMON = auto()  # the Volubilis dictionary
    STOP_WORD = auto()
    SYLLABLE = auto()


class CueClass(IntEnum):
    """Classes of words that signal an adjacent mention. Those up to `LANDMARK` start a mention.

    The values are stored in `lexicon.npz` and hashed into model features.
    """

    TITLE = 1  # นาย, พล.อ.
    INFORMAL_TITLE = 2  # ลุง, หมอ
    ORGANISATION = 3  # กรม, บริษัท
    INSTITUTION = 4  # โรงเรียน, which is also a place
    ADMINISTRATIVE_DIVISION = 5  # จังหวัด
    LANDMARK = 6  # แม่น้ำ, วัด
    SUFFIX = 7  # จำกัด
    JOB_TITLE = 8  # อธิบดี
    SAYING = 9  # กล่าว
    INTERACTION_VERB = 10  # หารือ
    LOCATIVE = 11  # ณ
    DEMONYM_PREFIX = 12  # ชาว
    COMPOUND = 16  # added to the class of the cue that a longer word starts with


class BloomFilter:
    """A Bloom filter with one hash function and `2**bits` slots: a query is one array lookup."""

    def __init__(self, bits: int) -> None:
        self._shift = np.uint64(64 - bits)
        self._bits = np.zeros(1 << bits, np.bool_)

    def add(self, hashes: NDArray[np.uint64]) -> None:
        self._bits[(hashes >> self._shift).view(np.intp)] = True

    def find_candidates(self, hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
        """Return the flat indices of the `hashes` that may have been added. False positives are possible."""
        return np.flatnonzero(self._bits.take((hashes >> self._shift).view(np.intp)))


class Lexicon:
    """A column store of word attributes, keyed by phrase hash. Row 0 stands for every out-of-vocabulary string."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._keys: NDArray[np.uint64] = (
                np.ascontiguousarray(arrays["steps"].T).view(np.uint32).ravel().cumsum(dtype=np.uint64)
            )
            self.cost: NDArray[np.uint8] = arrays["cost"]  # -10 * log(frequency); 0 if the entry is not a word
            self.lists: NDArray[np.uint16] = arrays["lists"]
            self.frequency_band: NDArray[np.uint8] = arrays["band"]  # log frequency in the Thai National Corpus
            self.part_of_speech: NDArray[np.uint8] = arrays["part_of_speech"]  # the most frequent tag
            self.cue: NDArray[np.uint8] = arrays["cue"]
            self.cluster: NDArray[np.uint8] = arrays["cluster"]  # distributional word cluster
        self._bloom_filter = BloomFilter(23)
        self._bloom_filter.add(self._keys << HASH_SHIFT)

    def lookup_rows(self, hashes: NDArray[np.uint64]) -> NDArray[np.intp]:
        """Return the row of each of `hashes`, or 0 where it is out of vocabulary."""
        keys = hashes >> HASH_SHIFT
        order, rows = keys.argsort(), np.empty(len(keys), np.intp)
        rows[order] = self._keys[:-1].searchsorted(keys[order])  # sorted queries stay in the CPU cache
        matched_rows: NDArray[np.intp] = rows * (self._keys[rows] == keys)
        return matched_rows

    def find_entries(
        self, ngram_hashes: NDArray[np.uint64]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """Return the starts, ends and rows of the entries among `ngram_hashes`, sorted by start and then by end.

        `ngram_hashes[i, j]` is the hash of the `j + 1` pieces that start at boundary `i`.
        """
        candidates = self._bloom_filter.find_candidates(ngram_hashes)
        rows = self.lookup_rows(ngram_hashes.ravel()[candidates])
        starts, lengths = np.divmod(candidates[rows > 0], ngram_hashes.shape[1])
        return starts, starts + lengths + 1, rows[rows > 0]


@cache
def load_lexicon() -> Lexicon:
    """Load the bundled lexicon, once per process."""
    return Lexicon(LEXICON_PATH)
