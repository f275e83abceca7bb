"""Compare Naam's tagger with the baseline: accuracy, corrections, calibration and active learning.

    python -m benchmarks.learning TRAIN.jsonl DEV.jsonl [--encoder] [--only accuracy corrections active folds]

DEV is used for evaluation only, and in full, including any sentences that are also in TRAIN.
"""

import argparse
import json
import random
from collections.abc import Sequence
from itertools import cycle, islice, pairwise
from pathlib import Path

from benchmarks.baseline import BaselineTagger, encode_example
from benchmarks.corpus import read_records
from benchmarks.harness import Json
from webapp.domain.records import Record
from webapp.domain.scheme import METONYM_TYPES
from webapp.domain.spans import Suggestion
from webapp.learning import serialization
from webapp.learning.active_learning import RANDOM_SAMPLE_INTERVAL, CandidatePool
from webapp.learning.crf import head_training, training
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.online_learning import ExampleChange, OnlineLearner
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER
from webapp.learning.embeddings.transformer import TransformerEncoder
from webapp.learning.engine import EntityRecognizer, evaluate_recognizer
from webapp.learning.evaluation.metrics import EntityScores, count_corrections, score_sentence
from webapp.learning.evaluation.resampling import bootstrap_f1_interval
from webapp.learning.examples import TrainingExample
from webapp.learning.model import ProjectModel
from webapp.services.experiments import simulation
from webapp.services.models.model_versions import TrainingConfig

type Predictions = list[list[Suggestion]]
BLOCK_SIZE = 50  # adjacent sentences share entities, so folds and bootstrap samples consist of whole blocks
FOLD_COUNT = 5
REFIT_INTERVAL = 100
RANDOM_SENTENCE_COUNT = 1600
CANDIDATES_PER_SAVE = 40  # candidates scored between two saves; the server scores more while a person reads


def predict_records(engine: EntityRecognizer, records: Sequence[Record]) -> Predictions:
    return engine.predict([record.text for record in records])


def compute_f1_by_type(records: Sequence[Record], predictions: Predictions) -> Json:
    """Return F1 overall and for each entity type, with 95% confidence intervals."""
    sentence_scores = [score_sentence(record.spans, spans) for record, spans in zip(records, predictions, strict=True)]
    blocks = [
        sum(sentence_scores[start : start + BLOCK_SIZE], EntityScores())
        for start in range(0, len(sentence_scores), BLOCK_SIZE)
    ]
    scores_by_type = {"ALL": [block.overall for block in blocks]}
    scores_by_type |= {
        entity_type: [block[entity_type] for block in blocks]
        for entity_type in sorted(sum(blocks, EntityScores()).by_type)
    }
    return {
        entity_type: "{f1:.1f} ({low:.1f} to {high:.1f})".format(
            f1=sum(scores[1:], scores[0]).f1, **bootstrap_f1_interval(scores)
        )
        for entity_type, scores in scores_by_type.items()
    }


def evaluate_engine(engine: EntityRecognizer, train: Sequence[Record], dev: Sequence[Record]) -> Json:
    predictions = predict_records(engine, dev)
    seen_mentions = {record.text[span.start : span.end] for record in train for span in record.spans}
    unseen = (
        score_sentence(
            *(
                [entity for entity in spans if record.text[entity.start : entity.end] not in seen_mentions]
                for spans in sides
            )
        )
        for record, *sides in zip(dev, (record.spans for record in dev), predictions, strict=True)
    )
    results = compute_f1_by_type(dev, predictions) | {
        "unseen mentions": round(sum(unseen, EntityScores()).overall.f1, 1)
    }
    return (
        results
        if isinstance(engine, BaselineTagger)
        else results | {"precision by confidence": compute_calibration(dev, predictions)}
    )


def compute_calibration(records: Sequence[Record], predictions: Predictions) -> Json:
    outcomes = [
        (entity.confidence, entity.without_details() in record.spans)
        for record, spans in zip(records, predictions, strict=True)
        for entity in spans
    ]
    bins = {
        low: [correct for score, correct in outcomes if low <= score < high]
        for low, high in pairwise((0, 0.5, 0.7, 0.9, 2))
    }
    return {
        f"from {low}": f"{sum(outcomes_in_bin) / len(outcomes_in_bin):.1%} of {len(outcomes_in_bin)}"
        for low, outcomes_in_bin in bins.items()
        if outcomes_in_bin
    }


def measure_accuracy(train: list[Record], dev: list[Record], options: argparse.Namespace) -> Json:
    pretrained_tagger = serialization.load_pretrained_tagger()
    results = {
        "sentences of dev that are in train": int(
            pretrained_tagger.was_trained_on(record.text for record in dev).sum()
        ),
        "baseline": evaluate_engine(BaselineTagger([encode_example(record) for record in train]), train, dev),
        "trained without the starter": evaluate_engine(training.train_tagger(train), train, dev),
        "starter": evaluate_engine(pretrained_tagger, train, dev),
    }
    if options.encoder:
        transformer = TransformerEncoder(DEFAULT_ENCODER, use_pretrained=True)
        pretrained_tagger.embedding_head = EmbeddingHead.create_initial(transformer.encoder_spec, transformer.encode)
        results["starter and encoder"] = evaluate_engine(pretrained_tagger, train, dev)
    return results


def cross_validate(train: list[Record], _dev: list[Record], options: argparse.Namespace) -> Json:
    """Cross-validate on `train`, without the pretrained model and adapter, which were trained on all of it."""
    texts, fold_ids = (
        [record.text for record in train],
        [index // BLOCK_SIZE % FOLD_COUNT for index in range(len(train))],
    )
    transformer = TransformerEncoder(DEFAULT_ENCODER, use_pretrained=False) if options.encoder else None
    vectors = dict(zip(texts, transformer.encode(texts), strict=True)) if transformer else {}
    predictions: dict[str, dict[int, list[Suggestion]]] = {}
    for fold in range(FOLD_COUNT):
        train_split = [record for record, fold_id in zip(train, fold_ids, strict=True) if fold_id != fold]
        test_indices = [index for index, fold_id in enumerate(fold_ids) if fold_id == fold]

        def predict_fold(label: str, engine: EntityRecognizer, test_indices: list[int] = test_indices) -> None:
            predictions.setdefault(label, {}).update(
                zip(test_indices, engine.predict([texts[index] for index in test_indices]), strict=True)
            )

        predict_fold("light", tagger := training.train_tagger(train_split))
        if transformer:
            tagger.embedding_head = EmbeddingHead.create_initial(
                transformer.encoder_spec, lambda batch: [vectors.get(text) for text in batch]
            )
            head_training.train_embedding_head(tagger, [TrainingExample.from_record(record) for record in train_split])
            predict_fold("with the untuned encoder", tagger)
    return {
        label: compute_f1_by_type(train, [spans[index] for index in sorted(spans)])
        for label, spans in predictions.items()
    }


def count_baseline_corrections(start: Sequence[Record], dev: Sequence[Record]) -> int:
    examples, count = [encode_example(record) for record in start], 0
    for batch_start in range(0, len(dev), REFIT_INTERVAL):
        batch = dev[batch_start : batch_start + REFIT_INTERVAL]
        predictions = predict_records(BaselineTagger(examples), batch) if examples else [[]] * len(batch)
        count += sum(count_corrections(record.spans, spans) for record, spans in zip(batch, predictions, strict=True))
        examples += map(encode_example, batch)
    return count


def measure_corrections(train: list[Record], dev: list[Record], options: argparse.Namespace) -> Json:
    configs = {"from nothing": TrainingConfig(use_pretrained=False), "with the starter": TrainingConfig()}
    if options.encoder:
        configs["with the starter and encoder"] = TrainingConfig(encoder=DEFAULT_ENCODER)
    results: Json = {"baseline, from nothing": count_baseline_corrections([], dev)}
    results["baseline, from train"] = count_baseline_corrections(train, dev)
    for label, config in configs.items():
        result = simulation.simulate_annotation(dev, config, include_seen=True)
        results[label] = result.total.corrections
        results[f"{label}: precision at 0.9 or more"] = (
            f"{result.confident_correct_count / result.confident_count:.1%} of {result.confident_count}"
        )
    return results


def simulate_active_learning(train: Sequence[Record], order: list[int], character_budget: int) -> list[Record]:
    """Return the records that active learning selects, random samples included, up to `character_budget`."""
    learner, pool, annotated = OnlineLearner(CrfTagger()), CandidatePool(), []
    unannotated, candidates = dict.fromkeys(order), cycle(order[len(order) // RANDOM_SAMPLE_INTERVAL :])
    while character_budget > 0:
        index = None
        if len(annotated) % RANDOM_SAMPLE_INTERVAL:
            index = pool.query_next(ProjectModel(learner.tagger), lambda indices: unannotated.keys() & indices)
        else:
            sampled = islice(candidates, CANDIDATES_PER_SAVE * RANDOM_SAMPLE_INTERVAL)
            pool.score_candidates(
                ProjectModel(learner.tagger), {index: train[index].text for index in sampled if index in unannotated}
            )
        record = train[index := next(iter(unannotated)) if index is None else index]
        del unannotated[index]
        learner.apply_change(
            ExampleChange(index, None, TrainingExample.from_record(record, learner.tagger.predict([record.text])[0]))
        )
        annotated.append(record)
        character_budget -= len(record.text)
    return annotated


def truncate_to_budget(records: Sequence[Record], character_budget: float) -> list[Record]:
    return [record for record in records if (character_budget := character_budget - len(record.text)) >= 0]


def measure_active_learning(train: list[Record], dev: list[Record], options: argparse.Namespace) -> Json:
    """Return F1 after training from scratch, by annotated characters as a fraction of 1,600 random sentences'."""
    fractions, runs = (0.4, 0.5, 0.6), []
    for seed in range(options.seeds):
        order = random.Random(seed).sample(range(len(train)), len(train))
        sample = [train[index] for index in order[:RANDOM_SENTENCE_COUNT]]
        budget = sum(len(record.text) for record in sample)
        selected = simulate_active_learning(train, order, int(max(fractions) * budget))
        training_sets = {"random, 100%": sample, "random, 50%": truncate_to_budget(sample, budget / 2)}
        training_sets |= {
            f"active, {fraction:.0%}": truncate_to_budget(selected, fraction * budget) for fraction in fractions
        }
        run = {
            label: evaluate_recognizer(training.train_tagger(records), dev).overall.f1
            for label, records in training_sets.items()
        }
        for label in ("random, 50%", "active, 50%"):
            run[f"metonyms in {label}"] = sum(
                span.type in METONYM_TYPES for record in training_sets[label] for span in record.spans
            )
        runs.append(run)
    return {label: round(sum(run[label] for run in runs) / len(runs), 1) for label in runs[0]}


BENCHMARKS = {
    "accuracy": measure_accuracy,
    "corrections": measure_corrections,
    "active": measure_active_learning,
    "folds": cross_validate,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--encoder", action="store_true", help="measure the encoder extra too")
    parser.add_argument("--seeds", type=int, default=6, help="of the active-learning runs")
    options = parser.parse_args()
    train, dev = read_records(options.train), read_records(options.dev)
    for name in options.only:
        print(json.dumps({name: BENCHMARKS[name](train, dev, options)}, indent=2), flush=True)


if __name__ == "__main__":
    main()
