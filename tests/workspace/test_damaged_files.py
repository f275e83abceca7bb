"""Damage to the database or a backup gives the same corpus, or a refusal that leaves the existing files unchanged."""

import lzma
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from webapp.db.queries import files
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.errors import InvalidError, StorageError
from webapp.services.workspace import backups
from webapp.services.workspace.workspace import Workspace

SECTOR_SIZE = 512
SPANS = [Span(0, 4, "P"), Span(6, 10, "L")]
RELEASED_BACKUP = Path(__file__).parents[1] / "fixtures" / "schemas" / "0001.naam"


@pytest.fixture
def backup_path(context, add_sentences, tmp_path):
    """A backup of a closed corpus that has short rows, rows that span sectors, and overflow pages."""
    records = [Record(f"มะลิไปน่านครั้งที่ {index}", SPANS, "done") for index in range(25)]
    add_sentences(*records, Record("มะลิไปน่าน" * 300, SPANS, "done"), Record("ฝนตก", status="done", note="หมายเหตุ" * 60))
    with context.write() as connection:
        files.store_file(connection, context.project.id, random.Random(0).randbytes(6000))
    backups.create_backup(context.workspace, path := tmp_path / "good.naam")
    context.workspace.close()
    return path


def read_rows(path):
    with closing(sqlite3.connect(path)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {table: connection.execute(f'SELECT * FROM "{table}"').fetchall() for (table,) in tables}


def generate_damaged_copies(content):
    """Yield a label and the content, with each non-empty sector zeroed in turn, then truncated."""
    for offset in range(0, len(content), SECTOR_SIZE):
        if any(sector := content[offset : offset + SECTOR_SIZE]):
            yield f"sector at {offset}", content[:offset] + bytes(len(sector)) + content[offset + SECTOR_SIZE :]
    for size in (0, 1, 100, 4096, len(content) // 2, *(len(content) - cut for cut in (1, 32, 100, 4096, 4096 + 32))):
        yield f"truncated to {size}", content[:size]


def test_backup_of_a_damaged_database_is_identical_or_refused(workspace, backup_path):
    database_path = workspace.directory / "naam.db"
    expected_rows, good_backup = read_rows(backup_path), backup_path.read_bytes()
    refusal_count = 0
    for label, content in generate_damaged_copies(database_path.read_bytes()):
        database_path.write_bytes(content)
        try:
            backups.create_backup(workspace, backup_path, overwrite=True)
        except StorageError:
            refusal_count += 1
            assert backup_path.read_bytes() == good_backup, label
        else:
            assert read_rows(backup_path) == expected_rows, label
            good_backup = backup_path.read_bytes()
        workspace.close()
        assert database_path.read_bytes() == content, label
    assert refusal_count > 100


def test_restore_refuses_every_damaged_backup(workspace, backup_path):
    database_content, content = (workspace.directory / "naam.db").read_bytes(), backup_path.read_bytes()
    without_marker = content[:68] + bytes(4) + content[72:]
    for label, damaged in [*generate_damaged_copies(content), ("no marker", without_marker), ("longer", content * 2)]:
        backup_path.write_bytes(damaged)
        with pytest.raises(InvalidError, match="damaged"):
            backups.restore_backup(workspace, backup_path, overwrite=True)
        assert (workspace.directory / "naam.db").read_bytes() == database_content, label
    assert sorted(path.name for path in workspace.directory.iterdir()) == ["locks", "naam.db"]


def test_restore_checks_the_values_of_a_backup_without_a_checksum(workspace, tmp_path):
    content = lzma.decompress(RELEASED_BACKUP.read_bytes())
    (path := tmp_path / "released.naam").write_bytes(content)
    with closing(sqlite3.connect(path)) as connection:
        (model,) = connection.execute("SELECT content FROM files ORDER BY length(content) DESC").fetchone()
    offset = content.index(model[8000:8016])
    for damaged in (content[:-100], content[:offset] + bytes(16) + content[offset + 16 :]):
        path.write_bytes(damaged)
        with pytest.raises(InvalidError, match="damaged"):
            backups.restore_backup(workspace, path)


def test_unverified_backup_copies_a_damaged_corpus_but_replaces_nothing(context, backup_path, run_naam, tmp_path):
    with context.write() as connection:
        connection.exec_driver_sql("UPDATE files SET content = x'00'")
    assert "damaged (files.content)" in run_naam("backup", tmp_path / "new.naam", check=False).stderr
    assert run_naam("backup", "--no-verify", "--force", backup_path, check=False).returncode == 2
    backups.create_backup(context.workspace, tmp_path / "new.naam", verify=False)
    with closing(Workspace(tmp_path / "copy", "", migrate=False)) as copy:
        backups.restore_backup(copy, tmp_path / "new.naam")
    assert len(read_rows(tmp_path / "copy" / "naam.db")["sentences"]) == 27


def test_empty_database_file_is_reported_and_can_be_restored_over(workspace, backup_path, run_naam, tmp_path):
    (workspace.directory / "naam.db").write_bytes(b"")
    (workspace.directory / "naam.db-wal").write_bytes(b"latest saves")
    for arguments in (["export"], ["backup", tmp_path / "new.naam"], ["serve", "--no-browser", "--port", "0"]):
        result = run_naam(*arguments, check=False, timeout=120)
        assert (result.returncode, f"{workspace.directory / 'naam.db'} is empty" in result.stderr) == (1, True)
    assert (workspace.directory / "naam.db").read_bytes() == b""
    kept_path = backups.restore_backup(workspace, backup_path, overwrite=True)
    assert Path(f"{kept_path}-wal").read_bytes() == b"latest saves"
    assert read_rows(workspace.directory / "naam.db") == read_rows(backup_path)


def test_backup_renamed_to_the_database_becomes_an_ordinary_database(workspace, backup_path, add_sentences, tmp_path):
    shutil.copyfile(backup_path, workspace.directory / "naam.db")
    add_sentences("ต่อ")
    workspace.close()
    with closing(Workspace(tmp_path / "copy", "", migrate=False)) as copy:
        backups.restore_backup(copy, workspace.directory / "naam.db")
    assert len(read_rows(tmp_path / "copy" / "naam.db")["sentences"]) == 28
