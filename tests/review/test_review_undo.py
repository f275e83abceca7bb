"""Undoing corrections and restoring revisions gives back the earlier export, and never erases later work."""

from dataclasses import replace
from itertools import permutations

import pytest

from tests.markup import dump_corpus, parse_markup, save_markup
from tests.review.test_corrections import NAN_QUERY, run_bulk_edit
from webapp.db.tables.corpus import replaced_states
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.errors import ConflictError, NotFoundError
from webapp.formats.corpus_writer import WriteContext
from webapp.services.annotation import assignments, sentence_views, undo
from webapp.services.corpus import corpus
from webapp.services.import_export import exports
from webapp.services.review import adjudication, approval, correction_undo, corrections, revision_history
from webapp.services.review.correction_undo import undo_corrections
from webapp.services.review.corrections import Correction

PROJECT_URL, API_URL = "/projects/default", "/api/projects/default"


def export_corpus(context):
    return b"".join(exports.stream_export(exports.ExportRequest(context, ALL_SENTENCES, WriteContext())))


def get_undo_states(context):
    return [(edit.undone, edit.skipped_count) for edit in correction_undo.list_bulk_edits(context)[0]]


def restore_oldest(context, sentence_id):
    history = revision_history.get_sentence_history(context, sentence_id)
    arguments = history.revisions[-1].id, history.state.version, history.state.based_on
    return revision_history.restore_revision(context, sentence_id, *arguments)


@pytest.mark.parametrize("arguments", [("retype", "O"), ("tag", "L"), ("delete",), ("canonical", "น.")])
def test_undo_of_bulk_edit_restores_export_byte_for_byte(context, add_sentences, add_member, arguments):
    imported = parse_markup("ไป[น่าน/L]"), parse_markup("คน น่าน", annotator="ดาว", words=[(0, 2), (2, 3), (3, 7)])
    *_, saved_id = add_sentences(*imported, "ฝนตกที่ น่าน", "ที่น่าน และ น่าน")
    save_markup(add_member("ฝน"), saved_id, "ที่[น่าน/L] และ น่าน", words=[(0, 7), (7, 16)])
    expected = export_corpus(context)
    change_id = run_bulk_edit(context, NAN_QUERY, *arguments)
    assert export_corpus(context) != expected
    assert undo_corrections(context, change_id).skipped_count == 0
    assert export_corpus(context) == expected


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_undo_of_corrections_in_any_order_restores_export(context, add_sentences, order):
    [sentence_id] = add_sentences(parse_markup("มะลิไปน่านกับฝน", words=[(0, 15)]))
    expected = export_corpus(context)
    change_ids = [
        corrections.apply_corrections(context, [Correction(sentence_id, (), (span,))])
        for span in (Span(0, 4, "P"), Span(6, 10, "L"), Span(13, 15, "P"))
    ]
    assert [undo_corrections(context, change_ids[index]) for index in order] == [(1, 0, None)] * 3
    assert export_corpus(context) == expected


def test_undo_of_bulk_edit_without_logged_states_restores_export(context, add_sentences):
    add_sentences(parse_markup("ไป น่าน"), "ที่ น่าน")
    expected = export_corpus(context)
    change_id = run_bulk_edit(context, NAN_QUERY, "tag", "L")
    with context.write() as connection:
        connection.execute(replaced_states.delete())  # as in a database from before schema 0003
    assert undo_corrections(context, change_id) == (2, 0, None)
    assert export_corpus(context) == expected


def test_bulk_edit_under_later_bulk_edit_says_why_and_stays_undoable(context, add_sentences, client):
    add_sentences(parse_markup("ไป[น่าน/O]"))
    expected = export_corpus(context)
    older_id, newer_id = (run_bulk_edit(context, NAN_QUERY, "retype", entity_type) for entity_type in "LP")
    reason = f"A later bulk edit by {context.user.name} changed them. Undo that one first."
    assert client.post(f"{API_URL}/corrections/{older_id}/undo").json == {"names": 0, "left": 1, "reason": reason}
    page = client.post(f"{PROJECT_URL}/concordance/edits/{older_id}/undo", follow_redirects=True).text
    assert reason in page and "Undone" not in page
    assert [undo_corrections(context, change_id) for change_id in (newer_id, older_id)] == [(1, 0, None)] * 2
    assert export_corpus(context) == expected


def test_partial_undo_keeps_provenance_and_reverts_each_span_once(context, add_sentences, add_member):
    annotator, [sentence_id] = add_member("ฝน"), add_sentences(parse_markup("[น่าน/L] [น่าน/L]"))
    change_id = run_bulk_edit(context, NAN_QUERY, "retype", "O")
    save_markup(context, sentence_id, "[น่าน/O] [น่าน/P]")
    assert undo_corrections(add_member("ดาว", "reviewer"), change_id)[:2] == (1, 1)
    [record] = corpus.iter_records(annotator)
    assert (dump_corpus(context), record.how, record.annotator) == (["[น่าน/L] [น่าน/P]"], "typed", context.user.name)
    assert get_undo_states(context) == [(False, 1)]

    save_markup(context, sentence_id, "[น่าน/O] [น่าน/O]")
    assert undo_corrections(context, change_id) == (1, 0, None)
    assert (dump_corpus(context), get_undo_states(context)) == (["[น่าน/O] [น่าน/L]"], [(True, 0)])


def test_undo_of_bulk_edit_waits_for_removed_entity_type(context, add_sentences):
    add_sentences(parse_markup("ไป[น่าน/O]"))
    change_id = run_bulk_edit(context, NAN_QUERY, "retype", "L")
    without_type = replace(context, project=replace(context.project, types=["P", "L"]))
    result = undo_corrections(without_type, change_id)
    assert (result[:2], result.reason.values, dump_corpus(context)) == ((0, 1), {"type": "O"}, ["ไป[น่าน/L]"])
    assert (undo_corrections(context, change_id), dump_corpus(context)) == ((1, 0, None), ["ไป[น่าน/O]"])


def test_undo_of_correction_leaves_sentence_approved_since(context, add_sentences, add_member):
    reviewer, _ = add_member("ดาว", "reviewer"), add_sentences(parse_markup("ไป[น่าน/L]"))
    change_id = run_bulk_edit(context, NAN_QUERY, "retype", "O")
    approval.approve_or_return(reviewer, {approval.list_unapproved(reviewer)[0].revision_id: ""})
    result = undo_corrections(context, change_id)
    assert (result.skipped_count, dump_corpus(context)) == (1, ["ไป[น่าน/O]"])
    assert "ดาว" in str(result.reason)


@pytest.mark.parametrize("comment", ["", "ดูอีกที"], ids=["approved", "returned"])
def test_annotator_cannot_undo_save_after_approval_or_return(context, add_sentences, add_member, comment):
    annotator, [sentence_id] = add_member("ฝน"), add_sentences("ไปน่าน")
    save_markup(annotator, sentence_id, "ไป[น่าน/L]")
    approval.approve_or_return(context, {approval.list_unapproved(context)[0].revision_id: comment})
    expected = export_corpus(context)
    with pytest.raises(ConflictError):
        undo.undo_last_save(annotator, sentence_id, 1)
    assert export_corpus(context) == expected


@pytest.fixture
def annotators(context, add_member):
    members = add_member("ฝน"), add_member("เมฆ"), add_member("หมอก")
    assignments.set_double_annotation_percent(context, 100)
    return [member.reload() for member in members]


def test_annotator_cannot_undo_save_after_adjudication(context, add_sentences, annotators):
    [sentence_id] = add_sentences("ไปน่าน")
    save_markup(annotators[0], sentence_id, "ไป[น่าน/L]")
    save_markup(annotators[1], sentence_id, "ไป[น่าน/LO]")
    latest_id = adjudication.get_dispute(context, sentence_id).latest_revision_id
    adjudication.resolve_dispute(context, sentence_id, latest_id, [1])
    with pytest.raises(ConflictError):
        undo.undo_last_save(annotators[1], sentence_id, 1)
    assert dump_corpus(context) == ["ไป[น่าน/LO]"]


def test_accept_first_annotations_ignores_undone_save(context, add_sentences, annotators):
    [sentence_id] = add_sentences("ไปน่าน")
    for markup in ("ไป[น่าน/L]", "ไป[น่าน/LO]"):
        save_markup(annotators[0], sentence_id, markup)
    undo.undo_last_save(annotators[0], sentence_id, 2)
    assert (adjudication.accept_first_annotations(context), dump_corpus(context)) == (1, ["ไป[น่าน/L]"])


def test_history_hides_undone_agreement_from_next_blind_annotator(add_sentences, annotators):
    [sentence_id], (first, second, third) = add_sentences("ไปน่าน"), annotators
    for annotator in (first, second):
        save_markup(annotator, sentence_id, "ไป[น่าน/L]")
    undo.undo_last_save(second, sentence_id, 1)
    [undone] = revision_history.get_sentence_history(second, sentence_id).revisions
    assert undone.is_undone
    assert revision_history.get_sentence_history(third, sentence_id).revisions == []
    with pytest.raises(NotFoundError):
        revision_history.restore_revision(third, sentence_id, undone.id, 0, 0)


def test_history_marks_undone_revision_and_omits_it_from_later_diff(context, add_sentences):
    [sentence_id] = add_sentences(parse_markup("ไป[น่าน/L]"))
    undo_corrections(context, run_bulk_edit(context, NAN_QUERY, "retype", "O"))
    save_markup(context, sentence_id, "ไป[น่าน/P]")
    entries = revision_history.get_sentence_history(context, sentence_id).revisions
    assert [entry.is_undone for entry in entries] == [False, True, False]
    assert entries[0].span_changes == [((Span(2, 6, "L"),), (Span(2, 6, "P"),))]


@pytest.mark.parametrize("source", ["import", "credited import", "save"])
def test_restore_brings_back_annotator_and_provenance(context, add_sentences, add_member, source):
    record = parse_markup("ไป[น่าน/L]", annotator="ดาว" if source == "credited import" else "")
    [sentence_id] = add_sentences("ไปน่าน" if source == "save" else record)
    if source == "save":
        save_markup(add_member("ฝน"), sentence_id, "ไป[น่าน/L]", shown=[])
    expected = export_corpus(context)
    save_markup(context, sentence_id, "[ไปน่าน/LO]", note="ดูอีกที")
    assert restore_oldest(context, sentence_id)
    assert export_corpus(context) == expected
    newest = revision_history.get_sentence_history(context, sentence_id).revisions[0]
    assert (newest.user, newest.change_kind) == (context.user.name, "reverted")


def test_restore_over_reviewers_work_is_reported_as_not_accepted(context, add_sentences, add_member):
    annotator, [sentence_id] = add_member("ฝน"), add_sentences(parse_markup("ไป[น่าน/L]"))
    save_markup(context, sentence_id, "ไป[น่าน/LO]")
    assert not restore_oldest(annotator, sentence_id)
    assert sentence_views.get_sentence_view(context, sentence_id).spans == [Span(2, 6, "LO")]
