"""Writing many rows at once."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from webapp.db.tables.work import counters

# The most values for one `IN (...)`, which is below SQLite's limit on variables.
BATCH_SIZE = 5000


class PreparedInsert:
    """Rows encoded for the driver before the write lock is taken, as encoding is most of the work.

    All rows have the same keys in the same parameter_names. Defaults that Python computes are not filled in.
    """

    def __init__(self, dialect: sa.Dialect, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        self.rows: list[Any] = []
        if not rows:
            return
        by_column = zip(rows[0], zip(*map(dict.values, rows), strict=True), strict=True)
        columns: dict[str, Iterable[Any]] = {
            name: values for name, values in by_column if not _is_default(table.c[name], values)
        }
        self.statement, parameter_names, encoders = _compile_insert(dialect, table, tuple(columns))
        columns |= {name: map(encode, columns[name]) for name, encode in encoders.items()}
        self.rows = list(zip(*(columns[name] for name in parameter_names), strict=True))
        if not dialect.positional:
            self.rows = [dict(zip(parameter_names, row, strict=True)) for row in self.rows]

    def execute(self, connection: sa.Connection) -> None:
        if self.rows:
            connection.exec_driver_sql(self.statement, self.rows)


def _is_default(column: sa.Column[Any], values: tuple[Any, ...]) -> bool:
    """Return whether omitting the column stores the same values. sqlite3 is slow to bind None and False."""
    return not any(values) if column.server_default else values.count(None) == len(values)


@lru_cache(maxsize=256)
def _compile_insert(
    dialect: sa.Dialect, table: sa.Table, names: tuple[str, ...]
) -> tuple[str, Sequence[str], dict[str, Any]]:
    compiled = table.insert().inline().compile(dialect=dialect, column_keys=list(names))
    encoders = {name: table.c[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names}
    return str(compiled), compiled.positiontup or names, {name: encode for name, encode in encoders.items() if encode}


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
    PreparedInsert(connection.dialect, table, rows).execute(connection)


def reserve_ids(connection: sa.Connection, table: sa.Table, count: int) -> range:
    """Reserve ids for rows that reference one another before they are inserted. An id is never reused."""
    last = connection.scalar(
        counters.update().filter_by(name=table.name).values(last=counters.c.last + count).returning(counters.c.last)
    )
    if last is None:
        connection.execute(counters.insert().values(name=table.name, last=(last := count)))
    return range(last - count + 1, last + 1)
