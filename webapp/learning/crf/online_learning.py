"""Online learning: one update for each save.

A learner's state depends only on its initial state and on the sequence of changes, so any process can rebuild it from a
checkpoint and the revision log.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from webapp.domain.spans import spans_overlap
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.entity_memory import OUTSIDE_LABEL, MemoryEntry, restore_entries
from webapp.learning.crf.tagger import (
    MAX_MODEL_TYPES,
    CrfTagger,
    GoldLabels,
    build_feature_batch,
    hash_sentence,
    iter_segmentation_updates,
)
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.crf.weights import WeightSnapshot
from webapp.learning.examples import TrainingExample
from webapp.learning.windows import MAX_WINDOW_CHARACTERS
from webapp.text.segmentation.pieces import hash_phrases, hash_text

# Replaying eight examples is no more accurate than three.
REPLAY_SAMPLE_SIZE = 3  # earlier examples in each update, against catastrophic forgetting
REPLAY_BUFFER_SIZE = 2000  # replays are sampled from this many latest examples
PREFETCH_UPDATE_COUNT = 6  # updates whose replay examples are tokenised in one batch
MAX_UNDO_STEPS = 20  # a change to one of this many latest sentences undoes its update exactly
# Constant: an adaptive rate saves 2% of corrections on news, but costs 7% more under other boundary conventions.
ONLINE_LEARNING_RATE_SCALE = 1.0


class ExampleChange(NamedTuple):
    """A sentence's finished annotation before and after a save. None means that it was not finished."""

    sentence_id: int
    before: TrainingExample | None
    after: TrainingExample | None
    revision_id: int = 0  # of `after`; a later save has a higher one
    is_undo: bool = False  # `after` was learned before, and takes its original position among the recent updates


@dataclass(slots=True)
class _UndoStep:
    """A change, and the state that applying it overwrote."""

    change: ExampleChange
    types: tuple[str, ...]
    dense: EmbeddingHead | None
    previous_history_index: int | None  # None if the sentence was new
    memory: list[dict[int, MemoryEntry | None]] = field(default_factory=list)
    cuts: dict[str, tuple[int, ...] | None] = field(default_factory=dict)
    abbreviations: dict[str, bool | None] = field(default_factory=dict)
    weights: WeightSnapshot | None = None


class OnlineLearner:
    def __init__(self, tagger: CrfTagger, history: Iterable[tuple[int, TrainingExample | None]] = ()) -> None:
        self.tagger = tagger
        # (sentence id, example) pairs, oldest first.
        self.history = [
            (example_id, example if example and self._can_learn(example) else None) for example_id, example in history
        ]
        self._history_index_by_sentence = {sentence_id: index for index, (sentence_id, _) in enumerate(self.history)}
        self._steps: deque[_UndoStep] = deque(maxlen=MAX_UNDO_STEPS)

    def apply_change(self, change: ExampleChange) -> None:
        """Train on `change`. If it revises a recent step, undo back to that step and reapply the later ones first."""
        if any(step.change.sentence_id == change.sentence_id for step in self._steps):
            later_changes = []
            while (undone := self._undo_step()).sentence_id != change.sentence_id:
                later_changes.append(undone)
            for later_change in reversed(later_changes):
                self._apply_step(later_change)
            change = change._replace(before=undone.before)
        if _strip_shown_spans(change.before) != _strip_shown_spans(change.after):
            later_changes = []
            while change.is_undo and self._steps and 0 < change.revision_id < self._steps[-1].change.revision_id:
                later_changes.append(self._undo_step())
            for each_change in (change._replace(is_undo=False), *reversed(later_changes)):
                self._apply_step(each_change)

    def undo_all_steps(self) -> list[ExampleChange]:
        """Undo every undoable step and return the changes. Reapplying them restores the state and the undo stack."""
        return [self._undo_step() for _ in range(len(self._steps))][::-1]

    def prefetch_features(self) -> None:
        """Cache the features of the next update's replay examples. The model does not change."""
        if replays := self._sample_replays(self.tagger.memory.update_count + 1):
            self.tagger.feature_cache.get_tokens([item.text for item in replays], self.tagger.segmentation_overrides)

    def _apply_step(self, change: ExampleChange) -> None:
        tagger = self.tagger
        step = _UndoStep(
            change, tagger.types, tagger.embedding_head, self._history_index_by_sentence.get(change.sentence_id)
        )
        before, after = (
            example if example and self._can_learn(example) else None for example in (change.before, change.after)
        )
        tagger.memory.update_count += 1
        self._history_index_by_sentence[change.sentence_id] = len(self.history)
        if before:
            self._remove_from_memory(before, step)
        if after:
            self._train_on_example(after, step)
        self.history.append((change.sentence_id, after))
        self._steps.append(step)

    def _can_learn(self, example: TrainingExample) -> bool:
        """Return whether `example` fits in one window and within the type limit. Otherwise it waits for Retrain."""
        types = {span.type for span in example.spans}.union(self.tagger.types)
        return 0 < len(example.text) <= MAX_WINDOW_CHARACTERS and len(types) <= MAX_MODEL_TYPES

    def _remove_from_memory(self, example: TrainingExample, step: _UndoStep) -> None:
        """Subtract an example that is too old to undo from the entity memory. It stays in the weights until Retrain."""
        tagger = self.tagger
        tokens = TokenBatch.from_texts([example.text], tagger.segmentation_overrides)
        step.memory.append(
            tagger.memory.count_labels(
                GoldLabels.from_spans(tokens, [example.spans]).get_phrase_labels(tokens, len(tokens)), -1
            )
        )

    def _train_on_example(self, example: TrainingExample, step: _UndoStep) -> None:
        tagger = self.tagger
        examples = [example, *self._sample_replays(tagger.memory.update_count)]
        texts = [item.text for item in examples]
        tagger.add_types(span.type for item in examples for span in item.spans)
        prefetch_texts = (
            item.text
            for updates_ahead in range(1, PREFETCH_UPDATE_COUNT)
            for item in self._sample_replays(tagger.memory.update_count, updates_ahead)
        )
        tokens = tagger.feature_cache.get_tokens(texts, tagger.segmentation_overrides, prefetch_texts)
        overrides, abbreviation_labels = next(
            iter_segmentation_updates([example], tokens, tagger.segmentation_overrides, tagger.abbreviations)
        )
        step.cuts = {override.text: tagger.segmentation_overrides.cuts.get(override.text) for override in overrides}
        step.abbreviations = {
            abbreviation: tagger.abbreviations.get(abbreviation) for abbreviation in abbreviation_labels
        }
        tagger.update_segmentation(overrides, abbreviation_labels)
        if overrides:
            tokens = tagger.feature_cache.get_tokens(texts, tagger.segmentation_overrides)
        labels = GoldLabels.from_spans(tokens, [item.spans for item in examples])
        gold_tags = labels.to_tag_indices(tokens, tagger.weights.tags)
        step.weights = tagger.weights.apply_gradient_step(
            build_feature_batch(tokens), gold_tags, ONLINE_LEARNING_RATE_SCALE
        )
        if tagger.embedding_head:
            tagger.embedding_head = tagger.embedding_head.with_gradient_step(tokens, gold_tags, tagger.weights.tags)
        tagger.training_hashes.append(hash_sentence(example.text))
        self._add_to_memory(example, tokens, labels, step)

    def _add_to_memory(self, example: TrainingExample, tokens: TokenBatch, labels: GoldLabels, step: _UndoStep) -> None:
        memory, row_limit = self.tagger.memory, int(tokens.sentence_bounds[1])
        confirmed = labels.get_phrase_labels(tokens, row_limit)
        shown = example.shown_spans
        deleted = [span for span in shown if not any(spans_overlap(span, item) for item in example.spans)]
        edited = deleted + [item for item in example.spans if item not in shown]
        hashes = hash_phrases([example.text[span.start : span.end] for span in edited]).tolist() if edited else []
        rejected = [(item, OUTSIDE_LABEL) for item in hashes[: len(deleted)]]
        step.memory.append(memory.count_labels(confirmed))
        unlabelled = [
            label for label in labels.find_unlabelled_matches(tokens, memory, row_limit) if label not in rejected
        ]
        step.memory.append(memory.count_labels(rejected + unlabelled))
        # A phrase with conflicting labels in this sentence is left for context to decide.
        for item, label in rejected + confirmed:
            if item in hashes and {
                other_label for other_item, other_label in confirmed + rejected + unlabelled if other_item == item
            } == {label}:
                memory.record_correction(item, label)

    def _sample_replays(self, update_count: int, updates_ahead: int = 0) -> list[TrainingExample]:
        """Return the replay examples for update `update_count + updates_ahead`, as far as they are known yet."""
        update_count, history_length = update_count + updates_ahead, len(self.history) + updates_ahead
        draws = (hash_text(f"{update_count}.{draw}") for draw in range(REPLAY_SAMPLE_SIZE if history_length else 0))
        places = dict.fromkeys(history_length - 1 - draw % min(history_length, REPLAY_BUFFER_SIZE) for draw in draws)
        drawn = ((index, *self.history[index]) for index in places if index < len(self.history))
        return [
            example
            for index, sentence_id, example in drawn
            if example and self._history_index_by_sentence[sentence_id] == index
        ]

    def _undo_step(self) -> ExampleChange:
        tagger, step = self.tagger, self._steps.pop()
        if step.weights:
            tagger.weights.restore_snapshot(step.weights)
            tagger.training_hashes.pop()
        if tagger.types != step.types:
            tagger.weights.set_types(step.types)
        for entries in reversed(step.memory):
            restore_entries(tagger.memory.entries, entries)
        restore_entries(tagger.segmentation_overrides.cuts, step.cuts)
        restore_entries(tagger.abbreviations, step.abbreviations)
        tagger.embedding_head = step.dense
        tagger.memory.update_count -= 1
        self.history.pop()
        restore_entries(self._history_index_by_sentence, {step.change.sentence_id: step.previous_history_index})
        return step.change


def _strip_shown_spans(example: TrainingExample | None) -> TrainingExample | None:
    return example and example._replace(shown_spans=())
