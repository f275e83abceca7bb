"""A project's online model: the active version, or the pretrained model, plus a replay of the revision log since."""

import threading
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import models, training_examples
from webapp.db.queries.training_examples import LogPosition, RevisionPair, TrainingRevision
from webapp.domain.states import SentenceStatus
from webapp.errors import StorageError
from webapp.learning import serialization
from webapp.learning.examples import TrainingExample
from webapp.learning.model import ExampleChange, ProjectModel
from webapp.services.models import checkpoints, encoder, gazetteers, model_versions, pins
from webapp.services.models.pool_scanner import PoolScanners
from webapp.services.projects.context import ProjectContext

# Online learning takes this many sentences of an import or a bulk edit. Retrain learns them all.
MAX_REVISIONS_PER_CHANGE = 30
# A request replays this many sentences itself, or the larger number just after loading. A thread does the rest.
MAX_INLINE_REPLAY, MAX_REPLAY_AFTER_LOAD = 40, 400
BACKGROUND_REPLAY_SIZE = 3  # sentences replayed while a request may be waiting for the lock
MAX_TAIL_CHANGES = 8  # bounds the time that `read_log_tail` adds to a write transaction
CHECKPOINT_INTERVAL = 250  # in sentences learned


class LogTail(NamedTuple):
    """The log position in one transaction, and the first changes that the model had not learned, by number."""

    position: LogPosition
    changes: Mapping[int, list[RevisionPair]]


def build_training_example(revision: TrainingRevision | None) -> TrainingExample | None:
    if revision is None or revision.record.status != SentenceStatus.DONE:
        return None
    example = TrainingExample.from_record(revision.record, revision.shown)
    # The editor shows abbreviations, so an empty list from it is a label. An API client may not know of them.
    return example._replace(abbreviations=tuple(revision.record.abbreviations)) if revision.is_from_editor else example


class OnlineModel:
    """One project's model in this process. Hold `lock` to use `model` or `scanners`, or to change any state."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.load_error: StorageError | None = None
        self.change_number = 0  # of the last change learned
        # Whether `refresh` left changes unlearned. Without `lock`, `is_behind` is also true during any refresh.
        self.has_backlog = False
        self.scanners = PoolScanners()
        self.next_prefetch_time = 0.0  # by `time.monotonic`
        self._model: ProjectModel | None = None
        self._model_id: int | None = None
        self._origin = ""  # identifies the model file that online learning began from
        self._latest_change_number = 0  # in the log, at the last refresh
        self._uncheckpointed_count = 0
        self._gazetteer_key: object = None
        self._is_catching_up = False

    @property
    def model(self) -> ProjectModel:
        assert self._model
        return self._model

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    @property
    def is_behind(self) -> bool:
        return self.is_loaded and self.change_number < self._latest_change_number

    @property
    def is_checkpoint_due(self) -> bool:
        return self.is_loaded and self._uncheckpointed_count >= CHECKPOINT_INTERVAL

    @property
    def needs_cached_embeddings(self) -> bool:
        return (model := self._model) is not None and model.embedding_cache is not None

    def read_log_tail(self, connection: Connection, project_id: int) -> LogTail:
        """Read what `refresh` needs. Without `lock`, the worst case is a change that is read needlessly or later."""
        position, first_number = training_examples.get_log_position(connection, project_id), self.change_number + 1
        numbers = range(first_number, position.change_number + 1)
        if not self.is_loaded or position.model_id != self._model_id or len(numbers) > MAX_TAIL_CHANGES:
            return LogTail(position, {})
        return LogTail(position, {number: _read_change(connection, project_id, number) for number in numbers})

    def refresh(self, context: ProjectContext, log: LogTail | None = None, *, wait: bool = False) -> None:
        """Learn the changes up to `log`, by default all. Without `wait`, a long replay is left to `catch_up`."""
        if log is None or log.position.model_id != self._model_id:  # `log` may predate the loaded version
            with context.read() as connection:
                log = self.read_log_tail(connection, context.project.id)
        replay_limit = MAX_INLINE_REPLAY
        if not self._model or log.position.model_id != self._model_id:
            self._load(context)
            replay_limit = MAX_REPLAY_AFTER_LOAD
        self._latest_change_number = log.position.change_number
        pinned_entities = pins.get_pinned_entities(context)
        if (key := (log.position.gazetteer_edit_id, pinned_entities)) != self._gazetteer_key and not self.load_error:
            self.model.set_gazetteers(*gazetteers.load_edited_entries(context), pinned_entities)
            self._gazetteer_key = key
        if wait:
            while self.is_behind:
                self._replay(context, MAX_REPLAY_AFTER_LOAD, log.changes)
            self._save_checkpoint_if_due(context)
        elif self._latest_change_number - self.change_number <= replay_limit and not self._is_catching_up:
            self._replay(context, replay_limit, log.changes)
        self.has_backlog = self.is_behind

    def catch_up(self, context: ProjectContext) -> bool:
        """Do one short step of a long replay, or write a due checkpoint at its end. Return whether more remains."""
        self._is_catching_up = False
        if not self._model:
            return False
        with context.read() as connection:
            position = training_examples.get_log_position(connection, context.project.id)
        if position.model_id != self._model_id:
            return False
        self._latest_change_number = position.change_number
        if not self.is_behind:
            self.has_backlog = False
            self._save_checkpoint_if_due(context)
            return False
        self._replay(context, BACKGROUND_REPLAY_SIZE, {})
        self._is_catching_up = self.has_backlog
        return True

    def unload(self) -> None:
        self._model = self.load_error = self._gazetteer_key = None

    def _load(self, context: ProjectContext) -> None:
        self.unload()  # so that two models are never in memory
        self._uncheckpointed_count = 0
        with context.read() as connection:
            version = models.find_active_version(connection, context.project.id)
            self._model_id = version.id if version else None
            replay_ids = models.get_replay_revision_ids(connection, version.id) if version else []
            replays = training_examples.get_revisions_by_id(connection, replay_ids).values()
            try:
                source = (
                    model_versions.load_model_bytes(connection, version)
                    if version
                    else serialization.PRETRAINED_MODEL_PATH
                )
                self._origin = f"{version.id} {version.created_at}" if version else checkpoints.get_pretrained_origin()
                if checkpoint := checkpoints.load_checkpoint(context, self._origin, source):
                    self._model, self.change_number = checkpoint
                    return
                model = ProjectModel.load(source)
            except StorageError as error:
                self._model, self.load_error = ProjectModel(), error
                return
        model.set_replay_buffer((revision.sentence_id, build_training_example(revision)) for revision in replays)
        model.connect_embeddings(partial(encoder.get_embedding_cache, context))
        self._model, self.change_number = model, version.change_number if version else 0

    def _replay(self, context: ProjectContext, limit: int, known_changes: Mapping[int, list[RevisionPair]]) -> None:
        """Learn whole changes until about `limit` sentences are learned. Those not in `known_changes` are read."""
        if self.load_error:
            self.change_number = self._latest_change_number
        model, learned_count = self.model, 0
        while self.is_behind and learned_count < limit:
            if (pairs := known_changes.get(self.change_number + 1)) is None:
                with context.read() as connection:
                    pairs = _read_change(connection, context.project.id, self.change_number + 1)
            try:
                for sentence_id, before, after, is_undo in pairs:
                    examples = build_training_example(before), build_training_example(after)
                    model.update(ExampleChange(sentence_id, *examples, after.id if after else 0, is_undo))
            except BaseException:
                self.unload()  # the update may be half applied, so the next request loads the model again
                raise
            self.change_number += 1
            learned_count += len(pairs)
        self._uncheckpointed_count += learned_count

    def _save_checkpoint_if_due(self, context: ProjectContext) -> None:
        if self.is_checkpoint_due:
            self._uncheckpointed_count = 0
            checkpoints.save_checkpoint(context, self.model, self._origin, self.change_number)


def _read_change(connection: Connection, project_id: int, change_number: int) -> list[RevisionPair]:
    return training_examples.get_revision_pairs(connection, project_id, change_number, MAX_REVISIONS_PER_CHANGE)
