"""Tirasaroj and Aroonmanakun (2011): cross-validation of one CRF under five answer patterns (tagging schemes)."""

import ctypes
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span, collect_boundaries, filter_outermost
from webapp.learning.crf.crfsuite_files import create_model_path
from webapp.learning.engine import RecognizerTrainer
from webapp.learning.evaluation.metrics import EntityScores, MatchCounts, score_sentence
from webapp.learning.evaluation.resampling import assign_folds, bootstrap_f1_interval, prepare_records, run_paired_test
from webapp.learning.experiments.pattern_features import (
    FEATURE_LABELS,
    FeatureTable,
    FeatureTemplates,
    build_feature_tables,
    collect_context_clues,
)
from webapp.learning.experiments.process_pool import run_in_processes
from webapp.learning.experiments.published_scores import PUBLISHED_SCORES
from webapp.text.answer_patterns import ANSWER_PATTERNS, AnswerPattern, decode_answer_tags
from webapp.text.gazetteers import Gazetteers
from webapp.text.parts_of_speech import tag_parts_of_speech
from webapp.text.segmentation.words import segment_words_batch, split_words_at

ABLATION_PATTERN = 4  # the paper's best
POS_TAG_PATTERN = 5  # the paper proposes POS tags for the metonyms of this pattern
# CRF++'s objective at its default C = 1. SGD nears the optimum several times sooner than L-BFGS.
CRF_PARAMETERS = {"algorithm": "l2sgd", "c2": 0.5, "max_iterations": 20, "calibration_candidates": 2}


class CrfConfig(NamedTuple):
    """A feature set, and the answer patterns to train with it."""

    patterns: tuple[int, ...]
    ablated_feature: str = ""
    use_pos_tags: bool = False


class FeaturizedSentence(NamedTuple):
    record: Record
    table: FeatureTable
    pos_tags: list[str]


SpansBySentence = list[list[Span]]


def _featurize_sentences(
    records: Sequence[Record], gazetteers: Gazetteers
) -> tuple[list[FeaturizedSentence], list[FeaturizedSentence]]:
    """Return the sentences for training (words split at entity boundaries) and for testing (words as segmented)."""
    segmented = segment_words_batch([record.text for record in records])
    aligned = [
        split_words_at(words, collect_boundaries(filter_outermost(record.spans)))
        for record, words in zip(records, segmented, strict=True)
    ]
    tag_cached = cache(tag_parts_of_speech)  # the two segmentations of most sentences are equal
    train_sentences, test_sentences = (
        [
            FeaturizedSentence(record, table, tag_cached(record.text, tuple(table.words)))
            for record, table in zip(records, build_feature_tables(records, words, gazetteers), strict=True)
        ]
        for words in (aligned, segmented)
    )
    return train_sentences, test_sentences


def _fit_predict_crf(
    config: CrfConfig, train: Sequence[FeaturizedSentence], test: Sequence[FeaturizedSentence]
) -> Iterator[SpansBySentence]:
    from pycrfsuite import ItemSequence
    from sklearn_crfsuite import CRF

    templates = FeatureTemplates(config.ablated_feature)
    clues = collect_context_clues((sentence.record for sentence in train), (sentence.table for sentence in train))
    train_items, test_items = (
        [
            ItemSequence(
                templates.build_attributes(
                    table.tokens, table.get_cells_with_clues(clues), pos_tags if config.use_pos_tags else ()
                )
            )
            for _, table, pos_tags in sentences
        ]
        for sentences in (train, test)
    )
    for number in config.patterns:
        # crfsuite shuffles with C's generator, whose state would otherwise depend on this worker's earlier fits.
        ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).srand(1)
        labels = (ANSWER_PATTERNS[number].encode(table.words, record.spans) for record, table, _ in train)
        with create_model_path() as path:
            model = CRF(model_filename=path, **CRF_PARAMETERS).fit(train_items, labels)
            predictions = [model.predict_single(items) for items in test_items]
        yield [decode_answer_tags(sentence.table.words, tags) for sentence, tags in zip(test, predictions, strict=True)]


def _fit_predict(
    system: CrfConfig | RecognizerTrainer, train: Sequence[FeaturizedSentence], test: Sequence[FeaturizedSentence]
) -> list[SpansBySentence]:
    """Train `system` on `train` and predict `test`: one output per answer pattern, or one for a `Trainer`."""
    if isinstance(system, CrfConfig):
        return list(_fit_predict_crf(system, train, test))
    engine = system([sentence.record for sentence in train])
    predictions = engine.predict([sentence.record.text for sentence in test])
    return [[[span.without_details() for span in spans] for spans in predictions]]


class SystemScores:
    """One system's scores for each group, with the entity types of `pattern`."""

    def __init__(self, pattern: AnswerPattern, records: Sequence[Record], predictions: SpansBySentence) -> None:
        self.pattern = pattern
        self.scores_by_group: defaultdict[str, EntityScores] = defaultdict(EntityScores)
        for record, spans in zip(records, predictions, strict=True):
            self.scores_by_group[record.group] += score_sentence(
                pattern.to_scored_spans(record.spans), pattern.to_scored_spans(spans)
            )

    def get_counts(self, entity_type: str = "ALL") -> list[MatchCounts]:
        """Return the counts of `entity_type` in each group."""
        return [
            scores.overall if entity_type == "ALL" else scores[entity_type] for scores in self.scores_by_group.values()
        ]

    def to_json(self) -> dict[str, dict[str, float]]:
        rows = sum(self.scores_by_group.values(), EntityScores()).to_json(self.pattern.types)
        return {
            entity_type: row | bootstrap_f1_interval(self.get_counts(entity_type)) for entity_type, row in rows.items()
        }

    def compare_with(self, baseline: SystemScores) -> dict[str, Any]:
        return {"scores": self.to_json(), **run_paired_test(baseline.get_counts(), self.get_counts())}


def run_patterns_experiment(
    records: Sequence[Record],
    gazetteers: Gazetteers,
    tagger: RecognizerTrainer,
    *,
    folds: int = 10,
    ablations: bool = False,
    workers: int | None = None,
    progress: ProgressCallback = ignore_progress,
) -> dict[str, Any]:
    """Reproduce the paper's Table 2 by cross-validation, with `tagger` as an extra row.

    `ablations` also omits each feature in turn. `workers` is the number of processes (None: one per core).
    """
    records, has_enough_groups = prepare_records(records, folds)
    fold_indices = assign_folds(records, folds)
    train_sentences, test_sentences = _featurize_sentences(records, gazetteers)
    progress(0.02)

    baseline, with_pos_tags = CrfConfig(tuple(ANSWER_PATTERNS)), CrfConfig((POS_TAG_PATTERN,), use_pos_tags=True)
    ablated = [CrfConfig((ABLATION_PATTERN,), feature) for feature in FEATURE_LABELS if ablations]
    systems: list[CrfConfig | RecognizerTrainer] = [baseline, with_pos_tags, *ablated, tagger]
    splits = [
        (
            [sentence for sentence, number in zip(train_sentences, fold_indices, strict=True) if number != fold],
            [sentence for sentence, number in zip(test_sentences, fold_indices, strict=True) if number == fold],
        )
        for fold in range(folds)
    ]
    tasks = [partial(_fit_predict, system, *split) for system in systems for split in splits]
    costs = [len(ANSWER_PATTERNS) if system == baseline else 1 for system in systems for _ in splits]
    results = iter(run_in_processes(tasks, workers, scale_progress(progress, 0.02, 0.99), costs))
    by_fold = {system: [next(results) for _ in splits] for system in systems}
    test_records = [sentence.record for _, test in splits for sentence in test]

    def score_system(system: CrfConfig | RecognizerTrainer, pattern: int, output_index: int = 0) -> SystemScores:
        predictions = [spans for fold in by_fold[system] for spans in fold[output_index]]
        return SystemScores(ANSWER_PATTERNS[pattern], test_records, predictions)

    by_pattern = {
        number: score_system(baseline, number, output_index) for output_index, number in enumerate(ANSWER_PATTERNS)
    }
    return {
        "patterns": {str(number): row.to_json() for number, row in by_pattern.items()},
        "published": PUBLISHED_SCORES,
        "comparisons": [
            {
                "first": first,
                "second": second,
                **run_paired_test(by_pattern[first].get_counts(), by_pattern[second].get_counts()),
            }
            for first, second in combinations(ANSWER_PATTERNS, 2)
        ],
        "parts_of_speech": score_system(with_pos_tags, POS_TAG_PATTERN).compare_with(by_pattern[POS_TAG_PATTERN]),
        "ablations": {
            system.ablated_feature: score_system(system, ABLATION_PATTERN).compare_with(by_pattern[ABLATION_PATTERN])
            for system in ablated
        },
        "naam": {str(number): score_system(tagger, number).compare_with(by_pattern[number]) for number in (4, 5)},
        "corpus": {
            "sentences": len(records),
            "words": sum(len(sentence.table.words) for sentence in test_sentences),
            "names": sum(by_pattern[1].get_counts(), MatchCounts()).gold,
            "groups": len(by_pattern[1].scores_by_group),
            "whole_groups": has_enough_groups,
            "folds": folds,
        },
    }
