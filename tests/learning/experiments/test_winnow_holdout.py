from dataclasses import replace

import pytest

from tests.sample_news import make_news
from webapp.errors import InvalidError
from webapp.learning.experiments import winnow_holdout


def test_results_keep_stored_keys():
    results, _ = winnow_holdout.run_winnow_experiment(make_news(30), {})
    assert " ".join(results) == "paper extended published coverage corpus"
    assert results["corpus"] == {"train": 24, "test": 6, "sentences": 30, "groups": 1, "whole_groups": True}
    assert results["paper"]["method"] == {"inner_features": False, "k": 2, "wrong_share": 0.08}
    assert " ".join(results["coverage"][0]) == "k candidate_recall per_sentence"
    assert " ".join(results["paper"]["test"]) == (
        "candidate_recall type_accuracy type_interval unseen precision recall f1 correct suggested gold interval types"
    )


def test_experiment_rejects_test_split_without_entities():
    records = make_news(30)
    with pytest.raises(InvalidError, match="They hold 40 and 0"):
        winnow_holdout.run_winnow_experiment(records[:24] + [replace(record, spans=[]) for record in records[24:]], {})
