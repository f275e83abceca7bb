import json
import lzma
import re
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from scripts.snapshot_schema import SNAPSHOT_DIRECTORY, dump_workspace
from webapp.db import schema_migration
from webapp.db.database import Database
from webapp.db.tables.base import load_metadata
from webapp.services.workspace import backups
from webapp.services.workspace.workspace import Workspace


@pytest.fixture
def migrated_database(tmp_path):
    with closing(Database.from_sqlite_path(tmp_path / "migrated.db", tmp_path)) as database:
        schema_migration.upgrade_schema(database, schema_migration.list_schema_versions()[-1])
        yield database


def describe_schema(database):
    """Return each definition's columns in order, its constraints in any order, and the file's settings."""
    with database.read() as connection:
        execute = connection.exec_driver_sql
        definitions = {}
        for name, sql in execute("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL").all():
            clauses = [clause.strip() for clause in re.split(r"[,\n]", sql) if clause.strip()]
            column_names = execute("SELECT name FROM pragma_table_xinfo(?)", (name,)).all()
            definitions[name] = column_names, clauses if "INDEX" in clauses[0] else sorted(clauses)
        settings = [execute(f"PRAGMA {name}").scalar() for name in ("auto_vacuum", "journal_mode")]
    return definitions, settings, schema_migration.get_schema_version(database)


@pytest.mark.filterwarnings("ignore:Computed default")
def test_migrations_match_table_definitions(workspace, migrated_database):
    for database in (workspace.database, migrated_database):
        with database.read() as connection:
            assert compare_metadata(MigrationContext.configure(connection), load_metadata()) == []


def test_new_sqlite_database_equals_migrated_database(migrated_database, tmp_path):
    with closing(Workspace(tmp_path / "new", "")) as workspace:
        assert describe_schema(workspace.database) == describe_schema(migrated_database)


@pytest.mark.parametrize("version", [path.stem for path in SNAPSHOT_DIRECTORY.glob("*.naam")])
def test_backup_of_each_released_schema_restores_completely(workspace, tmp_path, version):
    (backup := tmp_path / "old.naam").write_bytes(
        lzma.decompress((SNAPSHOT_DIRECTORY / f"{version}.naam").read_bytes())
    )
    backups.restore_backup(workspace, backup)
    actual, expected = dump_workspace(workspace), json.loads((SNAPSHOT_DIRECTORY / f"{version}.json").read_bytes())
    assert actual.pop("rows").items() >= expected.pop("rows").items()
    assert actual == expected
    assert any(expected["suggested"])
