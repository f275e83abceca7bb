"""The confusion matrix of entity types, with examples for each cell."""

from collections.abc import Iterable, Iterator
from typing import Any

from webapp.domain.spans import Span, Suggestion, filter_outermost, spans_overlap

# Pseudo-labels, which are stored in evaluations. Neither is a valid entity type.
NO_ENTITY = ""
BOUNDARY_ERROR = " "
MAX_EXAMPLES_PER_CELL = 100


def _align_spans(gold: list[Span], predictions: list[Span]) -> Iterator[tuple[str, str, Span | None, Span | None]]:
    """Yield (gold type, predicted type, gold span, predicted span) for each gold entity and spurious prediction."""
    by_range = {span[:2]: span for span in predictions}
    for entity in gold:
        if exact_match := by_range.get(entity[:2]):
            yield entity.type, exact_match.type, entity, exact_match
        else:
            overlapping = next((span for span in predictions if spans_overlap(span, entity)), None)
            yield entity.type, BOUNDARY_ERROR if overlapping else NO_ENTITY, entity, overlapping
    gold_ranges = {entity[:2] for entity in gold}
    for span in predictions:
        if span[:2] not in gold_ranges and not any(spans_overlap(span, entity) for entity in gold):
            yield NO_ENTITY, span.type, None, span


def build_confusion_matrix(
    sentences: Iterable[tuple[int, Iterable[Span], Iterable[Suggestion]]],
) -> list[dict[str, Any]]:
    """Return the non-empty cells as JSON, from each sentence's (id, gold entities, predictions).

    In a cell, `marked` is the gold type, `taken` is the predicted type, and each of `examples` is [sentence id, gold
    span, predicted span].
    """
    cells: dict[tuple[str, str], dict[str, Any]] = {}
    for sentence_id, gold, predictions in sentences:
        for gold_type, predicted_type, *spans in _align_spans(
            filter_outermost(gold), [prediction.without_details() for prediction in predictions]
        ):
            cell = cells.setdefault(
                (gold_type, predicted_type), {"marked": gold_type, "taken": predicted_type, "count": 0, "examples": []}
            )
            cell["count"] += 1
            if cell["count"] <= MAX_EXAMPLES_PER_CELL:
                cell["examples"].append([sentence_id, *(span and span[:3] for span in spans)])
    return list(cells.values())
