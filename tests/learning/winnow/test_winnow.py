import json
from itertools import product
from math import exp, log, prod
from pathlib import Path

import pytest

from tests.sample_news import make_news, make_record
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Suggestion
from webapp.learning.winnow import candidates, network
from webapp.learning.winnow.engine import EXTENDED_CONFIG, PAPER_CONFIG, WinnowConfig, WinnowEngine
from webapp.learning.winnow.estimation import estimate_counts
from webapp.learning.winnow.features import CandidateWindow, extract_collocations, extract_context_words
from webapp.learning.winnow.trigram import (
    BOUNDARY_TAG,
    PROPER_NOUN_TAG,
    TaggedSegmentation,
    TrigramCounts,
    TrigramModel,
)

# Written by Naam 0.1.0. Never regenerate it: it stands for the models that users have.
STORED_ENGINE = Path(__file__).parents[2] / "fixtures" / "winnow_engine_format_1.json"
EXAMPLE = "นางเจนนีไปเดินตากลมเล่น"
CORPUS = [
    "นาง/NTTL */NPRP ไป/VACT เดิน/VACT ตาก/VACT ลม/NCMN เล่น/ADVN",
    "นาง/NTTL เจ/NCMN ไป/XVAE ตาก/VACT ลม/NCMN",
    "ตา/NCMN กลม/VATT เล่น/VACT ลม/NCMN ไป/XVAE",
]


@pytest.fixture(scope="module")
def model():
    sentences = [[word.split("/") for word in line.split()] for line in CORPUS * 2]
    tagged = [[(None if word == "*" else word, tag) for word, tag in words] for words in sentences]
    return TrigramModel(TrigramCounts.from_sentences(tagged, "NPRP"), [])


def tag_best_segmentation(model, text):
    return TaggedSegmentation(model, model.segment_n_best(text, 2)[0].words)


def get_substrings(text, ranges):
    return [text[start:end] for start, end in ranges]


def test_segment_n_best_reproduces_papers_example(model):
    assert [
        " ".join(word.token for word in segmentation.words) for segmentation in model.segment_n_best(EXAMPLE, 5)
    ] == [
        "นาง เจ นนี ไป เดิน ตาก ลม เล่น",
        "นาง เจ นนี ไป เดิน ตา กลม เล่น",
    ]


def test_segmentation_probability_sums_over_tag_sequences(model):
    for segmentation in model.segment_n_best(EXAMPLE, 2):
        total = 0
        for choice in product(*map(model.get_emissions, segmentation.words)):
            tags = [BOUNDARY_TAG, BOUNDARY_TAG, *(tag for tag, _ in choice), BOUNDARY_TAG]
            steps = [model.log_transitions[a][b][c] for a, b, c in zip(tags, tags[1:], tags[2:], strict=False)]
            total += prod(map(exp, [*steps, *(emission for _, emission in choice)]))
        assert segmentation.log_probability == pytest.approx(log(total))


def test_generate_groups_reproduces_papers_table_2(model):
    (group,) = [
        group for group in candidates.generate_groups(tag_best_segmentation(model, EXAMPLE), 2) if group.is_unknown
    ]
    assert get_substrings(EXAMPLE, group.candidates) == [
        *("นนี", "นนีไป", "นนีไปเดิน"),
        *("เจนนี", "เจนนีไป", "เจนนีไปเดิน"),
        *("นางเจนนี", "นางเจนนีไป", "นางเจนนีไปเดิน"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"), [("ซูเจซี", ["ซูเจซี"]), ("ซูตากซี", ["ซู", "ซี"]), ("ซู ซี", ["ซู", "ซี"]), ("ซูเจไปซี", ["ซู", "ซี"])]
)
def test_unknown_strings_merge_across_one_word_of_under_three_characters(model, text, expected):
    assert (
        get_substrings(
            text,
            [
                group.core
                for group in candidates.generate_groups(tag_best_segmentation(model, text), 2)
                if group.is_unknown
            ],
        )
        == expected
    )


def test_improbable_emission_gives_one_core_and_improbable_trigram_gives_three(model, monkeypatch):
    def get_cores(text, word, tag):
        monkeypatch.setattr(candidates, "WORD_THRESHOLD", log(word))
        monkeypatch.setattr(candidates, "TAG_THRESHOLD", log(tag))
        return get_substrings(
            text, [group.core for group in candidates.generate_groups(tag_best_segmentation(model, text), 0)]
        )

    assert get_cores("นางเจไปตากลม", word=0.2, tag=1e-9) == ["เจ"]  # 2 of the 10 common nouns, smoothed to 2/11
    assert get_cores("นางเจไปตากลมนาง", word=1e-9, tag=0.05) == ["ตาก", "ลม", "นาง"]  # no title follows a noun


def test_retag_makes_candidate_proper_noun_and_updates_context(model):
    tagging = tag_best_segmentation(model, EXAMPLE)
    assert " ".join(model.tags[tag] for tag in tagging.retag(1, 3)) == "NTTL NPRP VACT VACT VACT NCMN ADVN"
    other = tag_best_segmentation(model, "นางเจไปเดิน")
    assert [model.tags[tags[2]] for tags in (other.tags, other.retag(1, 2))] == ["XVAE", "VACT"]


def test_get_context_tags_agrees_with_retag(model):
    tagging = tag_best_segmentation(model, EXAMPLE)
    for first, stop in product(range(8), range(9)):
        if first < stop:
            tags = [BOUNDARY_TAG, BOUNDARY_TAG, *tagging.retag(first, stop), BOUNDARY_TAG, BOUNDARY_TAG]
            assert tags[first + 2] == PROPER_NOUN_TAG
            assert tagging.get_context_tags(first, stop) == (*tags[first : first + 2], *tags[first + 3 : first + 5])


def test_context_features_match_papers_example(model):
    window = CandidateWindow.from_candidate(candidates.EntityCandidate(tag_best_segmentation(model, EXAMPLE), 2, 3))
    title, noun, verb = (model.tags.index(tag) for tag in ("NTTL", "NCMN", "VACT"))
    assert extract_context_words(window) == ["นาง", "เจ", "ไป", "เดิน", "ตาก", "ลม", "เล่น"]
    assert {"นาง เจ _", f"/{title} /{noun} _", "เจ _ ไป", f"_ ไป /{verb}"} < set(extract_collocations(window))
    assert len(set(extract_collocations(window))) == 16


def test_train_matches_worked_example():
    examples = [
        (["a", "b"], "P"),  # both are new, and abstain
        (["c"], "L"),
        (["a", "b", "c"], "P"),  # P wins 2 to 1, correctly: only c is halved, and now votes P
        (["d"], "L"),
        (["a", "b", "d"], "L"),  # P wins 2 to 1, incorrectly: a and b are halved, d is promoted
        (["a", "d"], "L"),  # L wins 1.5 to 0.5, correctly: a is halved, and L now ties as its most frequent label
    ]
    specialists = network.train(examples)
    assert specialists == {"a": ("L", 0.25), "b": ("P", 0.5), "c": ("P", 0.5), "d": ("L", 1.5)}
    assert network.compute_vote_fractions(specialists, ["b", "d", "new"]) == {"P": 0.25, "L": 0.75}


def test_specialist_votes_by_last_five_labels():
    assert network.train([(["a"], label) for label in "PPPPPPLLL"])["a"] == ("L", 0.125)


def test_estimate_counts_uses_gold_pos_tags():
    gold = Record("ลม พัด", words=[(0, 2), (3, 6)], parts_of_speech=["INTJ", "VERB"])
    counts = estimate_counts([gold, gold, Record("แมวกิน"), Record("แมวกิน")])
    assert [counts.tags[counts.words[word][0][0]] for word in ("ลม", "กิน")] == ["INTJ", "VERB"]
    assert "VACT" in estimate_counts([Record("แมวกิน")]).tags


@pytest.fixture(scope="module")
def engine():
    return WinnowEngine.train(make_news(120), gazetteers={})


def test_engine_predicts_several_entities_in_one_sentence(engine):
    expected = make_record(("นางซูริ ใจงาม", "P"), "เดินทางไป", ("สตูล", "L"), "เมื่อวันที่ 9")
    assert [name.without_details() for name in engine.predict([expected.text])[0]] == expected.spans


def test_alternatives_overlap_entity_in_descending_confidence(engine):
    alternatives = engine.find_alternatives("ฝนตกหนักที่สตูลมา 2 วันแล้ว", (11, 15))
    assert alternatives and all(other.start < 15 and other.end > 11 and other[:2] != (11, 15) for other in alternatives)
    assert [other.confidence for other in alternatives] == sorted(
        (other.confidence for other in alternatives), reverse=True
    )


def test_hints_are_unknown_strings_outside_entities(engine):
    text = "ฝนตกหนักที่สตูลมา 2 วันแล้ว xyzzy"
    assert get_substrings(text, engine.analyse(text).hints) == ["xyzzy"]


def test_serialization_preserves_predictions(engine):
    texts = ["", " ", "🐘นางมะลิ", *(sentence.text for sentence in make_news(9))]
    assert WinnowEngine.from_bytes(engine.to_bytes()).predict(texts) == engine.predict(texts)


def test_paper_config_omits_inner_features():
    trained = WinnowEngine.train(make_news(30)[::3], gazetteers={}, config=PAPER_CONFIG)
    assert "เดินทาง" in trained.type_classifier
    assert not [feature for feature in trained.type_classifier if "=" in feature]


def test_train_prunes_only_features_seen_once_with_prune_label():
    examples = [(["once", "twice"], "n"), (["twice"], "n"), (["positive"], "y")]
    assert set(network.train(examples, prune_label="n")) == {"twice", "positive"}


def test_counts_treat_words_seen_once_as_unseen():
    counts = TrigramCounts.from_sentences([[("ลม", "NCMN"), ("ลม", "NCMN"), ("พัด", "VACT")]], "NPRP")
    assert (list(counts.words), counts.hapax_counts) == (["ลม"], [0, 0, 0, 1])


def test_gold_entity_is_never_a_negative_example(model):
    config = WinnowConfig(use_inner_features=False, k=0, negative_sample_rate=1)
    engine = WinnowEngine.from_trigram_model(model, [make_record(("ซูซี", "P"))], {}, config, ignore_progress)
    assert set(engine.detector.values()) == {("y", 1)}


def predict_with_detector(model, text, detector):
    """Feature 0 is a candidate's text and feature 1 is its first word. Every candidate is classified as a person."""
    config = WinnowConfig(use_inner_features=True, k=1, negative_sample_rate=0)
    return WinnowEngine(config, model, {}, detector, dict.fromkeys(detector, ("P", 1))).predict([text])[0]


@pytest.mark.parametrize(("entity_weight", "expected"), [(1, []), (3, [Suggestion(0, 4, "P", 0.75)])])
def test_prediction_needs_more_than_half_of_vote(model, entity_weight, expected):
    assert predict_with_detector(model, "ซูซี", {"0=ซูซี": ("y", entity_weight), "1=ซูซี": ("n", 1)}) == expected


def test_higher_scoring_of_two_overlapping_candidates_is_predicted(model):
    detector = {"0=ซูเดิน": ("y", 3), "1=ซู": ("n", 1), "0=เดินซี": ("y", 1)}
    assert predict_with_detector(model, "ซูเดินซี", detector) == [Suggestion(2, 8, "P", 1)]


def test_stored_engine_keeps_its_predictions():
    engine = WinnowEngine.from_bytes(STORED_ENGINE.read_bytes())
    expected = [[(0, 8, "P", pytest.approx(109 / 156))], [(3, 7, "L", pytest.approx(169 / 173))]]
    assert engine.predict([EXAMPLE, "ไป ซูซี เล่น"]) == expected


def test_training_reproduces_keys_and_feature_strings_of_stored_engine(model):
    records = [make_record(("นางเจนนี", "P"), "ไปเดินตากลมเล่น"), make_record("เดินไป ", ("ซูซี", "L"), " เล่น")]
    gazetteers = {"titles": frozenset({"นาง"}), "places": frozenset({"ซูซี"})}
    engine = WinnowEngine.from_trigram_model(model, records, gazetteers, EXTENDED_CONFIG, ignore_progress)
    assert json.loads(engine.to_bytes()) == json.loads(STORED_ENGINE.read_bytes())
