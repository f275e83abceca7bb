import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from webapp.db import schema_migration
from webapp.db.queries import files
from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.errors import ConflictError, InvalidError, NotFoundError, StorageError
from webapp.services.accounts import accounts
from webapp.services.annotation import sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus, ingestion
from webapp.services.projects.context import open_project
from webapp.services.workspace import backups
from webapp.services.workspace.workspace import Workspace

SPANS = [Span(0, 4, "P", note="ชื่อเล่น"), Span(6, 10, "L")]


def read_records(workspace):
    return list(
        corpus.iter_records(open_project(workspace, accounts.get_or_create_owner(workspace), "default"), ALL_SENTENCES)
    )


def restore_workspace(path, directory):
    backups.restore_backup(Workspace(directory, "", migrate=False), path)
    return Workspace(directory, "")


def test_restore_returns_text_spans_and_files(context, add_sentences, tmp_path):
    _, sentence = add_sentences(Record("\0\U0010ffff0 🐘", document="ข่าว", fields={"วันที่": "2570"}), "มะลิไปน่าน")
    sentence_saves.save_annotation(context, sentence, AnnotationEdit(0, SPANS))
    with context.write() as connection:
        file_id = files.store_file(connection, context.project.id, b"weights")
    backups.create_backup(context.workspace, tmp_path / "สำรอง.naam")

    copy = restore_workspace(tmp_path / "สำรอง.naam", tmp_path / "elsewhere")
    assert read_records(copy) == read_records(context.workspace)
    assert [(record.text, record.spans) for record in read_records(copy)] == [
        ("\0\U0010ffff0 🐘", []),
        ("มะลิไปน่าน", SPANS),
    ]
    with copy.read() as connection:
        assert files.load_file(connection, file_id) == b"weights"


def test_backup_during_saves_is_consistent_snapshot(context, add_sentences, tmp_path):
    ids = add_sentences(*(f"มะลิไปน่านครั้งที่ {n}" for n in range(60)))
    sentence_saves.save_annotation(context, ids[0], AnnotationEdit(0, SPANS))
    saving = threading.Thread(
        target=lambda: [
            sentence_saves.save_annotation(context, id_, AnnotationEdit(0, SPANS, shown=[])) for id_ in ids[1:]
        ]
    )
    saving.start()
    backups.create_backup(context.workspace, tmp_path / "backup")
    saving.join()
    done = [record.spans == SPANS for record in read_records(restore_workspace(tmp_path / "backup", tmp_path / "copy"))]
    assert done[0] and done == sorted(done, reverse=True)
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        assert backup.execute("SELECT count(*) FROM names").fetchone() == (2 * sum(done),)


def test_backup_omits_secret_key(context, tmp_path):
    secret = context.workspace.get_secret_key()
    backups.create_backup(context.workspace, tmp_path / "backup")
    assert secret.encode() not in (tmp_path / "backup").read_bytes()


def test_restore_requires_overwrite_and_keeps_replaced_corpus(context, add_sentences, tmp_path):
    add_sentences("เก่า")
    backups.create_backup(context.workspace, tmp_path / "backup")
    add_sentences("ใหม่")
    with pytest.raises(ConflictError, match="--force"):
        backups.restore_backup(context.workspace, tmp_path / "backup")
    assert len(read_records(context.workspace)) == 2

    replaced_path = backups.restore_backup(context.workspace, tmp_path / "backup", overwrite=True)
    add_sentences("ต่อ")
    assert [record.text for record in read_records(context.workspace)] == ["เก่า", "ต่อ"]
    assert [record.text for record in read_records(restore_workspace(replaced_path, tmp_path / "copy"))] == [
        "เก่า",
        "ใหม่",
    ]


@pytest.mark.parametrize("damage", [lambda content: content[: len(content) // 2], lambda _: b"text", lambda _: b""])
def test_restore_rejects_damaged_backup_without_writing(context, add_sentences, tmp_path, damage):
    add_sentences("มะลิ")
    backups.create_backup(context.workspace, backup := tmp_path / "backup")
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(InvalidError, match="damaged"):
        backups.restore_backup(context.workspace, backup, overwrite=True)
    assert len(read_records(context.workspace)) == 1


def test_backup_rejects_existing_path_and_missing_corpus(context, tmp_path):
    (thesis := tmp_path / "thesis.docx").write_bytes(b"years of work")
    with pytest.raises(ConflictError):
        backups.create_backup(context.workspace, thesis)
    with pytest.raises(NotFoundError, match="no corpus"):
        backups.create_backup(Workspace(tmp_path / "mistyped", "", migrate=False), thesis, overwrite=True)
    assert thesis.read_bytes() == b"years of work"


def test_restore_is_refused_while_a_server_runs(context, server, run_naam, tmp_path):
    run_naam("backup", tmp_path / "backup")
    refused = run_naam("restore", "--force", tmp_path / "backup", check=False)
    assert (refused.returncode, "Stop the server" in refused.stderr) == (1, True)


def test_damaged_database_is_reported_and_replaced_by_restore(context, add_sentences, tmp_path):
    add_sentences("มะลิ")
    backups.create_backup(context.workspace, tmp_path / "backup")
    (directory := tmp_path / "broken").mkdir()
    (directory / "naam.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match="naam restore"):
        Workspace(directory, "")
    backups.restore_backup(Workspace(directory, "", migrate=False), tmp_path / "backup", overwrite=True)
    assert len(read_records(Workspace(directory, ""))) == 1


def test_newer_schema_is_rejected_without_writing(tmp_path):
    Workspace(tmp_path, "").close()
    with closing(sqlite3.connect(tmp_path / "naam.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (tmp_path / "naam.db").read_bytes()
    with pytest.raises(StorageError, match="newer release"):
        Workspace(tmp_path, "")
    assert (tmp_path / "naam.db").read_bytes() == before


@pytest.fixture
def install_migration(tmp_path, monkeypatch):
    """`install_migration(code)` installs a further migration."""

    def install(code):
        latest, directory = schema_migration.list_schema_versions()[-1], tmp_path / "migrations"
        shutil.copytree(schema_migration.MIGRATIONS, directory)
        head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = '8000', '{latest}'\n"
        (directory / "versions" / "8000_next.py").write_text(f"{head}def upgrade():\n    {code}\n", "utf-8")
        monkeypatch.setattr(schema_migration, "MIGRATIONS", directory)

    return install


def test_migration_writes_backup_and_keeps_rows(context, add_sentences, install_migration, tmp_path):
    add_sentences(Record("มะลิไปน่าน", SPANS, "done"))
    # On SQLite this rebuilds the table that every other one cascades from.
    install_migration("with op.batch_alter_table('projects') as table: table.alter_column('settings', nullable=True)")
    upgraded = Workspace(context.workspace.directory)
    assert (schema_migration.get_schema_version(upgraded.database), read_records(upgraded)[0].spans) == ("8000", SPANS)
    (backup,) = (upgraded.directory / "backups").iterdir()
    assert read_records(restore_workspace(backup, tmp_path / "copy"))[0].spans == SPANS
    upgraded.close()


def test_failed_migration_is_rolled_back(context, add_sentences, install_migration):
    add_sentences(Record("มะลิไปน่าน", SPANS, "done"))
    before = schema_migration.get_schema_version(context.workspace.database)
    install_migration("op.drop_table('revisions'); 1 / 0")
    with pytest.raises(ZeroDivisionError):
        Workspace(context.workspace.directory)
    assert (
        schema_migration.get_schema_version(context.workspace.database),
        read_records(context.workspace)[0].spans,
    ) == (before, SPANS)


def test_restore_is_refused_during_an_import(context, run_naam, tmp_path):
    backups.create_backup(context.workspace, tmp_path / "backup")
    results = []

    def generate_records():
        yield Record("มะลิ")
        results.append(run_naam("restore", "--force", tmp_path / "backup", check=False))
        yield Record("น่าน")

    ingestion.store_records(context, generate_records())
    assert (results[0].returncode, "Another command or job" in results[0].stderr) == (1, True)
    assert len(read_records(context.workspace)) == 2
    context.workspace.close()
    run_naam("restore", "--force", tmp_path / "backup")
    assert read_records(context.workspace) == []
