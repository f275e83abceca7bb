"""Model-based error detection: where cross-validated predictions differ from the annotations."""

import heapq
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from math import log
from typing import NamedTuple

import numpy as np

from webapp.domain.progress import ProgressCallback, scale_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span, filter_outermost
from webapp.errors import N_
from webapp.learning import serialization
from webapp.learning.crf import training
from webapp.learning.crf.prediction import Prediction
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.error_detection.findings import CorpusReader, Finding, FindingReason
from webapp.learning.examples import TrainingExample
from webapp.text.normalization import encode_search_key, normalize_text
from webapp.text.segmentation.words import iter_batch_slices
from webapp.text.span_alignment import align_spans

FOLD_COUNT = 5
EPOCH_COUNT = 3
MAX_TRAINING_SENTENCES = 12_000  # a larger corpus is sampled for training, and still checked in full
SPLIT_SYLLABLE_PENALTY = 0.01  # the model cannot split a syllable, and an annotator rarely means to
MAX_CONFIDENCE = 0.9999
MAX_LOG_RATIO = 12
CHUNK_SIZE = 2000  # sentences
_EPSILON = 1e-9

MISSING_MESSAGE = N_("A model that did not train on this sentence finds %(proposed)s (%(percent)s%% sure).")
DIFFERENT_MESSAGE = N_(
    "A model that did not train on this sentence reads %(proposed)s (%(percent)s%% sure), not %(marked)s."
)
SPURIOUS_MESSAGE = N_("A model that did not train on this sentence sees no name in %(marked)s (%(percent)s%% sure).")


class _ModelKey(NamedTuple):
    """Identifies the model that predicts a sentence."""

    fold: int  # held out from its training
    is_pretrained: bool


def _hash_sentence(text: str) -> int:
    """Hash `text` for sampling and fold assignment.

    Duplicates share a fold. Adjacent sentences need not, because their labels are the best evidence.
    """
    return zlib.crc32(encode_search_key(text))


def find_disagreements(corpus: CorpusReader, *, use_pretrained: bool, progress: ProgressCallback) -> Iterator[Finding]:
    """Yield the findings for each fold of `corpus`, from a model trained on the other folds.

    With `use_pretrained`, it starts from the pretrained model, except for the sentences that trained that model.
    """
    sample = heapq.nsmallest(
        MAX_TRAINING_SENTENCES, (record for _, record in corpus()), key=lambda record: _hash_sentence(record.text)
    )

    def get_model_key(record: Record) -> _ModelKey:
        # The pretrained model would reproduce the labels of sentences in its own training data.
        is_pretrained = use_pretrained and not serialization.is_pretraining_sentence(record.text)
        return _ModelKey(_hash_sentence(record.text) % FOLD_COUNT, is_pretrained)

    model_keys = sorted({get_model_key(record) for _, record in corpus()})
    for index, key in enumerate(model_keys):
        model_progress = scale_progress(progress, index / len(model_keys), (index + 1) / len(model_keys))
        examples = [
            TrainingExample.from_record(record)
            for record in sample
            if _hash_sentence(record.text) % FOLD_COUNT != key.fold
        ]
        if not (key.is_pretrained or any(example.spans for example in examples)):
            continue
        tagger = serialization.load_pretrained_tagger() if key.is_pretrained else CrfTagger()
        training.update_tagger(
            tagger, examples, epoch_count=EPOCH_COUNT, progress=scale_progress(model_progress, 0, 0.9)
        )
        held_out = (sentence for sentence in corpus() if get_model_key(sentence[1]) == key)
        for batch, prediction in predict_batches(tagger, held_out):
            yield from _compare_batch(batch, prediction)
            model_progress(0.9)


def predict_batches(
    tagger: CrfTagger, sentences: Iterable[tuple[int, Record]]
) -> Iterator[tuple[Sequence[tuple[int, Record]], Prediction]]:
    """Yield each batch of the non-blank `sentences` with its prediction."""
    non_blank = (sentence for sentence in sentences if sentence[1].text.strip())
    for chunk in batched(non_blank, CHUNK_SIZE, strict=False):
        texts = [record.text for _, record in chunk]
        for batch in iter_batch_slices(texts):
            yield chunk[batch], tagger.run_inference(texts[batch])


def _compare_batch(batch: Sequence[tuple[int, Record]], prediction: Prediction) -> Iterator[Finding]:
    annotated = [filter_outermost(record.spans) for _, record in batch]
    predicted = prediction.decode_entities()
    probabilities = _compute_span_probabilities(
        prediction, [(index, span.without_details()) for index, spans in enumerate(annotated) for span in spans]
    )
    probabilities |= {
        (index, entity.without_details()): entity.confidence
        for index, entities in enumerate(predicted)
        for entity in entities
    }
    outside_probabilities = prediction.posterior.marginals[:, 0]
    for index, (sentence_id, record) in enumerate(batch):
        for start, end, sides in align_spans(
            [annotated[index], [entity.without_details() for entity in predicted[index]]]
        ).differences:
            first, last = prediction.get_token_rows(index, start, end)
            annotated_probability, predicted_probability = (
                min(probabilities[index, span.without_details()] for span in side)
                if side
                else float(outside_probabilities[first : last + 1].min())
                for side in sides
            )
            quoted = [
                ", ".join(f"“{record.text[span.start : span.end]}” {span.type}" for span in side) for side in sides
            ]
            message = DIFFERENT_MESSAGE if all(sides) else SPURIOUS_MESSAGE if sides[0] else MISSING_MESSAGE
            reason = FindingReason(
                message, {"marked": quoted[0], "proposed": quoted[1], "percent": int(predicted_probability * 100)}
            )
            # Boundaries that differ only by an invisible character are not reported.
            normalized = [
                [(normalize_text(record.text[span.start : span.end]), span.type) for span in side] for side in sides
            ]
            if predicted_probability > annotated_probability and normalized[0] != normalized[1]:
                score = _score_disagreement(predicted_probability, annotated_probability)
                yield Finding(sentence_id, tuple(sides[0]), tuple(sides[1]), (reason,), score)


def _score_disagreement(predicted_probability: float, annotated_probability: float) -> float:
    """Return the log odds of the prediction plus the log ratio of its probability to the annotation's.

    The ratio is capped, because a model gives any long or rare entity a probability near zero, even a correct one.
    """
    confidence = min(predicted_probability, MAX_CONFIDENCE)
    log_ratio = log(predicted_probability / (annotated_probability + _EPSILON))
    return max(log(confidence / (1 - confidence)) + min(log_ratio, MAX_LOG_RATIO), 0)


def _compute_span_probabilities(
    prediction: Prediction, entities: Sequence[tuple[int, Span]]
) -> dict[tuple[int, Span], float]:
    """Return the probability of each (sentence index, span) in `entities`, with its exact boundaries and type."""
    if not entities:
        return {}
    tokens, types = prediction.tokens, prediction.tags.types
    indices, starts, ends = np.array([(index, span.start, span.end) for index, span in entities]).T
    first_rows, stop_rows = tokens.find_covering_rows(indices, starts, ends)
    is_aligned = (tokens.starts[first_rows] == starts) & (tokens.ends[stop_rows - 1] == ends)
    by_type = prediction.compute_span_probabilities(first_rows, stop_rows - 1) * np.where(
        is_aligned, 1, SPLIT_SYLLABLE_PENALTY
    )
    return {
        entity: float(by_type[types.index(entity[1].type), column]) if entity[1].type in types else 0
        for column, entity in enumerate(entities)
    }
