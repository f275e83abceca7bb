"""The embedding head: a linear classifier over a frozen transformer's embeddings.

It is trained separately from the CRF and their scores are combined, so the CRF alone can tag a sentence that has no
embeddings yet.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from webapp.learning.crf.inference import Float32Array
from webapp.learning.crf.tags import TagSet
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.embeddings.subwords import (
    PRETRAINED_ADAPTER_PATH,
    QUANTIZATION_STEP,
    EncoderSpec,
    SentenceEmbeddings,
    SubwordAlignment,
    align_subwords,
)
from webapp.text.segmentation.pieces import Indices

EmbeddingSource = Callable[[Sequence[str]], Sequence[SentenceEmbeddings | None]]

LEARNING_RATE, TUNED_LEARNING_RATE = 0.15, 0.015
INITIAL_ACCUMULATOR = 10.0  # AdaGrad's initial sum of squared gradients
ROLE_GRADIENT_SHARING = 0.3  # the fraction of one alignment's gradient that every alignment receives
HEAD_WEIGHT, CRF_WEIGHT, CRF_WEIGHT_IF_TUNED = 0.8, 0.8, 0.5
METONYMY_SMOOTHING = 0.9  # evens the CRF's literal and metonymic scores, since it sees little context
MAX_TAG_PENALTY = 8.0  # a bound, so that an annotator's correction can always override the head
NEW_TYPE_PENALTY = 3.0  # a new type's initial score below the outside tag


def get_no_embeddings(texts: Sequence[str]) -> list[SentenceEmbeddings | None]:
    return [None] * len(texts)


class _HeadInput(NamedTuple):
    """The embeddings of those sentences of a batch that have any."""

    rows: Indices  # of their tokens
    slots: Indices
    states: Float32Array  # with a last column of ones, for the bias


@dataclass(frozen=True, slots=True)
class EmbeddingHead:
    """Immutable, so that an undo restores the previous instance."""

    encoder_spec: EncoderSpec
    weights: Float32Array  # shape (dimensions, alignments, tags)
    accumulators: Float32Array  # AdaGrad's sums of squared gradients, by dimension
    source: EmbeddingSource = get_no_embeddings

    @classmethod
    def create_initial(
        cls, encoder_spec: EncoderSpec, source: EmbeddingSource, adapter_path: Path = PRETRAINED_ADAPTER_PATH
    ) -> EmbeddingHead:
        """Return the pretrained head in `adapter_path` for the tuned encoder, or a zero head for any other."""
        weights = np.zeros((encoder_spec.hidden_size + 1, len(SubwordAlignment), 1), np.float32)
        if encoder_spec.is_tuned:
            with np.load(adapter_path) as arrays:
                weights = arrays["head"]
        return cls(encoder_spec, weights, np.full(len(weights), INITIAL_ACCUMULATOR, np.float32), source)

    def with_source(self, source: EmbeddingSource) -> EmbeddingHead:
        """Return a copy that gets its embeddings from `source`."""
        return replace(self, source=source)

    def combine_scores(self, tokens: TokenBatch, scores: Float32Array, tags: TagSet) -> Float32Array:
        """Mix the head's scores into the CRF's `scores`, in place, and return them."""
        if inputs := self._build_input(tokens):
            head_scores = np.maximum(_compute_scores(self.get_padded_weights(tags), inputs), -MAX_TAG_PENALTY)
            crf_scores = scores[inputs.rows]
            crf_scores += METONYMY_SMOOTHING * (
                np.maximum(crf_scores, crf_scores[:, tags.counterpart_tags]) - crf_scores
            )
            crf_weight = CRF_WEIGHT_IF_TUNED if self.encoder_spec.is_tuned else CRF_WEIGHT
            scores[inputs.rows] = crf_weight * crf_scores + HEAD_WEIGHT * head_scores
        return scores

    def with_gradient_step(
        self, tokens: TokenBatch, gold_tags: Indices, tags: TagSet, metonymy_weight: float = 0
    ) -> EmbeddingHead:
        """Return the head after one AdaGrad step on `tokens`. `metonymy_weight` scales the metonymy loss."""
        if not (inputs := self._build_input(tokens)):
            return self
        weights = self.get_padded_weights(tags)
        scores, gold_tags = _compute_scores(weights, inputs), gold_tags[inputs.rows]
        errors = np.exp(scores)
        errors /= errors.sum(1, keepdims=True)
        errors[np.arange(len(errors)), gold_tags] -= 1
        errors = errors @ tags.gradient_sharing
        if metonymy_weight:
            errors += metonymy_weight * tags.compute_metonymy_gradient(scores, gold_tags)
        error_rows = np.flatnonzero(np.abs(errors).max(1) > 0.01)
        subwords, roles = np.divmod(inputs.slots[:, error_rows], len(SubwordAlignment))
        subwords, subword_indices = np.unique(subwords, return_inverse=True)
        subword_errors = np.zeros((len(subwords), len(SubwordAlignment), tags.size), np.float32)
        np.add.at(subword_errors, (subword_indices, roles), errors[error_rows])
        subword_errors += ROLE_GRADIENT_SHARING * subword_errors.sum(1, keepdims=True)
        gradient = np.tensordot(inputs.states[subwords].T, subword_errors, 1)
        accumulators = self.accumulators + np.einsum("ijk,ijk->i", gradient, gradient)
        gradient *= ((TUNED_LEARNING_RATE if self.encoder_spec.is_tuned else LEARNING_RATE) / np.sqrt(accumulators))[
            :, None, None
        ]
        return EmbeddingHead(self.encoder_spec, weights - gradient, accumulators, self.source)

    def get_padded_weights(self, tags: TagSet) -> Float32Array:
        """Return the weights padded to `tags`. An unseen type scores slightly below the outside tag."""
        if (missing_count := tags.size - self.weights.shape[2]) <= 0:
            return self.weights
        new_columns = self.weights[:, :, :1].repeat(missing_count, 2)
        new_columns[-1] -= NEW_TYPE_PENALTY / 2
        return np.concatenate([self.weights, new_columns], 2)

    def _build_input(self, tokens: TokenBatch) -> _HeadInput | None:
        rows, alignments, states, subword_count = [], [], [], 0
        for sentence_index, embeddings in enumerate(self.source(tokens.texts)):
            if embeddings:
                sentence_rows = np.arange(*tokens.sentence_bounds[sentence_index : sentence_index + 2])
                rows.append(sentence_rows)
                alignments.append(
                    align_subwords(embeddings.subword_ranges, tokens.starts[sentence_rows], tokens.ends[sentence_rows])
                    + subword_count * len(SubwordAlignment)
                )
                states.append(embeddings.hidden_states)
                subword_count += len(embeddings.hidden_states)
        if not rows:
            return None
        matrix = np.ones((subword_count, self.encoder_spec.hidden_size + 1), np.float32)
        np.multiply(np.concatenate(states), np.float32(QUANTIZATION_STEP), out=matrix[:, :-1])
        return _HeadInput(np.concatenate(rows), np.concatenate(alignments, 1), matrix)


def _compute_scores(weights: Float32Array, inputs: _HeadInput) -> Float32Array:
    """Return each token's score for each tag, minus the token's maximum."""
    by_slot = (inputs.states @ weights.reshape(len(weights), -1)).reshape(-1, weights.shape[2])
    scores: Float32Array = by_slot[inputs.slots].sum(0)
    scores -= scores.max(1, keepdims=True)
    return scores
