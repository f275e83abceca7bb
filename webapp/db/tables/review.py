"""Findings for reviewers, and their dismissals."""

import sqlalchemy as sa

from webapp.db.tables import corpus  # noqa: F401  (foreign keys name its tables)
from webapp.db.tables.base import Json, Text, metadata, parent_column

# Each kind's list (mistakes, metonymy) is replaced whole by the job that makes it.
findings = sa.Table(
    "findings",
    metadata,
    parent_column("project_id", "projects", primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("rank", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("sentence_id", sa.Integer, nullable=False),
    sa.Column("marked", Json, nullable=False),  # the spans concerned, at the time of the finding
    sa.Column("proposed", Json, nullable=False),
    sa.Column("reasons", Json, nullable=False),
)

# Offsets count from the start of the document, so that a dismissal outlives a split or a join.
dismissals = sa.Table(
    "dismissals",
    metadata,
    parent_column("document_id", "documents", primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("start", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("end", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("types", Text, primary_key=True),  # of the spans in that range; empty for none
)
