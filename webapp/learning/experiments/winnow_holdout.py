"""The 80/20 holdout test of Charoenpornsawat et al. (1998).

The paper does not define its "accuracy", so this reports candidate recall, type accuracy and end-to-end F1.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span, filter_outermost
from webapp.errors import InvalidError
from webapp.learning.evaluation.metrics import EntityScores, MatchCounts, score_sentence
from webapp.learning.evaluation.resampling import (
    assign_folds,
    bootstrap_f1_interval,
    get_duplicate_key,
    prepare_records,
)
from webapp.learning.winnow.engine import (
    EXTENDED_CONFIG,
    PAPER_CONFIG,
    WinnowEngine,
    collect_candidates,
    generate_candidates,
    make_gold_candidate,
)
from webapp.learning.winnow.estimation import estimate_counts
from webapp.learning.winnow.trigram import TrigramModel
from webapp.text.answer_patterns import ANSWER_PATTERNS
from webapp.text.gazetteers import Gazetteers
from webapp.text.normalization import normalize_text
from webapp.text.word_lists import load_dictionary_words

PUBLISHED_ACCURACY = {"train": 96.12, "test": 92.17}
FOLD_COUNT = 5
MIN_BOOTSTRAP_GROUPS = 10
K_VALUES = (0, 1, 2, 3, 4, 6, 8)
_THREE_TYPE_PATTERN = ANSWER_PATTERNS[2]


def _normalize_mention(record: Record, entity: Span) -> str:
    return normalize_text(record.text[entity.start : entity.end])


def _assign_bootstrap_groups(records: Sequence[Record]) -> list[str]:
    """Return each record's group, or its tenth of `records` if there are too few groups for an interval."""
    if len({record.group for record in records}) >= MIN_BOOTSTRAP_GROUPS:
        return [record.group for record in records]
    return [str(index * MIN_BOOTSTRAP_GROUPS // len(records)) for index in range(len(records))]


def _evaluate_engine(
    engine: WinnowEngine, records: Sequence[Record], train_mentions: set[str], progress: ProgressCallback
) -> dict[str, Any]:
    """Evaluate `engine` on `records`. An entity is unseen if its normalised text is not in `train_mentions`."""
    covered_count, scores_by_group = 0, defaultdict[str, EntityScores](EntityScores)
    type_counts, unseen_counts = defaultdict[str, MatchCounts](MatchCounts), MatchCounts()
    for done_count, (record, group) in enumerate(zip(records, _assign_bootstrap_groups(records), strict=True), 1):
        candidate_set, _, suggestions = engine.analyse(record.text)
        scores_by_group[group] += score_sentence(record.spans, suggestions)
        for entity in record.spans:
            covered_count += (entity.start, entity.end) in candidate_set.candidates
            candidate = make_gold_candidate(record.text, candidate_set.taggings[0], entity)
            counts = MatchCounts(int(engine.predict_type(candidate) == entity.type), 1, 1)
            type_counts[group] += counts
            if _normalize_mention(record, entity) not in train_mentions:
                unseen_counts += counts
        progress(done_count / len(records))
    scores = sum(scores_by_group.values(), EntityScores())
    return {
        "candidate_recall": round(100 * covered_count / scores.overall.gold, 2),
        "type_accuracy": round(sum(type_counts.values(), MatchCounts()).recall, 2),
        "type_interval": bootstrap_f1_interval(list(type_counts.values())),
        "unseen": {
            "names": unseen_counts.gold,
            "type_accuracy": round(unseen_counts.recall, 2) if unseen_counts.gold else None,
        },
        **scores.overall.to_json(),
        "interval": bootstrap_f1_interval([group_scores.overall for group_scores in scores_by_group.values()]),
        "types": scores.to_json(_THREE_TYPE_PATTERN.types),
    }


def _measure_candidate_recall(
    model: TrigramModel, records: Sequence[Record], progress: ProgressCallback = ignore_progress
) -> list[dict[str, float]]:
    """Return the candidate recall and the number of candidates per sentence for each of `K_VALUES`."""
    covered_counts, candidate_counts = dict.fromkeys(K_VALUES, 0), dict.fromkeys(K_VALUES, 0)
    for done_count, record in enumerate(records, 1):
        segmentations, taggings, *_ = generate_candidates(model, record.text, 0)
        for k in K_VALUES:
            ranges = collect_candidates(segmentations, taggings, k).candidates
            covered_counts[k] += sum((entity.start, entity.end) in ranges for entity in record.spans)
            candidate_counts[k] += len(ranges)
        progress(done_count / len(records))
    entity_count = sum(len(record.spans) for record in records)
    return [
        {
            "k": k,
            "candidate_recall": round(100 * covered_counts[k] / entity_count, 2),
            "per_sentence": round(count / len(records), 1),
        }
        for k, count in candidate_counts.items()
    ]


def run_winnow_experiment(
    records: Sequence[Record],
    gazetteers: Gazetteers,
    treebank: Sequence[Record] = (),
    progress: ProgressCallback = ignore_progress,
) -> tuple[dict[str, Any], WinnowEngine]:
    """Train on the first 80% of `records` with three entity types. Return the results and the extended engine."""
    records, has_enough_groups = prepare_records(records, FOLD_COUNT)
    splits: dict[str, list[Record]] = {"train": [], "test": []}
    for record, fold in zip(records, assign_folds(records, FOLD_COUNT), strict=True):
        mapped = replace(record, spans=_THREE_TYPE_PATTERN.to_scored_spans(filter_outermost(record.spans)))
        splits["test" if fold == FOLD_COUNT - 1 else "train"].append(mapped)
    entity_counts = {name: sum(len(record.spans) for record in split) for name, split in splits.items()}
    if not all(entity_counts.values()):
        raise InvalidError(
            "The first four fifths of the finished sentences and the last fifth must each hold a name. "
            "They hold %(train)s and %(test)s. Finish or import more sentences first.",
            **entity_counts,
        )
    test_keys = {get_duplicate_key(record) for record in splits["test"]}
    treebank = [record for record in treebank if get_duplicate_key(record) not in test_keys]
    model = TrigramModel(
        estimate_counts([*splits["train"], *treebank], scale_progress(progress, 0, 0.05)), load_dictionary_words()
    )
    train_mentions = {_normalize_mention(record, span) for record in splits["train"] for span in record.spans}

    result: dict[str, Any] = {}
    for name, config, start, end in (("paper", PAPER_CONFIG, 0.05, 0.3), ("extended", EXTENDED_CONFIG, 0.3, 0.95)):
        subprogress = scale_progress(progress, start, end)
        engine = WinnowEngine.from_trigram_model(
            model, splits["train"], gazetteers, config, scale_progress(subprogress, 0, 0.3)
        )
        result[name] = {
            "train": _evaluate_engine(engine, splits["train"], train_mentions, scale_progress(subprogress, 0.3, 0.85)),
            "test": _evaluate_engine(engine, splits["test"], train_mentions, scale_progress(subprogress, 0.85, 1)),
            "method": config.to_json(),
        }
    corpus = {name: len(split) for name, split in splits.items()} | {"sentences": len(records)}
    corpus |= {"groups": len({record.group for record in splits["test"]}), "whole_groups": has_enough_groups}
    result |= {
        "published": PUBLISHED_ACCURACY,
        "coverage": _measure_candidate_recall(model, splits["test"], scale_progress(progress, 0.95, 1)),
        "corpus": corpus,
    }
    return result, engine
