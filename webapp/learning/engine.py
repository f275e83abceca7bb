"""The protocol that every pre-annotation model implements."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from webapp.domain.progress import ProgressCallback
from webapp.domain.records import Record
from webapp.domain.spans import Suggestion
from webapp.learning.evaluation.metrics import EntityScores, score_sentence


class EntityRecognizer(Protocol):
    """A trained model. Its input is raw text, so stored word boundaries cannot leak entity boundaries."""

    def predict(self, texts: Sequence[str]) -> list[list[Suggestion]]:
        """Return the entities of each of `texts`, sorted and never overlapping."""


class RecognizerTrainer(Protocol):
    def __call__(self, records: Sequence[Record], *, progress: ProgressCallback = ...) -> EntityRecognizer:
        """Return a model trained on the finished `records`."""


def evaluate_recognizer(recognizer: EntityRecognizer, gold_records: Iterable[Record]) -> EntityScores:
    """Score the predictions of `recognizer` against `gold_records`."""
    records = list(gold_records)
    predictions = recognizer.predict([record.text for record in records])
    return sum(
        (score_sentence(record.spans, entities) for record, entities in zip(records, predictions, strict=True)),
        EntityScores(),
    )
