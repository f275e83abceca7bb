from math import log

import pytest

from tests.markup import parse_markup
from webapp.domain.progress import ignore_progress
from webapp.domain.spans import Span
from webapp.learning.error_detection import annotation_errors, disagreement
from webapp.learning.error_detection.findings import Finding


def find_errors(sentences, model_findings=()):
    """Return (sentence index, proposed spans, score) of each finding from the rules and `model_findings`."""
    findings = annotation_errors.combine_evidence(
        lambda: enumerate(map(parse_markup, sentences)), ["นาย"], model_findings, ignore_progress
    )
    return [(finding.sentence_id, finding.proposed, finding.score) for finding in findings]


def test_tied_labels_in_one_context_are_both_reported():
    assert find_errors(["ไป[น่าน/L]", "ไป[น่าน/O]"]) == [(0, (Span(2, 6, "O"),), 1), (1, (Span(2, 6, "L"),), 1)]


def test_mention_labelled_in_half_of_its_occurrences_is_reported():
    assert find_errors(["ไป[ลำปาง/L]", "ลำปางหนาว"]) == [(1, (Span(0, 5, "L"),), 1)]


def test_scores_of_identical_corrections_are_summed():
    proposed = (Span(2, 8, "P"),)
    model_finding = Finding(0, (Span(5, 8, "P"),), proposed, (), 2)
    assert find_errors(["พบนาย[เมฆ/P]"], [model_finding]) == [(0, proposed, 3 + 2)]


@pytest.mark.parametrize(("model_score", "expected"), [(2, (Span(2, 8, "P"),)), (4, (Span(5, 8, "L"),))])
def test_highest_scoring_of_overlapping_corrections_is_kept(model_score, expected):
    model_finding = Finding(0, (Span(5, 8, "P"),), (Span(5, 8, "L"),), (), model_score)
    assert find_errors(["พบนาย[เมฆ/P]"], [model_finding]) == [(0, expected, max(3, model_score))]


@pytest.mark.parametrize(
    ("predicted", "annotated", "expected"),
    [(0.8, 0.1, log(4) + log(8)), (1, 0, log(9999) + 12), (0.2, 0.1, 0)],
)
def test_disagreement_score_is_bounded_sum_of_log_odds_and_log_ratio(predicted, annotated, expected):
    assert disagreement._score_disagreement(predicted, annotated) == pytest.approx(expected)
