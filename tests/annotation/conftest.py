import threading
from contextlib import contextmanager

import pytest
import sqlalchemy as sa


@pytest.fixture
def record_statements():
    """Return a context manager that yields the (SQL, parameters) of this thread, as one list per transaction."""

    @contextmanager
    def record_statements():
        by_connection, thread = {}, threading.current_thread()
        transactions = []

        def record(connection, _cursor, statement, parameters, _context, _is_many):
            if threading.current_thread() is thread:
                if connection not in by_connection:
                    transactions.append(by_connection.setdefault(connection, []))
                by_connection[connection].append((statement, parameters))

        sa.event.listen(sa.Engine, "before_cursor_execute", record)
        try:
            yield transactions
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", record)

    return record_statements
