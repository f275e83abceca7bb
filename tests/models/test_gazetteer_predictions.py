import pytest

from tests.learning.invented import create_invented_records
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.learning.model import ProjectModel
from webapp.services.annotation import sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.models import gazetteers, model_training, model_versions, pins, pre_annotation
from webapp.services.models.model_versions import TrainingConfig

PEOPLE = ["ข้าวหอม", "ต้นกล้า ใจงาม", "สายลม แสงทอง", "ใบเตย", "ภูผา", "เมฆขาว ลอยฟ้า", "น้ำค้าง กลางดอย", "ปุยฝ้าย"]


def predict_entities(context, text):
    suggestions = pre_annotation.pre_annotate(context.reload(), text).suggestions
    return [(text[span.start : span.end], span.type) for span in suggestions]


def retrain(context, **config):
    model_training.run_retraining(context, TrainingConfig(**config), ignore_progress, even_if_worse=True)


def test_added_people_are_suggested_with_any_title(context):
    gazetteers.update_gazetteer(context, "people", add=PEOPLE)
    for name in PEOPLE:
        for template in ("เมื่อวาน{}ไปตลาด", "{}กินข้าวแล้ว", "ฉันชอบ{}มาก"):
            assert predict_entities(context, template.format(name)) == [(name, "P")]
        assert predict_entities(context, f"นาย{name}กล่าวว่า") == [(f"นาย{name}", "P")]


@pytest.mark.parametrize(
    ("kind", "entry", "text"),
    [
        ("people", "ฝน", "วันนี้ฝนตกหนัก"),
        ("people", "ภูผา", "เขาไปอุทยานแห่งชาติภูผาม่าน"),
        ("titles", "เจ้าสัว", "เขาเป็นเจ้าสัว"),
    ],
)
def test_common_word_part_of_longer_entity_and_lone_title_are_not_suggested(context, kind, entry, text):
    expected = predict_entities(context, text)
    assert gazetteers.update_gazetteer(context, kind, add=[entry]) == (1, 0)
    assert predict_entities(context, text) == expected


@pytest.mark.parametrize("spans", [[], [Span(6, 13, "P")]], ids=["deleted", "shortened"])
def test_correction_overrides_added_entry_however_many_saves_follow(context, add_sentences, spans):
    gazetteers.update_gazetteer(context, "people", add=["น้ำค้างกลางดอย"])
    corrected_id, *other_ids = add_sentences("ฉันชอบน้ำค้างกลางดอยมาก", *(f"ฝนตก {day} วัน" for day in range(25)))
    sentence_saves.save_annotation(context, corrected_id, AnnotationEdit(0, spans))
    for sentence_id in other_ids:
        sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, []))
    assert ("น้ำค้างกลางดอย", "P") not in predict_entities(context, "เมื่อวานน้ำค้างกลางดอยไปตลาด")


def test_corrections_of_entry_and_pin_survive_retrain_and_show_on_pages(context, add_sentences, client):
    add_sentences(*create_invented_records(10))
    (sentence_id,) = add_sentences("ฉันชอบปุยฝ้ายมาก และเห็นหมอกขาวยามเช้าบนดอย")
    gazetteers.update_gazetteer(context, "people", add=["ปุยฝ้าย"])
    pins.pin_entity(context, "หมอกขาวยามเช้า", "O", sentence_id)
    text = "เมื่อวานปุยฝ้ายไปขอบคุณหมอกขาวยามเช้า"
    assert predict_entities(context, text) == [("ปุยฝ้าย", "P"), ("หมอกขาวยามเช้า", "O")]
    sentence_saves.save_annotation(context.reload(), sentence_id, AnnotationEdit(0, []))
    retrain(context.reload())
    assert predict_entities(context, text) == []
    for page in ("models", "gazetteers"):
        assert "Overruled by a correction" in client.get(f"/projects/default/{page}").text


def test_removed_entry_is_not_suggested_alone_until_marked(context, add_sentences):
    text = "เขาเดินทางไปลำปาง"
    assert predict_entities(context, text) == [("ลำปาง", "L")]
    gazetteers.update_gazetteer(context, "places", remove=["ลำปาง"])
    assert predict_entities(context, text) == []
    assert predict_entities(context, "เขาเดินทางไปจังหวัดลำปาง") == [("จังหวัดลำปาง", "L")]
    sentence_saves.save_annotation(context, *add_sentences("ฝนตกที่ลำปาง"), AnnotationEdit(0, [Span(7, 12, "L")]))
    assert predict_entities(context, text) == [("ลำปาง", "L")]


def test_undone_edit_gives_identical_predictions(context):
    text = "เมื่อวานปุยฝ้ายเดินทางไปลำปาง"
    expected = pre_annotation.pre_annotate(context, text)
    gazetteers.update_gazetteer(context, "places", add=["ปุยฝ้าย"], replace=True)
    assert pre_annotation.pre_annotate(context, text) != expected
    ((logged, _),) = gazetteers.list_edit_history(context, "places")
    gazetteers.undo_edit(context, "places", logged.id)
    assert pre_annotation.pre_annotate(context, text) == expected


def test_model_file_keeps_removals_except_those_annotated_in_corpus(context, add_sentences):
    add_sentences(*create_invented_records(31), Record("ฝนตกที่ระนอง", [Span(7, 12, "L")], "done"))
    gazetteers.update_gazetteer(context, "places", remove=["ระนอง", "ภูเก็ต"])
    retrain(context)
    model = ProjectModel.load(model_versions.get_model_file(context, 1))
    assert list(map(len, model.predict(["เขาเดินทางไประนอง", "เขาเดินทางไปภูเก็ต"]))) == [1, 0]


def test_winnow_suggests_added_entries_and_pins_without_retrain(context, add_sentences):
    sentence_id, *_ = add_sentences(*create_invented_records(30))
    retrain(context, engine="winnow")
    gazetteers.update_gazetteer(context, "people", add=["ปุยฝ้าย"])
    pins.pin_entity(context, "หมอกขาวยามเช้า", "O", sentence_id)
    assert predict_entities(context, "ปุยฝ้าย ขอบคุณ หมอกขาวยามเช้า") == [("ปุยฝ้าย", "P"), ("หมอกขาวยามเช้า", "O")]
