"""Sessions, pseudonym keys and pending erasures"""

import hmac
import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_sessions_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sessions")),
    )
    op.create_index(op.f("ix_sessions_user_id"), "sessions", ["user_id"])
    op.create_table(
        "pending_erasures",
        sa.Column("project_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("project_id", name=op.f("pk_pending_erasures")),
    )
    # A plain ADD COLUMN: batch mode would rebuild the table that every other one refers to.
    op.add_column("projects", sa.Column("pseudonym_key", sa.Text(), nullable=True))
    _fill_pseudonym_keys(op.get_bind())
    _mark_deleted_projects(op.get_bind())


def _fill_pseudonym_keys(connection: sa.Connection) -> None:
    """Derive the keys from the installation's secret, so that every restore of one backup gives the same pseudonyms."""
    secret = connection.scalar(sa.text("SELECT value FROM secrets WHERE name = 'key'")) or secrets.token_hex(32)
    update = sa.text("UPDATE projects SET pseudonym_key = :key WHERE id = :id")
    for project_id in connection.scalars(sa.text("SELECT id FROM projects")).all():
        key = hmac.new(secret.encode(), f"pseudonym key {project_id}".encode(), "sha256").hexdigest()
        connection.execute(update, {"key": key, "id": project_id})


def _mark_deleted_projects(connection: sa.Connection) -> None:
    """Schema 0001 left a deleted project's files and free pages on disk. A gap in the project ids shows one."""
    if connection.dialect.name == "sqlite":
        last_id_query = "SELECT seq FROM sqlite_sequence WHERE name = 'projects'"
    else:
        last_id_query = "SELECT last_value FROM projects_id_seq WHERE is_called"
    last_id = connection.scalar(sa.text(last_id_query)) or 0
    existing_ids = set(connection.scalars(sa.text("SELECT id FROM projects")))
    for project_id in sorted(set(range(1, last_id + 1)) - existing_ids):
        connection.execute(sa.text("INSERT INTO pending_erasures (project_id) VALUES (:id)"), {"id": project_id})
