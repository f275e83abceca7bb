"""SQLite's plans for the search queries. A plan that reads every sentence would still pass the other tests."""

import re

import pytest
import sqlalchemy as sa

from tests.markup import parse_markup
from webapp.services.search import concordance, text_search
from webapp.services.search.concordance import ConcordanceQuery
from webapp.services.workspace.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    """Use SQLite even when the other tests run on PostgreSQL."""
    sqlite_workspace = Workspace(tmp_path / "data")
    yield sqlite_workspace
    sqlite_workspace.close()


@pytest.fixture
def explain(context, add_sentences):
    """Return a function that calls a service, and returns the plan steps of each SELECT that it executed."""
    add_sentences(*(parse_markup(f"[มะลิ/P]ไป[น่าน/L] {index}") for index in range(30)))

    def explain_call(function, *arguments):
        statements = []

        def record_statement(_connection, _cursor, statement, parameters, *_):
            if statement.startswith("SELECT"):
                statements.append((f"EXPLAIN QUERY PLAN {statement}", parameters))

        with context.read() as connection:
            engine = connection.engine
        sa.event.listen(engine, "before_cursor_execute", record_statement)
        function(context, *arguments)
        sa.event.remove(engine, "before_cursor_execute", record_statement)
        with context.read() as connection:
            return [[row.detail for row in connection.exec_driver_sql(*statement)] for statement in statements]

    return explain_call


def filter_steps(plan, table):
    return [step for step in plan if re.match(rf"(SCAN|SEARCH) {table}\b", step)]


def test_text_search_scans_only_search_keys(explain):
    page_plan, count_plan = explain(text_search.search_sentences, "น่าน")
    assert filter_steps(page_plan, "sentences")[0] == "SEARCH sentences USING INTEGER PRIMARY KEY (rowid=?)"
    for plan in (page_plan, count_plan):
        assert filter_steps(plan, "search_keys") == ["SEARCH search_keys USING INTEGER PRIMARY KEY (rowid>?)"]
        assert [step for step in plan if re.match("SCAN|CORRELATED|USE TEMP B-TREE", step)] == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (ConcordanceQuery(name="น่าน"), r"SEARCH names USING COVERING INDEX \w+ \(project_id=\? AND key=\?"),
        (ConcordanceQuery(name="น่าน", entity_type="L"), r"SEARCH names .*\(project_id=\? AND key=\? AND type=\?"),
        (ConcordanceQuery(entity_type="L"), r"SEARCH names USING PRIMARY KEY \(sentence_id>\?\)"),
        (ConcordanceQuery(text="น่าน"), r"SEARCH search_keys USING INTEGER PRIMARY KEY \(rowid>\?\)"),
    ],
    ids=["entity", "entity and type", "type", "text"],
)
def test_concordance_starts_from_narrow_table_and_reads_sentences_by_id(explain, query, expected):
    [plan] = explain(concordance.search_concordance, query)
    assert re.match(expected, plan[0]), plan
    assert filter_steps(plan, "sentences") == ["SEARCH sentences USING INTEGER PRIMARY KEY (rowid=?)"]
    assert [step for step in plan if step.startswith("SCAN")] == []
