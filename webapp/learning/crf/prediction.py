"""A CRF's output for a batch of sentences: entities, their confidences, and alternative spans."""

from functools import cached_property

import numpy as np

from webapp.domain.spans import Range, Suggestion
from webapp.learning.crf.inference import Float32Array, Float64Array, PackedBatch, Posterior, decode_viterbi
from webapp.learning.crf.tags import BEGIN, END, INSIDE, SINGLE, TagSet, get_tag_index
from webapp.learning.crf.tokens import TokenBatch
from webapp.text.segmentation.pieces import Indices

# Margin training makes a CRF overconfident. Dividing its scores by this calibrates the probabilities.
TEMPERATURE = 1.5
MIN_CONFIDENCE = 0.15  # below it, a suggestion costs more corrections than it saves
OUTSIDE_PRUNING_THRESHOLD = 0.95  # a token this likely to be outside is in no suggestion
MAX_BOUNDARY_SHIFT = 12  # in tokens, for an alternative span
_EPSILON = 1e-300


class Prediction:
    def __init__(
        self, tokens: TokenBatch, batch: PackedBatch, scores: Float32Array, transitions: Float32Array, tags: TagSet
    ) -> None:
        self.tokens, self.tags = tokens, tags
        self._batch, self._scores, self._transitions = batch, scores, transitions

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(
            self._scores / np.float32(TEMPERATURE), self._transitions / np.float32(TEMPERATURE), self._batch
        )

    def _decode_path(self) -> Indices:
        """Run Viterbi only on the runs of tokens that may be in an entity, which prunes most tokens."""
        is_candidate, path = (
            self.posterior.marginals[:, 0] < OUTSIDE_PRUNING_THRESHOLD,
            np.zeros(len(self.tokens), np.intp),
        )
        is_sentence_start = np.zeros(len(path) + 1, np.bool_)
        is_sentence_start[self.tokens.sentence_bounds] = True
        if len(rows := np.flatnonzero(is_candidate)):
            starts = np.flatnonzero(is_sentence_start[rows] | ~is_candidate[rows - 1])
            runs, scores = PackedBatch(np.diff(starts, append=len(rows))), self._scores[rows]
            scores[runs.first_rows[~is_sentence_start[rows[runs.first_rows]]]] += self._transitions[0]
            scores[runs.last_rows[~is_sentence_start[rows[runs.last_rows] + 1]]] += self._transitions[:, 0]
            path[rows] = decode_viterbi(scores, self._transitions, runs)
        return path

    def decode_entities(self) -> list[list[Suggestion]]:
        """Return each sentence's entities on the best path. A confidence is the joint probability of span and type."""
        path = self._decode_path()
        in_entity = path > 0
        first_rows, last_rows = (
            np.flatnonzero(in_entity & self.tags.opens_entity[path]),
            np.flatnonzero(in_entity & self.tags.closes_entity[path]),
        )
        predictions: list[list[Suggestion]] = [[] for _ in self.tokens.texts]
        if len(first_rows):
            continuing_rows, log_probs = np.flatnonzero(~self.tags.closes_entity[path]), np.zeros(len(path))
            log_probs[continuing_rows + 1] = self.posterior.compute_transition_log_probs(
                continuing_rows, path[continuing_rows], path[continuing_rows + 1]
            )
            log_probs = log_probs.cumsum()
            confidences = self.posterior.marginals[first_rows, path[first_rows]] * np.exp(
                log_probs[last_rows] - log_probs[first_rows]
            )
            entities = self._build_suggestions(
                first_rows, last_rows, self.tags.type_indices[path[first_rows]], confidences
            )
            for sentence_index, entity in zip(self.tokens.sentence_indices[first_rows].tolist(), entities, strict=True):
                if entity.confidence >= MIN_CONFIDENCE:
                    predictions[sentence_index].append(entity)
        return predictions

    def _build_suggestions(
        self, first_rows: Indices, last_rows: Indices, type_indices: Indices, confidences: Float64Array
    ) -> list[Suggestion]:
        columns = self.tokens.starts[first_rows], self.tokens.ends[last_rows], type_indices, confidences.round(6)
        return [
            Suggestion(start, end, self.tags.types[type_index], confidence)
            for start, end, type_index, confidence in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def get_token_rows(self, sentence_index: int, start: int, end: int) -> tuple[int, int]:
        """Return the first and last row of the tokens that the characters from `start` to `end` overlap."""
        first_rows, ends = self.tokens.find_covering_rows(*np.array([[sentence_index], [start], [end]]))
        return int(first_rows[0]), int(ends[0]) - 1

    def compute_span_probabilities(self, first_rows: Indices, last_rows: Indices) -> Float64Array:
        """Return the probability of each span from `first_rows` to `last_rows` inclusive: shape (types, spans)."""
        min_row, posterior = first_rows.min(), self.posterior
        rows = np.arange(min_row, last_rows.max())
        first_offsets, last_offsets, log_probs = first_rows - min_row, last_rows - min_row, []
        for type_index in range(len(self.tags.types)):
            begin_inside, begin_end, inside_inside, inside_end = (
                np.append(
                    posterior.compute_transition_log_probs(
                        rows,
                        get_tag_index(type_index, position).repeat(len(rows)),
                        get_tag_index(type_index, next_position),
                    ),
                    0,
                )
                for position in (BEGIN, INSIDE)
                for next_position in (INSIDE, END)
            )
            inside = np.append(0, inside_inside.cumsum())
            multi_token = (
                begin_inside[first_offsets]
                + inside[last_offsets - 1]
                - inside[first_offsets + 1]
                + inside_end[last_offsets - 1]
            )
            opening = posterior.marginals[
                first_rows, get_tag_index(type_index, np.where(first_offsets == last_offsets, SINGLE, BEGIN))
            ]
            log_probs.append(
                np.log(opening + _EPSILON)
                + np.select(
                    [first_offsets == last_offsets, first_offsets + 1 == last_offsets],
                    [0, begin_end[first_offsets]],
                    multi_token,
                )
            )
        return np.asarray(np.exp(log_probs))

    def compute_type_probabilities(self, sentence_index: int, start: int, end: int) -> dict[str, float]:
        """Return, for each type, the probability that exactly this character range is an entity of that type."""
        first_row, last_row = self.get_token_rows(sentence_index, start, end)
        probabilities = self.compute_span_probabilities(np.array([first_row]), np.array([last_row]))[:, 0] + _EPSILON
        return dict(zip(self.tags.types, probabilities.tolist(), strict=True))

    def find_alternative_spans(self, sentence_index: int, span_range: Range, count: int = 5) -> list[Suggestion]:
        """Return up to `count` spans near `span_range`, most probable first, each with its most probable type."""
        first_row, last_row = self.get_token_rows(sentence_index, *span_range)
        sentence_start, sentence_end = (
            self.tokens.sentence_bounds[sentence_index],
            self.tokens.sentence_bounds[sentence_index + 1],
        )
        first_rows = np.arange(
            max(sentence_start, first_row - MAX_BOUNDARY_SHIFT), min(last_row, first_row + MAX_BOUNDARY_SHIFT) + 1
        )
        last_rows = np.arange(
            max(first_row, last_row - MAX_BOUNDARY_SHIFT), min(sentence_end, last_row + MAX_BOUNDARY_SHIFT + 1)
        )
        first_rows, last_rows = (grid.ravel() for grid in np.meshgrid(first_rows, last_rows))
        is_alternative = (first_rows <= last_rows) & (
            (self.tokens.starts[first_rows] != span_range[0]) | (self.tokens.ends[last_rows] != span_range[1])
        )
        is_alternative &= ~(self.tokens.is_space[first_rows] | self.tokens.is_space[last_rows])
        if not is_alternative.any():
            return []
        first_rows, last_rows = first_rows[is_alternative], last_rows[is_alternative]
        probabilities = self.compute_span_probabilities(first_rows, last_rows)
        top_indices = (-probabilities.sum(0)).argsort(kind="stable")[:count]
        return self._build_suggestions(
            first_rows[top_indices],
            last_rows[top_indices],
            probabilities[:, top_indices].argmax(0),
            probabilities[:, top_indices].max(0),
        )
