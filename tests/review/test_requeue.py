"""Requeueing done sentences after a guideline change."""

import pytest

from tests.markup import parse_markup, save_markup
from webapp.db.queries.sentences import load_review_columns
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.domain.states import ReviewState
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation import assignments, queue, sentence_saves, sentence_views, split_join, undo
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.projects import guidelines
from webapp.services.review import approval, corrections, requeue
from webapp.services.review.approval import MAX_COMMENT_LENGTH
from webapp.services.review.corrections import Correction
from webapp.services.review.requeue import RequeueFilter

NAN = Span(6, 10, "L")
BY_TEXT = RequeueFilter(1, "น่าน")


@pytest.fixture
def older_ids(context, add_sentences):
    """Return the two sentences with น่าน that predate guideline version 1: one with a span, and one without."""
    tagged_id, untagged_id, _, newer_id = add_sentences(
        Record("มะลิไปน่าน", [NAN], "done"), Record("คนน่าน", [], "done"), Record("ฝนตก", [], "done"), "มะลิไปน่านนะ"
    )
    guidelines.save_guidelines(context, "น่าน is a place wherever it stands.", "น่าน", 0)
    sentence_saves.save_annotation(context.reload(), newer_id, AnnotationEdit(0, [NAN]))
    return tagged_id, untagged_id


@pytest.mark.parametrize(
    ("criteria", "expected"), [(BY_TEXT, ["มะลิไปน่าน", "คนน่าน"]), (RequeueFilter(1, type="L"), ["มะลิไปน่าน"])]
)
def test_preview_requeue_selects_older_sentences_by_text_or_type(context, older_ids, criteria, expected):
    count, _, records = requeue.preview_requeue(context, criteria)
    assert (count, [record.text for record in records]) == (len(expected), expected)


def test_requeued_sentences_stay_done_until_saved_or_cancelled(context, older_ids, add_member):
    annotator, untagged_id = add_member("ฝน"), older_ids[1]
    assert requeue.requeue_sentences(context, BY_TEXT, "ดูน่าน") == 2
    assert requeue.preview_requeue(context, BY_TEXT) == (0, 0, [])
    assert corpus.count_sentences(context) == 4
    assert queue.lease_next_sentence(annotator) in older_ids
    assert sentence_views.get_sentence_view(annotator, untagged_id).comment == "ดูน่าน"
    sentence_saves.save_annotation(annotator, untagged_id, AnnotationEdit(0, [Span(2, 6, "L")]))
    assert (requeue.cancel_requeue(context), queue.lease_next_sentence(annotator)) == (1, None)
    assert [record.text for record in requeue.preview_requeue(context, BY_TEXT).examples] == ["มะลิไปน่าน"]


@pytest.mark.parametrize(
    ("criteria", "comment", "expected"),
    [(RequeueFilter(1), "", "a name or a type"), (BY_TEXT, "ก" * (MAX_COMMENT_LENGTH + 1), "has 2001 characters")],
    ids=["empty filter", "long comment"],
)
def test_requeue_sentences_rejects_invalid_input(context, older_ids, criteria, comment, expected):
    with pytest.raises(InvalidError, match=expected):
        requeue.requeue_sentences(context, criteria, comment)
    assert requeue.cancel_requeue(context) == 0


def get_review_states(context, *sentence_ids):
    with context.read() as connection:
        return load_review_columns(connection, sentence_ids)


def change_guidelines(context):
    guidelines.save_guidelines(context, "น่าน is a place wherever it stands.", "น่าน", 0)


@pytest.fixture
def annotators(context, add_member):
    members = add_member("ฝน"), add_member("เมฆ")
    assignments.set_double_annotation_percent(context, 100)
    return [member.reload() for member in members]


@pytest.mark.parametrize("is_corrected", [False, True])
def test_cancel_requeue_restores_approvals_and_leaves_returns(context, add_sentences, add_member, is_corrected):
    annotator, sentence_ids = add_member("ฝน"), add_sentences("ไปน่าน", "ที่น่าน", "คนน่าน")
    for sentence_id in sentence_ids:
        save_markup(annotator, sentence_id, "")
    approved, returned, _ = approval.list_unapproved(context)
    approval.approve_or_return(context, {approved.revision_id: "", returned.revision_id: "ดูอีกที"})
    expected = get_review_states(context, *sentence_ids)
    assert [expected[sentence_id].review for sentence_id in sentence_ids] == ["approved", "returned", ""]
    change_guidelines(context)

    assert requeue.requeue_sentences(context, BY_TEXT, "ดูน่าน") == requeue.count_requeued(context) == 2
    if is_corrected:
        corrections.apply_corrections(context, [Correction(sentence_ids[0], (), (Span(2, 6, "L"),))])
    assert requeue.cancel_requeue(context) == 2
    assert get_review_states(context, *sentence_ids) == expected


def test_cancel_requeue_restores_approval_of_sentence_split_since(context, add_sentences, add_member):
    [sentence_id] = add_sentences("มะลิไปน่าน")
    save_markup(add_member("ฝน"), sentence_id, "มะลิไป[น่าน/L]")
    approval.approve_or_return(context, {approval.list_unapproved(context)[0].revision_id: ""})
    change_guidelines(context)
    requeue.requeue_sentences(context, BY_TEXT, "ดูน่าน")
    _, piece_ids = split_join.split_sentence(context, sentence_id, 0, 4)
    assert requeue.cancel_requeue(context) == 2
    assert {state[:3] for state in get_review_states(context, *piece_ids).values()} == {("approved", None, "")}


def test_requeue_blocks_annotator_undo_until_cancelled(context, add_sentences, add_member):
    annotator, [sentence_id] = add_member("ฝน"), add_sentences("ไปน่าน")
    save_markup(annotator, sentence_id, "ไป[น่าน/L]")
    change_guidelines(context)
    requeue.requeue_sentences(context, BY_TEXT, "")
    with pytest.raises(ConflictError):
        undo.undo_last_save(annotator, sentence_id, 1)
    requeue.cancel_requeue(context)
    undo.undo_last_save(annotator, sentence_id, 1)
    assert corpus.count_sentences(context) == 0


def test_requeue_filter_matches_text_and_type_in_same_mention(context, add_sentences):
    add_sentences(*map(parse_markup, ["[มะลิ/P]ไป[น่าน/L]", "[นายน่าน/P=น.]ไป[ตาก/L]"]))
    change_guidelines(context)
    preview = requeue.preview_requeue(context, RequeueFilter(1, "น่าน", "P"))
    assert [record.text for record in preview.examples] == ["นายน่านไปตาก"]


def test_requeue_finds_save_from_older_editor_even_after_correction(context, add_sentences):
    [sentence_id] = add_sentences("มะลิไปน่าน")
    seen_version = sentence_views.get_sentence_view(context, sentence_id).guideline_version
    change_guidelines(context)
    save_markup(context.reload(), sentence_id, "มะลิไป[น่าน/L]", guideline_version=seen_version)
    assert requeue.preview_requeue(context, BY_TEXT).sentence_count == 1
    corrections.apply_corrections(context.reload(), [Correction(sentence_id, (), (Span(0, 4, "P"),))])
    assert requeue.preview_requeue(context, BY_TEXT).sentence_count == 1


def test_requeue_returns_blind_sentence_to_first_annotator_without_revealing_it(context, add_sentences, annotators):
    [sentence_id], (first, second) = add_sentences("ไปน่าน"), annotators
    save_markup(first, sentence_id, "ไป[น่าน/L]")
    change_guidelines(context)
    previews = [requeue.preview_requeue(context, RequeueFilter(1, "น่าน", entity_type)) for entity_type in "LP"]
    assert [(count, blind_count, record.spans) for count, blind_count, [record] in previews] == [(1, 1, [])] * 2
    expected = get_review_states(context, sentence_id)
    assert requeue.requeue_sentences(context, BY_TEXT, "ดูน่าน") == requeue.cancel_requeue(context) == 1
    assert get_review_states(context, sentence_id) == expected

    requeue.requeue_sentences(context, BY_TEXT, "ดูน่าน")
    assert (queue.lease_next_sentence(second), queue.lease_next_sentence(first)) == (None, sentence_id)
    save_markup(first.reload(), sentence_id, "ไป[น่าน/LO]")
    assert get_review_states(context, sentence_id)[sentence_id].review == ReviewState.AWAITING_SECOND_ANNOTATOR
    assert requeue.preview_requeue(context, BY_TEXT).sentence_count == 0
    save_markup(second.reload(), sentence_id, "ไป[น่าน/LO]")
    assert (corpus.count_sentences(context), requeue.preview_requeue(context, BY_TEXT).sentence_count) == (1, 0)


def test_requeue_finds_agreement_with_older_first_annotation_once(context, add_sentences, annotators):
    [sentence_id], (first, second) = add_sentences("ไปน่าน"), annotators
    save_markup(first, sentence_id, "ไป[น่าน/L]")
    change_guidelines(context)
    save_markup(second.reload(), sentence_id, "ไป[น่าน/L]")
    assert requeue.requeue_sentences(context, BY_TEXT, "") == 1
    save_markup(second.reload(), sentence_id, "ไป[น่าน/L]")
    assert requeue.preview_requeue(context, BY_TEXT).sentence_count == 0
