"""Retrain: a new model from every finished sentence, scored on a held-out tenth before it learns that too."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from webapp.db import bulk
from webapp.db.queries import duplicate_groups, revision_log, training_examples
from webapp.db.queries.models import TrainingResult
from webapp.db.queries.records import load_records
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback, scale_progress
from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import filter_outermost
from webapp.domain.states import Role, SentenceStatus
from webapp.errors import StorageError
from webapp.learning import serialization
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER
from webapp.learning.embeddings.transformer import require_encoder_libraries
from webapp.learning.evaluation.confusion import build_confusion_matrix
from webapp.learning.evaluation.metrics import EntityScores, MatchCounts, score_sentence
from webapp.learning.evaluation.resampling import bootstrap_f1_interval
from webapp.learning.examples import TrainingExample
from webapp.learning.model import EPOCH_COUNT, MAX_MODEL_TYPES, SHARD_SIZE, ProjectModel, create_no_training_data_error
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.models import (
    embedding_prefetch,
    encoder,
    gazetteers,
    model_manager,
    model_versions,
    pins,
    treebank,
)
from webapp.services.models.model_versions import TrainingConfig
from webapp.services.projects.context import ProjectContext
from webapp.text.segmentation.pieces import hash_text

JOB_KIND = "retrain"
MIN_GROUPS_FOR_GROUP_SPLIT = 30  # with fewer documents, single sentences are held out
MAX_EVALUATION_SENTENCES = 5000
MAX_WINNOW_SENTENCES = 10_000
MAX_ENCODER_SENTENCES = 6000  # their embeddings are held in memory
REPLAY_BUFFER_SIZE = 400

# A (sentence id, accepted revision id) row for each sentence. As Python objects, a large corpus would fill the memory.
SentenceRevisionIds = NDArray[np.int64]


class _TrainTestSplit(NamedTuple):
    change_number: int  # of the latest change
    train_ids: SentenceRevisionIds
    test_ids: SentenceRevisionIds
    is_by_group: bool  # whether whole documents are held out


def resolve_encoder_name(context: ProjectContext, requested_name: str) -> str:
    """Return the encoder to train with. It is downloaded or read from disk, so only the site's owner may choose it."""
    if context.user.is_owner:
        return requested_name.strip() or DEFAULT_ENCODER
    return model_versions.get_training_config(context).encoder


def start_retraining(context: ProjectContext, config: TrainingConfig | None = None) -> Job:
    """Start Retrain in a child process. `config` defaults to that of the active version."""
    context.require_role(Role.REVIEWER)
    config = config or model_versions.get_training_config(context)
    if config.encoder:
        require_encoder_libraries()
    if not corpus.count_sentences(context) and not _is_encoder_switch(context, config):
        raise create_no_training_data_error()
    return jobs.start_job(context, JOB_KIND, run_retraining_job, config.to_json())


def run_retraining(
    context: ProjectContext, config: TrainingConfig, progress: ProgressCallback, *, even_if_worse: bool = False
) -> Json:
    """Run Retrain in this process."""
    context.require_role(Role.REVIEWER)
    options = config.to_json() | {"even_if_worse": even_if_worse}
    return jobs.run_job(context, JOB_KIND, run_retraining_job, options, progress)


def _is_encoder_switch(context: ProjectContext, config: TrainingConfig) -> bool:
    """Return whether `config` changes the encoder, which is pretrained and so needs no finished sentence."""
    return config.engine == "crf" and config.encoder != model_versions.get_training_config(context).encoder


def run_retraining_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    config = TrainingConfig.from_json(options)
    change_number, train_ids, test_ids, is_by_group = _split_train_test(context)
    if not (len(train_ids) or _is_encoder_switch(context, config)):
        raise create_no_training_data_error()
    all_ids = _merge_sorted(train_ids, test_ids)
    omitted_types = _find_omitted_types(context, all_ids)
    test_records = dict(_iter_done_records(context, _sample_evenly(test_ids, MAX_EVALUATION_SENTENCES)))
    # If most of the test set is pretraining data, the score is taken without the pretrained model.
    is_contaminated = config.use_pretrained and 2 * sum(
        serialization.is_pretraining_sentence(record.text) for record in test_records.values()
    ) > len(test_records)

    trainer = _Trainer(context, config, omitted_types, use_pretrained=config.use_pretrained and not is_contaminated)
    trainer.train_crf(train_ids, scale_progress(progress, 0.02, 0.65))
    if config.engine == "winnow":
        _train_winnow(context, trainer.model, train_ids, scale_progress(progress, 0.65, 0.75))
    scores, confusion = _evaluate_held_out(context, trainer.model, test_records)
    if scores:
        scores |= {"by_group": is_by_group, "without_starter": is_contaminated}

    if is_contaminated:
        trainer = _Trainer(context, config, omitted_types, use_pretrained=True)
        trainer.train_crf(all_ids, scale_progress(progress, 0.75, 0.9))
    else:
        replay_ids = _sample_evenly(train_ids, min(2 * len(test_ids), SHARD_SIZE // 2))
        trainer.train_crf(test_ids, scale_progress(progress, 0.75, 0.9), replay_ids)
    if config.engine == "winnow":
        _train_winnow(context, trainer.model, all_ids, scale_progress(progress, 0.9, 0.94))
    if trainer.model.has_gazetteers:
        # Training reads no pre-annotations, so it cannot tell which entries annotators rejected.
        with suppress(StorageError):  # a damaged model has no corrections to copy
            trainer.model.copy_gazetteer_corrections(model_manager.load_model_copy(context))
    model_file = trainer.model.to_bytes()
    if spec := trainer.model.encoder_spec:
        embedding_prefetch.prefetch_embeddings(
            context, spec, scale_progress(progress, 0.94, 0.99), embedding_prefetch.RETRAIN_PREFETCH_SIZE
        )
    progress(1)  # the last point at which the job can be cancelled
    replay_revision_ids = _sample_evenly(all_ids, REPLAY_BUFFER_SIZE)[:, 1].tolist()
    result = TrainingResult(change_number, len(all_ids), replay_revision_ids, scores, confusion)
    # A lower score is the known price of switching the encoder off, which may also be the only way to go on working.
    removes_encoder = _is_encoder_switch(context, config) and not config.encoder
    even_if_worse = options.get("even_if_worse", False) or removes_encoder
    version = model_versions.add_model_version(context, config, model_file, result, even_if_worse=even_if_worse)
    return {
        "version": version.number,
        "in_use": version.in_use,
        "sentences": version.sentence_count,
        "scores": version.scores,
        "omitted_types": omitted_types if config.engine == "crf" else [],
    }


def train_winnow_model(context: ProjectContext, progress: ProgressCallback) -> ProjectModel:
    """Train Winnow on the finished sentences without storing it, to evaluate it for a project that uses the CRF."""
    context.require_role(Role.REVIEWER)
    split = _split_train_test(context)
    if not len(split.train_ids):
        raise create_no_training_data_error()
    ids, model = _sample_evenly(_merge_sorted(split.train_ids, split.test_ids), MAX_WINNOW_SENTENCES), ProjectModel()
    model.mark_trained_on(record.text for _, record in _iter_done_records(context, ids))
    _train_winnow(context, model, ids, progress)
    return model


def create_initial_model(context: ProjectContext, config: TrainingConfig, *, use_pretrained: bool) -> ProjectModel:
    model = ProjectModel.load_pretrained() if use_pretrained else ProjectModel()
    model.set_gazetteers(*gazetteers.load_edited_entries(context), pins.get_pinned_entities(context))
    if config.encoder and config.engine == "crf":
        encoder.add_encoder(context, model, config.encoder, use_pretrained=use_pretrained)
    return model


class _Trainer:
    """Trains a new model's CRF on a project's sentences, a shard at a time, so that memory stays bounded."""

    def __init__(
        self, context: ProjectContext, config: TrainingConfig, omitted_types: list[str], *, use_pretrained: bool
    ) -> None:
        self.model = create_initial_model(context, config, use_pretrained=use_pretrained)
        self._context, self._omitted_types, self._use_pretrained = context, omitted_types, use_pretrained

    def train_crf(
        self, ids: SentenceRevisionIds, progress: ProgressCallback, replay_ids: SentenceRevisionIds | None = None
    ) -> None:
        """Train on `ids`. With `replay_ids`, sentences that it has already learned, this is a short second pass."""
        is_first_pass, replay_ids = replay_ids is None, ids[:0] if replay_ids is None else replay_ids
        shard_count = -(-len(ids) // SHARD_SIZE)
        crf_progress = scale_progress(progress, 0, 0.1 if self.model.encoder_spec else 1)
        for shard in range(shard_count):
            self.model.train(
                self._load_examples(ids[shard::shard_count]),
                self._load_examples(replay_ids[shard::shard_count]),
                epoch_count=EPOCH_COUNT if is_first_pass and shard_count <= 2 else 2,  # a large corpus needs fewer
                is_first_batch=is_first_pass and shard == 0,
                progress=scale_progress(crf_progress, shard / shard_count, (shard + 1) / shard_count),
            )
        if self.model.encoder_spec and len(ids):
            sample_ids = _sample_evenly(_merge_sorted(ids, replay_ids), MAX_ENCODER_SENTENCES)
            self.model.train_embedding_head(self._load_examples(sample_ids), scale_progress(progress, 0.1, 1))

    def _load_examples(self, ids: SentenceRevisionIds) -> list[TrainingExample]:
        # Finished sentences only: self-training on predictions for the rest gains half a point of F1 at most.
        examples = [TrainingExample.from_record(record) for _, record in _iter_done_records(self._context, ids)]
        if self._omitted_types:
            examples = [
                example._replace(spans=tuple(span for span in example.spans if span.type not in self._omitted_types))
                for example in examples
            ]
        return serialization.exclude_pretraining_examples(examples) if self._use_pretrained else examples


def _train_winnow(
    context: ProjectContext, model: ProjectModel, ids: SentenceRevisionIds, progress: ProgressCallback
) -> None:
    records = [record for _, record in _iter_done_records(context, _sample_evenly(ids, MAX_WINNOW_SENTENCES))]
    model.train_winnow(records, gazetteers.load_gazetteers(context), treebank.load_treebank(context), progress)


def _split_train_test(context: ProjectContext) -> _TrainTestSplit:
    """Hold out a tenth of the finished sentences, by hash, so that a sentence keeps its side as the corpus grows."""
    with context.read() as connection:
        change_number = revision_log.get_latest_change_number(connection, context.project.id)
        groups = duplicate_groups.compute_split_groups(connection, context.project.id)
        values = chain.from_iterable(
            (row.sentence_id, row.revision_id, hash_text(row.split_group) >> 1, row.digest)
            for row in training_examples.iter_done_sentences(connection, context.project.id, groups)
        )
        table = np.fromiter(values, np.int64).reshape(-1, 4)
    ids, group_hashes, digests = table[:, :2], table[:, 2], table[:, 3]
    is_by_group = len(np.unique(group_hashes)) >= MIN_GROUPS_FOR_GROUP_SPLIT and bool((group_hashes % 10 == 0).any())
    is_held_out = (group_hashes if is_by_group else digests) % 10 == 0
    if is_held_out.all():
        is_held_out[:] = False
    return _TrainTestSplit(change_number, ids[~is_held_out], ids[is_held_out], is_by_group)


def _find_omitted_types(context: ProjectContext, ids: SentenceRevisionIds) -> list[str]:
    """Return the least frequent custom types, which do not fit within `MAX_MODEL_TYPES`, most frequent first."""
    if len(context.reload().project.types) <= MAX_MODEL_TYPES:
        return []
    counts = Counter(
        span.type for _, record in _iter_done_records(context, ids) for span in filter_outermost(record.spans)
    )
    custom_types = [entity_type for entity_type, _ in counts.most_common() if entity_type not in ENTITY_TYPES]
    return custom_types[MAX_MODEL_TYPES - len(ENTITY_TYPES) :]


def _sample_evenly(ids: SentenceRevisionIds, limit: int) -> SentenceRevisionIds:
    """Return at most `limit` rows of `ids`, at a constant stride."""
    return ids[:: -(-len(ids) // limit)] if len(ids) and limit else ids[:0]


def _merge_sorted(first: SentenceRevisionIds, second: SentenceRevisionIds) -> SentenceRevisionIds:
    merged: SentenceRevisionIds = np.concatenate([first, second])
    return merged[merged[:, 0].argsort()]


def _iter_done_records(context: ProjectContext, ids: SentenceRevisionIds) -> Iterator[tuple[int, Record]]:
    for batch in batched(ids[:, 0].tolist(), bulk.BATCH_SIZE, strict=False):
        with context.read() as connection:
            records = load_records(connection, batch)
        # A sentence may have been reopened since the job began.
        yield from ((sentence_id, record) for sentence_id, record in records if record.status == SentenceStatus.DONE)


def _evaluate_held_out(
    context: ProjectContext, model: ProjectModel, records: dict[int, Record]
) -> tuple[Json | None, list[Json] | None]:
    """Return the scores and the confusion matrix of `model` on those `records` that it was not trained on."""
    was_seen = model.was_trained_on(record.text for record in records.values())
    records = {key: record for (key, record), is_seen in zip(records.items(), was_seen, strict=True) if not is_seen}
    if not any(record.spans for record in records.values()):
        return None, None
    predictions = model.predict([record.text for record in records.values()])
    total, counts_by_unit = EntityScores(), defaultdict[object, MatchCounts](MatchCounts)
    resample_groups = len({record.group for record in records.values()}) >= 5
    for (sentence_id, record), predicted in zip(records.items(), predictions, strict=True):
        total += (sentence_scores := score_sentence(record.spans, predicted))
        counts_by_unit[record.group if resample_groups else sentence_id] += sentence_scores.overall
    scores = {
        "types": total.to_json(context.project.types),
        "interval": bootstrap_f1_interval(list(counts_by_unit.values())),
        "sentences": len(records),
    }
    gold_spans = (record.spans for record in records.values())
    return scores, build_confusion_matrix(zip(records, gold_spans, predictions, strict=True))
