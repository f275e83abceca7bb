"""Models, releases and other large values, stored with a checksum."""

import hashlib

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.tables.work import files
from webapp.errors import StorageError


def store_file(connection: Connection, project_id: int, content: bytes) -> int:
    row = {"project_id": project_id, "sha256": hashlib.sha256(content).hexdigest(), "content": content}
    file_id: int = connection.execute(files.insert().returning(files.c.id), row).scalar_one()
    return file_id


def load_file(connection: Connection, file_id: int) -> bytes:
    row = connection.execute(sa.select(files).where(files.c.id == file_id)).first()
    if row is None or hashlib.sha256(row.content).hexdigest() != row.sha256:
        raise StorageError("Stored file %(id)s is missing or damaged.", id=file_id)
    return bytes(row.content)


def delete_file(connection: Connection, file_id: int) -> None:
    connection.execute(files.delete().where(files.c.id == file_id))
