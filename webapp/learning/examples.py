"""A finished sentence as a training example, and the segmentation and abbreviation labels derived from it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from webapp.domain.records import Record
from webapp.domain.spans import Range, Span, Suggestion, collect_boundaries, filter_outermost
from webapp.learning.windows import MAX_WINDOW_CHARACTERS, split_into_windows
from webapp.text import abbreviations
from webapp.text.normalization import normalize_text
from webapp.text.segmentation.words import SegmentationOverride, SegmentationOverrides, diff_segmentations


class TrainingExample(NamedTuple):
    text: str
    spans: tuple[Span, ...]  # outermost only
    word_boundaries: tuple[int, ...] = ()  # empty unless an annotator or a file gave them
    abbreviations: tuple[Range, ...] | None = None  # None if they may not have been annotated
    shown_spans: tuple[Span, ...] = ()  # the pre-annotation that the annotator saw

    @classmethod
    def from_record(cls, record: Record, shown_spans: Iterable[Span | Suggestion] = ()) -> TrainingExample:
        """Build an example from `record`. `shown_spans` is the pre-annotation that the annotator saw."""
        return cls(
            record.text,
            tuple(span.without_details() for span in filter_outermost(record.spans)),
            tuple(sorted({0, len(record.text)}.union(*record.words))) if record.words else (),
            tuple(record.abbreviations) or None,
            tuple(span.without_details() for span in shown_spans),
        )

    def split_windows(self) -> list[TrainingExample]:
        """Split the example into windows. A short one is returned whole, and an empty one is dropped."""
        if len(self.text) <= MAX_WINDOW_CHARACTERS:
            return [self] if self.text else []
        starts = [span.start for span in self.spans]
        return [
            TrainingExample(
                self.text[start:end],
                tuple(span.shift(-start) for span in self.spans[bisect_left(starts, start) : bisect_left(starts, end)]),
            )
            for start, end in split_into_windows(self.text, self.spans)
        ]

    def to_json(self) -> list[Any]:
        """Serialise by position. Checkpoints and the pretrained model's example hashes depend on this order."""
        gold, shown = ([span[:3] for span in spans] for spans in (self.spans, self.shown_spans))
        return [self.text, gold, self.word_boundaries, self.abbreviations, shown]

    @classmethod
    def from_json(cls, value: Sequence[Any]) -> TrainingExample:
        text, gold, boundaries, ranges, shown = value
        gold, shown = (tuple(Span(*span) for span in spans) for spans in (gold, shown))
        return cls(text, gold, tuple(boundaries), None if ranges is None else tuple(map(tuple, ranges)), shown)

    def derive_segmentation_overrides(
        self, dictionary_boundaries: list[int], token_boundaries: Iterable[int], overrides: SegmentationOverrides
    ) -> list[SegmentationOverride]:
        """Return the overrides that, added to `overrides`, make the segmenter reproduce the annotated boundaries."""
        current = set(overrides.apply(self.text, dictionary_boundaries))
        # A span also splits words. Its boundary is informative only where there was no token boundary.
        incidental = collect_boundaries((*self.spans, *self.shown_spans, *(self.abbreviations or ()))) - current
        expected = set(self.word_boundaries or current) - incidental | collect_boundaries(self.spans).difference(
            token_boundaries
        )
        if expected == current:
            return []
        revised = [
            SegmentationOverride(
                self.text[start:end], tuple(offset - start for offset in range(start + 1, end) if offset in expected)
            )
            for start, end in overrides.find_matches(self.text, dictionary_boundaries)
            if start in expected and end in expected
        ]
        return diff_segmentations(self.text, dictionary_boundaries, expected) + revised

    def derive_abbreviation_labels(
        self, dictionary_boundaries: list[int], known_labels: dict[str, bool]
    ) -> dict[str, bool]:
        """Return, by normalised text, whether each annotated or suggested string is an abbreviation."""
        if self.abbreviations is None:
            return {}
        suggested = abbreviations.find_abbreviations(
            self.text, list(pairwise(self.word_boundaries or dictionary_boundaries)), known_labels
        )
        labelled_ranges = ((suggested, False), (self.abbreviations, True))
        return {
            normalize_text(self.text[start:end]): label for ranges, label in labelled_ranges for start, end in ranges
        }
