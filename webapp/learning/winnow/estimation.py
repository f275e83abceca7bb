"""Estimates the trigram model's counts from annotated sentences."""

from collections.abc import Iterator, Sequence

from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Range, collect_boundaries, filter_outermost
from webapp.learning.winnow.lattice import normalize_token
from webapp.learning.winnow.trigram import TaggedWord, TrigramCounts
from webapp.text.parts_of_speech import UNIVERSAL_TAGS, tag_parts_of_speech
from webapp.text.segmentation.words import segment_words_batch, split_words_at


def _has_gold_tags(record: Record) -> bool:
    """Return whether all of `record`'s tags are Universal Dependencies tags, the only set that ORCHID's map to."""
    return bool(record.parts_of_speech and UNIVERSAL_TAGS.issuperset(record.parts_of_speech))


def _fill_gaps(record: Record) -> Iterator[tuple[Range, str]]:
    """Yield the gold-tagged words and the spaces that a treebank omits, which ORCHID tags as punctuation."""
    previous_end = 0
    for (start, end), tag in zip(record.words or (), record.parts_of_speech or (), strict=True):
        if start > previous_end:
            yield (previous_end, start), "PUNCT"
        yield (start, end), tag
        previous_end = end


def _tag_words(record: Record, words: list[Range], *, universal: bool) -> list[TaggedWord]:
    entities = filter_outermost(record.spans)
    if _has_gold_tags(record):
        tagged = list(_fill_gaps(record))
    else:
        words = split_words_at(words, collect_boundaries(entities))
        tagged = list(zip(words, tag_parts_of_speech(record.text, words, universal=universal), strict=True))
    entity_offsets = {offset for entity in entities for offset in range(entity.start, entity.end)}
    by_offset: list[tuple[int, TaggedWord]] = [
        (entity.start, (None, _get_proper_noun_tag(universal))) for entity in entities
    ]
    by_offset += [
        (start, (normalize_token(record.text[start:end]), tag))
        for (start, end), tag in tagged
        if start not in entity_offsets
    ]
    return [word for _, word in sorted(by_offset, key=lambda entry: entry[0])]


def _get_proper_noun_tag(universal: bool) -> str:
    return "PROPN" if universal else "NPRP"


def estimate_counts(records: Sequence[Record], progress: ProgressCallback = ignore_progress) -> TrigramCounts:
    """Count the words and tags of `records`, with each entity as one proper noun, like a candidate in step 3.

    If any record has gold Universal Dependencies tags, the ORCHID tags of the others are mapped to that set.
    """
    universal = any(map(_has_gold_tags, records))
    words = segment_words_batch([record.text for record in records])

    def tag_sentences() -> Iterator[list[TaggedWord]]:
        for index, (record, ranges) in enumerate(zip(records, words, strict=True)):
            progress(index / len(records))
            yield _tag_words(record, ranges, universal=universal)

    return TrigramCounts.from_sentences(tag_sentences(), _get_proper_noun_tag(universal))
