"""Autogenerate the next migration from the changes in webapp/db/tables: `python scripts/new_migration.py "Add x"`."""

import sys
import tempfile
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from webapp.db import schema_migration
from webapp.db.database import Database
from webapp.resources import MIGRATIONS


def main(message: str) -> None:
    versions = schema_migration.list_schema_versions()
    with tempfile.TemporaryDirectory() as directory:
        database = Database(sa.URL.create("sqlite", database=str(Path(directory, "draft.db"))), Path(directory))
        if versions:
            schema_migration.upgrade_schema(database, versions[-1])
        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS))
        with database.engine.connect() as config.attributes["connection"]:
            command.revision(config, message, autogenerate=True, rev_id=f"{len(versions) + 1:04}")
        database.close()


if __name__ == "__main__":
    main(sys.argv[1])
