"""The queue's leases and skips, jobs, stored files, and the installation's internal state."""

import sqlalchemy as sa

from webapp.db.tables import corpus  # noqa: F401  (foreign keys name its tables)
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

leases = sa.Table(
    "leases",
    metadata,
    parent_column("project_id", "projects", primary_key=True),
    parent_column("user_id", "users", primary_key=True),
    sa.Column("sentence_id", sa.Integer, nullable=False),
    sa.Column("asked", Text, nullable=False),  # the requested queue order
    sa.Column("served", Text, nullable=False),  # the order that selected it: active includes a random fraction
    sa.Column("until", sa.DateTime, nullable=False),
)

skips = sa.Table(
    "skips",
    metadata,
    parent_column("sentence_id", "sentences", primary_key=True),
    parent_column("user_id", "users", primary_key=True),
    created_at_column(),
)

jobs = sa.Table(
    "jobs",
    metadata,
    id_column(),
    parent_column("project_id", "projects"),
    user_column(),
    sa.Column("kind", Text, nullable=False),
    sa.Column("options", Json, nullable=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("progress", sa.Float, nullable=False, server_default="0"),
    boolean_column("cancel_asked"),
    sa.Column("error", Json),
    sa.Column("result", Json),
    created_at_column(),
    sa.Index(None, "project_id", "kind"),
    sqlite_autoincrement=True,
)

# Models and releases live in the database, so that a backup is one snapshot and every server sees the same ones.
files = sa.Table(
    "files",
    metadata,
    id_column(),
    parent_column("project_id", "projects"),
    sa.Column("sha256", Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# Deleted projects whose text may still be in files, or in the database's free pages.
pending_erasures = sa.Table(
    "pending_erasures",
    metadata,
    sa.Column("project_id", sa.Integer, primary_key=True, autoincrement=False),
)

# The last id given to rows that are written in bulk.
counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("last", sa.Integer, nullable=False),
)

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("value", Text, nullable=False),
)
