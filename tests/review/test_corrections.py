"""Corrections, bulk edits, their undo, and the revision history."""

import pytest

from tests.markup import dump_corpus, parse_markup, save_markup
from webapp.db.queries.projects import update_settings
from webapp.domain.projects import UNASSISTED_SETTING
from webapp.domain.sentence_filter import ALL_SENTENCES, SentenceFilter
from webapp.domain.spans import Span
from webapp.errors import ConflictError, InvalidError, NotFoundError
from webapp.services.annotation import assignments, sentence_views, split_join, undo
from webapp.services.corpus import corpus
from webapp.services.projects import projects
from webapp.services.projects.context import open_project
from webapp.services.review import bulk_edits, correction_undo, corrections, revision_history
from webapp.services.review.bulk_edits import BulkOperation
from webapp.services.review.corrections import Correction
from webapp.services.search.concordance import ConcordanceQuery
from webapp.services.workspace.workspace import Workspace

CORPUS = ["[มะลิ/P]ไป[น่าน/L]", "[น่าน/LO]ชนะ [น่าน/L]ดีใจ", "[โรงเรียน[น่าน/L]/O]", "ฝนตกที่น่าน"]
NAN_QUERY = ConcordanceQuery(text="น่าน")


def run_bulk_edit(context, query, *arguments):
    """Preview the edit, and apply the groups that the page selects by default."""
    preview = bulk_edits.preview_bulk_edit(context, query, BulkOperation(*arguments))
    return bulk_edits.apply_bulk_edit(
        context,
        query,
        BulkOperation(*arguments),
        preview.checksum,
        lambda index: not preview.groups[index].is_partial_word,
    )


@pytest.fixture
def sentence_ids(add_sentences):
    return add_sentences(*map(parse_markup, CORPUS))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("retype", "O"), ["[มะลิ/P]ไป[น่าน/O]", "[น่าน/O]ชนะ [น่าน/O]ดีใจ", "[โรงเรียน[น่าน/O]/O]", CORPUS[3]]),
        (("flip",), ["[มะลิ/P]ไป[น่าน/LO]", "[น่าน/L]ชนะ [น่าน/LO]ดีใจ", "[โรงเรียน[น่าน/LO]/O]", CORPUS[3]]),
        (("tag", "L"), [*CORPUS[:3], "ฝนตกที่[น่าน/L]"]),
        (("delete",), ["[มะลิ/P]ไปน่าน", "น่านชนะ น่านดีใจ", "[โรงเรียนน่าน/O]", CORPUS[3]]),
        (("canonical", "น."), [line.replace("น่าน/L]", "น่าน/L=น.]").replace("/LO]", "/LO=น.]") for line in CORPUS]),
    ],
)
def test_bulk_edit_is_one_change_that_can_be_undone_after_restart(context, sentence_ids, arguments, expected):
    bulk_edits.preview_bulk_edit(context, NAN_QUERY, BulkOperation(*arguments))
    assert dump_corpus(context) == CORPUS
    change_id = run_bulk_edit(context, NAN_QUERY, *arguments)
    assert dump_corpus(context) == expected

    restarted = Workspace(context.workspace.directory)
    assert (
        correction_undo.undo_corrections(open_project(restarted, context.user, "default"), change_id).skipped_count == 0
    )
    restarted.close()
    assert dump_corpus(context) == CORPUS
    assert [edit.undone for edit in correction_undo.list_bulk_edits(context)[0]] == [True]
    with pytest.raises(ConflictError, match="already"):
        correction_undo.undo_corrections(context, change_id)


def test_undo_keeps_later_edits_in_same_or_split_sentence(context, sentence_ids):
    change_id = run_bulk_edit(context, NAN_QUERY, "retype", "O")
    save_markup(context, sentence_ids[0], "มะลิไป[น่าน/O]")
    save_markup(context, sentence_ids[1], "[น่าน/O]ชนะ [น่าน/OL]ดีใจ")
    split_join.split_sentence(
        context, sentence_ids[0], sentence_views.get_sentence_view(context, sentence_ids[0]).version, 4
    )
    assert correction_undo.undo_corrections(context, change_id)[:2] == (3, 1)
    assert dump_corpus(context) == ["มะลิ", "ไป[น่าน/L]", "[น่าน/LO]ชนะ [น่าน/OL]ดีใจ", *CORPUS[2:]]


def test_bulk_tag_leaves_sentences_partial_and_flags_partial_words(context, add_sentences):
    add_sentences("ไปจังหวัด ตาก", "หน้าตากลม", "ฝนตกที่ ตาก")
    change_id = run_bulk_edit(context, ConcordanceQuery(text="ตาก"), "tag", "L")
    assert dump_corpus(context) == ["ไปจังหวัด [ตาก/L]", "หน้าตากลม", "ฝนตกที่ [ตาก/L]"]
    assert [record.status for record in corpus.iter_records(context, ALL_SENTENCES)] == [
        "partial",
        "todo",
        "partial",
    ]
    correction_undo.undo_corrections(context, change_id)
    assert {record.status for record in corpus.iter_records(context, ALL_SENTENCES)} == {"todo"}


def test_bulk_edit_changes_only_selected_lines(context, sentence_ids):
    run_bulk_edit(context, NAN_QUERY, "delete", "", frozenset({f"{sentence_ids[1]}-0-4"}))
    assert dump_corpus(context) == [CORPUS[0], "น่านชนะ [น่าน/L]ดีใจ", *CORPUS[2:]]


def test_apply_bulk_edit_rejects_stale_checksum(context, sentence_ids, add_sentences):
    checksum = bulk_edits.preview_bulk_edit(context, NAN_QUERY, BulkOperation("delete")).checksum
    add_sentences(parse_markup("[น่าน/L]หนาว"))
    with pytest.raises(ConflictError, match="since this preview"):
        bulk_edits.apply_bulk_edit(context, NAN_QUERY, BulkOperation("delete"), checksum, lambda _: True)
    assert dump_corpus(context)[:4] == CORPUS


def test_corrections_skip_sentences_in_blind_annotation(context, add_sentences, add_member):
    annotator = add_member("ฝน")
    assignments.set_double_annotation_percent(context, 100)
    first, _ = add_sentences("ไปน่าน", "ที่น่าน")
    save_markup(annotator.reload(), first, "ไป[น่าน/L]")
    preview = bulk_edits.preview_bulk_edit(context.reload(), NAN_QUERY, BulkOperation("tag", "L"))
    assert (preview.groups, preview.locked_count) == ([], 2)
    with pytest.raises(ConflictError, match="blind"):
        corrections.apply_corrections(context.reload(), [Correction(first, (), (Span(2, 6, "L"),))])


def test_correction_preserves_note_words_and_annotator(context, add_sentences, add_member):
    [sentence_id] = add_sentences("มะลิไปน่าน")
    save_markup(add_member("ฝน"), sentence_id, "มะลิไป[น่าน/L=จ.น่าน]", note="ดูอีกที", words=[(0, 2), (2, 6), (6, 10)])
    corrections.apply_corrections(context, [Correction(sentence_id, (Span(6, 10, "L"),), (Span(4, 10, "LO"),))])
    [record] = corpus.iter_records(context)
    assert (dump_corpus(context), record.note, record.annotator) == (["มะลิ[ไปน่าน/LO=จ.น่าน]"], "ดูอีกที", "ฝน")
    assert record.words == [(0, 2), (2, 4), (4, 6), (6, 10)]


def test_bulk_edit_and_undo_preserve_annotator(context, add_sentences, add_member):
    _, saved_id = add_sentences(parse_markup("ไป[น่าน/L]"), "ที่น่าน")
    save_markup(context, saved_id, "ที่[น่าน/L]")
    run_bulk_edit(context, NAN_QUERY, "retype", "LO")
    reviewer = add_member("ฝน", "reviewer")
    correction_undo.undo_corrections(reviewer, run_bulk_edit(reviewer, NAN_QUERY, "retype", "O"))
    assert [record.annotator for record in corpus.iter_records(context)] == ["", context.user.name]
    assert corpus.count_sentences(context, SentenceFilter(annotator=context.user.name)) == 1


def test_undo_of_save_over_import_restores_empty_annotator(context, add_sentences):
    (imported,) = add_sentences(parse_markup("ไป[น่าน/L]"))
    save_markup(context, imported, "ไป[น่าน/LO]")
    undo.undo_last_save(context, imported, sentence_views.get_sentence_view(context, imported).version)
    assert [record.annotator for record in corpus.iter_records(context)] == [""]


def test_annotator_filter_ignores_importing_user(context, sentence_ids):
    assert corpus.count_sentences(context, SentenceFilter(annotator=context.user.name)) == 0


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ((Span(6, 10, "O"),), (), ConflictError),  # the old span does not exist
        ((Span(6, 10, "L"),), (Span(2, 10, "L"),), ConflictError),  # crosses another span
        ((Span(6, 10, "L"),), (Span(6, 7, "L"),), InvalidError),  # splits a grapheme cluster
        ((Span(6, 10, "L"),), (Span(6, 10, "DATE"),), InvalidError),
    ],
)
def test_invalid_correction_rolls_back_batch(context, sentence_ids, old, new, error):
    with pytest.raises(error):
        corrections.apply_corrections(
            context, [Correction(sentence_ids[3], (), (Span(7, 11, "L"),)), Correction(sentence_ids[0], old, new)]
        )
    assert dump_corpus(context) == CORPUS


def test_corrections_are_scoped_to_project(context, sentence_ids):
    change_id, other = (
        run_bulk_edit(context, NAN_QUERY, "flip"),
        projects.create_project(context.workspace, context.user, "other"),
    )
    with pytest.raises(NotFoundError):
        correction_undo.undo_corrections(other, change_id)
    with pytest.raises(ConflictError):
        corrections.apply_corrections(other, [Correction(sentence_ids[0], (Span(0, 4, "P"),), ())])


def test_history_lists_diffs_and_restore_appends_revision(context, sentence_ids):
    save_markup(context, sentence_ids[0], "มะลิไป[น่าน/LO]")
    history = revision_history.get_sentence_history(context, sentence_ids[0])
    assert history.revisions[0].span_changes == [((Span(0, 4, "P"),), ()), ((Span(6, 10, "L"),), (Span(6, 10, "LO"),))]
    restore_arguments = (
        context,
        sentence_ids[0],
        history.revisions[1].id,
        history.state.version,
        history.state.based_on,
    )
    revision_history.restore_revision(*restore_arguments)
    assert dump_corpus(context) == CORPUS
    assert len(revision_history.get_sentence_history(context, sentence_ids[0]).revisions) == 3
    save_markup(context, sentence_ids[0], "มะลิไปน่าน")
    with pytest.raises(ConflictError):
        revision_history.restore_revision(*restore_arguments)


def test_history_includes_ancestors_of_split_sentence(context, sentence_ids):
    _, (head, tail) = split_join.split_sentence(
        context, sentence_ids[0], sentence_views.get_sentence_view(context, sentence_ids[0]).version, 4
    )
    assert revision_history.find_successor(context, sentence_ids[0]).id == head
    [(text, [imported])] = revision_history.get_sentence_history(context, tail).ancestors
    assert (text, imported.change_kind) == ("มะลิไปน่าน", "imported")


def test_correction_is_rejected_if_sentence_is_saved_before_write(context, sentence_ids, monkeypatch):
    correct_annotation = corrections._correct_annotation

    def save_concurrently(*arguments):
        save_markup(context, sentence_ids[0], "มะลิไป[น่าน/L]")
        return correct_annotation(*arguments)

    monkeypatch.setattr(corrections, "_correct_annotation", save_concurrently)
    with pytest.raises(ConflictError, match="have changed"):
        corrections.apply_corrections(context, [Correction(sentence_ids[0], (Span(6, 10, "L"),), ())])
    assert dump_corpus(context)[0] == "มะลิไป[น่าน/L]"


def test_undo_keeps_bulk_tag_in_sentence_finished_since(context, add_sentences):
    finished_id, _ = add_sentences("ไป น่าน", "ที่ น่าน")
    change_id = run_bulk_edit(context, NAN_QUERY, "tag", "L")
    save_markup(context, finished_id, "ไป [น่าน/L]")
    assert correction_undo.undo_corrections(context, change_id)[:2] == (1, 1)
    assert dump_corpus(context) == ["ไป [น่าน/L]", "ที่ น่าน"]


def test_bulk_edit_skips_unfinished_unassisted_sentences(context, add_sentences):
    add_sentences("ไป น่าน", parse_markup("ที่ น่าน"))
    with context.write() as connection:
        update_settings(connection, context.project.id, **{UNASSISTED_SETTING: 1.0})
    run_bulk_edit(context.reload(), NAN_QUERY, "tag", "L")
    assert dump_corpus(context) == ["ไป น่าน", "ที่ [น่าน/L]"]
