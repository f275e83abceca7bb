"""After an undo, the online model is as if the save had never been."""

from contextlib import closing

from webapp.domain.spans import Span
from webapp.services.annotation import sentence_saves, split_join, undo
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.models import pre_annotation
from webapp.services.projects.context import open_project
from webapp.services.workspace.workspace import Workspace

TEXTS = ("วันนี้หมอกขาวยามเช้าเปิดรับสมัครงาน", "วันนี้หมอกขาวยามเช้าปิดทำการ", "วันนี้หมอกขาวยามเช้าย้ายสำนักงาน")
PROBE_TEXT = "ชาวบ้านที่จังหวัดน่านขอบคุณหมอกขาวยามเช้าที่มาช่วย"


def save_entity(context, sentence_id, version, entity_type):
    edit = AnnotationEdit(version, [Span(6, 20, entity_type)], shown=[])
    return sentence_saves.save_and_get_next(context, sentence_id, edit, None).change_id


def test_undone_changes_leave_no_trace_in_running_or_replayed_model(context, add_sentences):
    first_id, second_id, third_id = add_sentences(*TEXTS)
    save_entity(context, first_id, 0, "O")
    save_entity(context, second_id, 0, "L")
    expected = pre_annotation.pre_annotate(context, PROBE_TEXT)

    change_ids = [save_entity(context, first_id, 1, "P"), save_entity(context, third_id, 0, "P")]
    change_id, (head_id, _) = split_join.split_sentence(context, second_id, 1, 20)
    change_ids += [change_id, save_entity(context, head_id, 1, "P")]
    assert pre_annotation.pre_annotate(context, PROBE_TEXT) != expected
    for change_id in reversed(change_ids):
        undo.undo_change(context, change_id)

    assert pre_annotation.pre_annotate(context, PROBE_TEXT) == expected
    with closing(Workspace(context.workspace.directory)) as workspace:
        assert pre_annotation.pre_annotate(open_project(workspace, context.user, "default"), PROBE_TEXT) == expected
