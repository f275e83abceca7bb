"""The online learner's bookkeeping: replay, undo and the entity memory."""

import numpy as np
import pytest

from webapp.domain.spans import Span
from webapp.learning.crf import online_learning
from webapp.learning.crf.entity_memory import OUTSIDE_LABEL
from webapp.learning.crf.online_learning import ExampleChange, OnlineLearner
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.examples import TrainingExample
from webapp.text.segmentation.pieces import hash_phrases

AS_PERSON = TrainingExample("มะลิไปน่าน", (Span(0, 4, "P"),))
AS_PLACE = TrainingExample("ฝนตกที่มะลิ", (Span(7, 11, "L"),))
UNLABELLED = TrainingExample("ดอกมะลิหอม", ())


@pytest.fixture
def learner():
    return OnlineLearner(CrfTagger())


def get_memory_entry(learner):
    return learner.tagger.memory.entries.get(int(hash_phrases(["มะลิ"])[0]))


def test_update_rehearses_earlier_example(learner):
    rehearsing = OnlineLearner(CrfTagger(), [(1, AS_PLACE)])
    for item in (learner, rehearsing):
        item.apply_change(ExampleChange(2, None, AS_PERSON))
    assert not np.array_equal(learner.tagger.weights.transitions, rehearsing.tagger.weights.transitions)


def test_update_does_not_rehearse_superseded_example(learner):
    superseded = OnlineLearner(CrfTagger(), [(1, AS_PLACE)] * 20 + [(1, None)])
    for item in (learner, superseded):
        item.apply_change(ExampleChange(2, None, AS_PERSON))
    assert np.array_equal(learner.tagger.weights.transitions, superseded.tagger.weights.transitions)


def test_resave_with_same_annotation_is_not_learned_again(learner):
    learner.apply_change(ExampleChange(1, AS_PERSON, AS_PERSON._replace(shown_spans=AS_PERSON.spans)))
    assert learner.tagger.memory.update_count == 0


def test_unlabelled_occurrence_counts_against_entity(learner):
    learner.apply_change(ExampleChange(1, None, AS_PERSON))
    learner.apply_change(ExampleChange(2, None, UNLABELLED))
    assert get_memory_entry(learner).label_counts == {"P": 1, OUTSIDE_LABEL: 1}


def test_contradicting_label_cancels_correction(learner):
    learner.apply_change(ExampleChange(1, None, AS_PERSON))
    assert get_memory_entry(learner).corrected_at == 1
    learner.apply_change(ExampleChange(2, None, AS_PLACE._replace(shown_spans=AS_PLACE.spans)))
    entry = get_memory_entry(learner)
    assert (entry.corrected_at, entry.overturn_count) == (None, 1)


def test_reopening_sentence_beyond_undo_window_removes_its_labels(monkeypatch):
    monkeypatch.setattr(online_learning, "MAX_UNDO_STEPS", 0)
    learner = OnlineLearner(CrfTagger())
    learner.apply_change(ExampleChange(1, None, AS_PERSON))
    assert get_memory_entry(learner).label_counts == {"P": 1}
    learner.apply_change(ExampleChange(1, AS_PERSON, None))
    assert get_memory_entry(learner) is None
