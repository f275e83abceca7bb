import pytest

from webapp.learning import active_learning
from webapp.learning.active_learning import CandidatePool
from webapp.learning.examples import TrainingExample
from webapp.learning.model import ExampleChange, ProjectModel

UNCERTAIN = "เสี่ยเมฆพาดอยหมอกบุกเวียงฟ้าชนไทยลาวที่ม่อนแจ่ม"
# Ties are broken by text, so these sort on either side of UNCERTAIN: equal utilities cannot give the expected order.
CERTAIN_TEXTS = ["วันนี้ฝนตกทั้งวันและอากาศเย็น", "ไม่มีใครอยากออกไปข้างนอกตอนฝนตก"]


@pytest.fixture(scope="module")
def model():
    return ProjectModel.load_pretrained()


@pytest.mark.parametrize("certain_text", CERTAIN_TEXTS)
def test_pool_queries_uncertain_sentence_first_and_skips_its_near_duplicate(model, certain_text):
    pool = CandidatePool()
    pool.score_candidates(model, {1: certain_text, 2: UNCERTAIN, 3: UNCERTAIN + "อีก"})
    assert pool.query_next(model) in (2, 3)
    assert pool.query_next(model) == 1
    assert pool.query_next(model) is None


def test_pool_skips_unavailable_sentences(model):
    pool = CandidatePool()
    pool.score_candidates(model, {1: CERTAIN_TEXTS[0], 2: UNCERTAIN})
    assert pool.query_next(model, lambda sentence_ids: set(sentence_ids) - {2}) == 1


def test_utility_of_uncertain_thai_exceeds_that_of_english(model):
    english_utility, thai_utility = model.score_uncertainty(
        {1: "Mekha Doi, Fon Valley : doi_mek/", 2: UNCERTAIN}
    ).values()
    assert thai_utility > 5 * english_utility > 0


@pytest.mark.parametrize("certain_text", CERTAIN_TEXTS)
def test_trim_keeps_highest_utility_candidates(model, certain_text, monkeypatch):
    monkeypatch.setattr(active_learning, "POOL_SIZE", 1)
    pool = CandidatePool()
    pool.score_candidates(model, {1: certain_text, 2: UNCERTAIN})
    pool.trim_candidates()
    assert list(pool.candidates) == [2]


def test_pool_skips_sentence_that_became_unavailable_after_batch_was_prepared(model):
    pool = CandidatePool()
    pool.score_candidates(model, {1: CERTAIN_TEXTS[0], 2: UNCERTAIN})
    pool.prepare_batch(model, set)
    assert pool.query_next(model, lambda sentence_ids: set(sentence_ids) - {2}) == 1


def test_prepare_batch_rescores_shortlist_with_updated_model():
    model, pool = ProjectModel.load_pretrained(), CandidatePool()
    pool.score_candidates(model, {1: UNCERTAIN})
    stale_utility = pool.candidates[1].utility
    model.update(ExampleChange(2, None, TrainingExample(UNCERTAIN, ())))
    pool.prepare_batch(model, set)
    assert pool.candidates[1].utility == pytest.approx(model.score_uncertainty({1: UNCERTAIN})[1])
    assert pool.candidates[1].utility != pytest.approx(stale_utility)


def test_utility_is_normalised_by_sentence_length(model):
    single, repeated = model.score_uncertainty({1: UNCERTAIN, 2: " ".join([UNCERTAIN] * 10)}).values()
    assert repeated < 3 * single
