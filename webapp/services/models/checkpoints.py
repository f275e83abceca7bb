"""The online model on disk, so that a restart need not replay every save. A lost checkpoint costs only time."""

import secrets
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from webapp.db.queries import projects, training_examples
from webapp.errors import StorageError
from webapp.learning import checkpoint, serialization
from webapp.learning.model import ProjectModel
from webapp.services.models import encoder
from webapp.services.projects.context import ProjectContext


@cache
def get_pretrained_origin() -> str:
    return f"starter {zlib.crc32(serialization.PRETRAINED_MODEL_PATH.read_bytes())}"


def _get_checkpoint_path(context: ProjectContext) -> Path:
    return context.workspace.ensure_subdirectory("checkpoints") / f"{context.project.id}.naam"


def _build_key(context: ProjectContext, origin: str, change_number: int) -> checkpoint.CheckpointKey:
    with context.read() as connection:
        timestamp = training_examples.get_change_timestamp(connection, context.project.id, change_number)
    return [origin, change_number, timestamp]


def save_checkpoint(context: ProjectContext, model: ProjectModel, origin: str, change_number: int) -> None:
    """Save `model`, which began from the model file `origin` and has learned the changes up to `change_number`."""
    path, key = _get_checkpoint_path(context), _build_key(context, origin, change_number)
    temporary_path = path.with_suffix(f".{secrets.token_hex(4)}.tmp")
    with suppress(OSError):  # a full disk, or another process with the file open
        for abandoned_path in path.parent.glob(f"{path.stem}.*.tmp"):
            abandoned_path.unlink()
        model.save_checkpoint(temporary_path, key)
        temporary_path.replace(path)
        # Checked after the write, since a deletion that commits any later removes the file itself.
        with context.read() as connection:
            if context.project.id not in projects.list_project_ids(connection):
                path.unlink()
    with suppress(OSError):
        temporary_path.unlink()


def load_checkpoint(context: ProjectContext, origin: str, base_source: Path | bytes) -> tuple[ProjectModel, int] | None:
    """Return the checkpoint of the model file `base_source` and its change number, or None if there is no valid one."""
    with suppress(StorageError):
        path = _get_checkpoint_path(context)
        if (key := checkpoint.read_key(path)) and key == _build_key(context, origin, change_number := key[1]):
            model = ProjectModel.load_checkpoint(path, key, base_source, partial(encoder.get_embedding_cache, context))
            return (model, change_number) if model else None
    return None
