"""The word lattice: every segmentation of a sentence into dictionary words and unknown strings."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from webapp.text.answer_patterns import SPACE_TOKEN
from webapp.text.normalization import normalize_text
from webapp.text.segmentation.pieces import PieceBatch

NUMBER_TOKEN = "<number>"


class LatticeWord(NamedTuple):
    start: int
    end: int
    token: str
    is_known: bool


def normalize_token(text: str) -> str:
    normalized = normalize_text(text)
    return NUMBER_TOKEN if normalized[:1].isdigit() else normalized or SPACE_TOKEN


def _is_thai(token: str) -> bool:
    return "ก" <= token[0] <= "ไ" and token != "ฯ"


class WordDictionary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words)
        self._prefixes = {word[:length] for word in self.words for length in range(1, len(word) + 1)}

    def make_word(self, text: str, start: int, end: int) -> LatticeWord:
        """Return the word at `text[start:end]`. Spaces, numbers and punctuation count as known."""
        token = normalize_token(text[start:end])
        return LatticeWord(start, end, token, token in self.words or not token[0].isalpha() or token in "ฯๆ")

    def build_lattice(self, text: str) -> dict[int, list[LatticeWord]]:
        """Return the words that can start at each offset, in order of offset.

        Where no dictionary word starts, an unknown string extends to the next offset where one does.
        """
        offsets = dict.fromkeys(PieceBatch([text]).offsets.tolist())
        pieces = [self.make_word(text, start, end) for start, end in pairwise(offsets)]
        lattice: dict[int, list[LatticeWord]] = {}
        unknown_end = None
        for index, piece in reversed(list(enumerate(pieces))):
            words, token, next_index = [], "", index
            while next_index < len(pieces) and (token := token + pieces[next_index].token) in self._prefixes:
                if token in self.words:
                    words.append(LatticeWord(piece.start, pieces[next_index].end, token, True))
                next_index += 1
            unknown_end = None if words or not _is_thai(piece.token) else unknown_end or piece.end
            # An unknown string can be long, so its token is built only if a path reaches it.
            lattice[piece.start] = words or [LatticeWord(piece.start, unknown_end, "", False) if unknown_end else piece]
        return self._prune_unreachable(text, lattice)

    def _prune_unreachable(self, text: str, lattice: dict[int, list[LatticeWord]]) -> dict[int, list[LatticeWord]]:
        pruned, reachable = {}, {0}
        for start, words in reversed(lattice.items()):
            if start in reachable:
                pruned[start] = [word if word.token else self.make_word(text, start, word.end) for word in words]
                reachable.update(word.end for word in words)
        return pruned
