"""Feature extraction by the hashing trick: each feature of each token becomes a row index of the weight table.

A token attribute is an integer. A feature multiplies up to three attributes by its own constants and adds them, so a
few array operations hash every feature of every token.
"""

import numpy as np
from numpy.typing import NDArray

from webapp.learning.crf.syllables import SyllableBatch, find_maximal_ranges, find_trimmed_ranges
from webapp.learning.crf.tags import expand_token_ranges
from webapp.text.lexicon import CueClass, LexiconFlags, load_lexicon
from webapp.text.segmentation.pieces import Indices, PieceShape, hash_text

FeatureRows = NDArray[np.int32]
TokenAttributes = dict[str, NDArray[np.integer]]

HASH_BITS = 19
MAX_HEAD_DISTANCE = 12  # words

# A feature is a list of attributes. `u` is the token, `w` its word, `c` its space-delimited chunk, and `h` the nearest
# preceding word that can head an entity; a signed number is an offset. These strings are serialised names: they seed
# the hash, so any edit invalidates the weights of stored models.
FEATURE_GROUPS = {
    "own": """
        u; u,at; w,at; u-1,u; u,u+1; u-1; u+1; u-2,u-1; w_head,at; w_tail,at; w_shape,w_length,at; w_band,w_pos,at
        shape-1,shape,shape+1; head,tail; u,gaps,at; w_cluster,at
        h,h_far,edge; h,w_kind,edge; h_word,edge
    """,
    "before": """
        w-1,opens; w-2,opens; w-3; w-1,w,at; w-2,w-1,opens; w-1,gaps,at; w-1,w_class,at; w-2,w_class-1,opens
        w_class-1,w_class,at; w_pos-2,w_pos-1,opens; c_first-1,c_at; c_last-1,c_at; w_cluster-1,opens
        w_cue-1,w_kind,at; w_cue-1,edge; w_cue-2,w_kind-1,opens; h,h_before
    """,
    "after": """
        w+1,closes; w+2,closes; w+3; w,w+1,at; w+1,gaps,at; w_class,w_class+1,at; w_pos+1,w_pos+2,closes
        c_first+1,c_at; w_pos-1,w_pos+1,gaps; w_cluster+1,closes; w_cue+1,w_kind,at; w_cue+2,w_kind+1,closes
        c_kind+1,c_at; h,w_kind+1,edge; h,w+1,closes
    """,
    "phrase": "c_first,c_at; c_first,c_place; c_size,c_at,c_rare",
    "lists": """
        w_lists,at; given,family; territory,place; organisation,person; title,title_size; title,title_head
        title,title_before; title,title_after; title,title_lists; title,title_left; family,c_at,c_rare-1
        territory,territory_before; territory,territory_after; territory,territory_left,territory_right
    """,
}
LEXICON_MATCH_FLAGS = {
    "given": LexiconFlags.GIVEN_NAME,
    "family": LexiconFlags.FAMILY_NAME,
    "territory": LexiconFlags.TERRITORY,
    "place": LexiconFlags.PLACE,
    "organisation": LexiconFlags.ORGANISATION,
    "person": LexiconFlags.PERSON,
    "title": LexiconFlags.TITLE,
}
_GROUP_FEATURE_PAIRS = [
    (group, feature.strip())
    for group, features in FEATURE_GROUPS.items()
    for feature in features.replace("\n", ";").split(";")
    if feature.strip()
]
FEATURE_NAMES = [feature for _, feature in _GROUP_FEATURE_PAIRS]
FEATURE_GROUP_INDICES = np.array([list(FEATURE_GROUPS).index(group) for group, _ in _GROUP_FEATURE_PAIRS])

_ATTRIBUTE_NAMES = sorted({fact for feature in FEATURE_NAMES for fact in feature.split(",")})
_TERM_INDICES = np.array(
    [[_ATTRIBUTE_NAMES.index(fact) for fact in (feature.split(",") * 3)[:3]] for feature in FEATURE_NAMES]
).T
_HASH_CONSTANTS = np.array(
    [[[hash_text(f"{name}{n}") >> 32 | 1] for name in FEATURE_NAMES] for n in range(4)], np.uint32
)
_FACTORS, _SALTS = _HASH_CONSTANTS[:3], _HASH_CONSTANTS[3]
_MATCH_FLAGS = np.array([int(flag) for flag in LEXICON_MATCH_FLAGS.values()], np.uint16)[:, None]
_IS_HEAD_CUE = np.isin(
    np.arange(2 * CueClass.COMPOUND) % CueClass.COMPOUND, range(CueClass.TITLE, CueClass.LANDMARK + 1)
)
_LENGTH_BUCKETS = np.array([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 7, 7, 7, 7, 8])


def _bucket_lengths(counts: Indices) -> Indices:
    return _LENGTH_BUCKETS.take(counts, mode="clip")


def _group_slots(is_group_start: NDArray[np.bool_], is_space: NDArray[np.bool_]) -> tuple[Indices, Indices, Indices]:
    """Group slots at `is_group_start`, skipping spaces. Return the groups' starts and ends, and each slot's group."""
    boundaries = np.flatnonzero(np.append(is_group_start, True))
    kept = ~is_space[boundaries[:-1]]
    return boundaries[:-1][kept], boundaries[1:][kept], (is_group_start & ~is_space).cumsum() - 1


def _broadcast_attributes(
    attributes: TokenAttributes, group_attributes: TokenAttributes, group_indices: Indices, is_space: NDArray[np.bool_]
) -> None:
    """Add to `attributes` those of each row's word or chunk and of its neighbours. A space has only neighbours."""
    indices_by_offset = {0: np.where(is_space, -1, group_indices)}
    for name, column in group_attributes.items():
        for attribute, offset in _OFFSETS_BY_ATTRIBUTE.get(name, ()):
            if offset not in indices_by_offset:
                indices_by_offset[offset] = group_indices + offset + is_space * (offset < 0)
            attributes[attribute] = column[indices_by_offset[offset]]


def _parse_attribute_name(attribute: str) -> tuple[str, int]:
    """Split an attribute name such as `w-1` into its base name and offset."""
    return (attribute[:-2], int(attribute[-2:])) if attribute[-1].isdigit() else (attribute, 0)


_OFFSETS_BY_ATTRIBUTE = {
    name: [
        (fact, _parse_attribute_name(fact)[1]) for fact in _ATTRIBUTE_NAMES if _parse_attribute_name(fact)[0] == name
    ]
    for name, _ in map(_parse_attribute_name, _ATTRIBUTE_NAMES)
}


def _compute_head_attributes(words: TokenAttributes, shapes: Indices, space_counts: Indices) -> TokenAttributes:
    """Return attributes of each word's nearest preceding head word, and of the spaces and stop words in between."""
    cue, word_indices = words["w_cue"], np.arange(len(shapes))
    head = np.maximum.accumulate(word_indices * (_IS_HEAD_CUE[cue] | (shapes == PieceShape.EDGE.value)))
    is_stop = (
        (words["w_lists"] & LexiconFlags.STOP_WORD.value > 0)
        | (cue == CueClass.SAYING.value)
        | (shapes > PieceShape.UPPER.value)
    )
    stop_counts = is_stop.cumsum()
    distance, space_counts, stop_counts = (
        word_indices - head,
        space_counts - space_counts[head],
        np.minimum(stop_counts - stop_counts[head], 2),
    )
    is_near, gap_code = (distance < MAX_HEAD_DISTANCE) & (space_counts < 4), space_counts + 4 * stop_counts
    return {
        "h": is_near * (cue[head] + 32 * gap_code),
        "h_word": is_near * (words["w"][head] + gap_code),
        "h_far": is_near * _bucket_lengths(distance),
        "h_before": is_near * words["w_kind"][head - 1],
    }


def _compute_attributes(syllables: SyllableBatch) -> TokenAttributes:
    """Return every attribute that a feature names, as an array with a value for each token."""
    pieces, entries, boundaries, slots = syllables.pieces, load_lexicon(), syllables.boundaries, syllables.slots
    is_space = syllables.is_space[slots]
    # A number is represented by its shape alone.
    is_numeric = (syllables.shapes >= PieceShape.SHORT_NUMBER.value) & (syllables.shapes <= PieceShape.NUMBER.value)
    token_ids = np.where(is_numeric, syllables.shapes, syllables.ngram_hashes[:, 0].view(np.int64)).astype(
        np.int64, copy=False
    )
    token_attributes: TokenAttributes = {
        "u": token_ids,
        "shape": syllables.shapes,
        "head": pieces.hashes[boundaries[:-1]],
        "tail": pieces.hashes[boundaries[1:] - 1],
    }
    attributes = {
        attribute: column[slots + offset]
        for name, column in token_attributes.items()
        for attribute, offset in _OFFSETS_BY_ATTRIBUTE[name]
    }

    starts_word = pieces.cuts[boundaries]
    starts, ends, word_indices = _group_slots(starts_word[:-1], syllables.is_space)
    hashes = pieces.hash_ranges(boundaries[starts], boundaries[ends])
    rows, shapes = entries.lookup_rows(hashes), syllables.shapes[starts]
    word_ids = np.where(is_numeric[starts], shapes, hashes.view(np.int64))
    flags, band = entries.lists[rows], entries.frequency_band[rows]
    is_rare = band < 4
    words: TokenAttributes = {
        "w": word_ids,
        "w_head": token_ids[starts],
        "w_tail": token_ids[ends - 1],
        "w_shape": shapes + 16 * (pieces.shapes[boundaries[ends] - 1] == PieceShape.DOT.value),
        "w_length": _bucket_lengths(boundaries[ends] - boundaries[starts]),
        "w_band": band,
        "w_pos": entries.part_of_speech[rows] + 32 * shapes,
        "w_lists": flags,
        "w_class": (flags & 0b10001111) + 256 * (band // 3 + 8 * shapes),
        "w_cluster": entries.cluster[rows],
        "w_cue": (cue := entries.cue[rows].astype(np.intp)),
    }
    words["w_kind"] = word_kinds = np.where(cue, -cue, words["w_class"])
    words |= _compute_head_attributes(words, shapes, syllables.is_space.cumsum()[starts])
    _broadcast_attributes(attributes, words, word_indices[slots], is_space)
    opens, closes = starts_word[slots], starts_word[slots + 1]
    attributes["opens"], attributes["closes"] = opens + 2 * is_space, closes + 2 * is_space
    attributes["at"] = opens + 2 * closes + 4 * is_space
    is_separator = syllables.shapes <= PieceShape.SPACE.value
    attributes["gaps"] = (is_separator[starts - 1] + 2 * is_separator[np.minimum(ends, len(is_separator) - 1)])[
        word_indices[slots]
    ]
    attributes["edge"] = attributes["at"] + 8 * attributes["gaps"]

    starts, ends, chunk_indices = _group_slots(is_separator | np.append(True, is_separator[:-1]), syllables.is_space)
    first, last = word_indices[starts], word_indices[ends - 1]
    rare_counts = np.append(0, is_rare.cumsum())
    chunks: TokenAttributes = {
        "c_first": word_ids[first],
        "c_last": word_ids[last],
        "c_kind": word_kinds[first],
        "c_size": _bucket_lengths(ends - starts),
        "c_rare": 3 * (rare_counts[last + 1] - rare_counts[first]) // (last + 1 - first)
        + 4 * np.minimum(last - first, 4),
    }
    chunk = chunk_indices[slots]
    _broadcast_attributes(attributes, chunks, chunk, is_space)
    attributes["c_at"] = np.where(is_space, 4, (slots == starts[chunk]) + 2 * (slots == ends[chunk] - 1))
    attributes["c_place"] = (
        np.where(is_space, 0, 1 + _bucket_lengths(word_indices[slots] - first[chunk])) * 4 + attributes["at"] % 4
    )

    starts, ends, rows = entries.find_entries(syllables.ngram_hashes)
    kept = find_trimmed_ranges(syllables.is_space, starts, ends)
    list_indices, match_indices = np.nonzero(entries.lists[rows[kept]] & _MATCH_FLAGS)
    match_indices, shift = kept[match_indices], list_indices * len(token_ids)
    kept = find_maximal_ranges(starts[match_indices] + shift, ends[match_indices] + shift)
    match_indices, shift = match_indices[kept], shift[kept]
    starts, ends, rows = starts[match_indices], ends[match_indices], rows[match_indices]
    cells, range_indices, positions = expand_token_ranges(starts + shift, ends + shift)
    is_word_aligned = starts_word[starts] & starts_word[ends]
    match_table = np.zeros((2, len(LEXICON_MATCH_FLAGS) * len(token_ids)), np.intp)
    match_table[0, cells] = (
        1 + positions + 4 * (is_word_aligned + 2 * (entries.frequency_band[rows] > 3))[range_indices]
    )
    match_table[1, cells] = range_indices + 1
    by_list = match_table.reshape(2, len(LEXICON_MATCH_FLAGS), -1)[:, :, slots]
    before, after = word_indices[starts - 1], word_indices[ends - 1] + 1
    match_attributes: TokenAttributes = {
        "size": _bucket_lengths(ends - starts),
        "head": word_ids[word_indices[starts]],
        "before": word_ids[before],
        "after": word_ids[after],
        "left": word_kinds[before],
        "right": word_kinds[after],
        "lists": entries.lists[rows],
    }
    columns = np.zeros((len(match_attributes), len(starts) + 1), np.int64)
    columns[:, 1:] = list(match_attributes.values())
    for name, codes, match_numbers in zip(LEXICON_MATCH_FLAGS, *by_list, strict=True):
        attributes[name] = codes
        attributes |= {
            f"{name}_{part}": columns[index][match_numbers]
            for index, part in enumerate(match_attributes)
            if f"{name}_{part}" in _OFFSETS_BY_ATTRIBUTE
        }
    return attributes


# Cue words, entity heads and word clusters save a tenth of the corrections in a cold start, and none later.
def hash_features(syllables: SyllableBatch) -> FeatureRows:
    """Return the weight table's row indices, with shape (features, tokens)."""
    attributes = _compute_attributes(syllables)
    attribute_matrix = np.empty((len(_ATTRIBUTE_NAMES), len(syllables.slots)), np.uint32)  # 32 hash bits suffice
    for row, name in zip(attribute_matrix, _ATTRIBUTE_NAMES, strict=True):
        row[:] = attributes[name]
    rows = np.empty((len(FEATURE_NAMES), len(syllables.slots)), np.uint32)
    for start in range(0, len(syllables.slots), 512):  # a block stays in the CPU cache
        terms = attribute_matrix[:, start : start + 512].take(_TERM_INDICES, 0)
        terms *= _FACTORS
        rows[:, start : start + 512] = (terms[0] + terms[1] + terms[2] + _SALTS) >> (32 - HASH_BITS)
    return rows.view(np.int32)
