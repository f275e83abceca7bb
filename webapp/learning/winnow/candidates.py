"""Step 2: candidate generation. A candidate is a run of words that may be an entity."""

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

from webapp.domain.spans import Range
from webapp.learning.winnow.lattice import LatticeWord
from webapp.learning.winnow.trigram import BOUNDARY_TAG, TaggedSegmentation
from webapp.text.answer_patterns import SPACE_TOKEN

SHORT_WORD_LENGTH = 3  # unknown strings merge across one word of fewer characters than this
WORD_THRESHOLD = log(2e-3)  # on P(word | tag)
TAG_THRESHOLD = log(2e-3)  # on P(tag | the two tags before)


class EntityCandidate(NamedTuple):
    """The run of words `tagging.words[first:stop]`."""

    tagging: TaggedSegmentation
    first: int
    stop: int


class CandidateGroup(NamedTuple):
    """The candidates around one unknown string (type I) or one improbable word (type II)."""

    is_unknown: bool
    core: Range
    tagging: TaggedSegmentation
    candidates: dict[Range, EntityCandidate]


def find_unknown_strings(words: Sequence[LatticeWord]) -> list[tuple[int, int]]:
    """Return the (first, stop) word indices of each run of unknown words. A space ends a run."""
    runs: list[tuple[int, int]] = []
    for index, word in enumerate(words):
        if not word.is_known:
            between = words[runs[-1][1] : index] if runs else None
            should_merge = between is not None and len(between) <= 1 and all(map(_is_short, between))
            runs.append((runs.pop()[0] if should_merge else index, index + 1))
    return runs


def _is_short(word: LatticeWord) -> bool:
    return word.end - word.start < SHORT_WORD_LENGTH and word.token != SPACE_TOKEN


def find_improbable_words(tagging: TaggedSegmentation) -> list[int]:
    """Return the indices of known words that have an improbable emission or are in an improbable tag trigram."""
    model, words, tags = tagging.model, tagging.words, [BOUNDARY_TAG, BOUNDARY_TAG, *tagging.tags]
    indices = set()
    for index, word in enumerate(words):
        first, second, tag = tags[index : index + 3]
        if dict(model.get_emissions(word))[tag] < WORD_THRESHOLD:
            indices.add(index)
        if model.log_transitions[first][second][tag] < TAG_THRESHOLD:
            indices.update(range(max(index - 2, 0), index + 1))
    return [index for index in sorted(indices) if words[index].is_known and words[index].token != SPACE_TOKEN]


def generate_groups(tagging: TaggedSegmentation, k: int) -> Iterator[CandidateGroup]:
    """Yield each core extended by up to `k` non-space words on each side, in the order of the paper's Table 2."""
    words = tagging.words
    non_space_indices = [index for index, word in enumerate(words) if word.token != SPACE_TOKEN]
    rank = {index: position for position, index in enumerate(non_space_indices)}
    cores = [(first, stop, True) for first, stop in find_unknown_strings(words)]
    cores += [(index, index + 1, False) for index in find_improbable_words(tagging)]
    for first, stop, is_unknown in sorted(cores):
        left, right = rank[first], rank[stop - 1]
        firsts, lasts = non_space_indices[max(left - k, 0) : left + 1], non_space_indices[right : right + k + 1]
        candidates = {
            (words[start].start, words[last].end): EntityCandidate(tagging, start, last + 1)
            for start in reversed(firsts)
            for last in lasts
        }
        yield CandidateGroup(is_unknown, next(iter(candidates)), tagging, candidates)
