"""Prediction outside the editor: tagging text, and evaluating a model on a gold file."""

import multiprocessing
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from operator import not_
from pathlib import Path

from webapp.domain.records import Record
from webapp.domain.spans import Suggestion
from webapp.domain.states import SentenceStatus
from webapp.errors import InvalidError
from webapp.learning.engine import EntityRecognizer
from webapp.learning.evaluation.metrics import EntityScores, score_sentence
from webapp.learning.model import ProjectModel
from webapp.services.models import encoder
from webapp.text.segmentation.words import BATCH_CHARACTERS


def _batch_by_characters(records: Iterable[Record], character_count: int) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        if (size := size + len(record.text)) >= character_count:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def predict_records(
    recognizer: EntityRecognizer, records: Iterable[Record]
) -> Iterator[tuple[Record, list[Suggestion]]]:
    """Yield each record with its predicted entities."""
    # A large batch lets the model group sentences of similar length.
    for batch in _batch_by_characters(records, 16 * BATCH_CHARACTERS):
        yield from zip(batch, recognizer.predict([record.text for record in batch]), strict=True)


def tag_records(model: ProjectModel, records: Iterable[Record], jobs: int = 1) -> Iterator[Record]:
    """Yield `records` with the model's suggestions in place of their annotations, using `jobs` processes."""
    encoder.use_uncached_embeddings(model)
    # An encoder uses every core by itself.
    predictions = (
        predict_records(model, records)
        if jobs == 1 or model.encoder_spec
        else _predict_in_parallel(model, records, jobs)
    )
    for record, entities in predictions:
        record.spans, record.suggestions, record.status = [], entities, SentenceStatus.TODO
        record.annotator = record.how = ""
        yield record


def add_abbreviations(model: ProjectModel, records: Iterable[Record]) -> Iterator[Record]:
    for batch in _batch_by_characters(records, BATCH_CHARACTERS):
        for record, words in zip(batch, model.segment_words([record.text for record in batch]), strict=True):
            yield replace(
                record,
                words=words,
                parts_of_speech=None,
                abbreviations=model.find_abbreviations(record.text, words),
            )


_worker_model: list[ProjectModel] = []


def _load_in_worker(path: Path) -> None:
    _worker_model.append(ProjectModel.load(path))


def _predict_in_worker(texts: Sequence[str]) -> list[list[Suggestion]]:
    return _worker_model[0].predict(texts)


def _predict_in_parallel(
    model: ProjectModel, records: Iterable[Record], jobs: int
) -> Iterator[tuple[Record, list[Suggestion]]]:
    batches = _batch_by_characters(records, 4 * BATCH_CHARACTERS)
    if len(first := list(islice(batches, 4))) < 4:  # faster than starting a process
        yield from predict_records(model, chain(*first))
        return
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "model.naam")).write_bytes(model.to_bytes(exact=True))
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _load_in_worker, (path,)) as pool:
            pending: deque[tuple[list[Record], Future[list[list[Suggestion]]]]] = deque()
            for batch in chain(first, batches):
                pending.append((batch, pool.submit(_predict_in_worker, [record.text for record in batch])))
                # Reading stays only a little ahead, so that a file of any size fits in memory.
                if len(pending) > 2 * jobs:
                    pending_batch, future = pending.popleft()
                    yield from zip(pending_batch, future.result(), strict=True)
            for pending_batch, future in pending:
                yield from zip(pending_batch, future.result(), strict=True)


@dataclass(frozen=True, slots=True)
class EvaluationResult:
    scores: EntityScores
    sentence_count: int
    skipped_count: int  # sentences that the model was trained on


def filter_done_records(gold: Iterable[Record]) -> Iterator[Record]:
    records = (record for record in gold if record.status == SentenceStatus.DONE)
    if first := next(records, None):
        return chain([first], records)
    raise InvalidError("The file has no annotated sentences, so there is nothing to compare the model with.")


def evaluate_model(model: ProjectModel, gold: Iterable[Record], *, include_seen: bool = False) -> EvaluationResult:
    encoder.use_uncached_embeddings(model)
    scores, scored_count, skipped_count = EntityScores(), 0, 0
    for batch in _batch_by_characters(filter_done_records(gold), 16 * BATCH_CHARACTERS):
        unseen = (
            batch
            if include_seen
            else list(compress(batch, map(not_, model.was_trained_on(record.text for record in batch))))
        )
        scored_count, skipped_count = scored_count + len(unseen), skipped_count + len(batch) - len(unseen)
        scores = sum(
            (score_sentence(record.spans, entities) for record, entities in predict_records(model, unseen)), scores
        )
    if not scored_count:
        raise InvalidError(
            "The model has learned from every sentence of this file, so a score on it would flatter. "
            "Use other sentences, or pass --include-seen."
        )
    return EvaluationResult(scores, scored_count, skipped_count)
