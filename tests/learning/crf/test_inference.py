import itertools

import numpy as np
import pytest
from sklearn_crfsuite import CRF

from webapp.domain.scheme import ENTITY_TYPES
from webapp.learning import serialization
from webapp.learning.crf.inference import PackedBatch, Posterior, decode_viterbi
from webapp.learning.crf.tags import SINGLE, TagSet, get_tag_index

TAGS, FEATURES = 6, 30


def test_paths_and_marginals_equal_crfsuites_on_the_same_weights():
    random = np.random.default_rng(1)
    sentences = [random.integers(FEATURES, size=(length, 3)) for length in [1, 2, 300, *random.integers(1, 25, 60)]]
    described = [[{str(feature): 1 for feature in unit} for unit in sentence] for sentence in sentences]
    labels = [
        [str((unit[0] + before[1] // 15) % TAGS) for before, unit in zip(np.roll(s, 1, 0), s, strict=True)]
        for s in sentences
    ]
    crf = CRF(c2=0.05, max_iterations=40, all_possible_transitions=True).fit(described, labels)
    weights, transitions = np.zeros((FEATURES, TAGS), np.float32), np.zeros((TAGS, TAGS), np.float32)
    for table, fitted in ((weights, crf.state_features_), (transitions, crf.transition_features_)):
        for (row, column), weight in fitted.items():
            table[int(row), int(column)] = weight
    scores = np.array([weights[list(set(unit))].sum(0) for sentence in sentences for unit in sentence])
    chains = PackedBatch(np.array([len(sentence) for sentence in sentences]))

    paths = [int(tag) for sentence in described for tag in crf.predict_single(sentence)]
    marginals = [[unit[str(tag)] for tag in range(TAGS)] for s in described for unit in crf.predict_marginals_single(s)]
    assert decode_viterbi(scores, transitions, chains).tolist() == paths
    assert Posterior(scores, transitions, chains).marginals == pytest.approx(np.array(marginals), abs=1e-5)


def test_expected_transitions_equal_a_sum_over_every_path():
    random = np.random.default_rng(2)
    scores, transitions = random.normal(size=(7, 3)).astype(np.float32), random.normal(size=(3, 3)).astype(np.float32)
    expected = np.zeros((3, 3))
    for sentence in (scores[:3], scores[3:]):
        paths = np.array(list(itertools.product(range(3), repeat=len(sentence))))
        odds = np.exp(
            sentence[np.arange(len(sentence)), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        )
        np.add.at(expected, (paths[:, :-1], paths[:, 1:]), (odds / odds.sum())[:, None])
    found = Posterior(scores, transitions, PackedBatch(np.array([3, 0, 4]))).compute_expected_transitions()
    assert found == pytest.approx(expected, abs=1e-5)


def test_entity_confidence_is_the_probability_of_its_range_and_type():
    reading = serialization.load_pretrained_tagger().run_inference(["เมื่อวาน นายเมฆ ใจงาม ไปน่านกับกรมดอยเมฆ"])
    (names,) = reading.decode_entities()
    assert len(names) >= 2
    for name in names:
        assert reading.compute_type_probabilities(0, name.start, name.end)[name.type] == pytest.approx(
            name.confidence, abs=1e-5
        )


def test_metonymy_gradient_affects_only_the_entity_type_and_its_counterpart():
    tags = TagSet((*ENTITY_TYPES, "DATE"))
    gold = np.array([0, *(get_tag_index(tags.types.index(code), SINGLE) for code in ("P", "DATE", "L", "LO"))])
    gradient = tags.compute_metonymy_gradient(np.zeros((len(gold), tags.size), np.float32), gold)
    assert not gradient[:3].any()
    by_type = [{tags.types[tags.type_indices[n]]: row[n] for n in np.flatnonzero(row)} for row in gradient[3:]]
    assert by_type == [{"L": -0.5, "LO": 0.5}, {"L": 1, "LO": -1}]
