import sqlite3

import pytest
import sqlalchemy as sa

from webapp.db.tables.corpus import sentences
from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.services.annotation import queue, sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus, ingestion
from webapp.services.projects import projects

SPANS = [Span(0, 4, "P"), Span(6, 10, "L")]


def generate_records(count, **attributes):
    return (Record(f"มะลิไปน่านครั้งที่ {n}", list(SPANS), "done", **attributes) for n in range(1, count + 1))


def list_all_records(context):
    return list(corpus.iter_records(context, ALL_SENTENCES))


def test_failed_import_stores_nothing(context):
    def iter_failing_records():
        yield from generate_records(2500)
        yield Record("ปี ๒๕๗๐", [Span(0, 2, "DATE")], "done")
        raise InvalidError("A bad line.")

    with pytest.raises(InvalidError):
        ingestion.store_records(context, iter_failing_records())
    with context.read() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(sentences)) == 0
    assert "DATE" not in context.reload().project.types


def test_running_import_is_hidden_and_allows_saves(context, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")

    def iter_records_then_save():
        yield from (Record(f"ประโยคที่ {n}") for n in range(2500))
        sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, SPANS))
        assert (
            projects.get_project_progress(context).sentences,
            queue.lease_next_sentence(context),
            len(list_all_records(context)),
        ) == (1, None, 1)

    ingestion.store_records(context, iter_records_then_save())
    assert projects.get_project_progress(context).by_status == {"todo": 2500, "partial": 0, "done": 1, "excluded": 0}


def test_reimport_adds_only_new_records(context):
    ingestion.store_records(context, [*generate_records(120), Record("ฝนตก", document="ก")])
    counts = ingestion.store_records(
        context, [*generate_records(120), Record("ฝนตก", document="ก"), Record("ฝนหยุด", document="ก ๒")]
    )
    assert (counts.sentences, counts.repeated_sentences, len(list_all_records(context))) == (1, 121, 122)


def test_document_name_collision_gets_numeric_suffix(context):
    for text in ("ฝนตก", "ฝนหยุด"):
        ingestion.store_records(context, [Record(text, document="ข่าว")])
    assert [record.document for record in list_all_records(context)] == ["ข่าว", "ข่าว (2)"]


def test_interleaved_documents_preserve_import_order(context):
    records = [Record(text, document=name) for text, name in (("หนึ่ง", "ก"), ("สอง", "ข"), ("สาม", "ก"))]
    assert ingestion.store_records(context, records).documents == 2
    assert list_all_records(context) == records


def test_large_import_stays_under_sqlite_variable_limit(context):
    engine = context.workspace.database.engine
    if context.workspace.database.is_sqlite:
        engine.dispose()
        sa.event.listen(engine, "connect", lambda raw, _: raw.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32766))
    ingestion.store_records(
        context,
        (Record(record.text, record.spans, "done", document=record.text) for record in generate_records(40_000)),
    )
    exported = list(corpus.iter_records(context))
    assert len({record.document for record in exported}) == 40_000
    assert all(record.spans == SPANS for record in exported)


def test_reimport_of_appended_file_adds_only_new_sentences(context):
    def import_lines(count):
        counts = ingestion.store_records(context, (Record(f"มะลิไปน่านครั้งที่ {n}") for n in range(count)))
        return counts.sentences, counts.repeated_sentences

    assert [import_lines(count) for count in (60, 75, 75, 120)] == [(60, 0), (15, 60), (0, 75), (45, 75)]
