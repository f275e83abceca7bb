"""The metadata, column types and column factories of all tables."""

import importlib
import pkgutil
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from webapp.domain.clock import utc_now

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)


class _EscapedText(sa.TypeDecorator[str]):
    """PostgreSQL's text cannot hold NUL, and a corpus can."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\U0010ffff", "\U0010ffff1").replace("\0", "\U0010ffff0")

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\U0010ffff0", "\0").replace("\U0010ffff1", "\U0010ffff")


Text = sa.Text().with_variant(_EscapedText(), "postgresql")
Json = sa.JSON(none_as_null=True)


def id_column() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True)


def created_at_column() -> sa.Column[datetime]:
    return sa.Column("created_at", sa.DateTime, nullable=False, default=utc_now)


def text_column(name: str) -> sa.Column[str]:
    """Return a text column that defaults to the empty string."""
    return sa.Column(name, Text, nullable=False, server_default="")


def boolean_column(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def parent_column(name: str, table: str, **options: Any) -> sa.Column[int]:
    """Return a foreign key with ON DELETE CASCADE. Index it, or each deletion of a parent scans this table."""
    return sa.Column(name, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)


def user_column(name: str = "user_id", *, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(name, sa.ForeignKey("users.id"), nullable=nullable)


def partial_index(name: str, *columns: str, where: sa.ColumnElement[bool], unique: bool = False) -> sa.Index:
    return sa.Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


def load_metadata() -> sa.MetaData:
    package = importlib.import_module("webapp.db.tables")
    for module in pkgutil.iter_modules(package.__path__, "webapp.db.tables."):
        importlib.import_module(module.name)
    return metadata
