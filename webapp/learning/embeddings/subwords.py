"""Subword embeddings, and the alignment of CRF tokens to subwords. Nothing here needs PyTorch."""

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from webapp import learning
from webapp.text.segmentation.pieces import Indices

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
PRETRAINED_ADAPTER_PATH = Path(learning.__file__).with_name("encoder_starter.npz")
QUANTIZATION_STEP = 1 / 20  # of a standard deviation


class SubwordAlignment(IntEnum):
    """How a subword aligns with a token's boundary. Each value has its own weights, stored at that index."""

    OPENS = 0  # the token and the subword start together
    OPENS_INSIDE = 1
    BEFORE_GAP = 2  # the token starts with a space, or with a character that the tokeniser dropped
    CLOSES = 3
    CLOSES_INSIDE = 4
    AFTER_GAP = 5


def align_subwords(subword_ranges: NDArray[np.integer], token_starts: Indices, token_ends: Indices) -> Indices:
    """Return `subword * len(SubwordAlignment) + alignment` at each token's first and last character: shape (2, tokens).

    `subword_ranges` must be sorted and not empty.
    """
    starts, ends = subword_ranges.T
    first, last = token_starts, token_ends - 1
    first_subwords = (starts.searchsorted(first, "right") - 1).clip(0)
    start_alignments = np.where(starts[first_subwords] == first, SubwordAlignment.OPENS, SubwordAlignment.OPENS_INSIDE)
    start_alignments[(first < starts[first_subwords]) | (first >= ends[first_subwords])] = SubwordAlignment.BEFORE_GAP

    last_subwords = (starts.searchsorted(last, "right") - 1).clip(0)
    end_alignments = np.where(ends[last_subwords] == last + 1, SubwordAlignment.CLOSES, SubwordAlignment.CLOSES_INSIDE)
    is_past_end = last >= ends[last_subwords]
    end_alignments[is_past_end | (last < starts[last_subwords])] = SubwordAlignment.AFTER_GAP
    last_subwords = np.minimum(last_subwords + is_past_end, len(starts) - 1)
    return np.stack(
        [
            first_subwords * len(SubwordAlignment) + start_alignments,
            last_subwords * len(SubwordAlignment) + end_alignments,
        ]
    )


class SentenceEmbeddings(NamedTuple):
    """A transformer's output for one sentence, with at least one subword."""

    subword_ranges: NDArray[np.int32]  # character offsets, shape (subwords, 2)
    hidden_states: NDArray[np.int8]  # a row for each subword, standardised and quantised

    def to_bytes(self) -> bytes:
        return (
            np.int32(len(self.subword_ranges)).tobytes() + self.subword_ranges.tobytes() + self.hidden_states.tobytes()
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> SentenceEmbeddings:
        count = int(np.frombuffer(content, np.int32, 1)[0])
        ranges = np.frombuffer(content, np.int32, 2 * count, offset=4).reshape(count, 2)
        return cls(ranges, np.frombuffer(content, np.int8, offset=4 + ranges.nbytes).reshape(count, -1))


class EncoderSpec(NamedTuple):
    """Identifies the transformer that a model's embeddings come from. Model files store the fields by position."""

    name: str  # a Hugging Face hub name, or a directory
    fingerprint: str  # a hash of its weights and any adapter, independent of the name
    is_tuned: bool  # whether the bundled adapter is merged in
    hidden_size: int
