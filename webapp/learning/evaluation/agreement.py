"""Inter-annotator agreement on entities (F1, and kinds of difference) and tokens (Cohen's κ, Krippendorff's α)."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise, permutations
from typing import Any, NamedTuple

from webapp.domain.scheme import ENTITY_TYPES, METONYM_TYPES, METONYMY_FLIP
from webapp.domain.spans import Span, filter_outermost, spans_overlap
from webapp.learning.evaluation.metrics import MatchCounts

AnnotatorPair = tuple[str, str]
LabelCounts = Mapping[tuple[Hashable, ...], int]  # the number of units with each tuple of annotators' labels
MATCH_KINDS = ("same", "metonymy", "type", "boundary", "boundary_and_type", "missed")
OUTSIDE = ""


def compute_cohen_kappa(label_counts: LabelCounts) -> float | None:
    """Compute Cohen's κ of two annotators. Return None if the agreement expected by chance is total."""
    total, first_counts, second_counts = sum(label_counts.values()), Counter[Hashable](), Counter[Hashable]()
    for (first, second), count in label_counts.items():
        first_counts[first] += count
        second_counts[second] += count
    expected = sum(count * second_counts[label] for label, count in first_counts.items())
    observed = sum(count for (first, second), count in label_counts.items() if first == second)
    return (observed * total - expected) / (total**2 - expected) if total**2 != expected else None


def compute_krippendorff_alpha(label_counts: LabelCounts) -> float | None:
    """Compute nominal Krippendorff's α of any number of annotators. Return None if only one label occurs."""
    totals, observed = Counter[Hashable](), 0.0
    for unit_labels, count in label_counts.items():
        observed += count * sum(a != b for a, b in permutations(unit_labels, 2)) / (len(unit_labels) - 1)
        for label in unit_labels:
            totals[label] += count
    expected = totals.total() ** 2 - sum(count**2 for count in totals.values())
    return 1 - (totals.total() - 1) * observed / expected if expected else None


class SpanMatch(NamedTuple):
    """Two annotators' spans for one mention. The span of an annotator who missed it is None."""

    first: Span | None
    second: Span | None

    @property
    def kind(self) -> str:
        first, second = self
        if first is None or second is None:
            return "missed"
        if first[:2] != second[:2]:
            return "boundary" if first.type == second.type else "boundary_and_type"
        if first.type == second.type:
            return "same"
        return "metonymy" if METONYMY_FLIP.get(first.type) == second.type else "type"


def match_spans(first: Iterable[Span], second: Iterable[Span]) -> list[SpanMatch]:
    """Pair each span at most once: identical spans first, then overlapping ones by descending overlap ratio."""
    left, right = {span.without_details() for span in first}, {span.without_details() for span in second}
    matched = [SpanMatch(span, span) for span in left & right]
    left, right = left - right, right - left
    overlapping = [(a, b) for a in left for b in right if spans_overlap(a, b)]
    for a, b in sorted(overlapping, key=lambda pair: (-_compute_overlap_ratio(*pair), pair)):
        if a in left and b in right:
            matched.append(SpanMatch(a, b))
            left.remove(a)
            right.remove(b)
    return matched + [SpanMatch(a, None) for a in left] + [SpanMatch(None, b) for b in right]


def _compute_overlap_ratio(a: Span, b: Span) -> float:
    """Compute the intersection over union of two overlapping spans."""
    return (min(a.end, b.end) - max(a.start, b.start)) / (max(a.end, b.end) - min(a.start, b.start))


def count_word_labels(word_starts: Sequence[int], annotations: Sequence[Sequence[Span]]) -> Counter[tuple[str, ...]]:
    """Count the words with each tuple of labels. A word's label is the type of the outermost span that it starts in."""
    outer_spans = [filter_outermost(spans) for spans in annotations]
    boundaries = sorted({0, *(offset for spans in outer_spans for span in spans for offset in span[:2])})
    label_counts = Counter[tuple[str, ...]]()
    for start, end in pairwise([*boundaries, math.inf]):
        if word_count := bisect_left(word_starts, end) - bisect_left(word_starts, start):
            types = (
                next((span.type for span in spans if span.start <= start < span.end), OUTSIDE) for spans in outer_spans
            )
            label_counts[tuple(types)] += word_count
    return label_counts


@dataclass(slots=True)
class AgreementCounts:
    """Counts over the sentences that have two or more annotators."""

    sentences: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by annotators
    # by annotators, and the label from each
    words: Counter[tuple[tuple[str, ...], tuple[str, ...]]] = field(default_factory=Counter)
    # by pair, kind of match, and the entity type from each
    entities: Counter[tuple[AnnotatorPair, str, str, str]] = field(default_factory=Counter)

    def add(self, word_starts: Sequence[int], annotations: Mapping[str, Sequence[Span]]) -> None:
        """Count one sentence, from its sorted `word_starts` and each annotator's spans in `annotations`."""
        annotators = tuple(sorted(annotations))
        self.sentences[annotators] += 1
        for labels, count in count_word_labels(
            word_starts, [annotations[annotator] for annotator in annotators]
        ).items():
            self.words[annotators, labels] += count
        for pair in combinations(annotators, 2):
            for match in match_spans(annotations[pair[0]], annotations[pair[1]]):
                first, second = (span.type if span else OUTSIDE for span in match)
                self.entities[pair, match.kind, first, second] += 1

    def to_json(self) -> dict[str, Any]:
        """Return the metrics overall and by pair of annotators. F1 is a percentage. An undefined metric is None."""
        used_types = {entity_type for *_, first, second in self.entities for entity_type in (first, second)} - {OUTSIDE}
        types = [
            entity_type
            for entity_type in dict.fromkeys([*ENTITY_TYPES, *sorted(used_types)])
            if entity_type in used_types
        ]
        pairs = sorted({pair for annotators in self.sentences for pair in combinations(annotators, 2)})
        by_pair = [{"annotators": list(pair)} | self._select_pair(pair)._summarize(types) for pair in pairs]
        return self._summarize(types) | {"by_pair": by_pair}

    def _select_pair(self, pair: AnnotatorPair) -> AgreementCounts:
        selected = AgreementCounts(
            entities=Counter({key: count for key, count in self.entities.items() if key[0] == pair})
        )
        selected.sentences[pair] = sum(
            count for annotators, count in self.sentences.items() if set(pair) <= set(annotators)
        )
        selected.words.update(
            {(pair, labels): count for labels, count in self._count_word_labels_by_pair(str)[pair].items()}
        )
        return selected

    def _count_word_labels_by_pair(self, map_label: Callable[[str], Any]) -> dict[AnnotatorPair, Counter[Any]]:
        by_pair: dict[AnnotatorPair, Counter[Any]] = defaultdict(Counter)
        for (annotators, labels), count in self.words.items():
            for (a, first), (b, second) in combinations(zip(annotators, labels, strict=True), 2):
                by_pair[a, b][map_label(first), map_label(second)] += count
        return by_pair

    def _summarize(self, types: Sequence[str]) -> dict[str, Any]:
        return (
            {"sentences": self.sentences.total(), "words": self.words.total()}
            | self._compute_metrics(None)
            | {
                "by_type": {entity_type: self._compute_metrics(entity_type) for entity_type in types},
                "metonymy": self._compute_metonymy_metrics(),
            }
        )

    def _compute_metrics(self, only_type: str | None) -> dict[str, Any]:
        """Compute the metrics for `only_type` against the rest, or over all types if it is None."""
        match_counts, same_boundary_count, kind_counts = MatchCounts(), 0, dict.fromkeys(MATCH_KINDS, 0)
        for (_, kind, *types), count in self.entities.items():
            first, second = (
                count * (entity_type == only_type if only_type else entity_type != OUTSIDE) for entity_type in types
            )
            if first or second:
                match_counts += MatchCounts(count * (kind == "same"), first, second)
                same_boundary_count += (first + second) * (kind in ("same", "metonymy", "type"))
                kind_counts[kind] += count

        def map_label(entity_type: str) -> Hashable:
            return entity_type == only_type if only_type else entity_type

        pooled = Counter[tuple[Hashable, ...]]()
        for (_, labels), count in self.words.items():
            pooled[tuple(map(map_label, labels))] += count
        entity_count = match_counts.suggested + match_counts.gold
        return {
            "names": entity_count,
            "f1": match_counts.f1 if entity_count else None,
            "boundary_f1": 100 * same_boundary_count / entity_count if entity_count else None,
            "kappa": _compute_mean_kappa(self._count_word_labels_by_pair(map_label).values()),
            "alpha": compute_krippendorff_alpha(pooled),
            "differences": kind_counts,
        }

    def _compute_metonymy_metrics(self) -> dict[str, Any]:
        """Compute agreement on literal or metonymic, among places and organisations of equal range and base type."""
        by_pair: dict[AnnotatorPair, Counter[Any]] = defaultdict(Counter)
        for (pair, kind, first, second), count in self.entities.items():
            if kind in ("same", "metonymy") and first in METONYMY_FLIP:
                by_pair[pair][first in METONYM_TYPES, second in METONYM_TYPES] += count
        pooled = sum(by_pair.values(), Counter[Any]())
        both_count, one_count = pooled[True, True], pooled[True, False] + pooled[False, True]
        return {
            "names": pooled.total(),
            "both": both_count,
            "one": one_count,
            "f1": MatchCounts(both_count, both_count + one_count, both_count).f1 if both_count + one_count else None,
            "kappa": _compute_mean_kappa(by_pair.values()),
            "alpha": compute_krippendorff_alpha(pooled),
        }


def _compute_mean_kappa(pairs: Iterable[Counter[Any]]) -> float | None:
    """Compute the mean of Cohen's κ over `pairs` of annotators, weighted by each pair's number of units."""
    defined = [(value, labels.total()) for labels in pairs if (value := compute_cohen_kappa(labels)) is not None]
    return sum(value * size for value, size in defined) / sum(size for _, size in defined) if defined else None
