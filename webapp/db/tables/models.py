"""Trained model versions."""

import sqlalchemy as sa

from webapp.db.tables import work  # noqa: F401  (foreign keys name its tables)
from webapp.db.tables.base import (
    Json,
    boolean_column,
    created_at_column,
    id_column,
    metadata,
    parent_column,
    user_column,
)

models = sa.Table(
    "models",
    metadata,
    id_column(),
    parent_column("project_id", "projects"),
    sa.Column("number", sa.Integer, nullable=False),  # counts from 1 in each project
    user_column(),
    boolean_column("in_use"),  # if none is, the project uses the pretrained model
    boolean_column("held_back"),  # it scored clearly worse than the one in use, and nobody has chosen it since
    sa.Column("file_id", sa.Integer),  # null once an old version's file is dropped
    sa.Column("through", sa.Integer, nullable=False),  # the number of the last change in its training data
    sa.Column("sentences", sa.Integer, nullable=False),
    sa.Column("recipe", Json, nullable=False),
    sa.Column("scores", Json),
    sa.Column("confusion", Json),
    sa.Column("replays", Json, nullable=False),  # the revisions that the online model replays
    created_at_column(),
    sa.UniqueConstraint("project_id", "number"),
    sqlite_autoincrement=True,
)
