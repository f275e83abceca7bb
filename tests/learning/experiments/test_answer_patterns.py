from dataclasses import replace

import pytest

from tests.sample_news import make_record
from tests.text.test_answer_patterns import make_word_ranges
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.learning.crf import training
from webapp.learning.experiments import answer_patterns, pattern_features


def get_column(feature, words, spans=(), gazetteers=None, offset=0):
    cells = pattern_features.build_feature_columns(
        [Record("".join(words), list(spans))], [make_word_ranges(*words)], gazetteers or {}
    )[0]
    return "".join(row[pattern_features.COLUMNS.index(feature) + offset] for row in cells)


def test_gazetteer_column_matches_any_word_of_entry_of_its_kind():
    words, gazetteers = ["ไป", "กระทรวง", "การคลัง"], {"organisations": frozenset({"กระทรวงดอยเมฆ"})}
    assert get_column("gazetteers", words, gazetteers=gazetteers, offset=1) == "NYN"
    assert get_column("gazetteers", words, gazetteers=gazetteers, offset=0) == "NNN"


def test_word_list_column_flags_infrequent_words():
    assert get_column("word_list", ["อัปสร", " ", "บ้าน"]) == "YNN"


def test_abbreviation_column_flags_three_word_window():
    assert get_column("abbreviation", ["เมื่อ", "พบ", "น.ส.", "มะลิ", "แล้ว"]) == "NYYYN"


def test_context_clue_column_flags_three_words_on_each_side():
    assert get_column("context_clues", list("abcdefghij"), [Span(4, 6, "P")]) == "NYYYNNYYYN"


def test_repeat_column_needs_four_occurrences_in_one_group():
    def get_flags(groups):
        records = [Record(f"abc{n}", group=group) for n, group in enumerate(groups)]
        cells = pattern_features.build_feature_columns(records, [make_word_ranges(*"abcd")] * len(records), {})[0]
        return "".join(row[pattern_features.COLUMNS.index("repeats")] for row in cells)

    assert (get_flags("1111"), get_flags("111"), get_flags("1122")) == ("YYYN", "NNNN", "NNNN")


def test_ablation_removes_only_that_features_attributes():
    def build_attributes(ablated_feature):
        return set(
            pattern_features.FeatureTemplates(ablated_feature).build_attributes(
                ["a"], ["Y" * len(pattern_features.COLUMNS)]
            )[0]
        )

    assert build_attributes("") - build_attributes("bigrams") == {"b-1:<b1>/a", "b0:a/<e1>"}
    assert build_attributes("") - build_attributes("gazetteers") == {f"c0:{kind}" for kind in range(5)}


def test_crfpp_template_covers_every_column_and_previous_label():
    lines = pattern_features.build_crfpp_template().splitlines()
    assert (lines[2], lines[5], lines[-2:]) == ("U02:%x[0,0]", "U05:%x[-1,0]/%x[0,0]", ["U33:%x[1,9]", "B"])


def test_experiment_ignores_stored_word_boundaries_in_test_folds():
    records = [make_record("เขาเดินไปโรง", ("เรียน", "L"), f" {n}", group=str(n)) for n in range(8)]
    presegmented = [replace(sentence, words=[(0, 12), (12, 17), (17, 19)]) for sentence in records]
    results = answer_patterns.run_patterns_experiment(presegmented, {}, training.train_tagger, folds=2, workers=1)
    assert [scores["ALL"]["correct"] for scores in results["patterns"].values()] == [0] * 5


@pytest.fixture(scope="module")
def results():
    """Return the results for two groups that have no entity type in common."""
    people = [make_record(("มะลิ", "P"), f"กล่าว {index}", group="people") for index in range(10)]
    places = [make_record("ไป", ("น่าน", "L"), f" {index}", group="places") for index in range(10)]
    return answer_patterns.run_patterns_experiment(people + places, {}, training.train_tagger, folds=2, workers=1)


def test_experiment_never_trains_on_test_fold(results):
    rows = [*results["patterns"].values(), results["parts_of_speech"]["scores"], results["naam"]["5"]["scores"]]
    assert [(row["ALL"]["correct"], row["ALL"]["gold"]) for row in rows] == [(0, 20)] * 7


def test_results_keep_stored_keys(results):
    assert " ".join(results) == "patterns published comparisons parts_of_speech ablations naam corpus"
    assert " ".join(results["corpus"]) == "sentences words names groups whole_groups folds"
    assert " ".join(results["comparisons"][0]) == "first second difference low high p"
    assert " ".join(results["patterns"]["1"]["PER"]) == "precision recall f1 correct suggested gold low high"
    assert (
        " ".join(pattern_features.FEATURE_LABELS)
        == "gazetteers word_list abbreviation context_clues repeats unigrams bigrams"
    )
