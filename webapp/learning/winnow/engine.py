"""The four steps of the Winnow method, combined into a model that predicts entities."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.domain.spans import Range, Span, Suggestion, filter_outermost
from webapp.learning.winnow import network
from webapp.learning.winnow.candidates import CandidateGroup, EntityCandidate, generate_groups
from webapp.learning.winnow.estimation import estimate_counts
from webapp.learning.winnow.features import (
    CandidateWindow,
    build_gazetteer_index,
    extract_collocations,
    extract_context_words,
    extract_inner_features,
    extract_type_features,
)
from webapp.learning.winnow.trigram import Segmentation, TaggedSegmentation, TrigramCounts, TrigramModel
from webapp.text.gazetteers import Gazetteers
from webapp.text.segmentation.words import split_words_at
from webapp.text.word_lists import load_dictionary_words

N_BEST = 2
SCORE_THRESHOLD = 0.5
SHUFFLE_BUFFER_SIZE = 1000  # sentences
MAX_ALTERNATIVES = 6
_ENTITY, _NOT_ENTITY = "y", "n"  # the detector's labels, as stored in models


@dataclass(frozen=True, slots=True)
class WinnowConfig:
    use_inner_features: bool
    k: int  # the most words that a candidate adds on each side of its core
    negative_sample_rate: float  # the fraction of non-entity candidates used for training

    def to_json(self) -> dict[str, Any]:
        """Return the fields under the keys that stored models and experiment results use."""
        return {"inner_features": self.use_inner_features, "k": self.k, "wrong_share": self.negative_sample_rate}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> WinnowConfig:
        return cls(stored["inner_features"], stored["k"], stored["wrong_share"])


PAPER_CONFIG = WinnowConfig(use_inner_features=False, k=2, negative_sample_rate=0.08)
EXTENDED_CONFIG = WinnowConfig(use_inner_features=True, k=4, negative_sample_rate=0.1)


class CandidateSet(NamedTuple):
    """The output of steps 1 and 2 for one sentence."""

    segmentations: list[Segmentation]
    taggings: list[TaggedSegmentation]
    groups: list[CandidateGroup]  # of duplicate groups, the one from the more probable segmentation
    candidates: dict[Range, EntityCandidate]


def generate_candidates(model: TrigramModel, text: str, k: int) -> CandidateSet:
    segmentations = model.segment_n_best(text, N_BEST)
    return collect_candidates(segmentations, [TaggedSegmentation(model, words) for _, words in segmentations], k)


def collect_candidates(segmentations: list[Segmentation], taggings: list[TaggedSegmentation], k: int) -> CandidateSet:
    distinct: dict[tuple[Range, ...], CandidateGroup] = {}
    candidates: dict[Range, EntityCandidate] = {}
    for tagging in taggings:
        for group in generate_groups(tagging, k):
            distinct.setdefault(tuple(group.candidates), group)
            for text_range, candidate in group.candidates.items():
                candidates.setdefault(text_range, candidate)
    return CandidateSet(segmentations, taggings, list(distinct.values()), candidates)


def make_gold_candidate(text: str, tagging: TaggedSegmentation, entity: Span) -> EntityCandidate:
    """Return the candidate with `entity`'s exact boundaries, splitting the words of `tagging` where needed."""
    word_by_range = {(word.start, word.end): word for word in tagging.words}
    ranges = split_words_at(word_by_range, (entity.start, entity.end))
    if len(ranges) > len(word_by_range):
        words = [word_by_range.get(word) or tagging.model.dictionary.make_word(text, *word) for word in ranges]
        tagging = TaggedSegmentation(tagging.model, words)
    starts = [*(start for start, _ in ranges), len(text)]
    return EntityCandidate(tagging, starts.index(entity.start), starts.index(entity.end))


class WinnowAnalysis(NamedTuple):
    candidate_set: CandidateSet
    scores: dict[Range, float]  # each candidate's fraction of the detector's vote for "entity"
    suggestions: list[Suggestion]

    @property
    def hints(self) -> list[Range]:
        """The ranges of the best segmentation's unknown strings that overlap no predicted entity."""
        covered = {offset for entity in self.suggestions for offset in range(entity.start, entity.end)}
        best = self.candidate_set.taggings[0]
        cores = [group.core for group in self.candidate_set.groups if group.is_unknown and group.tagging is best]
        return [core for core in cores if covered.isdisjoint(range(*core))]


@dataclass(frozen=True, slots=True)
class WinnowEngine:
    """Two Winnow networks: `detector` decides whether a candidate is an entity, `type_classifier` its type."""

    config: WinnowConfig
    model: TrigramModel
    gazetteer_index: dict[str, str]
    detector: network.Specialists = field(default_factory=dict)
    type_classifier: network.Specialists = field(default_factory=dict)

    @classmethod
    def train(
        cls,
        records: Sequence[Record],
        *,
        gazetteers: Gazetteers,
        treebank: Sequence[Record] = (),
        config: WinnowConfig = EXTENDED_CONFIG,
        progress: ProgressCallback = ignore_progress,
    ) -> WinnowEngine:
        """Train on `records`. `treebank` adds unfinished sentences with gold POS tags, for the trigram model only."""
        model = TrigramModel(
            estimate_counts([*records, *treebank], scale_progress(progress, 0, 0.2)), load_dictionary_words()
        )
        return cls.from_trigram_model(model, records, gazetteers, config, scale_progress(progress, 0.2, 1))

    @classmethod
    def from_trigram_model(
        cls,
        model: TrigramModel,
        records: Sequence[Record],
        gazetteers: Gazetteers,
        config: WinnowConfig,
        progress: ProgressCallback,
    ) -> WinnowEngine:
        """Train both networks on the candidates that an already estimated `model` generates for `records`."""
        engine = cls(config, model, build_gazetteer_index(gazetteers) if config.use_inner_features else {})
        type_examples: list[tuple[list[str], str]] = []
        examples = engine._generate_examples(records, type_examples, progress)
        # A million inner features occur once, in a negative example. Pruning them cuts the model to a third.
        engine.detector.update(network.train(examples, prune_label=_NOT_ENTITY if config.use_inner_features else None))
        random.Random(0).shuffle(type_examples)
        engine.type_classifier.update(network.train(type_examples))
        return engine

    def _generate_examples(
        self, records: Sequence[Record], type_examples: list[tuple[list[str], str]], progress: ProgressCallback
    ) -> Iterator[tuple[list[str], str]]:
        """Yield the detector's shuffled examples: every entity, and a sample of the other candidates.

        The type classifier's example for each entity is appended to `type_examples`.
        """
        rng = random.Random(0)
        examples = []
        for done_count, record in enumerate(rng.sample(records, len(records)), 1):
            candidate_set = generate_candidates(self.model, record.text, self.config.k)
            for entity in filter_outermost(record.spans):
                candidate = make_gold_candidate(record.text, candidate_set.taggings[0], entity)
                candidate_set.candidates.pop((entity.start, entity.end), None)
                examples.append((self._extract_detector_features(candidate), _ENTITY))
                type_examples.append((self._extract_classifier_features(candidate), entity.type))
            for candidate in candidate_set.candidates.values():
                if rng.random() < self.config.negative_sample_rate:
                    examples.append((self._extract_detector_features(candidate), _NOT_ENTITY))
            progress(done_count / len(records))
            if done_count % SHUFFLE_BUFFER_SIZE == 0 or done_count == len(records):
                rng.shuffle(examples)
                yield from examples
                examples = []

    def _extract_detector_features(self, candidate: EntityCandidate) -> list[str]:
        # Context words say little about boundaries, since a group's candidates share nearly all of them.
        window = CandidateWindow.from_candidate(candidate)
        if self.config.use_inner_features:
            return extract_collocations(window) + extract_inner_features(window, self.gazetteer_index)
        return extract_collocations(window) + extract_context_words(window)

    def _extract_classifier_features(self, candidate: EntityCandidate) -> list[str]:
        window = CandidateWindow.from_candidate(candidate)
        features = extract_collocations(window) + extract_context_words(window)
        if self.config.use_inner_features:
            features += extract_inner_features(window, self.gazetteer_index)
            features += extract_type_features(window, self.gazetteer_index)
        return features

    def predict_type(self, candidate: EntityCandidate) -> str | None:
        return network.predict(self.type_classifier, self._extract_classifier_features(candidate))

    def _score_candidate(self, candidate: EntityCandidate) -> float:
        features = self._extract_detector_features(candidate)
        return network.compute_vote_fractions(self.detector, features).get(_ENTITY, 0.0)

    def _classify(self, candidate_set: CandidateSet, scored: Iterable[tuple[Range, float]]) -> Iterator[Suggestion]:
        for text_range, score in scored:
            if entity_type := self.predict_type(candidate_set.candidates[text_range]):
                yield Suggestion(*text_range, entity_type, score)

    def analyse(self, text: str) -> WinnowAnalysis:
        """Predict each group's best candidate if it scores above `SCORE_THRESHOLD` and overlaps no better one."""
        candidate_set = generate_candidates(self.model, text, self.config.k)
        scores = {
            text_range: self._score_candidate(candidate) for text_range, candidate in candidate_set.candidates.items()
        }
        winners = {max(group.candidates, key=scores.__getitem__) for group in candidate_set.groups}
        selected, used_offsets = [], set[int]()
        for text_range in sorted(winners, key=lambda text_range: (-scores[text_range], text_range)):
            if scores[text_range] > SCORE_THRESHOLD and used_offsets.isdisjoint(range(*text_range)):
                used_offsets.update(range(*text_range))
                selected.append((text_range, scores[text_range]))
        return WinnowAnalysis(candidate_set, scores, sorted(self._classify(candidate_set, selected)))

    def predict(self, texts: Sequence[str]) -> list[list[Suggestion]]:
        return [self.analyse(text).suggestions for text in texts]

    def find_alternatives(self, text: str, entity_range: Range) -> list[Suggestion]:
        """Return the other candidates that overlap `entity_range`, by descending score."""
        candidate_set = generate_candidates(self.model, text, self.config.k)
        scored = [
            (text_range, self._score_candidate(candidate))
            for text_range, candidate in candidate_set.candidates.items()
            if text_range != entity_range and text_range[0] < entity_range[1] and entity_range[0] < text_range[1]
        ]
        return list(self._classify(candidate_set, nlargest(MAX_ALTERNATIVES, scored, key=itemgetter(1))))

    def to_bytes(self) -> bytes:
        """Serialise the engine as JSON. The keys are part of model format 1."""
        return orjson.dumps(
            {
                "method": self.config.to_json(),
                "counts": self.model.counts.to_json(),
                "dictionary": sorted(self.model.dictionary.words),
                "listed": self.gazetteer_index,
                "networks": [network.pack_specialists(self.detector), network.pack_specialists(self.type_classifier)],
            }
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> WinnowEngine:
        stored = orjson.loads(data)
        model = TrigramModel(TrigramCounts.from_json(stored["counts"]), stored["dictionary"])
        networks = map(network.unpack_specialists, stored["networks"])
        return cls(WinnowConfig.from_json(stored["method"]), model, stored["listed"], *networks)
