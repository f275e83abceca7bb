"""The checkpoint file: a model file with exact weights, plus the online learner's history and undo stack."""

from pathlib import Path
from typing import Any

import orjson

from webapp.learning import serialization
from webapp.learning.crf.online_learning import REPLAY_BUFFER_SIZE, ExampleChange, OnlineLearner
from webapp.learning.examples import TrainingExample

type CheckpointKey = list[Any]  # JSON values with which the caller identifies the state that was saved

_STATE_MEMBER = "checkpoint.json"


def save_learner(learner: OnlineLearner, path: Path, key: CheckpointKey) -> None:
    # Undoable steps are stored as changes to reapply, so that they can be undone after a restart too.
    recent_changes = learner.undo_all_steps()
    try:
        state = {
            "of": key,
            "history": [
                [sentence_id, _serialize_example(example)]
                for sentence_id, example in learner.history[-REPLAY_BUFFER_SIZE:]
            ],
            "recent": [
                [sentence_id, _serialize_example(before), _serialize_example(after), revision_id]
                for sentence_id, before, after, revision_id, _ in recent_changes
            ],
        }
        serialization.save_tagger(learner.tagger, path, exact=True, extras={_STATE_MEMBER: orjson.dumps(state)})
    finally:
        for change in recent_changes:
            learner.apply_change(change)


def read_key(path: Path) -> CheckpointKey | None:
    return _read_state(path).get("of")


def load_learner(path: Path, key: CheckpointKey) -> tuple[OnlineLearner, list[ExampleChange]] | None:
    """Return the learner in `path` and the changes to reapply to it, or None if the file has another `key`."""
    tagger = serialization.load_tagger(path)
    # Read after the weights, so that a file that another process replaced since `read_key` is detected.
    if (state := _read_state(path)).get("of") != key:
        return None
    history = [(sentence_id, _deserialize_example(example)) for sentence_id, example in state["history"]]
    return OnlineLearner(tagger, history), [
        ExampleChange(sentence_id, _deserialize_example(before), _deserialize_example(after), *revision_id)
        for sentence_id, before, after, *revision_id in state["recent"]  # a checkpoint of 0.1.0 has no revision ids
    ]


def _read_state(path: Path) -> dict[str, Any]:
    state: dict[str, Any] = orjson.loads(serialization.read_extra_member(path, _STATE_MEMBER) or b"{}")
    return state


def _serialize_example(example: TrainingExample | None) -> list[object] | None:
    return example.to_json() if example else None


def _deserialize_example(value: list[object] | None) -> TrainingExample | None:
    return TrainingExample.from_json(value) if value else None
