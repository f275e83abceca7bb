import pytest

from webapp.domain.spans import Span, Suggestion
from webapp.learning.evaluation.confusion import MAX_EXAMPLES_PER_CELL, build_confusion_matrix
from webapp.learning.evaluation.metrics import MatchCounts, count_corrections, score_sentence


def test_match_counts_serialize_precision_recall_and_f1():
    expected = {"precision": 75, "recall": 50, "f1": 60, "correct": 3, "suggested": 4, "gold": 6}
    assert (MatchCounts(1, 1, 2) + MatchCounts(2, 3, 4)).to_json() == expected
    assert set(MatchCounts().to_json().values()) == {0}


def test_scoring_requires_exact_range_and_type():
    gold = [Span(0, 2, "P"), Span(3, 5, "L"), Span(6, 9, "O")]
    predictions = [Suggestion(0, 2, "P", 0.9), Suggestion(3, 5, "O", 0.9), Suggestion(6, 8, "O", 0.9)]
    assert score_sentence(gold, predictions).by_type == {
        "P": MatchCounts(1, 1, 1),
        "L": MatchCounts(0, 0, 1),
        "O": MatchCounts(0, 2, 1),
    }


def test_scoring_ignores_nested_gold_entities():
    assert score_sentence([Span(0, 9, "O"), Span(5, 9, "L")], [Span(0, 9, "O")]).overall == MatchCounts(1, 1, 1)


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        pytest.param([Span(0, 4, "P")], 0, id="correct"),
        pytest.param([], 1, id="missed"),
        pytest.param([Span(0, 3, "P")], 1, id="wrong boundary"),
        pytest.param([Span(0, 2, "P"), Span(2, 4, "P")], 2, id="split in two"),
        pytest.param([Span(5, 7, "P")], 2, id="missed and spurious"),
    ],
)
def test_correction_count_reuses_one_overlapping_prediction(predictions, expected):
    assert count_corrections([Span(0, 4, "P")], predictions) == expected


def test_confusion_matrix_keeps_stored_keys_and_caps_examples():
    sentence_ids = range(MAX_EXAMPLES_PER_CELL + 1)
    cells = build_confusion_matrix(
        (sentence_id, [Span(0, 4, "P")], [Suggestion(0, 3, "P", 1)]) for sentence_id in sentence_ids
    )
    examples = [[sentence_id, (0, 4, "P"), (0, 3, "P")] for sentence_id in sentence_ids[:-1]]
    assert cells == [{"marked": "P", "taken": " ", "count": len(sentence_ids), "examples": examples}]
