"""Accounts, their sessions, their tokens and their roles."""

import sqlalchemy as sa

from webapp.db.tables.base import (
    Text,
    boolean_column,
    created_at_column,
    id_column,
    metadata,
    parent_column,
    text_column,
    user_column,
)

users = sa.Table(
    "users",
    metadata,
    id_column(),
    sa.Column("name", Text, nullable=False, unique=True),
    sa.Column("password_hash", Text),
    sa.Column("session_key", Text, nullable=False),  # changing it invalidates the user's sign-in links
    boolean_column("is_owner"),  # of the installation, and so of every project
    created_at_column(),
)

# One row for each signed-in browser.
sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", Text, primary_key=True),  # of the token in its cookie
    parent_column("user_id", "users", index=True),
    created_at_column(),
)

tokens = sa.Table(
    "tokens",
    metadata,
    id_column(),
    user_column(),
    sa.Column("digest", Text, nullable=False, unique=True),
    text_column("label"),
    created_at_column(),
)

# A single-use link that sets the account's password.
invitations = sa.Table(
    "invitations",
    metadata,
    parent_column("user_id", "users", primary_key=True, autoincrement=False),
    user_column("inviter_id"),
    sa.Column("digest", Text, nullable=False, unique=True),
    created_at_column(),
)

members = sa.Table(
    "members",
    metadata,
    parent_column("project_id", "projects", primary_key=True),
    parent_column("user_id", "users", primary_key=True),
    sa.Column("role", Text, nullable=False),
    sa.CheckConstraint("role IN ('annotator', 'reviewer', 'owner')", name="role"),
)
