import pytest

from tests.models.test_online_model import TEST_SPAN, TEST_TEXT, TRAIN_SPAN, TRAIN_TEXT, predict_spans
from webapp.domain.states import Role
from webapp.errors import ConflictError, NotFoundError
from webapp.services.annotation import sentence_saves, span_details
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.models import pins
from webapp.services.projects import team
from webapp.services.projects.context import open_project

API = "/api/projects/default"


def list_pins(context):
    return list(pins.get_pinned_entities(context.reload()).items())


def test_pinned_entity_is_suggested_until_unpinned(context, add_sentences):
    first, *_ = add_sentences(TRAIN_TEXT, TEST_TEXT, "ฝนตก")
    assert span_details.propagate_entity(context, first, TRAIN_SPAN).unfinished_count == 1
    assert predict_spans(context.reload()) == [TEST_SPAN]
    pins.unpin_entity(context, "หมอกขาวยามเช้า")
    assert predict_spans(context.reload()) == []


def test_deleting_pinned_entity_overrides_pin(context, add_sentences):
    first, second = add_sentences(TRAIN_TEXT, "เช้านี้เห็นหมอกขาวยามเช้าบนดอย")
    span_details.propagate_entity(context, first, TRAIN_SPAN)
    sentence_saves.save_annotation(context := context.reload(), second, AnnotationEdit(0, []))
    assert predict_spans(context) == []


def test_undo_through_api_stops_suggestion_and_is_idempotent(context, add_sentences, client):
    (sentence_id,) = add_sentences(TRAIN_TEXT)
    change_id = client.post(f"{API}/sentences/{sentence_id}/spread", json=TRAIN_SPAN.to_json()).json["change"]
    assert predict_spans(context.reload()) == [TEST_SPAN]
    assert [client.post(f"{API}/pins/{change_id}/undo").status_code for _ in range(2)] == [200, 200]
    assert predict_spans(context.reload()) == []
    assert client.post(f"{API}/pins/{change_id + 1}/undo").status_code == 404


@pytest.mark.parametrize("text", ["เมฆ", "ฝน", "ลม"], ids=["replaces oldest", "replaces newest", "evicts oldest"])
def test_undo_restores_replaced_pin_at_its_index(context, monkeypatch, text):
    monkeypatch.setattr(pins, "MAX_PINNED_ENTITIES", 2)
    pins.pin_entity(context, "เมฆ", "P", 0)
    pins.pin_entity(context, "ฝน", "L", 0)
    pins.undo_pin(context, pins.pin_entity(context, text, "O", 0).change_id)
    assert list_pins(context) == [("เมฆ", "P"), ("ฝน", "L")]


def test_later_pin_of_another_user_blocks_undo_until_it_is_undone(context):
    other = open_project(context.workspace, team.add_member(context, "มะลิ", Role.ANNOTATOR)[0], "default")
    first_id = pins.pin_entity(context, "เมฆ", "P", 0).change_id
    second_id = pins.pin_entity(other, "เมฆ", "O", 0).change_id
    with pytest.raises(ConflictError, match="มะลิ has since"):
        pins.undo_pin(context, first_id)
    with pytest.raises(NotFoundError):
        pins.undo_pin(context, second_id)
    assert list_pins(context) == [("เมฆ", "O")]
    pins.undo_pin(other, second_id)
    pins.undo_pin(context, first_id)
    assert list_pins(context) == []
