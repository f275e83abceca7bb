import pytest

from tests.sample_news import make_news, make_record
from webapp.domain.records import Record
from webapp.errors import InvalidError
from webapp.learning.evaluation.metrics import MatchCounts
from webapp.learning.evaluation.resampling import assign_folds, bootstrap_f1_interval, prepare_records, run_paired_test


@pytest.mark.parametrize(
    ("groups", "expected"), [("aabbccdd", "00112233"), ("aaaaabcd", "00000123"), ("abcddddd", "01233333")]
)
def test_folds_contain_whole_groups(groups, expected):
    assert assign_folds([Record("x", group=group) for group in groups], 4) == list(map(int, expected))


def test_prepare_records_splits_single_group_and_keeps_duplicates_together():
    records, has_enough_groups = prepare_records([make_record((text, "P"), group="one") for text in "abcdea"], 2)
    assert (has_enough_groups, assign_folds(records, 2)) == (False, [0, 0, 1, 1, 1, 0])


def test_prepare_records_rejects_too_few_sentences():
    with pytest.raises(InvalidError, match="at least 10 different finished sentences"):
        prepare_records(make_news(9), 10)


def test_paired_test_distinguishes_consistent_gain_from_none():
    weak, strong = (
        [MatchCounts(5 + n % 3, 10, 10) for n in range(30)],
        [MatchCounts(6 + n % 3, 10, 10) for n in range(30)],
    )
    assert run_paired_test(weak, strong) == {"difference": 10, "low": 10, "high": 10, "p": 0.0005}
    assert run_paired_test(weak, weak[::-1])["p"] == 1
    # The standard error of these thirty scores is 1.49.
    assert bootstrap_f1_interval(weak) == pytest.approx({"low": 60 - 2.92, "high": 60 + 2.92}, abs=0.5)


def test_group_joins_fold_if_at_least_half_of_it_fits():
    assert assign_folds([Record("x", group=group) for group in "aaabbbbccd"], 2) == [0] * 7 + [1] * 3


def test_prepare_records_keeps_groups_when_there_is_one_per_fold():
    records, has_enough_groups = prepare_records(make_news(12), 2)
    assert (has_enough_groups, {record.group for record in records}) == (True, {"news-0", "news-1"})


def test_prepare_records_drops_custom_types_and_reports_counts():
    with pytest.raises(InvalidError, match=r"Different sentences: 3\. Names: 0\."):
        prepare_records([make_record((text, "DATE"), group=text) for text in "abc"], 2)


def test_paired_test_is_two_sided():
    weak, strong = [MatchCounts(5, 10, 10)] * 3, [MatchCounts(6, 10, 10)] * 3
    # Of the eight ways to swap three groups, two give a difference as large: swapping none, and swapping all.
    assert run_paired_test(strong, weak) == pytest.approx(
        {"difference": -10, "low": -10, "high": -10, "p": 2 / 8}, abs=0.03
    )


def test_bootstrap_interval_covers_95_percent():
    # A binomial proportion of 0.5 over 400 groups has a standard error of 2.5 points.
    group_counts = [MatchCounts(index % 2, 1, 1) for index in range(400)]
    assert bootstrap_f1_interval(group_counts) == pytest.approx(
        {"low": 50 - 1.96 * 2.5, "high": 50 + 1.96 * 2.5}, abs=0.4
    )
