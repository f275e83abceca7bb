"""The default model: a CRF over hashed features, with an entity memory and the project's segmentation overrides."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import Range, Span, Suggestion
from webapp.errors import TooLargeError
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.entity_memory import OUTSIDE_LABEL, EntityMemory
from webapp.learning.crf.feature_cache import FeatureCache
from webapp.learning.crf.gazetteer_matcher import GazetteerMatcher
from webapp.learning.crf.inference import PackedBatch
from webapp.learning.crf.prediction import Prediction
from webapp.learning.crf.syllables import MAX_MATCH_SYLLABLES
from webapp.learning.crf.tags import TagSet, expand_token_ranges, get_tag_index
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.crf.weights import CrfWeights, FeatureBatch
from webapp.learning.examples import TrainingExample
from webapp.learning.windows import MAX_WINDOW_CHARACTERS, split_into_windows
from webapp.text.normalization import normalize_text
from webapp.text.segmentation.pieces import Indices, Mask, hash_text
from webapp.text.segmentation.words import (
    SegmentationOverride,
    SegmentationOverrides,
    iter_batch_slices,
    segment_words_batch,
)

OUTSIDE_PENALTY = (
    0.5  # subtracted from the outside tag's score: a false negative costs more to fix than a false positive
)
MAX_MODEL_TYPES = 60  # decoding time grows with its square, and a custom type can take up to 8 MB


class GoldLabels(NamedTuple):
    """The gold entities of a batch, as ranges of rows."""

    starts: Indices
    ends: Indices
    types: list[str]

    @classmethod
    def from_spans(cls, tokens: TokenBatch, spans_by_sentence: Sequence[Sequence[Span]]) -> GoldLabels:
        """Align each sentence's outermost spans to `tokens`, expanding to whole tokens and trimming spaces."""
        ranges = [
            (sentence_index, span.start, span.end)
            for sentence_index, spans in enumerate(spans_by_sentence)
            for span in spans
        ]
        starts, ends = tokens.find_covering_rows(*np.array(ranges, np.intp).reshape(-1, 3).T)
        starts[1:] = np.maximum(starts[1:], ends[:-1])  # two spans may overlap one token
        non_space_rows = np.concatenate([[-1], np.flatnonzero(~tokens.is_space), [len(tokens)]])
        starts, ends = (
            non_space_rows[non_space_rows.searchsorted(starts)],
            non_space_rows[non_space_rows.searchsorted(ends) - 1] + 1,
        )
        kept = starts < ends
        types = [span.type for spans in spans_by_sentence for span in spans]
        return cls(
            starts[kept], ends[kept], [entity_type for entity_type, is_kept in zip(types, kept, strict=True) if is_kept]
        )

    def to_tag_indices(self, tokens: TokenBatch, tags: TagSet) -> Indices:
        """Return each token's gold tag index."""
        rows, span_indices, positions = expand_token_ranges(self.starts, self.ends)
        path = np.zeros(len(tokens), np.intp)
        path[rows] = get_tag_index(
            np.array([tags.types.index(entity_type) for entity_type in self.types], np.intp)[span_indices], positions
        )
        return path

    def get_phrase_labels(self, tokens: TokenBatch, row_limit: int) -> list[tuple[int, str]]:
        """Return (phrase hash, type) for the entities before `row_limit` that are short enough to be matched again."""
        kept = np.flatnonzero((self.ends <= row_limit) & (self.ends - self.starts <= MAX_MATCH_SYLLABLES))
        hashes = tokens.ngram_hashes[self.starts[kept], (self.ends - self.starts - 1)[kept]]
        return [
            (phrase_hash, self.types[index]) for phrase_hash, index in zip(hashes.tolist(), kept.tolist(), strict=True)
        ]

    def find_unlabelled_matches(
        self, tokens: TokenBatch, memory: EntityMemory, row_limit: int
    ) -> list[tuple[int, str]]:
        """Return (phrase hash, outside label) for the matches of `memory` before `row_limit` that are not entities."""
        gold_ranges = set(zip(self.starts.tolist(), self.ends.tolist(), strict=True))
        starts, ends, hashes = memory.find_matches(tokens, row_limit)
        matches = zip(starts.tolist(), ends.tolist(), hashes, strict=True)
        return [
            (phrase_hash, OUTSIDE_LABEL)
            for start, end, phrase_hash in matches
            if end <= row_limit and (start, end) not in gold_ranges
        ]


def hash_sentence(text: str) -> int:
    """Return a hash of `text` that ignores spaces and spelling variants, to identify it without storing it."""
    return hash_text(normalize_text(text).replace(" ", "")) >> 16


def shift_suggestion(suggestion: Suggestion, offset: int) -> Suggestion:
    return suggestion._replace(start=suggestion.start + offset, end=suggestion.end + offset)


def build_feature_batch(tokens: TokenBatch) -> FeatureBatch:
    return FeatureBatch(tokens.features, tokens.is_space, tokens.lengths)


def iter_segmentation_updates(
    examples: Sequence[TrainingExample],
    tokens: TokenBatch,
    overrides: SegmentationOverrides,
    abbreviation_labels: dict[str, bool],
) -> Iterator[tuple[list[SegmentationOverride], dict[str, bool]]]:
    """Yield each example's overrides and abbreviation labels. `tokens` must start with the sentences of `examples`."""
    for index, example in enumerate(examples):
        boundaries = tokens.get_word_boundaries(index)
        token_boundaries = [0, *tokens.ends[tokens.sentence_bounds[index] : tokens.sentence_bounds[index + 1]].tolist()]
        yield (
            example.derive_segmentation_overrides(boundaries, token_boundaries, overrides),
            example.derive_abbreviation_labels(boundaries, abbreviation_labels),
        )


@dataclass(slots=True)
class CrfTagger:
    """All the state that predictions depend on. `predict` is thread-safe while no thread trains the tagger."""

    weights: CrfWeights = field(default_factory=lambda: CrfWeights.create_zeros(TagSet(ENTITY_TYPES)))
    memory: EntityMemory = field(default_factory=EntityMemory)
    segmentation_overrides: SegmentationOverrides = field(default_factory=SegmentationOverrides)
    gazetteer_matcher: GazetteerMatcher = field(default_factory=lambda: GazetteerMatcher({}))
    abbreviations: dict[str, bool] = field(default_factory=dict)  # the latest label, by normalised text
    embedding_head: EmbeddingHead | None = None
    # The hash of each training sentence, so that evaluation can exclude it.
    training_hashes: array[int] = field(default_factory=lambda: array("q"))
    feature_cache: FeatureCache = field(default_factory=FeatureCache)

    @property
    def types(self) -> tuple[str, ...]:
        return self.weights.tags.types

    def add_types(self, types: Iterable[str]) -> None:
        """Add zero weights for those of `types` that the tagger lacks."""
        if new_types := sorted(set(types).difference(self.types)):
            if len(self.types) + len(new_types) > MAX_MODEL_TYPES:
                raise TooLargeError(
                    "A model learns at most %(limit)s types of name, and these sentences need %(count)s. "
                    "Merge or remove the rarest types.",
                    limit=MAX_MODEL_TYPES,
                    count=len(self.types) + len(new_types),
                )
            self.weights.set_types((*self.types, *new_types))

    def update_segmentation(self, overrides: Iterable[SegmentationOverride], abbreviations: dict[str, bool]) -> None:
        """Add segmentation `overrides`, and `abbreviations`: whether each normalised string is one."""
        for override in overrides:
            self.segmentation_overrides.add(override)
        self.abbreviations |= abbreviations

    def was_trained_on(self, texts: Iterable[str]) -> Mask:
        """Return, for each of `texts`, whether it was a training sentence."""
        return np.isin(np.fromiter(map(hash_sentence, texts), np.int64), self.training_hashes)

    def run_inference(self, texts: Sequence[str], *, use_cache: bool = False) -> Prediction:
        """Score `texts`, each at most one window long. Set `use_cache` if they will be scored again soon."""
        tokens = (self.feature_cache.get_tokens if use_cache else TokenBatch.from_texts)(
            texts, self.segmentation_overrides
        )
        batch, tags = PackedBatch(tokens.lengths), self.weights.tags
        scores = self.weights.compute_emission_scores(build_feature_batch(tokens), batch)
        if self.embedding_head:
            scores = self.embedding_head.combine_scores(tokens, scores, tags)
        scores[:, 0] -= OUTSIDE_PENALTY if self.training_hashes else 0  # an untrained model would predict at random
        self.memory.add_bias(scores, self.memory.find_matches(tokens), tags)
        self.gazetteer_matcher.add_bias(scores, tokens, tags, self.memory)
        return Prediction(tokens, batch, scores, self.weights.constrained_transitions, tags)

    def _decode_entities(self, prediction: Prediction) -> list[list[Suggestion]]:
        return self.gazetteer_matcher.revise_predictions(prediction.tokens, prediction.decode_entities(), self.memory)

    def apply_gazetteers(self, text: str, suggestions: list[Suggestion]) -> list[Suggestion]:
        """Revise another engine's `suggestions` for `text` as `predict` revises its own."""
        if not self.gazetteer_matcher:
            return suggestions
        tokens = TokenBatch.from_texts([text], self.segmentation_overrides)
        return self.gazetteer_matcher.revise_predictions(tokens, [suggestions], self.memory)[0]

    def predict(self, texts: Sequence[str]) -> list[list[Suggestion]]:
        """Return the entities of each of `texts`, which may have any length, sorted and never overlapping."""
        ranges = [
            (sentence_index, *window)
            for sentence_index, text in enumerate(texts)
            for window in split_into_windows(text)
        ]
        ranges.sort(key=lambda item: item[2] - item[1])  # a batch takes as many steps as its longest sentence
        window_texts = [texts[sentence_index][start:end] for sentence_index, start, end in ranges]
        predictions: list[list[Suggestion]] = [[] for _ in texts]
        for batch in iter_batch_slices(window_texts):
            for (sentence_index, start, _), entities in zip(
                ranges[batch], self._decode_entities(self.run_inference(window_texts[batch])), strict=True
            ):
                predictions[sentence_index] += (
                    [shift_suggestion(entity, start) for entity in entities] if start else entities
                )
        return [sorted(entities) for entities in predictions]

    def segment_and_predict(self, text: str) -> tuple[list[Range], list[Suggestion]]:
        """Return the words and the entities of `text`, segmenting it only once."""
        if len(text) > MAX_WINDOW_CHARACTERS:
            return self.segment_words([text])[0], self.predict([text])[0]
        prediction = self.run_inference([text], use_cache=True)
        return list(
            pairwise(self.segmentation_overrides.apply(text, prediction.tokens.get_word_boundaries(0)))
        ), self._decode_entities(prediction)[0]

    def segment_words(self, texts: Sequence[str]) -> list[list[Range]]:
        """Return the word ranges of each of `texts`, with the segmentation overrides applied."""
        return segment_words_batch(texts, self.segmentation_overrides)
