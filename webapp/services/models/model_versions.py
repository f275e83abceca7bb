"""The model versions that Retrain creates: their scores, their files, and which one is active."""

import math
from bisect import bisect
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from webapp.db.database import Connection
from webapp.db.queries import files, models
from webapp.db.queries.models import TrainingResult, VersionRow
from webapp.domain.spans import Span, collect_boundaries
from webapp.domain.states import Role
from webapp.errors import NotFoundError, StorageError
from webapp.learning.model import EngineName
from webapp.services.projects.context import ProjectContext
from webapp.text.graphemes import find_grapheme_boundaries

ENGINES: tuple[EngineName, ...] = get_args(EngineName)
Json = dict[str, Any]
MAX_STORED_MODEL_FILES = 10  # older versions keep only their scores
_CONTEXT_GRAPHEMES = 30  # on either side of a confusion example
_MIN_F1_DROP = 2.0  # points of F1


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    use_pretrained: bool = True  # as the initial weights
    engine: EngineName = "crf"
    encoder: str = ""  # a transformer's hub name or directory

    def to_json(self) -> Json:
        """Serialise with the keys that model rows and job rows store."""
        return {"starter": self.use_pretrained, "engine": self.engine, "encoder": self.encoder}

    @classmethod
    def from_json(cls, stored: Json) -> TrainingConfig:
        return cls(stored["starter"], stored["engine"], stored["encoder"])


@dataclass(frozen=True, slots=True)
class ModelVersion:
    number: int
    in_use: bool
    held_back: bool  # it scored significantly worse than the active version, and nobody has activated it since
    has_file: bool
    sentence_count: int
    config: TrainingConfig
    # `types` as `naam evaluate` prints them, `interval`, `sentences`, `by_group` and `without_starter`.
    scores: Json | None
    created_at: datetime

    @classmethod
    def from_row(cls, row: VersionRow) -> ModelVersion:
        state = row.number, row.in_use, row.held_back, row.file_id is not None, row.sentence_count
        return cls(*state, TrainingConfig.from_json(row.config), row.scores, row.created_at)


@dataclass(frozen=True, slots=True)
class ConfusionExample:
    sentence_id: int
    text: str
    gold: Span | None
    predicted: Span | None

    @classmethod
    def from_spans(cls, sentence_id: int, text: str, gold: Span | None, predicted: Span | None) -> ConfusionExample:
        """Build an example with `text` trimmed to the context of the spans."""
        offsets = collect_boundaries(span for span in (gold, predicted) if span)
        boundaries = find_grapheme_boundaries(text)
        start = boundaries[max(0, bisect(boundaries, min(offsets)) - _CONTEXT_GRAPHEMES)]
        end = boundaries[min(len(boundaries) - 1, bisect(boundaries, max(offsets)) + _CONTEXT_GRAPHEMES)]
        return cls(sentence_id, text[start:end], gold and gold.shift(-start), predicted and predicted.shift(-start))


def list_model_versions(context: ProjectContext) -> list[ModelVersion]:
    """Return the versions, newest first."""
    with context.read() as connection:
        return [ModelVersion.from_row(row) for row in models.list_versions(connection, context.project.id)]


def get_training_config(context: ProjectContext) -> TrainingConfig:
    """Return the active version's configuration, or the default if the pretrained model is active."""
    with context.read() as connection:
        version = models.find_active_version(connection, context.project.id)
    return TrainingConfig.from_json(version.config) if version else TrainingConfig()


def _get_version(connection: Connection, context: ProjectContext, number: int) -> VersionRow:
    if (version := models.find_version(connection, context.project.id, number)) is None:
        raise NotFoundError("This project has no model version %(number)s.", number=number)
    return version


def load_model_bytes(connection: Connection, version: VersionRow) -> bytes:
    if version.file_id is None:
        raise NotFoundError(
            "Version %(number)s is too old: only the last %(kept)s keep their files.",
            number=version.number,
            kept=MAX_STORED_MODEL_FILES,
        )
    try:
        return files.load_file(connection, version.file_id)
    except StorageError as error:
        raise StorageError(
            "The file of model version %(number)s is damaged, so it suggests nothing. No annotation is lost. "
            "Retrain, or go back to an earlier version on the models page.",
            number=version.number,
        ) from error


def get_model_file(context: ProjectContext, number: int) -> bytes:
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return load_model_bytes(connection, _get_version(connection, context, number))


def activate_model_version(context: ProjectContext, number: int) -> None:
    """Activate version `number`, or the pretrained model for 0. It then replays every change since its training."""
    context.require_role(Role.OWNER)
    if number:
        get_model_file(context, number)  # a damaged file raises before anything changes
    with context.write() as connection:
        models.set_active_version(connection, context.project.id, number)


def add_model_version(
    context: ProjectContext,
    config: TrainingConfig,
    model_file: bytes,
    result: TrainingResult | None = None,
    *,
    even_if_worse: bool = False,
) -> ModelVersion:
    """Store a new version, and activate it unless it scores significantly worse than the active one."""
    project_id, result = context.project.id, result or TrainingResult()
    with context.write() as connection:
        active = models.find_active_version(connection, project_id)
        is_worse = active is not None and is_significantly_worse(
            result.scores, active.scores, is_same_config=TrainingConfig.from_json(active.config) == config
        )
        number = models.insert_version(
            connection, project_id, context.user.id, config.to_json(), model_file, result, held_back=is_worse
        )
        if even_if_worse or not is_worse:
            models.set_active_version(connection, project_id, number)
        models.delete_version_files(connection, project_id, number - MAX_STORED_MODEL_FILES)
        return ModelVersion.from_row(_get_version(connection, context, number))


def is_significantly_worse(new: Json | None, old: Json | None, *, is_same_config: bool) -> bool:
    """Return whether F1 dropped by over two standard errors.

    If the configuration is the same and the scoring method differs, a drop is the method's doing and is ignored.
    """
    if not (new and old) or (is_same_config and any(new[key] != old[key] for key in ("by_group", "without_starter"))):
        return False
    variance = 0.0
    for counts in (new["types"]["ALL"], old["types"]["ALL"]):
        # Agresti-Coull: two more successes and failures keep a perfect score on few mentions from having no variance.
        mention_count = (counts["gold"] + counts["suggested"]) / 2 + 4
        fraction = (counts["correct"] + 2) / mention_count
        variance += fraction * (1 - fraction) / mention_count
    return bool(old["types"]["ALL"]["f1"] - new["types"]["ALL"]["f1"] > max(_MIN_F1_DROP, 200 * math.sqrt(variance)))


def find_held_back_version(versions: list[ModelVersion]) -> ModelVersion | None:
    """Return the newest of `versions`, if it was held back and still scores worse than the active one."""
    active = next((version for version in versions if version.in_use), None)
    if active is None or not (newest := versions[0]).held_back:
        return None
    is_worse = is_significantly_worse(newest.scores, active.scores, is_same_config=newest.config == active.config)
    return newest if is_worse else None


def _load_confusion_cells(connection: Connection, context: ProjectContext, number: int) -> dict[tuple[str, str], Json]:
    cells = models.get_confusion_cells(connection, _get_version(connection, context, number).id)
    return {(cell["marked"], cell["taken"]): cell for cell in cells}


def get_confusion_matrix(context: ProjectContext, number: int) -> dict[tuple[str, str], int]:
    """Return version `number`'s held-out counts by (gold type, predicted type)."""
    with context.read() as connection:
        return {types: cell["count"] for types, cell in _load_confusion_cells(connection, context, number).items()}


def list_confusion_examples(
    context: ProjectContext, number: int, gold_type: str, predicted_type: str
) -> list[ConfusionExample]:
    """Return one cell's held-out mentions, as they were annotated when version `number` was scored."""
    with context.read() as connection:
        cell = _load_confusion_cells(connection, context, number).get((gold_type, predicted_type))
        examples = cell["examples"] if cell else []
        texts = models.get_sentence_texts(connection, [sentence_id for sentence_id, _, _ in examples])
    return [
        ConfusionExample.from_spans(
            sentence_id, texts[sentence_id], gold and Span(*gold), predicted and Span(*predicted)
        )
        for sentence_id, gold, predicted in examples
        if sentence_id in texts
    ]
