"""Agreement metrics, checked against scikit-learn, the krippendorff package and worked examples."""

import random
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from webapp.domain.spans import Span
from webapp.learning.evaluation.agreement import AgreementCounts, match_spans

LABELS = ["", "P", "O", "L", "LO", "OL"]
ANNOTATORS = ["ก", "ข", "ค"]


@pytest.fixture(scope="module")
def study():
    """Return the report and the labels of 150 sentences with one-character words and one-word entities."""
    rng, counts, columns = random.Random(7), AgreementCounts(), {annotator: [] for annotator in ANNOTATORS}
    for _ in range(150):
        truth = rng.choices(LABELS, [12, 2, 2, 2, 1, 1], k=rng.randint(1, 12))
        labels_by_annotator = {
            annotator: [label if rng.random() < 0.8 else rng.choice(LABELS) for label in truth]
            for annotator in rng.sample(ANNOTATORS, rng.choice([2, 2, 3]))
        }
        spans = {
            annotator: [Span(index, index + 1, entity_type) for index, entity_type in enumerate(row) if entity_type]
            for annotator, row in labels_by_annotator.items()
        }
        counts.add(range(len(truth)), spans)
        for annotator, column in columns.items():
            column += labels_by_annotator.get(annotator, [None] * len(truth))
    return counts.to_json(), columns


def get_shared_labels(columns, pair, map_label=str):
    both = [
        (map_label(a), map_label(b))
        for a, b in zip(*(columns[annotator] for annotator in pair), strict=True)
        if None not in (a, b)
    ]
    return list(zip(*both, strict=True))


def compute_reference_alpha(rows):
    label_ids = {}
    data = [[np.nan if label is None else label_ids.setdefault(label, len(label_ids)) for label in row] for row in rows]
    return krippendorff.alpha(np.array(data, dtype=float), level_of_measurement="nominal")


def test_pairwise_metrics_match_reference_libraries(study):
    report, columns = study
    for pair, metrics in zip(combinations(ANNOTATORS, 2), report["by_pair"], strict=True):
        first, second = get_shared_labels(columns, pair)
        assert metrics["annotators"] == list(pair)
        assert metrics["kappa"] == pytest.approx(cohen_kappa_score(first, second))
        assert metrics["alpha"] == pytest.approx(compute_reference_alpha([first, second]))
        assert metrics["f1"] == pytest.approx(100 * f1_score(first, second, labels=LABELS[1:], average="micro"))


@pytest.mark.parametrize("entity_type", LABELS[1:])
def test_per_type_metrics_are_one_versus_rest(study, entity_type):
    report, columns = study
    first, second = get_shared_labels(columns, ANNOTATORS[:2], lambda label: label == entity_type)
    metrics = report["by_pair"][0]["by_type"][entity_type]
    assert metrics["kappa"] == pytest.approx(cohen_kappa_score(first, second))
    assert metrics["f1"] == pytest.approx(100 * f1_score(first, second))
    all_labels = [[None if label is None else label == entity_type for label in column] for column in columns.values()]
    assert report["by_type"][entity_type]["alpha"] == pytest.approx(compute_reference_alpha(all_labels))


def test_overall_alpha_allows_missing_labels_and_kappa_is_weighted_mean(study):
    report, columns = study
    pairs = [get_shared_labels(columns, pair) for pair in combinations(ANNOTATORS, 2)]
    mean = np.average([cohen_kappa_score(*pair) for pair in pairs], weights=[len(pair[0]) for pair in pairs])
    assert (report["alpha"], report["kappa"]) == pytest.approx((compute_reference_alpha(columns.values()), mean))


def test_metonymy_metrics_cover_entities_with_same_base_type(study):
    report, columns = study
    same_base = [
        (a, b) for a, b in zip(*get_shared_labels(columns, ANNOTATORS[:2]), strict=True) if a[:1] == b[:1] in ("L", "O")
    ]
    first, second = ([len(label) == 2 for label in row] for row in zip(*same_base, strict=True))
    metrics = report["by_pair"][0]["metonymy"]
    assert metrics["names"] == len(same_base)
    assert [metrics[name] for name in ("kappa", "alpha", "f1")] == pytest.approx(
        [cohen_kappa_score(first, second), compute_reference_alpha([first, second]), 100 * f1_score(first, second)]
    )


FIRST = [Span(0, 2, "P"), Span(3, 5, "L"), Span(6, 8, "O"), Span(9, 12, "P"), Span(13, 15, "O"), Span(16, 17, "P")]
SECOND = [Span(0, 2, "P"), Span(3, 5, "LO"), Span(6, 8, "L"), Span(10, 12, "P"), Span(14, 15, "L")]


def test_report_distinguishes_boundary_type_and_metonymy_differences():
    counts = AgreementCounts()
    counts.add(range(17), {"ก": FIRST, "ข": SECOND})
    report = counts.to_json()
    kinds = ("same", "metonymy", "type", "boundary", "boundary_and_type", "missed")
    assert report["differences"] == dict.fromkeys(kinds, 1)
    assert (report["f1"], report["boundary_f1"]) == pytest.approx((100 * 2 / 11, 100 * 6 / 11))


def test_match_spans_prefers_largest_overlap():
    outer, inner, retyped = Span(0, 10, "O"), Span(6, 10, "L"), Span(0, 10, "OL")
    assert match_spans([outer], [inner, retyped]) == [(outer, retyped), (None, inner)]


def test_metrics_are_none_without_entities():
    counts = AgreementCounts()
    counts.add(range(5), {"ก": [], "ข": []})
    assert [counts.to_json()[name] for name in ("sentences", "f1", "kappa", "alpha")] == [1, None, None, None]


def test_report_keeps_published_keys(study):
    report, _ = study
    assert " ".join(report) == "sentences words names f1 boundary_f1 kappa alpha differences by_type metonymy by_pair"
    assert " ".join(report["metonymy"]) == "names both one f1 kappa alpha"
