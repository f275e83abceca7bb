"""Guideline versions, and the index of doubly annotated sentences."""

import sqlalchemy as sa

from webapp.db.tables.base import Json, Text, created_at_column, metadata, parent_column, text_column, user_column
from webapp.db.tables.corpus import revisions

# Append-only. Version 0 is the bundled text, which is stored when the first edit replaces it.
guidelines = sa.Table(
    "guidelines",
    metadata,
    parent_column("project_id", "projects", primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    user_column(nullable=True),
    sa.Column("text", Text, nullable=False),
    text_column("summary"),  # what changed
    created_at_column(),
    # By language code, the texts of the languages that this version did not edit. If null, all languages show `text`.
    sa.Column("translations", Json),
)

_HELD = sa.column("held") == sa.true()
sa.Index("ix_revisions_held", revisions.c.sentence_id, sqlite_where=_HELD, postgresql_where=_HELD)
