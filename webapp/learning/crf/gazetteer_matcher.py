"""A project's gazetteer edits and pinned entities, as a model applies them.

They act at inference only, so the learned weights never depend on them. A bias before decoding lets the CRF choose the
boundaries and the metonymic reading. A pass after decoding adds the entries that are still missing, and drops the
removed ones. An annotator's correction of a phrase overrides both.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from webapp.domain.scheme import METONYMY_FLIP
from webapp.domain.spans import Suggestion, spans_overlap
from webapp.learning.crf.entity_memory import OUTSIDE_LABEL, EntityMemory, add_match_bias, find_known_phrases
from webapp.learning.crf.inference import Float32Array
from webapp.learning.crf.tags import TagSet
from webapp.learning.crf.tokens import TokenBatch
from webapp.text.gazetteers import Gazetteers
from webapp.text.lexicon import BloomFilter, LexiconFlags, load_lexicon
from webapp.text.segmentation.pieces import Hashes, Mask, hash_phrases

GAZETTEER_BIAS = 5.0
# For a common word, or a phrase in the entity memory. The full bias there costs a point of F1 on a large list.
FAMILIAR_ENTRY_BIAS = 2.0
PINNED_BIAS = 25.0
LISTED_CONFIDENCE = 0.5  # of an entry that the engine itself did not predict
MIN_COMMON_FREQUENCY_BAND = 6  # 1,024 occurrences in the 33 million words of the Thai National Corpus
MIN_UNALIGNED_TOKENS = 4  # a shorter match that cuts a dictionary word is taken for a coincidence

# List names are stored in model files.
PINNED_LIST_PREFIX = "="  # followed by an entity type, it names the list of entities pinned to that type
REMOVED_LIST_PREFIX = "-"  # followed by a gazetteer kind, it names the list of seed entries removed from that kind

_TYPE_BY_KIND = {"people": "P", "titles": "P", "organisations": "O", "abbreviations": "O", "places": "L"}


def _is_common_word(phrase_hashes: Hashes) -> Mask:
    """Return whether each phrase is a frequent dictionary word, such as ฝน, which only context makes an entity."""
    lexicon = load_lexicon()
    rows = lexicon.lookup_rows(phrase_hashes)
    is_word = lexicon.lists[rows] & (LexiconFlags.DICTIONARY | LexiconFlags.COMMON).value > 0
    is_common: Mask = is_word & (lexicon.frequency_band[rows] >= MIN_COMMON_FREQUENCY_BAND)
    return is_common


def find_common_entries(entries: Sequence[str]) -> set[str]:
    """Return those of `entries` that are common words."""
    return set(compress(entries, _is_common_word(hash_phrases(entries)))) if entries else set()


def _get_entity_type(list_name: str) -> str:
    return _TYPE_BY_KIND.get(list_name, list_name.removeprefix(PINNED_LIST_PREFIX))


def _get_readings(entity_type: str) -> set[str]:
    """Return `entity_type` and its metonymic counterpart."""
    return {entity_type, METONYMY_FLIP.get(entity_type, entity_type)}


class GazetteerMatcher:
    """Holds added entries by kind, and the prefixed lists. The seed gazetteers are features of the lexicon."""

    def __init__(self, gazetteers: Gazetteers) -> None:
        self.gazetteers = gazetteers
        self.list_name_by_hash: dict[int, str] = {}
        self._removed_types_by_hash: defaultdict[int, set[str]] = defaultdict(set)
        for list_name in sorted(gazetteers, key=lambda name: (name.startswith(PINNED_LIST_PREFIX), name)):
            hashes = hash_phrases(list(gazetteers[list_name])).tolist()
            if list_name.startswith(REMOVED_LIST_PREFIX):
                readings = _get_readings(_TYPE_BY_KIND[list_name.removeprefix(REMOVED_LIST_PREFIX)])
                for phrase_hash in hashes:
                    self._removed_types_by_hash[phrase_hash] |= readings
            else:
                self.list_name_by_hash |= dict.fromkeys(hashes, list_name)
        self._bloom_filter = BloomFilter(21)
        self._bloom_filter.add(np.fromiter(self.list_name_by_hash, np.uint64))

    def __bool__(self) -> bool:
        return bool(self.list_name_by_hash or self._removed_types_by_hash)

    def __contains__(self, phrase_hash: object) -> bool:
        return phrase_hash in self.list_name_by_hash or phrase_hash in self._removed_types_by_hash

    def is_overridden(self, phrase_hash: int, memory: EntityMemory) -> bool:
        """Return whether the latest correction of a listed phrase gave it another label than its list's type."""
        entry, entity_type = memory.entries.get(phrase_hash), _get_entity_type(self.list_name_by_hash[phrase_hash])
        return entry is not None and entry.corrected_at is not None and entry.corrected_label != entity_type

    def override_removals(self, phrase_labels: Iterable[tuple[int, str]], memory: EntityMemory) -> None:
        """Let the removed entries among `phrase_labels`, the entities of a training set, be predicted again."""
        for phrase_hash, label in phrase_labels:
            if phrase_hash in self._removed_types_by_hash:
                memory.record_decayed_correction(phrase_hash, label)

    def add_bias(self, scores: Float32Array, tokens: TokenBatch, tags: TagSet, memory: EntityMemory) -> None:
        """Bias `scores` in place at the added entries and the pinned entities."""
        if not self.list_name_by_hash:
            return
        matches = find_known_phrases(tokens, self._bloom_filter, self.list_name_by_hash)
        is_common = _is_common_word(np.array(matches.hashes, np.uint64))
        bias_by_type = np.zeros((len(matches.hashes), len(tags.types)), np.float32)
        for match_index, (start, end, phrase_hash) in enumerate(zip(*matches, strict=True)):
            entity_type = _get_entity_type(list_name := self.list_name_by_hash[phrase_hash])
            if self.is_overridden(phrase_hash, memory) or entity_type not in tags.types:
                continue
            type_index = tags.types.index(entity_type)
            if list_name.startswith(PINNED_LIST_PREFIX):
                bias_by_type[match_index, type_index] = PINNED_BIAS
                continue
            if _is_contradicted(phrase_hash, entity_type, memory):
                continue
            is_familiar = list_name != "titles" and (is_common[match_index] or phrase_hash in memory.entries)
            bias = FAMILIAR_ENTRY_BIAS if is_familiar else GAZETTEER_BIAS
            if entity_type == "P":  # a title or a given name is only part of the entity
                scores[start:end, tags.type_indices == type_index] += bias / (end - start)
            else:
                bias_by_type[match_index] = bias * tags.counterpart_weights[type_index]
        add_match_bias(scores, matches, bias_by_type)

    def revise_predictions(
        self, tokens: TokenBatch, predictions: Sequence[list[Suggestion]], memory: EntityMemory
    ) -> list[list[Suggestion]]:
        """Return `predictions`, one list for each sentence of `tokens`, revised to agree with the lists."""
        revised = list(predictions)
        if self._removed_types_by_hash:
            texts = [
                text[span.start : span.end] for text, spans in zip(tokens.texts, revised, strict=True) for span in spans
            ]
            hashes = iter(hash_phrases(texts).tolist())
            revised = [
                [span for span in spans if not self._is_removed(next(hashes), span.type, memory)] for spans in revised
            ]
        for sentence_index, entry, allowed_types in self._iter_required_entries(tokens, memory):
            text = tokens.texts[sentence_index]
            spans = [_trim_to_full_name(text, span, entry) for span in revised[sentence_index]]
            revised[sentence_index] = _insert_entry(spans, entry, allowed_types)
        return revised

    def _is_removed(self, phrase_hash: int, entity_type: str, memory: EntityMemory) -> bool:
        if entity_type not in self._removed_types_by_hash.get(phrase_hash, ()) or phrase_hash in self.list_name_by_hash:
            return False
        entry = memory.entries.get(phrase_hash)
        return not (entry and (entry.corrected_label != OUTSIDE_LABEL or entry.overturn_count))

    def _iter_required_entries(
        self, tokens: TokenBatch, memory: EntityMemory
    ) -> Iterator[tuple[int, Suggestion, set[str]]]:
        """Yield (sentence index, suggestion, types that satisfy it) for each match that must be suggested."""
        if not self.list_name_by_hash:
            return
        matches = find_known_phrases(tokens, self._bloom_filter, self.list_name_by_hash)
        if not matches.hashes:
            return
        is_boundary = np.append(tokens.columns.is_word_start, True)
        is_aligned = is_boundary[matches.starts] & is_boundary[matches.ends]
        is_aligned |= matches.ends - matches.starts >= MIN_UNALIGNED_TOKENS
        is_common = _is_common_word(np.array(matches.hashes, np.uint64))
        corrected_rows = [
            (start, end)
            for start, end, phrase_hash in zip(*memory.find_matches(tokens), strict=True)
            if memory.entries[phrase_hash].corrected_label != OUTSIDE_LABEL
        ]
        for index in np.flatnonzero(is_aligned):
            start, end, phrase_hash = matches.starts[index], matches.ends[index], matches.hashes[index]
            entity_type = _get_entity_type(list_name := self.list_name_by_hash[phrase_hash])
            is_pinned = list_name.startswith(PINNED_LIST_PREFIX)
            if self.is_overridden(phrase_hash, memory):
                continue
            if not is_pinned and (
                list_name == "titles"
                or is_common[index]
                or _is_contradicted(phrase_hash, entity_type, memory)
                # An annotator has marked a part of the entry as the entity.
                or any(start <= first and last <= end and last - first < end - start for first, last in corrected_rows)
            ):
                continue
            entry = Suggestion(int(tokens.starts[start]), int(tokens.ends[end - 1]), entity_type, LISTED_CONFIDENCE)
            yield int(tokens.sentence_indices[start]), entry, {entity_type} if is_pinned else _get_readings(entity_type)


def _is_contradicted(phrase_hash: int, entity_type: str, memory: EntityMemory) -> bool:
    """Return whether annotators mostly labelled the phrase otherwise, or overturned a correction of it."""
    if (entry := memory.entries.get(phrase_hash)) is None:
        return False
    agreeing_count = sum(entry.label_counts.get(reading, 0) for reading in _get_readings(entity_type))
    return entry.overturn_count > 0 or 2 * agreeing_count < sum(entry.label_counts.values())


def _trim_to_full_name(text: str, span: Suggestion, entry: Suggestion) -> Suggestion:
    """End a person `span` with `entry`, if that is a given name and a family name that it contains."""
    is_full_name = span.type == entry.type == "P" and " " in text[entry.start : entry.end]
    is_contained = span.start <= entry.start and entry.end < span.end
    return span._replace(end=entry.end) if is_full_name and is_contained and text[entry.end] != " " else span


def _insert_entry(spans: list[Suggestion], entry: Suggestion, allowed_types: set[str]) -> list[Suggestion]:
    """Return `spans` with one that covers `entry`. A longer entity that contains it is kept as it is."""
    overlapping = [span for span in spans if spans_overlap(span, entry)]
    for span in overlapping:
        is_exact = (span.start, span.end) == (entry.start, entry.end)
        if span.start <= entry.start and entry.end <= span.end and (span.type in allowed_types or not is_exact):
            return spans
    # A prediction of the same type may supply the title before the entry, or the family name after it.
    parts = [entry, *(span for span in overlapping if span.type in allowed_types)]
    merged = entry._replace(start=min(part.start for part in parts), end=max(part.end for part in parts))
    return sorted([merged, *(span for span in spans if span not in overlapping)])
