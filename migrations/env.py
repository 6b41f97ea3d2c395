"""Alembic's entry point. `service.db.migrate` supplies the connection and holds the lock."""

from alembic import context

from service.db.base import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
