"""Copying a whole corpus from one database to another, at whatever version its schema is."""

from typing import Any

import sqlalchemy as sa

from webapp.db.database import Database
from webapp.db.tables.base import Json, Text

# Alembic manages its own table. The secret signs cookies, so a stolen backup must not hold it.
_EXCLUDED_TABLES = ("alembic_version", "secrets")


def copy_database(source: Database, target: Database) -> None:
    """Replace the rows of `target` with one snapshot of `source`. Their schema versions must be equal."""
    with source.read() as source_connection, target.write() as target_connection:
        source_tables = {table.name: table for table in _reflect_tables(source_connection)}
        tables = _reflect_tables(target_connection)
        if not target.is_sqlite:
            quote = target_connection.dialect.identifier_preparer.format_table
            target_connection.exec_driver_sql(f"TRUNCATE {', '.join(map(quote, tables))}")
        for table in tables:
            query = sa.select(*(source_tables[table.name].c[column.name] for column in table.c if not column.computed))
            batch_size = 1 if table.name == "files" else 2000
            for rows in (
                source_connection.execute(query, execution_options={"yield_per": batch_size}).mappings().partitions()
            ):
                target_connection.execute(table.insert(), [dict(row) for row in rows])
            if not target.is_sqlite and "id" in table.c:
                sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                target_connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


def _reflect_tables(connection: sa.Connection) -> list[sa.Table]:
    metadata = sa.MetaData()

    @sa.event.listens_for(metadata, "column_reflect")
    def override_column_type(_inspector: sa.Inspector, _table: sa.Table, column: dict[str, Any]) -> None:
        column["type"] = {"TEXT": Text, "JSON": Json}.get(str(column["type"]), column["type"])

    metadata.reflect(connection)
    return [table for table in metadata.sorted_tables if table.name not in _EXCLUDED_TABLES]
