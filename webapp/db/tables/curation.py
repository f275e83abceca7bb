"""Exclusion rules and releases."""

import sqlalchemy as sa

from webapp.db.tables import work  # noqa: F401  (foreign keys name its tables)
from webapp.db.tables.base import (
    Json,
    Text,
    boolean_column,
    created_at_column,
    id_column,
    metadata,
    parent_column,
    user_column,
)

# `sentences.exclusion_id` references this table.
exclusions = sa.Table(
    "exclusions",
    metadata,
    id_column(),
    parent_column("project_id", "projects", index=True),
    user_column(),
    sa.Column("target", Text, nullable=False),
    sa.Column("match", Text, nullable=False),
    sa.Column("pattern", Text, nullable=False),
    sa.Column("through", sa.Integer, nullable=False, server_default="0"),  # the id of the last document processed
    sa.Column("sentences", sa.Integer, nullable=False, server_default="0"),  # the number excluded
    sa.Column("spared", sa.Integer, nullable=False, server_default="0"),  # prefixes that could not be split off
    boolean_column("unsettled"),  # it is being applied or undone, or that was interrupted
    created_at_column(),
    sqlite_autoincrement=True,
)

# The offsets at which a rule split a prefix from its sentence. The two are joined again once neither is excluded.
cuts = sa.Table(
    "cuts",
    metadata,
    parent_column("document_id", "documents", primary_key=True),
    sa.Column("end", sa.Integer, primary_key=True, autoincrement=False),  # of the prefix, in the document
)

releases = sa.Table(
    "releases",
    metadata,
    id_column(),
    parent_column("project_id", "projects"),
    user_column(),
    sa.Column("name", Text, nullable=False),
    sa.Column("parts", Json, nullable=False),  # the ids of the files that hold its sentences, in order
    sa.Column("about", Json),  # its metadata; null, which hides the release, until it is complete
    created_at_column(),
    sa.UniqueConstraint("project_id", "name"),
    sqlite_autoincrement=True,
)
