"""Steps 1 and 3: a part-of-speech trigram HMM that segments a sentence, and retags it around a candidate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from math import exp, inf, log
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from webapp.learning.winnow.lattice import LatticeWord, WordDictionary

BOUNDARY_TAG, PROPER_NOUN_TAG = 0, 1  # ids of the tags for sentence padding and for an entity
INTERPOLATION_WEIGHTS = (0.1, 0.3, 0.6)  # of unigram, bigram and trigram estimates
OPEN_CLASS_TAG_COUNT = 3  # the number of tags allowed for a dictionary word that has no counts
# Low enough that a dictionary word always outscores an unknown string of the same length.
UNKNOWN_CHARACTER_LOG_PROBABILITY = log(0.05)

Emissions = Sequence[tuple[int, float]]  # a word's tags, each with log P(word | tag)
State = tuple[int, int]  # two adjacent tags
TaggedWord = tuple[str | None, str]  # an entity's token is None, which keeps it out of the dictionary


@dataclass(frozen=True, slots=True)
class TrigramCounts:
    """The corpus counts from which a `TrigramModel` is estimated."""

    tags: list[str]
    trigrams: list[list[int]]  # three tags and a count
    words: dict[str, list[list[int]]]  # (tag, count) pairs of each word that occurs at least twice
    hapax_counts: list[int]  # per tag, the number of words that occur once: the estimate for unseen words

    def to_json(self) -> dict[str, Any]:
        """Return the fields under the keys that stored models use."""
        return {"tags": self.tags, "trigrams": self.trigrams, "words": self.words, "rare": self.hapax_counts}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> TrigramCounts:
        return cls(stored["tags"], stored["trigrams"], stored["words"], stored["rare"])

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[TaggedWord]], proper_noun: str) -> TrigramCounts:
        tag_ids = {"<edge>": BOUNDARY_TAG, proper_noun: PROPER_NOUN_TAG}
        trigrams: Counter[tuple[int, int, int]] = Counter()
        words: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for sentence in sentences:
            tags = [tag_ids.setdefault(tag, len(tag_ids)) for _, tag in sentence]
            trigrams.update(
                zip(
                    [BOUNDARY_TAG, BOUNDARY_TAG, *tags],
                    [BOUNDARY_TAG, *tags, BOUNDARY_TAG],
                    [*tags, BOUNDARY_TAG, BOUNDARY_TAG],
                    strict=True,
                )
            )
            for (token, _), tag in zip(sentence, tags, strict=True):
                if token is not None:
                    words[token][tag] += 1
        hapax_counts = Counter(tag for tag_counts in words.values() if tag_counts.total() == 1 for tag in tag_counts)
        return cls(
            list(tag_ids),
            [[*tags, count] for tags, count in trigrams.items()],
            {
                token: [list(pair) for pair in tag_counts.items()]
                for token, tag_counts in words.items()
                if tag_counts.total() > 1
            },
            [hapax_counts[tag] for tag in tag_ids.values()],
        )


class Segmentation(NamedTuple):
    log_probability: float  # summed over every tag sequence
    words: list[LatticeWord]


class TrigramModel:
    def __init__(self, counts: TrigramCounts, dictionary: Iterable[str]) -> None:
        self.counts, self.tags = counts, counts.tags
        self.dictionary = WordDictionary([*dictionary, *(word for word in counts.words if len(word) > 1)])

        trigrams = np.zeros((len(self.tags),) * 3)
        for first, second, third, count in counts.trigrams:
            trigrams[first, second, third] = count
        totals = trigrams.sum((0, 1)) + 1
        estimate = totals / totals.sum()
        interpolated = INTERPOLATION_WEIGHTS[0] * estimate
        for weight, ngram_counts in zip(INTERPOLATION_WEIGHTS[1:], (trigrams.sum(0), trigrams), strict=True):
            history_counts = ngram_counts.sum(-1, keepdims=True)
            estimate = np.where(history_counts > 0, ngram_counts / np.maximum(history_counts, 1), estimate)
            interpolated = interpolated + weight * estimate
        self._transitions: list[list[list[float]]] = interpolated.tolist()
        self.log_transitions: list[list[list[float]]] = np.log(interpolated).tolist()

        self._emissions = {
            word: [(tag, log(n / totals[tag])) for tag, n in tags] for word, tags in counts.words.items()
        }
        self._log_uniform = -log(len(self.dictionary.words) + 1)
        open_tags = nlargest(
            OPEN_CLASS_TAG_COUNT, range(PROPER_NOUN_TAG, len(self.tags)), key=counts.hapax_counts.__getitem__
        )
        self._unseen_emissions = [
            (tag, log((counts.hapax_counts[tag] + 1) / totals[tag]) + self._log_uniform) for tag in open_tags
        ]

    def get_emissions(self, word: LatticeWord) -> Emissions:
        if word.is_known:
            return self._emissions.get(word.token, self._unseen_emissions)
        return [(PROPER_NOUN_TAG, self._log_uniform + UNKNOWN_CHARACTER_LOG_PROBABILITY * (word.end - word.start))]

    def segment_n_best(self, text: str, n: int) -> list[Segmentation]:
        """Return the `n` most probable segmentations, by beam search with `n` hypotheses per offset."""
        # A hypothesis is its log probability, its distribution over final states, and its words as a linked list.
        beams: defaultdict[int, list[tuple[float, dict[State, float], Any]]] = defaultdict(list)
        beams[0].append((0.0, {(BOUNDARY_TAG, BOUNDARY_TAG): 1.0}, None))
        for start, words in self.dictionary.build_lattice(text).items():
            best = sorted(beams.pop(start), key=itemgetter(0), reverse=True)[:n]
            for word in words:
                log_emissions = self.get_emissions(word)
                scale = log_emissions[0][1]
                emissions = [(tag, exp(emission - scale)) for tag, emission in log_emissions]
                for log_probability, state_probabilities, previous_node in best:
                    total, next_probabilities = self._advance_forward(state_probabilities, emissions)
                    beams[word.end].append(
                        (log_probability + scale + log(total), next_probabilities, (word, previous_node))
                    )

        segmentations = []
        for log_probability, state_probabilities, node in beams[len(text)]:
            words = []
            while node:
                word, node = node
                words.append(word)
            segmentations.append(
                Segmentation(
                    log_probability + log(self._advance_forward(state_probabilities, [(BOUNDARY_TAG, 1.0)])[0]),
                    words[::-1],
                )
            )
        return nlargest(n, segmentations, key=itemgetter(0))

    def _advance_forward(
        self, state_probabilities: dict[State, float], emissions: Emissions
    ) -> tuple[float, dict[State, float]]:
        """Apply one step of the scaled forward algorithm. Return the scale and the next state distribution."""
        next_probabilities: dict[State, float] = {}
        for (first, second), probability in state_probabilities.items():
            transitions = self._transitions[first][second]
            for tag, emission in emissions:
                next_probabilities[second, tag] = (
                    next_probabilities.get((second, tag), 0.0) + probability * transitions[tag] * emission
                )
        total = sum(next_probabilities.values())
        return total, {state: probability / total for state, probability in next_probabilities.items()}


class TaggedSegmentation:
    """The Viterbi tags of one segmentation, unchanged or with a run of its words merged into one proper noun."""

    def __init__(self, model: TrigramModel, words: Sequence[LatticeWord]) -> None:
        self.model, self.words = model, words
        self.tokens = [word.token for word in words]
        self._emissions: list[Emissions] = [
            *map(model.get_emissions, words),
            [(BOUNDARY_TAG, 0.0)],
            [(BOUNDARY_TAG, 0.0)],
        ]

    def _run_viterbi(self, emissions: Sequence[Emissions]) -> list[dict[State, tuple[float, int]]]:
        """Return the trellis: before each word, each state's best score and backpointer."""
        transitions = self.model.log_transitions
        columns = [{(BOUNDARY_TAG, BOUNDARY_TAG): (0.0, BOUNDARY_TAG)}]
        for word_emissions in emissions:
            column: dict[State, tuple[float, int]] = {}
            for (first, second), (score, _) in columns[-1].items():
                for tag, emission in word_emissions:
                    total = score + transitions[first][second][tag] + emission
                    if (second, tag) not in column or total > column[second, tag][0]:
                        column[second, tag] = total, first
            columns.append(column)
        return columns

    @staticmethod
    def _backtrack(columns: list[dict[State, tuple[float, int]]]) -> list[int]:
        path = [BOUNDARY_TAG, BOUNDARY_TAG]
        for column in reversed(columns[3:]):
            path.append(column[path[-1], path[-2]][1])
        return path[:1:-1]

    @cached_property
    def _forward(self) -> list[dict[State, tuple[float, int]]]:
        return self._run_viterbi(self._emissions)

    @cached_property
    def _backward(self) -> list[dict[State, float]]:
        """For each word, the best score of the rest of the sentence, by the tags of that word and the next."""
        transitions = self.model.log_transitions
        columns = [{(BOUNDARY_TAG, BOUNDARY_TAG): 0.0}]
        for word_emissions in reversed(self._emissions[:-2]):
            column: dict[State, float] = {}
            for (second, third), score in columns[-1].items():
                for tag, emission in word_emissions:
                    total = score + transitions[tag][second][third] + emission
                    if total > column.get((tag, second), -inf):
                        column[tag, second] = total
            columns.append(column)
        return columns[::-1]

    @cached_property
    def tags(self) -> list[int]:
        return self._backtrack(self._forward)

    def retag(self, first: int, stop: int) -> list[int]:
        """Return the sentence's tags with `words[first:stop]` merged into one proper noun."""
        return self._backtrack(
            self._run_viterbi([*self._emissions[:first], [(PROPER_NOUN_TAG, 0.0)], *self._emissions[stop:]])
        )

    def get_context_tags(self, first: int, stop: int) -> tuple[int, int, int, int]:
        """Return the two tags on each side of the proper noun in `retag(first, stop)`, in constant time."""
        transitions = self.model.log_transitions
        best_score, tags = -inf, (BOUNDARY_TAG, BOUNDARY_TAG, BOUNDARY_TAG, BOUNDARY_TAG)
        for (a, b), (forward_score, _) in self._forward[first].items():
            left_score, next_transitions = (
                forward_score + transitions[a][b][PROPER_NOUN_TAG],
                transitions[b][PROPER_NOUN_TAG],
            )
            for (c, d), backward_score in self._backward[stop].items():
                total = left_score + next_transitions[c] + transitions[PROPER_NOUN_TAG][c][d] + backward_score
                if total > best_score:
                    best_score, tags = total, (a, b, c, d)
        return tags
