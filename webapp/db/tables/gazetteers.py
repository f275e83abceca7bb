"""Each project's edits to the bundled gazetteers."""

import sqlalchemy as sa

from webapp.db.tables import corpus  # noqa: F401  (foreign keys name its tables)
from webapp.db.tables.base import Json, Text, created_at_column, id_column, metadata, parent_column, user_column

# Append-only, so that the gazetteers at the time of a release can be reconstructed.
gazetteer_edits = sa.Table(
    "gazetteer_edits",
    metadata,
    id_column(),
    parent_column("project_id", "projects", index=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("added", Json, nullable=False),
    sa.Column("removed", Json, nullable=False),
    user_column(),
    created_at_column(),
    sa.Column("undoes_id", sa.Integer),  # the edit that this one reverses
)
