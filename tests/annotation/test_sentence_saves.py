"""The save-and-next use case: its transactions, its leases and the provenance that it stores."""

import pytest

from webapp.db.queries.projects import update_settings
from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.projects import UNASSISTED_SETTING
from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import ChangeKind, QueueOrder, SentenceStatus
from webapp.errors import ConflictError
from webapp.services.annotation import queue
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.annotation.queue import QueueRequest
from webapp.services.annotation.sentence_saves import save_and_get_next, save_annotation
from webapp.services.annotation.sentence_views import get_sentence_view

TEXT = "มะลิไปน่าน"
MALI, NAN = Span(0, 4, "P"), Span(6, 10, "L")
DOCUMENT_ORDER = QueueRequest(QueueOrder.DOCUMENT)


def build_editor_edit(view, spans):
    return AnnotationEdit(view.version, spans, words=view.words, based_on=view.based_on, shown=view.suggestions)


def load_revisions(context, sentence_id):
    with context.read() as connection:
        return load_sentence_state(connection, context.project.id, sentence_id, context.user.id).revisions


@pytest.mark.parametrize("order", QueueOrder)
def test_save_and_next_takes_one_read_and_one_write_transaction(context, add_sentences, record_statements, order):
    add_sentences(*(f"{TEXT}ครั้งที่ {number}" for number in range(30)))
    request = QueueRequest(order)
    view = queue.get_next_sentence(context, request)
    for _ in range(3):
        with record_statements() as transactions:
            view = save_and_get_next(context, view.id, build_editor_edit(view, [MALI]), request).next
        writes = [any(sql.startswith(("INSERT", "UPDATE", "DELETE")) for sql, _ in each) for each in transactions]
        assert writes == [False, True]


def test_next_sentence_is_pre_annotated_by_model_that_learned_the_save(context, add_sentences):
    first_id, second_id = add_sentences("พรุ่งนี้ไปซื้อข้าวที่ลมโชยเย็น", "เมื่อวานไปซื้อข้าวที่ลมโชยเย็น")
    entity = Span(21, 30, "O")
    assert entity not in [each.without_details() for each in get_sentence_view(context, second_id).suggestions]
    edit = build_editor_edit(get_sentence_view(context, first_id), [entity])
    view = save_and_get_next(context, first_id, edit, DOCUMENT_ORDER).next
    assert [each.without_details() for each in view.suggestions] == [entity]


def test_next_sentence_is_leased(context, add_sentences, add_member):
    first_id, second_id, third_id = add_sentences("หนึ่ง", "สอง", "สาม")
    assert save_and_get_next(context, first_id, AnnotationEdit(0), DOCUMENT_ORDER).next.id == second_id
    assert queue.lease_next_sentence(add_member("ฝน"), QueueOrder.DOCUMENT) == third_id


@pytest.mark.parametrize("order", QueueOrder)
def test_retried_save_returns_same_next_sentence_and_stores_one_revision(context, add_sentences, order):
    # Dissimilar texts, because active learning skips near-duplicates.
    add_sentences(*(f"{chr(ord('ก') + index)}า" * 5 for index in range(30)))
    view = queue.get_next_sentence(context, QueueRequest(order))
    edit = build_editor_edit(view, [MALI])
    first, retry = (save_and_get_next(context, view.id, edit, QueueRequest(order)) for _ in range(2))
    assert (retry, len(load_revisions(context, view.id))) == (first, 1)


def test_rejected_save_keeps_the_lease(context, add_sentences, add_member):
    first_id, second_id = add_sentences("หนึ่ง", "สอง")
    queue.lease_next_sentence(context, QueueOrder.DOCUMENT)
    with pytest.raises(ConflictError):
        save_and_get_next(context, first_id, AnnotationEdit(1), DOCUMENT_ORDER)
    assert queue.lease_next_sentence(add_member("ฝน"), QueueOrder.DOCUMENT) == second_id


def test_save_based_on_replaced_revision_is_rejected(context, add_sentences, add_member):
    (sentence_id,) = add_sentences(TEXT)
    save_annotation(add_member("ฝน"), sentence_id, AnnotationEdit(0, [MALI]))
    with pytest.raises(ConflictError):
        save_annotation(context, sentence_id, AnnotationEdit(0, [NAN], based_on=0))


def test_reviewer_without_based_on_does_not_overrule(context, add_sentences, add_member):
    (sentence_id,) = add_sentences(TEXT)
    save_annotation(add_member("ฝน"), sentence_id, AnnotationEdit(0, [MALI]))
    save_annotation(context, sentence_id, AnnotationEdit(0, [NAN]))
    assert [revision.accepted for revision in load_revisions(context, sentence_id)] == [False, False]


@pytest.mark.parametrize(("spans", "expected"), [([NAN], ChangeKind.ACCEPTED), ([MALI, NAN], ChangeKind.TYPED)])
def test_first_save_stores_suggestions_and_queue_source(context, add_sentences, spans, expected):
    suggestion = Suggestion(6, 10, "L", 0.5)
    add_sentences(Record(TEXT, suggestions=[suggestion]))
    sentence_id = queue.lease_next_sentence(context, QueueOrder.DOCUMENT)
    save_annotation(context, sentence_id, AnnotationEdit(0, spans, SentenceStatus.PARTIAL))
    save_annotation(context, sentence_id, AnnotationEdit(1, [NAN], shown=[suggestion]))
    assert [(revision.how, revision.shown, revision.served) for revision in load_revisions(context, sentence_id)] == [
        (expected, [suggestion.to_json()], "document"),
        (ChangeKind.TYPED, None, None),
    ]


def test_unassisted_save_stores_no_suggestions_unless_duplicate_is_done(context, add_sentences):
    sentence_ids = add_sentences(TEXT, TEXT)
    with context.write() as connection:
        update_settings(connection, context.project.id, **{UNASSISTED_SETTING: 1})
    for sentence_id in sentence_ids:
        save_annotation(context.reload(), sentence_id, AnnotationEdit(0, []))
    revisions = [load_revisions(context, sentence_id)[0] for sentence_id in sentence_ids]
    assert [(revision.unassisted, revision.shown) for revision in revisions] == [(True, None), (False, [])]


def test_confirmed_duplicate_inherits_span_details(context, add_sentences):
    detailed = NAN._replace(canonical="จังหวัดน่าน")
    _, sentence_id = add_sentences(Record(TEXT, [detailed], SentenceStatus.DONE), TEXT)
    save_annotation(context, sentence_id, AnnotationEdit(0, [NAN]))
    assert get_sentence_view(context, sentence_id).spans == [detailed]
