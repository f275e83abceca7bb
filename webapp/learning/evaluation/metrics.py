"""Exact-match precision, recall and F1 of entities, and the number of corrections that predictions need."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import Span, Suggestion, filter_outermost, spans_overlap


@dataclass(frozen=True, slots=True)
class MatchCounts:
    """Exact-match counts, with their scores as percentages. Counts of folds or entity types combine with `+`."""

    correct: int = 0
    suggested: int = 0
    gold: int = 0

    def __add__(self, other: MatchCounts) -> MatchCounts:
        return MatchCounts(self.correct + other.correct, self.suggested + other.suggested, self.gold + other.gold)

    @property
    def precision(self) -> float:
        return 100 * self.correct / self.suggested if self.suggested else 0.0

    @property
    def recall(self) -> float:
        return 100 * self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 200 * self.correct / (self.suggested + self.gold) if self.correct else 0.0

    def to_json(self) -> dict[str, float]:
        percentages = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        counts = {"correct": self.correct, "suggested": self.suggested, "gold": self.gold}
        return {name: round(percentage, 2) for name, percentage in percentages.items()} | counts


@dataclass(frozen=True, slots=True)
class EntityScores:
    """Exact-match counts by entity type."""

    by_type: dict[str, MatchCounts] = field(default_factory=dict)

    def __add__(self, other: EntityScores) -> EntityScores:
        return EntityScores(
            {entity_type: self[entity_type] + other[entity_type] for entity_type in self.by_type | other.by_type}
        )

    def __getitem__(self, entity_type: str) -> MatchCounts:
        return self.by_type.get(entity_type, MatchCounts())

    @property
    def overall(self) -> MatchCounts:
        return sum(self.by_type.values(), MatchCounts())

    def to_json(self, types: Iterable[str] = ENTITY_TYPES) -> dict[str, dict[str, float]]:
        """Return a row for `ALL`, for each of `types` even if it is empty, and for any other type that occurs."""
        entity_types = dict.fromkeys([*types, *sorted(self.by_type)])
        return {"ALL": self.overall.to_json()} | {
            entity_type: self[entity_type].to_json() for entity_type in entity_types
        }


def _to_span_sets(gold: Iterable[Span], predictions: Iterable[Span | Suggestion]) -> tuple[set[Span], set[Span]]:
    # Models are trained on outermost entities, so nested gold entities are not scored.
    return {span.without_details() for span in filter_outermost(gold)}, {span.without_details() for span in predictions}


def score_sentence(gold: Iterable[Span], predictions: Iterable[Span | Suggestion]) -> EntityScores:
    """Count the exact matches between one sentence's `gold` entities and its `predictions`."""
    expected, predicted = _to_span_sets(gold, predictions)
    counts = [Counter(span.type for span in spans) for spans in (expected & predicted, predicted, expected)]
    return EntityScores(
        {entity_type: MatchCounts(*(count[entity_type] for count in counts)) for entity_type in counts[1] | counts[2]}
    )


def count_corrections(gold: Iterable[Span], predictions: Iterable[Span | Suggestion]) -> int:
    """Count the edits that turn `predictions` into `gold`.

    Each false negative costs one edit, which also removes one overlapping false positive. Each remaining false positive
    costs one edit.
    """
    expected, predicted = _to_span_sets(gold, predictions)
    missed, spurious = sorted(expected - predicted), sorted(predicted - expected)
    for entity in missed:
        if overlapping := next((span for span in spurious if spans_overlap(span, entity)), None):
            spurious.remove(overlapping)
    return len(missed) + len(spurious)
