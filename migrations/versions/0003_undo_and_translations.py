"""Replaced states, undone revisions and translated guidelines"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "replaced_states",
        sa.Column("sentence_id", sa.Integer(), nullable=False),
        sa.Column("change_id", sa.Integer(), nullable=False),
        sa.Column("revision_id", sa.Integer(), nullable=True),
        sa.Column("review", sa.Text(), nullable=False),
        sa.Column("review_user_id", sa.Integer(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("own_status", sa.Text(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("undone_by", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["change_id"], ["changes.id"], name=op.f("fk_replaced_states_change_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["sentence_id"], ["sentences.id"], name=op.f("fk_replaced_states_sentence_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sentence_id", "change_id", name=op.f("pk_replaced_states")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_replaced_states_change_id"), "replaced_states", ["change_id"])
    # An undo of an earlier schema appended a revision of its own, so every existing revision stands.
    op.add_column("revisions", sa.Column("undone_by", sa.Integer(), nullable=True))
    op.add_column("gazetteer_edits", sa.Column("undoes_id", sa.Integer(), nullable=True))
    op.add_column("guidelines", sa.Column("translations", sa.JSON(none_as_null=True), nullable=True))
