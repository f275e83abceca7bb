import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion
from webapp.errors import InvalidError, StorageError
from webapp.learning import serialization
from webapp.learning.crf.gazetteer_matcher import GazetteerMatcher
from webapp.learning.crf.online_learning import MAX_UNDO_STEPS, ExampleChange, OnlineLearner
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.crf.training import train_tagger
from webapp.learning.crf.weight_table import FEATURE_ROW_COUNT
from webapp.learning.evaluation.confusion import BOUNDARY_ERROR, NO_ENTITY, build_confusion_matrix
from webapp.learning.examples import TrainingExample
from webapp.learning.model import ProjectModel

FIRST = Record("มะลิไปน่าน", [Span(0, 4, "P"), Span(6, 10, "L")])
SECOND = Record("ที่น่านมีเมฆกับมะลิ", [Span(3, 7, "L"), Span(9, 12, "P"), Span(15, 19, "P")])


def predict_entities(tagger: CrfTagger | ProjectModel, text):
    return [(text[name.start : name.end], name.type) for name in tagger.predict([text])[0]]


def create_example(learner: OnlineLearner, text, **text_by_type):
    """Return `text` as saved after pre-annotation. `P="มะลิ"` labels that substring as a P."""
    spans = [
        Span(text.index(name), text.index(name) + len(name), entity_type) for entity_type, name in text_by_type.items()
    ]
    return TrainingExample.from_record(Record(text, spans), learner.tagger.predict([text])[0])


def get_weight_matrix(tagger: CrfTagger):
    return tagger.weights.emissions.get_rows(np.arange(FEATURE_ROW_COUNT))


def get_state(learner: OnlineLearner):
    tagger = learner.tagger
    weights = get_weight_matrix(tagger), tagger.weights.emission_accumulators, tagger.weights.transitions
    known = tagger.memory.entries, tagger.segmentation_overrides.cuts, tagger.abbreviations
    return (
        [hash(table.tobytes()) for table in weights],
        [dict(table) for table in known],
        list(tagger.training_hashes),
        tagger.types,
    )


@pytest.fixture
def learner():
    return OnlineLearner(serialization.load_pretrained_tagger())


@pytest.fixture(scope="module")
def trained():
    return train_tagger([FIRST, SECOND])


def test_pretrained_tagger_predicts_each_literal_type(learner: OnlineLearner):
    assert predict_entities(learner.tagger, "นายเมฆ ใจงาม อธิบดีกรมป่าไม้ เดินทางไปจังหวัดน่าน") == [
        ("นายเมฆ ใจงาม", "P"),
        ("กรมป่าไม้", "O"),
        ("จังหวัดน่าน", "L"),
    ]


def test_pretrained_model_is_small_and_holds_no_thai_text():
    assert serialization.PRETRAINED_MODEL_PATH.stat().st_size <= 15_000_000
    with zipfile.ZipFile(serialization.PRETRAINED_MODEL_PATH) as bundle:
        assert bundle.read("model.json").isascii()


def test_predict_is_thread_safe(trained: CrfTagger):
    with ThreadPoolExecutor(8) as pool:
        predictions = list(pool.map(lambda record: trained.predict([record.text])[0], [FIRST, SECOND] * 40))
    assert [[name.without_details() for name in each] for each in predictions] == [FIRST.spans, SECOND.spans] * 40


def test_types_with_thai_names_are_learned():
    model = ProjectModel.load_pretrained()
    model.train([TrainingExample("มะลิไปน่าน", (Span(0, 4, "บุคคล"), Span(6, 10, "สถานที่")))], is_first_batch=True)
    assert predict_entities(ProjectModel.load(model.to_bytes()), "มะลิไปน่าน") == [
        ("มะลิ", "บุคคล"),
        ("น่าน", "สถานที่"),
    ]


def test_train_refuses_empty_corpus():
    with pytest.raises(InvalidError, match="nothing to train on"):
        train_tagger([])


def test_training_is_deterministic(trained: CrfTagger):
    assert np.array_equal(get_weight_matrix(train_tagger([FIRST, SECOND])), get_weight_matrix(trained))


def test_predict_keeps_offsets_at_end_of_long_text(trained: CrfTagger):
    predictions = trained.predict(["กรรม" * 50_000 + "ที่น่าน", "", " "])
    assert (predictions[0][-1].without_details(), predictions[1:]) == (Span(200_003, 200_007, "L"), [[], []])


def test_train_splits_long_sentence_into_windows():
    text = "ฝนตกทั้งวัน " * 600 + "เมฆหมอกรับงาน"
    tagger = train_tagger([Record(text, [Span(7200, 7207, "O")])])
    assert predict_entities(tagger, "ฝนตกทั้งวัน เมฆหมอกรับงาน") == [("เมฆหมอก", "O")]


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:9000] + b"x" + data[9001:]]
)
def test_load_refuses_corrupt_model_file(trained: CrfTagger, damage):
    serialization.save_tagger(trained, file := io.BytesIO(), exact=True)
    with pytest.raises(StorageError, match="damaged"):
        serialization.load_tagger(damage(file.getvalue()))


def test_one_correction_changes_next_prediction(learner: OnlineLearner):
    following = "ชาวบ้านขอบคุณหมอกขาวยามเช้าที่มาช่วย"
    assert predict_entities(learner.tagger, following) == []
    learner.apply_change(
        ExampleChange(1, None, create_example(learner, "วันนี้หมอกขาวยามเช้าเปิดรับสมัครงาน", O="หมอกขาวยามเช้า"))
    )
    assert predict_entities(learner.tagger, following) == [("หมอกขาวยามเช้า", "O")]


def test_a_deleted_suggestion_is_not_offered_again(learner: OnlineLearner):
    assert predict_entities(learner.tagger, "เขาชอบกินข้าวที่กรมป่าไม้") != []
    learner.apply_change(ExampleChange(1, None, create_example(learner, "วันนี้กรมป่าไม้เปิดรับสมัครงาน")))
    assert predict_entities(learner.tagger, "เขาชอบกินข้าวที่กรมป่าไม้") == []


def test_custom_type_is_learned_from_one_example(learner: OnlineLearner):
    learner.apply_change(
        ExampleChange(1, None, create_example(learner, "เราจะพบกันวันเพ็ญเดือนสิบสอง", DATE="วันเพ็ญเดือนสิบสอง"))
    )
    assert predict_entities(learner.tagger, "งานวัดมีในวันเพ็ญเดือนสิบสองทุกปี") == [("วันเพ็ญเดือนสิบสอง", "DATE")]


def test_boundary_inside_syllable_is_learned(learner: OnlineLearner):
    learner.apply_change(ExampleChange(1, None, create_example(learner, "เขาเดินกลับบ้าน", P="ลับ")))
    assert predict_entities(learner.tagger, "เมื่อวานก็กลับบ้านดึก") == [("ลับ", "P")]


def test_undo_restores_exact_state_after_later_updates(learner: OnlineLearner):
    good = [create_example(learner, "มะลิไปน่าน", P="มะลิ", L="น่าน"), create_example(learner, "เมฆอยู่บ้าน", P="เมฆ")]
    mistake = create_example(learner, "เขาเดินกลับบ้าน", DATE="ลับ")._replace(abbreviations=((0, 3),))
    for change in (
        ExampleChange(1, None, good[0]),
        ExampleChange(2, None, mistake),
        ExampleChange(3, None, good[1]),
        ExampleChange(2, mistake, None),
    ):
        learner.apply_change(change)
    expected_learner = OnlineLearner(serialization.load_pretrained_tagger())
    for change in (ExampleChange(1, None, good[0]), ExampleChange(3, None, good[1])):
        expected_learner.apply_change(change)
    assert get_state(learner) == get_state(expected_learner)


def test_correction_beyond_undo_window_replaces_old_label(learner: OnlineLearner):
    text = "วันนี้หมอกขาวยามเช้าเปิดรับสมัครงาน"
    learner.apply_change(ExampleChange(0, None, mistake := create_example(learner, text, P="หมอกขาวยามเช้า")))
    for index in range(1, MAX_UNDO_STEPS + 2):
        learner.apply_change(ExampleChange(index, None, create_example(learner, f"ฝนตก {index} วัน")))
    learner.apply_change(ExampleChange(0, mistake, create_example(learner, text, O="หมอกขาวยามเช้า")))
    assert predict_entities(learner.tagger, "ชาวบ้านขอบคุณหมอกขาวยามเช้าที่มาช่วย") == [("หมอกขาวยามเช้า", "O")]


def test_gazetteer_entry_raises_span_probability(learner: OnlineLearner):
    text = "เมื่อวานเราไปเที่ยวที่ทุ่งเมฆลอย"
    learner.tagger.gazetteer_matcher = GazetteerMatcher({"places": frozenset({"ทุ่งเมฆลอย"})})
    listed = learner.tagger.run_inference([text]).compute_type_probabilities(0, 22, 32)["L"]
    learner.tagger.gazetteer_matcher = GazetteerMatcher({})
    assert listed > max(0.5, learner.tagger.run_inference([text]).compute_type_probabilities(0, 22, 32)["L"])


def test_prefetch_does_not_change_model_state():
    idle, busy = (
        OnlineLearner(serialization.load_pretrained_tagger()),
        OnlineLearner(serialization.load_pretrained_tagger()),
    )
    for index in range(12):
        idle.prefetch_features()
        for learner in (idle, busy):
            learner.apply_change(
                ExampleChange(index, None, create_example(learner, f"มะลิ {index} ไปดอยเมฆ", P="มะลิ", L="ดอยเมฆ"))
            )
    assert get_state(idle) == get_state(busy)


def test_alternative_spans_include_adjacent_boundaries(learner: OnlineLearner):
    text = "นายเมฆ ใจงาม ดีใจ กล่าว"
    prediction = learner.tagger.run_inference([text])
    (best,) = prediction.decode_entities()[0]
    others = prediction.find_alternative_spans(0, (best.start, best.end))
    assert text[best.start : best.end] == "นายเมฆ ใจงาม"
    assert {"เมฆ ใจงาม", "นายเมฆ ใจงาม ดีใจ"} <= {text[name.start : name.end] for name in others[:3]}


def test_tagger_generalises_to_unseen_title():
    tagger = train_tagger(
        [Record(f"พบ{name}ที่นี่", [Span(2, 2 + len(name), "P")]) for name in ("นายเมฆ", "ดร.ฝน", "นางดาว")]
    )
    assert predict_entities(tagger, "พบพล.อ.หมอกที่นี่") == [("พล.อ.หมอก", "P")]


def test_confusion_counts_each_kind_of_mistake_once():
    gold = [Span(0, 2, "P"), Span(3, 5, "LO"), Span(6, 9, "O"), Span(10, 12, "L")]
    taken = [Suggestion(0, 2, "P", 1), Suggestion(3, 5, "L", 1), Suggestion(7, 9, "O", 1), Suggestion(13, 15, "P", 1)]
    assert {(cell["marked"], cell["taken"]): cell["count"] for cell in build_confusion_matrix([(7, gold, taken)])} == {
        ("P", "P"): 1,
        ("LO", "L"): 1,
        ("O", BOUNDARY_ERROR): 1,
        ("L", NO_ENTITY): 1,
        (NO_ENTITY, "P"): 1,
    }
