"""BIOES tags. Tag 0 is outside; then each entity type has four: begin, inside, end and single."""

from collections.abc import Sequence

import numpy as np

from webapp.domain.scheme import METONYM_TYPES, METONYMY_FLIP, to_referent_type
from webapp.learning.crf.inference import FORBIDDEN_SCORE, Float32Array
from webapp.text.segmentation.pieces import Indices, Mask

BEGIN, INSIDE, END, SINGLE = range(4)

# The fraction of a tag's gradient that is shared with tags that resemble it in each respect.
SAME_TYPE_SHARING, SAME_POSITION_SHARING, SAME_BOUNDARY_SHARING = 0.3, 0.2, 0.0
SAME_FORM_SHARING, SAME_REFERENT_SHARING = 0.3, 0.2
OUTSIDE_GRADIENT_SCALE = 1.0
COUNTERPART_WEIGHT = 0.8
METONYM_CLASS_WEIGHT = 2.0  # relative to a literal entity, in the metonymy loss


def get_tag_index(type_index: int | Indices, position: int | Indices) -> Indices:
    return np.asarray(1 + 4 * type_index + position)


def expand_token_ranges(starts: Indices, ends: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the row, range index and BIOES position of every token in the ranges from `starts` to `ends`."""
    lengths = ends - starts
    range_indices = np.arange(len(starts)).repeat(lengths)
    rows = np.arange(len(range_indices)) + (ends - lengths.cumsum())[range_indices]
    is_first, is_last = rows == starts[range_indices], rows == ends[range_indices] - 1
    return rows, range_indices, np.array([INSIDE, BEGIN, END, SINGLE])[is_first + 2 * is_last]


def compute_type_similarity(types: Sequence[str]) -> Float32Array:
    """Return the similarity matrix of `types`. `LO` has the form of `L` and the context of `O`."""
    return np.array(
        [
            [
                1
                if row_type == column_type
                else SAME_FORM_SHARING * (METONYMY_FLIP.get(row_type) == column_type)
                + SAME_REFERENT_SHARING * (to_referent_type(row_type) == to_referent_type(column_type))
                for column_type in types
            ]
            for row_type in types
        ],
        np.float32,
    )


class TagSet:
    def __init__(self, types: Sequence[str]) -> None:
        self.types = tuple(types)
        self.size = 1 + 4 * len(types)
        self.positions = position = np.concatenate([[-1], np.arange(self.size - 1) % 4])
        self.type_indices = type_indices = (np.arange(self.size) - 1) // 4
        self.opens_entity, self.closes_entity = ~np.isin(position, (INSIDE, END)), ~np.isin(position, (BEGIN, INSIDE))
        is_continuation = ~self.closes_entity[:, None] & ~self.opens_entity & (type_indices[:, None] == type_indices)
        self.transition_mask = _to_score_mask(~(is_continuation | self.closes_entity[:, None] & self.opens_entity))
        self.first_token_mask, self.last_token_mask = (
            _to_score_mask(~self.opens_entity),
            _to_score_mask(~self.closes_entity),
        )
        self.space_token_mask = _to_score_mask((position >= 0) & (position != INSIDE))
        is_counterpart = np.array([[METONYMY_FLIP.get(a) == b for b in types] for a in types])
        self.counterpart_weights = (np.eye(len(types)) + COUNTERPART_WEIGHT * is_counterpart).astype(np.float32)
        counterpart_types = np.array(
            [self.types.index(METONYMY_FLIP.get(entity_type, entity_type)) for entity_type in types]
        )
        self.counterpart_tags = np.append(
            0, get_tag_index(counterpart_types[type_indices[1:]], position[1:])
        )  # a tag with no counterpart maps to itself
        self.is_metonym = np.isin(
            type_indices, [index for index, entity_type in enumerate(types) if entity_type in METONYM_TYPES]
        )

        # Gradients are multiplied by this matrix, so that rare tags learn from similar frequent ones.
        boundary_flags = np.array([[1, 0], [0, 0], [0, 1], [1, 1]])
        position_similarity = np.eye(4) + SAME_BOUNDARY_SHARING * boundary_flags @ boundary_flags.T
        self.gradient_sharing = np.zeros((self.size, self.size), np.float32)
        self.gradient_sharing[0, 0] = OUTSIDE_GRADIENT_SCALE
        self.gradient_sharing[1:, 1:] = np.kron(
            compute_type_similarity(types) + SAME_POSITION_SHARING, position_similarity + SAME_TYPE_SHARING
        )

    def compute_metonymy_gradient(self, scores: Float32Array, gold_tags: Indices) -> Float32Array:
        """Return the gradient of a logistic loss between each gold tag and its metonymic counterpart.

        It applies to every BIOES position of the two types.
        """
        rows, counterparts = np.arange(len(gold_tags)), self.counterpart_tags[gold_tags]
        error = (1 + np.tanh((scores[rows, counterparts] - scores[rows, gold_tags]) / 2)) / 2
        error[self.is_metonym[gold_tags]] *= METONYM_CLASS_WEIGHT
        counterpart_term, gold_term = (
            error[:, None] * (self.type_indices[tags, None] == self.type_indices) for tags in (counterparts, gold_tags)
        )
        gradient: Float32Array = counterpart_term - gold_term
        return gradient


def _to_score_mask(mask: Mask) -> Float32Array:
    return np.where(mask, FORBIDDEN_SCORE, 0).astype(np.float32)
