"""The queries of every save use the expected SQLite index and scan no table."""

import re

import pytest

from webapp.db.queries import queue, sentences
from webapp.db.queries.queue import QueueFilter
from webapp.domain.states import QueueSource

PRIMARY_KEY = "sentences USING INTEGER PRIMARY KEY"
OWN_LEASE = "sqlite_autoindex_leases_1 (project_id=? AND user_id=?)"
QUERIES = {
    "document order": (
        lambda connection, queue_filter, _: queue.find_first_sentence(connection, queue_filter, QueueSource.DOCUMENT),
        ["ix_sentences_queue (project_id=? AND queued=?)"],
    ),
    "random order": (
        lambda connection, queue_filter, _: queue.find_first_sentence(connection, queue_filter, QueueSource.RANDOM),
        ["ix_sentences_shuffle (project_id=? AND queued=?)"],
    ),
    "review queue": (
        lambda connection, queue_filter, _: queue.find_first_sentence(connection, queue_filter, QueueSource.REVIEW),
        [f"ix_sentences_review (project_id=? AND review=? AND review_user_id{operator}?)" for operator in "=<>"]
        + ["ix_sentences_review (project_id=? AND review=?)"],
    ),
    "candidates": (
        lambda connection, queue_filter, _: queue.list_candidates(connection, queue_filter, 0, 10, 100),
        ["ix_sentences_shuffle (project_id=? AND queued=? AND shuffle>?)"],
    ),
    "availability": (
        lambda connection, queue_filter, _: queue.filter_available(connection, queue_filter, range(1, 30)),
        [PRIMARY_KEY],
    ),
    "active lease": (
        lambda connection, queue_filter, _: queue.find_active_lease(connection, queue_filter),
        [OWN_LEASE, PRIMARY_KEY],
    ),
    "lease release": (
        lambda connection, queue_filter, sentence: queue.release_lease(connection, *queue_filter[:2], sentence.id),
        [OWN_LEASE],
    ),
    "sentence state": (
        lambda connection, _, sentence: sentences.load_sentence_state(connection, sentence.project_id, sentence.id, 1),
        [PRIMARY_KEY, "sqlite_autoindex_revisions_1 (sentence_id=?)"],
    ),
    "adjacent sentences": (
        lambda connection, _, sentence: sentences.get_adjacent_sentences(connection, sentence),
        [f"ix_sentences_document_id_start (document_id=? AND start{operator}?)" for operator in "<>"],
    ),
    "done duplicate": (
        lambda connection, _, sentence: sentences.find_done_duplicate(connection, sentence),
        ["ix_sentences_digest (digest=?)", "ix_revisions_accepted (sentence_id=?)"],
    ),
}
SORTED_QUERIES = {"sentence state"}  # it sorts one sentence's revisions

pytestmark = pytest.mark.parametrize("workspace", ["sqlite"], indirect=True)


@pytest.mark.parametrize("name", QUERIES)
def test_query_uses_expected_indexes(context, add_sentences, record_statements, name):
    run_query, expected_indexes = QUERIES[name]
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    queue_filter = QueueFilter(context.project.id, context.user.id, only_sample=True, fields=(("ปี", "2570"),))
    with context.write() as connection:
        sentence = sentences.load_sentence(connection, context.project.id, sentence_id)
        for each_filter in (queue_filter, QueueFilter(*queue_filter[:2])):
            with record_statements() as transactions:
                run_query(connection, each_filter, sentence)
            plan = "\n".join(
                row.detail
                for statement, parameters in transactions[0]
                for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
            )
            assert [index for index in expected_indexes if index not in plan] == [], plan
            assert not re.search(r"SCAN (?!anon_)", plan), plan  # `anon_` is a subquery of one row
            assert name in SORTED_QUERIES or "TEMP B-TREE" not in plan, plan
