from tests.markup import save_markup
from webapp.db.queries import records
from webapp.domain.records import Record
from webapp.domain.sentence_filter import DONE_SENTENCES
from webapp.domain.spans import Span
from webapp.services.annotation import sentence_saves, split_join, undo
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.curation import boilerplate
from webapp.services.reports import annotator_stats
from webapp.text.boilerplate_rules import BoilerplateRule


def test_annotator_stats_count_a_sentence_once_and_omit_imports_undos_and_idle_time(context, add_sentences):
    first_id, second_id, idle_id, _ = add_sentences("มะลิไปน่าน", "เมฆอยู่บ้าน", "ดาวมา", Record("ฝนตก", status="done"))
    sentence_saves.save_annotation(context, first_id, AnnotationEdit(0, [Span(0, 4, "P")], seconds=10))
    sentence_saves.save_annotation(context, first_id, AnnotationEdit(1, [Span(6, 10, "L")], seconds=20))
    sentence_saves.save_annotation(context, second_id, AnnotationEdit(0, [], seconds=50))
    sentence_saves.save_annotation(context, idle_id, AnnotationEdit(0, [], "partial", seconds=9000))
    undo.undo_last_save(context, second_id, 1)
    stats = annotator_stats.get_annotator_stats(context)[context.user.id]
    assert (stats.finished, stats.recent_count, stats.seconds) == (1, 1, 110)


def test_annotator_gets_only_their_own_stats(context, blind_members):
    annotator, _, reviewer = blind_members
    assert annotator_stats.get_annotator_stats(annotator).keys() == {annotator.user.id}
    expected = {member.user.id for member in (context, *blind_members)}
    assert annotator_stats.get_annotator_stats(reviewer).keys() == expected


def test_finished_count_follows_splits_joins_and_rules(context, add_sentences):
    def count_finished():
        return annotator_stats.get_annotator_stats(context)[context.user.id].finished

    first_id, _ = add_sentences(Record("มะลิไปน่าน", document="a"), Record("ฝนตก", document="a"))
    save_markup(context, first_id, "[มะลิ/P]", seconds=10)
    split_join.split_sentence(context, first_id, 1, 4)
    assert count_finished() == 2
    with context.read() as connection:
        piece_ids = records.list_sentence_ids(connection, context.project.id, DONE_SENTENCES)
    save_markup(context, piece_ids[0], "[มะลิ/O]", seconds=20)
    assert count_finished() == 2
    assert annotator_stats.get_annotator_stats(context)[context.user.id].seconds == 15
    split_join.join_with_next_sentence(context, piece_ids[1], 1)  # the next sentence is unfinished
    assert count_finished() == 1
    boilerplate.add_rule(context, BoilerplateRule("line", "starts", "มะลิ"))
    assert count_finished() == 0
