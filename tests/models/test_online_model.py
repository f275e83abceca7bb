import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest
import sqlalchemy as sa

from tests.learning.invented import create_invented_records
from tests.learning.test_active_learning import CERTAIN_TEXTS, UNCERTAIN
from webapp.db.queries import projects as project_queries
from webapp.db.queries import training_examples
from webapp.db.queries.queue import QueueFilter
from webapp.domain.spans import Span
from webapp.domain.states import Role
from webapp.learning.model import ProjectModel
from webapp.services.annotation import query_strategy, queue, sentence_saves, sentence_views, span_details, undo
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.models import gazetteers, model_manager, online_metrics, online_model, pre_annotation
from webapp.services.projects import team
from webapp.services.projects.context import open_project
from webapp.services.workspace.workspace import Workspace

TRAIN_TEXT, TRAIN_SPAN = "วันนี้หมอกขาวยามเช้าเปิดรับสมัครงาน", Span(6, 20, "O")
TEST_TEXT, TEST_SPAN = "ชาวบ้านขอบคุณหมอกขาวยามเช้าที่มาช่วย", Span(13, 27, "O")


def predict_spans(context, text=TEST_TEXT):
    return [span.without_details() for span in pre_annotation.pre_annotate(context, text).suggestions]


def run_background_work(context):
    manager = model_manager.get_model_manager(context.workspace)
    manager.schedule_background_work(context)
    manager.wait_for_background_work()


def list_model_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("naam-")}


@contextmanager
def record_statements(context):
    """Yield a list that collects the (SQL, parameters) pairs that the workspace executes."""
    statements, engine = [], context.workspace.database.engine

    def record(_connection, _cursor, statement, parameters, *_):
        statements.append((statement, parameters))

    sa.event.listen(engine, "before_cursor_execute", record)
    yield statements
    sa.event.remove(engine, "before_cursor_execute", record)


@pytest.fixture
def reopen(context):
    """Return a function that opens the project in a new workspace, as another process would."""
    with ExitStack() as stack:
        yield lambda: open_project(
            stack.enter_context(closing(Workspace(context.workspace.directory))), context.user, context.project.name
        )


def test_save_is_learned_survives_restart_and_is_unlearned_by_undo(context, add_sentences, reopen):
    (first,), before = add_sentences(TRAIN_TEXT), pre_annotation.pre_annotate(context, TRAIN_TEXT + " ที่จังหวัดน่าน")
    sentence_saves.save_annotation(context, first, AnnotationEdit(0, [TRAIN_SPAN]))
    assert predict_spans(context) == predict_spans(reopen()) == [TEST_SPAN]
    undo.undo_last_save(context, first, 1)
    assert predict_spans(context) == []
    assert pre_annotation.pre_annotate(context, TRAIN_TEXT + " ที่จังหวัดน่าน") == before


def test_partial_sentence_is_not_learned(context, add_sentences):
    sentence_saves.save_annotation(context, *add_sentences(TRAIN_TEXT), AnnotationEdit(0, [TRAIN_SPAN], "partial"))
    assert predict_spans(context) == []


def test_word_corrections_update_segmenter_and_can_be_reverted(context, add_sentences):
    first, second = add_sentences("มะลิไปน่าน", "ฝนไปน่าน")
    sentence_saves.save_annotation(context, first, AnnotationEdit(0, [], words=[(0, 4), (4, 10)]))
    assert pre_annotation.pre_annotate(context, "เมฆไปน่าน").words == [(0, 3), (3, 9)]
    sentence_saves.save_annotation(context, second, AnnotationEdit(0, [], words=[(0, 2), (2, 4), (4, 8)]))
    assert pre_annotation.pre_annotate(context, "เมฆไปน่าน").words == [(0, 3), (3, 5), (5, 9)]


def test_confirmed_and_deleted_abbreviations_are_learned(context, add_sentences):
    sentence_saves.save_annotation(
        context, *add_sentences("มขค รับ ABC"), AnnotationEdit(0, [], abbreviations=[(0, 3)], seconds=2)
    )
    assert pre_annotation.pre_annotate(context, "ABC อยู่ที่ มขค").abbreviations == [(12, 15)]


def test_model_loaded_from_checkpoint_equals_running_model(context, add_sentences, reopen, monkeypatch):
    monkeypatch.setattr(online_model, "CHECKPOINT_INTERVAL", 24)
    gold = create_invented_records(27)
    ids = add_sentences(*(record.text for record in gold))
    for sentence_id, record in zip(ids, gold, strict=True):
        sentence_saves.save_annotation(
            context, sentence_id, AnnotationEdit(0, [record.spans[0], record.spans[1]._replace(type="LO")])
        )
        predict_spans(context)
        run_background_work(context)
    undo.undo_last_save(context, ids[20], 1)  # saved before the checkpoint
    (checkpoint,) = context.workspace.ensure_subdirectory("checkpoints").iterdir()
    text = "นายฝน ดอยคำ ไปจังหวัดเลยกับกรมดอยเมฆ"
    expected = pre_annotation.pre_annotate(context, text)

    with monkeypatch.context() as patch:
        patch.setattr(ProjectModel, "load", None)  # so that only the checkpoint can give the answer
        assert pre_annotation.pre_annotate(reopen(), text) == expected
    checkpoint.write_bytes(checkpoint.read_bytes()[:100_000])
    assert pre_annotation.pre_annotate(reopen(), text) == expected


def test_long_replay_runs_only_when_scheduled_and_reaches_same_model(context, add_sentences, reopen, monkeypatch):
    monkeypatch.setattr(online_model, "MAX_REPLAY_AFTER_LOAD", 2)
    *others, last = add_sentences("ฝนตก", "แดดออก", "ลมแรง", TRAIN_TEXT)
    for sentence_id in others:
        sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, []))
    sentence_saves.save_annotation(context, last, AnnotationEdit(0, [TRAIN_SPAN]))
    other = reopen()
    assert predict_spans(other) == []
    assert list_model_threads() == set()
    run_background_work(other)
    assert pre_annotation.pre_annotate(other, TEST_TEXT) == pre_annotation.pre_annotate(context, TEST_TEXT)
    assert predict_spans(other) == [TEST_SPAN]


def test_replay_of_large_import_is_limited(context, add_sentences):
    add_sentences(*create_invented_records(100))
    assert (
        model_manager.load_model_copy(context)
        .was_trained_on(record.text for record in create_invented_records(100))
        .count(True)
        == online_model.MAX_REVISIONS_PER_CHANGE
    )


def test_scheduling_during_an_inline_update_starts_no_background_replay(context, add_sentences, monkeypatch):
    (record,) = create_invented_records(1)
    (sentence_id,), thread_names = add_sentences(record.text), []
    sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, record.spans))
    threads_before = threading.enumerate()

    def schedule_as_another_request(_model, _change):
        model_manager.schedule_background_work(context)
        thread_names.append([thread.name for thread in threading.enumerate() if thread not in threads_before])

    monkeypatch.setattr(ProjectModel, "update", schedule_as_another_request)
    pre_annotation.pre_annotate(context, record.text)
    assert thread_names == [[]]


def test_concurrent_saves_give_same_model_as_replay(context, add_sentences, reopen):
    gold = create_invented_records(24)
    ids = add_sentences(*(record.text for record in gold))
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda sentence_id, record: sentence_saves.save_annotation(
                    context, sentence_id, AnnotationEdit(0, record.spans)
                ),
                ids,
                gold,
            )
        )
    text = "นายฝน ดอยคำ ไปจังหวัดเลยกับกรมดอยเมฆ"
    assert pre_annotation.pre_annotate(context, text) == pre_annotation.pre_annotate(reopen(), text)


def test_gazetteer_edit_reaches_online_model(context, add_sentences):
    (first,) = add_sentences(TRAIN_TEXT)
    predict_spans(context)
    gazetteers.update_gazetteer(context, "organisations", add=["หมอกขาวยามเช้า"])
    assert (
        span_details.get_span_details(context, first, 6, 20, "O").analysis.explanations[0].message
        == "It is in this project's gazetteers."
    )


def test_active_order_serves_each_sentence_once_with_random_fraction(context, add_sentences):
    gold = dict(
        zip(
            add_sentences(*(record.text for record in create_invented_records(22))),
            create_invented_records(22),
            strict=True,
        )
    )
    while sentence_id := queue.lease_next_sentence(context, "active"):
        shown = sentence_views.get_sentence_view(context, sentence_id).suggestions
        sentence_saves.save_annotation(
            context, sentence_id, AnnotationEdit(0, gold.pop(sentence_id).spans, shown=shown)
        )
    metrics = online_metrics.compute_online_metrics(context)
    assert (gold, metrics.overall.sentences, metrics.overall.scores.overall.gold) == ({}, 22, 44)
    assert 2 <= metrics.random.sentences < 22


def test_online_metrics_skip_duplicates_and_undone_saves(context, add_sentences):
    first, duplicate, undone = add_sentences(TRAIN_TEXT, TRAIN_TEXT, TEST_TEXT)
    for sentence_id, span in ((first, TRAIN_SPAN), (duplicate, TRAIN_SPAN), (undone, TEST_SPAN)):
        sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, [span]))
    undo.undo_last_save(context, undone, 1)
    overall = online_metrics.compute_online_metrics(context).overall
    assert (overall.sentences, overall.corrections, overall.corrections_per_100_mentions) == (1, 1, 100)


def test_online_metrics_follow_annotation_that_stands(context, add_sentences):
    def get_counts():
        overall = online_metrics.compute_online_metrics(context).overall
        return overall.sentences, overall.corrections

    def save(*arguments):
        version = sentence_views.get_sentence_view(context, sentence_id).version
        return sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(version, *arguments))

    (sentence_id,) = add_sentences(TRAIN_TEXT)
    undo.undo_last_save(context, sentence_id, save([TRAIN_SPAN]))
    save([])
    assert get_counts() == (1, 0)
    save([TRAIN_SPAN])
    assert get_counts() == (1, 1)
    version = save([TRAIN_SPAN], "excluded")
    assert get_counts() == (0, 0)
    undo.undo_last_save(context, sentence_id, version)
    assert get_counts() == (1, 1)


def test_blind_work_reaches_model_and_metrics_only_while_settled(context, add_sentences):
    def get_state():
        return online_metrics.compute_online_metrics(context).overall.sentences, predict_spans(context)

    (sentence_id,) = add_sentences(TRAIN_TEXT)
    second_user, _ = team.add_member(context, "มะลิ", Role.ANNOTATOR)
    with context.write() as connection:
        project_queries.update_settings(connection, context.project.id, double_share=1.0)
    second = open_project(context.workspace, second_user, "default")
    sentence_saves.save_annotation(context.reload(), sentence_id, AnnotationEdit(0, [TRAIN_SPAN]))
    assert get_state() == (0, [])
    sentence_saves.save_annotation(second, sentence_id, AnnotationEdit(0, [TRAIN_SPAN]))
    assert get_state() == (1, [TEST_SPAN])
    undo.undo_last_save(second, sentence_id, 1)
    assert get_state() == (0, [])


def test_log_tail_replays_save_of_other_process_without_statements(context, add_sentences, reopen):
    (sentence_id,) = add_sentences(TRAIN_TEXT)
    assert predict_spans(context) == []
    sentence_saves.save_annotation(reopen(), sentence_id, AnnotationEdit(0, [TRAIN_SPAN]))
    with context.read() as connection:
        log = model_manager.read_log_tail(connection, context)
    with record_statements(context) as statements:
        first, second = (pre_annotation.pre_annotate(context, TEST_TEXT, log) for _ in range(2))
    assert statements == []
    assert [span.without_details() for span in first.suggestions] == [TEST_SPAN]
    assert first == second == pre_annotation.pre_annotate(reopen(), TEST_TEXT)


def test_workspace_close_ends_threads_and_unloads_models(context, add_sentences, reopen, monkeypatch):
    monkeypatch.setattr(model_manager, "PREPARE_DELAY_SECONDS", 600)
    add_sentences(*(record.text for record in create_invented_records(20)))
    other = reopen()
    with other.read() as connection:
        query_strategy.select_next_sentence(other, QueueFilter(other.project.id, other.user.id), connection)
    assert list_model_threads() == set()
    model_manager.schedule_background_work(other)
    assert list_model_threads() != set()
    with model_manager.acquire_online_model(other) as online:
        assert online.is_loaded
    other.workspace.close()
    assert (list_model_threads(), online.is_loaded) == (set(), False)


def test_query_strategy_selects_most_uncertain_sentence_other_than_one_being_saved(context, add_sentences, monkeypatch):
    monkeypatch.setattr("webapp.services.models.pool_scanner.RESERVED_RANDOM_KEY_LIMIT", -1)
    _, _, uncertain_id = add_sentences(*CERTAIN_TEXTS, UNCERTAIN)
    queue_filter = QueueFilter(context.project.id, context.user.id)
    with context.read() as connection:
        assert query_strategy.select_next_sentence(context, queue_filter, connection) == uncertain_id
        model_manager.get_model_manager(context.workspace).unload_project(context.project.id)
        assert query_strategy.select_next_sentence(context, queue_filter, connection, uncertain_id) not in (
            None,
            uncertain_id,
        )


@pytest.mark.parametrize("workspace", ["sqlite"], indirect=True)
def test_replay_queries_use_selective_indexes(context, add_sentences):
    (sentence_id,) = add_sentences(TRAIN_TEXT)
    sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, []))
    sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(1, [TRAIN_SPAN]))
    with context.read() as connection:
        with record_statements(context) as statements:
            number = training_examples.get_log_position(connection, context.project.id).change_number
            (pair,) = training_examples.get_revision_pairs(connection, context.project.id, number, 30)
            training_examples.get_revision_pairs(connection, context.project.id, number + 1, 30)
            training_examples.get_change_timestamp(connection, context.project.id, number)
        steps = [
            row.detail
            for statement, parameters in statements
            for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
        ]
    assert (pair.before.record.spans, pair.after.record.spans) == ([], [TRAIN_SPAN])
    assert [step for step in steps if step.startswith("SCAN") and step != "SCAN CONSTANT ROW"] == []
    revision_steps = [step for step in steps if step.startswith(("SEARCH revisions", "SEARCH earlier"))]
    assert {step.partition("(")[2] for step in revision_steps} == {"change_id=?)", "sentence_id=?)", "rowid=?)"}
