"""Schema creation and migration."""

from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from webapp.db.database import Database
from webapp.db.tables.base import load_metadata
from webapp.errors import StorageError
from webapp.resources import MIGRATIONS


def list_schema_versions() -> list[str]:
    """Read the versions from the file names, because Alembic is slow to import and seldom needed."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def get_schema_version(database: Database) -> str | None:
    """Return the schema version, or None for a new database. Raise StorageError if it is newer than this release."""
    with database.read() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        version: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if version and version not in list_schema_versions():
        raise StorageError(
            "This database was written by a newer release of Naam (schema %(version)s), and was left untouched. "
            "Upgrade Naam to open it.",
            version=version,
        )
    return version


def migrate_to_latest(database: Database, back_up: Callable[[str], object]) -> None:
    """Upgrade the schema if it is old, after calling `back_up` with its version."""
    latest = list_schema_versions()[-1]
    if get_schema_version(database) == latest:
        return
    with database.acquire_lock("migration", wait=True):
        version = get_schema_version(database)
        if version == latest:
            return
        if version:
            back_up(version)
        upgrade_schema(database, latest)
        with suppress(StorageError):  # it needs free disk space, and the database works without it
            database.reclaim_space()


def create_sqlite_schema(database: Database) -> None:
    """Create the latest schema in an empty SQLite file. The result equals that of all migrations, in far less time."""
    version_table = sa.Table(
        "alembic_version",
        sa.MetaData(),
        sa.Column("version_num", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
    )
    with database.connect_as_writer() as connection:
        for statement in ("PRAGMA auto_vacuum = INCREMENTAL", "PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)
        for table in (*load_metadata().sorted_tables, version_table):
            connection.execute(sa.schema.CreateTable(table))
            # The query planner breaks ties by creation order, which `create_all` leaves to a set's iteration order.
            for index in sorted(table.indexes, key=lambda index: str(index.name)):
                index.create(connection)
        connection.execute(version_table.insert().values(version_num=list_schema_versions()[-1]))
        connection.commit()


def upgrade_schema(database: Database, target: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.connect_as_writer() as connection:
        if database.is_sqlite:
            # It takes effect in a new file only. `Database.reclaim_space` converts an existing one.
            if not connection.exec_driver_sql("PRAGMA page_count").scalar():
                connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            # Altering a table rebuilds it, and with foreign keys on, dropping the old copy would cascade.
            for statement in ("PRAGMA journal_mode = WAL", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"):
                connection.exec_driver_sql(statement)
        config.attributes["connection"] = connection
        command.upgrade(config, target)
        if database.is_sqlite and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StorageError("The upgrade would have broken the database, so it was left as it was.")
        connection.commit()
        connection.invalidate()  # so that it is not used again with foreign keys off
