"""Signals, kills, and several processes on one SQLite database."""

import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
import requests
import sqlalchemy as sa

from webapp.db import backup_files
from webapp.db.locks import hold_write_lock
from webapp.errors import InvalidError, StorageError
from webapp.services.accounts import accounts
from webapp.services.corpus import corpus
from webapp.services.projects.context import open_project
from webapp.services.workspace import backups
from webapp.services.workspace.workspace import Workspace

POSIX_ONLY = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
SPANS = [{"start": 0, "end": 4, "type": "P"}]
# Runs a real command, which pauses after the named function returns until the process is signalled.
PAUSE_SCRIPT = """
import pkgutil, sys, time
from webapp import cli
owner, name = pkgutil.resolve_name(sys.argv.pop(1)), sys.argv.pop(1)
original = getattr(owner, name)
def call_then_pause(*arguments, **options):
    original(*arguments, **options)
    print("paused", flush=True)
    time.sleep(600)
setattr(owner, name, call_then_pause)
cli.main()
"""


@contextmanager
def run_until(owner_name, function_name, *arguments):
    command = [sys.executable, "-c", PAUSE_SCRIPT, owner_name, function_name, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().strip() == b"paused"
            yield process
        finally:
            process.kill()


def count_restored_sentences(path, data_directory):
    with closing(Workspace(data_directory, "", migrate=False)) as workspace:
        backups.restore_backup(workspace, path)
        return len(
            list(corpus.iter_records(open_project(workspace, accounts.get_or_create_owner(workspace), "default")))
        )


@pytest.fixture
def server_with_saves(context, add_sentences, start_server):
    """A server that has acknowledged 20 saves, and is the only process with the database open."""
    sentence_ids = add_sentences(*(f"มะลิไปน่านครั้งที่ {index}" for index in range(20)))
    headers = {"Authorization": f"Bearer {accounts.create_token(context.workspace, context.user)}"}
    context.workspace.close()
    # A shell starts a background process with SIGINT ignored.
    server = start_server(
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)]
    )
    with requests.Session() as session:
        for sentence_id in sentence_ids:
            url = f"{server.url}/api/projects/default/sentences/{sentence_id}"
            assert session.put(url, json={"version": 0, "spans": SPANS}, headers=headers).ok
        yield server


@POSIX_ONLY
@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGTERM", "SIGINT"])
def test_signal_leaves_every_save_in_the_database_file(server_with_saves, workspace, signal_name, tmp_path):
    server_with_saves.process.send_signal(signal.Signals[signal_name])
    assert server_with_saves.process.wait(120) == 0
    shutil.copyfile(workspace.directory / "naam.db", tmp_path / "copy.db")
    assert count_restored_sentences(tmp_path / "copy.db", tmp_path / "restored") == 20


@POSIX_ONLY
def test_restore_refuses_a_copy_without_its_wal(server_with_saves, workspace, tmp_path):
    server_with_saves.process.kill()
    server_with_saves.process.wait()
    shutil.copyfile(workspace.directory / "naam.db", tmp_path / "copy.db")
    with pytest.raises(InvalidError, match=r"copy\.db-wal"):
        count_restored_sentences(tmp_path / "copy.db", tmp_path / "restored")
    shutil.copyfile(workspace.directory / "naam.db-wal", tmp_path / "copy.db-wal")
    assert count_restored_sentences(tmp_path / "copy.db", tmp_path / "restored") == 20


@POSIX_ONLY
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL"])
def test_interrupted_import_returns_its_space(context, signal_name, tmp_path):
    context.workspace.close()
    database_path = context.workspace.directory / "naam.db"
    size_before = database_path.stat().st_size
    (path := tmp_path / "news.txt").write_text("".join(f"มะลิไปน่านครั้งที่ {n}\n" for n in range(3000)), "utf-8")
    with run_until("webapp.services.corpus.ingestion:_Importer", "_flush", "import", "--whole-lines", path) as process:
        process.send_signal(signal.Signals[signal_name])
        process.wait(120)
    if signal_name == "SIGKILL":
        assert backup_files.get_wal_path(database_path).stat().st_size > 300_000
        Workspace(context.workspace.directory).close()
    assert database_path.stat().st_size < size_before + 50_000
    assert not backup_files.get_wal_path(database_path).exists()


@pytest.mark.parametrize(("function_name", "command"), [("seal_backup", "backup"), ("unpack_backup", "restore")])
def test_next_command_removes_the_copy_of_a_killed_one(context, function_name, command, tmp_path):
    backups.create_backup(context.workspace, path := tmp_path / "good.naam")
    context.workspace.close()
    with run_until("webapp.db.backup_files", function_name, command, "--force", path):
        Workspace(context.workspace.directory, migrate=False).close()
        assert len(list(tmp_path.rglob(".naam-*/naam.db"))) == 1, "the copy of a running command must stay"
    Workspace(context.workspace.directory).close()
    assert list(tmp_path.rglob(".naam-*")) == []


def test_write_lock_covers_the_commit_and_its_checkpoint(workspace):
    """SQLite checkpoints inside the COMMIT call, and the connection returns to the pool only after that."""
    observations = []

    def record_lock_state(*_arguments):
        try:
            with hold_write_lock(workspace.directory / "locks" / "write.lock", timeout=0):
                observations.append("free")
        except StorageError:
            observations.append("held")

    sa.event.listen(workspace.database.engine, "checkin", record_lock_state)
    workspace.get_secret_key()
    workspace.database.checkpoint()
    workspace.database.execute_autocommit("VACUUM")
    with workspace.read():
        pass
    assert observations == ["held", "held", "held", "free"]


def test_connections_flush_the_drive_cache_on_macos(workspace):
    with workspace.write() as connection:
        settings = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("fullfsync", "synchronous")]
    assert settings == [1, 2]
