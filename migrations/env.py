"""Alembic's entry point. `webapp.db.schema_migration` hands it an open connection."""

from alembic import context

from webapp.db.tables.base import load_metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=load_metadata(),
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
