"""Linear-chain CRF inference in NumPy, batched over sentences.

A score matrix has a row for each token, with the sentences concatenated, and a column for each tag.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from webapp.text.segmentation.pieces import Indices

Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]

FORBIDDEN_SCORE = -1e4
# With potentials no smaller than this, four steps between rescalings cannot underflow.
_MIN_LOG_POTENTIAL, _RESCALE_INTERVAL = -60.0, 4


class PackedBatch:
    """A batch's rows in time-major order, longest sentence first, so that each time step is one slice."""

    def __init__(self, lengths: Indices) -> None:
        lengths = lengths[lengths > 0]
        ends = lengths.cumsum()
        self.first_rows, self.last_rows = ends - lengths, ends - 1
        sentence_indices = np.arange(len(lengths)).repeat(lengths)
        positions = np.arange(len(sentence_indices)) - self.first_rows[sentence_indices]
        bounds = np.concatenate([[0], np.bincount(positions).cumsum()])
        ranks = (-lengths).argsort(kind="stable").argsort()[sentence_indices]
        self.forward_indices = bounds[positions] + ranks  # each row's packed index
        self.backward_indices = (
            bounds[lengths[sentence_indices] - 1 - positions] + ranks
        )  # the same for reversed sentences
        # For each time step after the first: the previous step's rows that continue, and its own rows.
        self.step_slices = [
            (slice(previous, previous + end - start), slice(start, end))
            for (previous, start), (_, end) in pairwise(pairwise(bounds.tolist()))
        ]


def decode_viterbi(scores: Float32Array, transitions: Float32Array, batch: PackedBatch) -> Indices:
    """Return each token's tag index on its sentence's highest-scoring path."""
    best_scores = np.empty_like(scores)
    best_scores[batch.forward_indices] = scores
    by_previous_tag, outgoing = best_scores.T[:, :, None], transitions[:, None, :]
    for previous, current in batch.step_slices:
        best_scores[current] += np.maximum.reduce(by_previous_tag[:, previous] + outgoing)
    path: Indices = best_scores.argmax(1)
    incoming = np.ascontiguousarray(transitions.T)
    for previous, current in reversed(batch.step_slices):
        (best_scores[previous] + incoming.take(path[current], 0)).argmax(1, out=path[previous])
    return np.asarray(path[batch.forward_indices])


class Posterior:
    """Each tag's marginal probability given the whole sentence, computed by forward-backward."""

    def __init__(self, scores: Float32Array, transitions: Float32Array, batch: PackedBatch) -> None:
        self._batch = batch
        self._transition_potentials = np.exp(transitions, dtype=np.float64)
        potentials = np.exp(np.maximum(scores - scores.max(1, keepdims=True), _MIN_LOG_POTENTIAL), dtype=np.float64)
        # Both directions advance in one product, which halves the calls into NumPy.
        messages = np.empty((2, *scores.shape))
        messages[0, batch.forward_indices] = messages[1, batch.backward_indices] = potentials
        both_transitions = np.stack([self._transition_potentials, self._transition_potentials.T])
        step = messages[:, : len(batch.first_rows)]
        for step_number, (previous, current) in enumerate(batch.step_slices, 1):
            # The last step's view serves again, unless a sentence has just ended.
            incoming = step if previous.stop == current.start else messages[:, previous]
            step = messages[:, current]
            step *= incoming @ both_transitions
            if step_number % _RESCALE_INTERVAL == 0:
                step /= np.add.reduce(step, 2, keepdims=True)
        messages /= messages.sum(2, keepdims=True)
        self._alpha, self._beta = messages[0, batch.forward_indices], messages[1, batch.backward_indices]
        joint = self._alpha * self._beta / potentials
        self.marginals: Float64Array = joint / joint.sum(1, keepdims=True)

    def compute_expected_transitions(self) -> Float64Array:
        """Return the expected count of each tag pair, summed over the batch."""
        alpha, beta = self._alpha[:-1], self._beta[1:]
        normalizers = 1 / np.maximum(((alpha @ self._transition_potentials) * beta).sum(1), 1e-300)
        normalizers[self._batch.last_rows[:-1]] = 0
        expected: Float64Array = ((alpha * normalizers[:, None]).T @ beta) * self._transition_potentials
        return expected

    def compute_transition_log_probs(self, rows: Indices, tags: Indices, next_tags: Indices) -> Float64Array:
        """Return the log-probability of `next_tags` at the token after each of `rows`, given `tags` at that row."""
        beta = self._beta[rows + 1]
        numerators = self._transition_potentials[tags, next_tags] * beta[np.arange(len(rows)), next_tags]
        log_probs: Float64Array = np.log(numerators + 1e-300) - np.log(
            (self._transition_potentials[tags] * beta).sum(1) + 1e-300
        )
        return log_probs
