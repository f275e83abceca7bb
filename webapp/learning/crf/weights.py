"""The CRF's weights and their AdaGrad update."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from webapp.learning.crf.features import FeatureRows
from webapp.learning.crf.inference import Float32Array, PackedBatch, Posterior
from webapp.learning.crf.tags import TagSet
from webapp.learning.crf.weight_table import FEATURE_ROW_COUNT, WeightTable
from webapp.text.segmentation.pieces import Indices, Mask

SOFTMAX_MARGIN = 2.0  # added to every wrong tag's score in training
LEARNING_RATE = 0.1
INITIAL_ACCUMULATOR = 0.1  # AdaGrad's initial sum of squared gradients
MIN_GRADIENT = 0.08  # a token with a smaller gradient is skipped, as most are


class FeatureBatch(NamedTuple):
    """The CRF's input for a batch of sentences."""

    feature_rows: FeatureRows
    is_space: Mask
    lengths: Indices


class WeightSnapshot(NamedTuple):
    """The values that a gradient step overwrote."""

    rows: Indices
    emissions: Float32Array
    emission_accumulators: Float32Array
    transitions: Float32Array
    transition_accumulators: Float32Array


@dataclass(slots=True)
class CrfWeights:
    """Emission and transition weights, each with an AdaGrad accumulator for every row."""

    tags: TagSet
    emissions: WeightTable
    emission_accumulators: Float32Array
    transitions: Float32Array
    transition_accumulators: Float32Array

    @classmethod
    def create_zeros(cls, tags: TagSet) -> CrfWeights:
        return cls(
            tags,
            WeightTable(tags.size),
            np.full(FEATURE_ROW_COUNT, INITIAL_ACCUMULATOR, np.float32),
            *_create_transitions(tags),
        )

    def set_types(self, types: tuple[str, ...]) -> None:
        """Resize to `types`, a prefix or an extension of the current types. A new type's weights are zero."""
        tags = TagSet(types)
        size = min(self.tags.size, tags.size)
        transitions, squared_gradients = _create_transitions(tags)
        transitions[:size, :size] = self.transitions[:size, :size]
        squared_gradients[:size] = self.transition_accumulators[:size]
        self.emissions.resize(tags.size)
        self.tags, self.transitions, self.transition_accumulators = tags, transitions, squared_gradients

    @property
    def constrained_transitions(self) -> Float32Array:
        return self.transitions + self.tags.transition_mask

    def compute_emission_scores(self, features: FeatureBatch, batch: PackedBatch) -> Float32Array:
        """Return each token's score for each tag. An entity cannot cross sentences, or start or end with a space."""
        scores = self.emissions.sum_rows(features.feature_rows)
        scores[features.is_space] += self.tags.space_token_mask
        scores[batch.first_rows] += self.tags.first_token_mask
        scores[batch.last_rows] += self.tags.last_token_mask
        return scores

    def apply_gradient_step(
        self, features: FeatureBatch, gold_tags: Indices, rate_scale: float = 1.0
    ) -> WeightSnapshot:
        """Apply one AdaGrad step on the softmax-margin loss, with the learning rate multiplied by `rate_scale`."""
        batch = PackedBatch(features.lengths)
        gradient, posterior = compute_loss_gradient(
            self.compute_emission_scores(features, batch), self.constrained_transitions, batch, gold_tags
        )
        active = np.flatnonzero(gradient[np.arange(len(gold_tags)), gold_tags] < -MIN_GRADIENT)
        rows, row_gradients = _sum_gradient_by_row(features.feature_rows[:, active], gradient[active])
        snapshot = WeightSnapshot(
            rows,
            self.emissions.get_rows(rows),
            self.emission_accumulators[rows],
            self.transitions,
            self.transition_accumulators,
        )
        self.emission_accumulators[rows] = accumulators = snapshot.emission_accumulators + np.einsum(
            "ij,ij->i", row_gradients, row_gradients
        )
        self.emissions.set_rows(
            rows,
            snapshot.emissions
            - (row_gradients @ self.tags.gradient_sharing)
            * (rate_scale * LEARNING_RATE / np.sqrt(accumulators))[:, None],
        )

        transition_gradient = posterior.compute_expected_transitions().astype(np.float32)
        inner_rows = np.delete(np.arange(len(gold_tags)), batch.last_rows)
        np.subtract.at(transition_gradient, (gold_tags[inner_rows], gold_tags[inner_rows + 1]), 1)
        self.transition_accumulators = self.transition_accumulators + (transition_gradient * transition_gradient).sum(1)
        self.transitions = (
            self.transitions
            - rate_scale * LEARNING_RATE * transition_gradient / np.sqrt(self.transition_accumulators)[:, None]
        )
        return snapshot

    def restore_snapshot(self, snapshot: WeightSnapshot) -> None:
        self.emissions.set_rows(snapshot.rows, snapshot.emissions)
        self.emission_accumulators[snapshot.rows] = snapshot.emission_accumulators
        self.transitions, self.transition_accumulators = snapshot.transitions, snapshot.transition_accumulators


def _create_transitions(tags: TagSet) -> tuple[Float32Array, Float32Array]:
    return np.zeros((tags.size, tags.size), np.float32), np.full(tags.size, INITIAL_ACCUMULATOR, np.float32)


def compute_loss_gradient(
    scores: Float32Array, transitions: Float32Array, batch: PackedBatch, gold_tags: Indices
) -> tuple[Float32Array, Posterior]:
    """Return the gradient of the loss with respect to `scores`, and the posterior that it was computed from."""
    one_hot = np.zeros_like(scores)
    one_hot[np.arange(len(gold_tags)), gold_tags] = 1
    posterior = Posterior(scores - SOFTMAX_MARGIN * one_hot, transitions, batch)
    return posterior.marginals.astype(np.float32) - one_hot, posterior


def _sum_gradient_by_row(rows: FeatureRows, gradient: Float32Array) -> tuple[Indices, Float32Array]:
    """Return the distinct values of `rows`, and for each the summed `gradient` of the tokens that have it."""
    token_count = len(gradient)
    keys = np.sort((rows.astype(np.int64) << 32 | np.arange(token_count)).ravel())
    sorted_rows = keys >> 32
    starts = np.flatnonzero(np.diff(sorted_rows, prepend=-1))
    sorted_gradient = gradient.take(keys & 0xFFFFFFFF, 0)
    # Most rows occur once, and `reduceat` is slow for so many short runs.
    summed, counts = sorted_gradient.take(starts, 0), np.diff(starts, append=len(keys))
    if len(repeated := np.flatnonzero(counts > 1)):
        repeat_counts = counts[repeated]
        summed[repeated] = np.add.reduceat(
            sorted_gradient[(counts > 1).repeat(counts)], repeat_counts.cumsum() - repeat_counts
        )
    return sorted_rows[starts], summed
