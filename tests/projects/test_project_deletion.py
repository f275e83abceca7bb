"""After a project is deleted, no file of the data directory holds its text."""

import lzma
import sqlite3
import threading
import zipfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest

from webapp.db.queries import erasure
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.errors import StorageError
from webapp.services.accounts import accounts
from webapp.services.annotation import sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus, ingestion
from webapp.services.import_export import uploads
from webapp.services.models import model_manager, online_model, project_deletion
from webapp.services.projects import projects
from webapp.services.projects.context import list_project_contexts
from webapp.services.releases import releases
from webapp.services.workspace.workspace import Workspace

MARKER = "zqxmarker"


def find_files_with_marker(workspace):
    """Search every file's bytes, and the members of zips, such as checkpoints."""
    paths = [path for path in workspace.directory.rglob("*") if path.is_file()]
    return {path.relative_to(workspace.directory).parts[0] for path in paths if MARKER.encode() in read_content(path)}


def read_content(path):
    content = path.read_bytes()
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.fixture
def used_context(context, add_sentences, monkeypatch):
    """A project with saves, a release, an upload and a checkpoint."""
    monkeypatch.setattr(online_model, "CHECKPOINT_INTERVAL", 2)
    for sentence_id in add_sentences(*(f"มะลิไป {MARKER} {index}" for index in range(300)))[:3]:
        sentence_saves.save_annotation(context, sentence_id, AnnotationEdit(0, [Span(0, 4, "P")], note=MARKER))
    releases.create_release(context, "v1", {"description": MARKER})
    uploads.save_upload(context, [("news.txt", BytesIO(MARKER.encode()))])
    with model_manager.acquire_online_model(context, wait=True):
        assert find_files_with_marker(context.workspace) >= {"checkpoints", "uploads"}
    return context


def test_deletion_erases_the_text_and_keeps_other_projects(used_context, client):
    workspace = used_context.workspace
    other = projects.create_project(workspace, used_context.user, "other")
    ingestion.store_records(other, [Record("ฝนตก", [], "done")])
    uploads.save_upload(other, [("kept.txt", BytesIO(b"kept"))])
    assert client.post("/projects/default/settings/delete", data={"name": "default"}).status_code == 302
    assert find_files_with_marker(workspace) == set()
    assert [record.text for record in corpus.iter_records(other)] == ["ฝนตก"]
    assert len(list(workspace.ensure_subdirectory("uploads").iterdir())) == 1


def test_model_thread_writes_no_checkpoint_after_deletion(used_context, add_sentences):
    add_sentences(*(Record(f"มะลิมา {MARKER} {index}", [Span(0, 4, "P")], "done") for index in range(3)))
    with model_manager.acquire_online_model(used_context):
        model_manager.schedule_background_work(used_context)  # the checkpoint thread waits for this lock
        threads = [thread for thread in threading.enumerate() if thread.name == "naam-checkpoint"]
        project_deletion.delete_project(used_context)
    assert threads
    for thread in threads:
        thread.join()
    assert find_files_with_marker(used_context.workspace) == set()


def test_interrupted_erasure_is_reported_and_completed_later(used_context):
    workspace = used_context.workspace
    (obstacle := workspace.directory / "vectors").write_bytes(b"")  # a file in place of the directory: an OSError
    with pytest.raises(StorageError, match="still on the disk"):
        project_deletion.delete_project(used_context)
    assert list_project_contexts(workspace, used_context.user) == []
    obstacle.unlink()
    project_deletion.erase_deleted_projects(workspace)
    assert find_files_with_marker(workspace) == set()


def test_erasure_blocked_by_a_reader_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(erasure, "READER_TIMEOUT_SECONDS", 0)
    with closing(Workspace(tmp_path / "sqlite", "")) as workspace:
        context = projects.create_project(workspace, accounts.get_or_create_owner(workspace), "default")
        ingestion.store_records(context, [Record(MARKER, [], "done")])
        with context.read() as connection:
            connection.exec_driver_sql("SELECT count(*) FROM sentences").scalar_one()  # starts the snapshot
            with pytest.raises(StorageError, match="still reading"):
                project_deletion.delete_project(context)
        project_deletion.erase_deleted_projects(workspace)
        assert find_files_with_marker(workspace) == set()


def test_project_deleted_at_schema_0001_is_erased_after_the_upgrade(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures/released/0.1.0/naam.db.xz"
    (data_directory := tmp_path / "old").mkdir()
    (data_directory / "naam.db").write_bytes(lzma.decompress(fixture.read_bytes()))
    with closing(sqlite3.connect(data_directory / "naam.db", autocommit=True)) as connection:
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF")
        connection.execute("UPDATE sentences SET comment = ? WHERE project_id = 2", [MARKER])
        connection.execute("DELETE FROM projects WHERE id = 2")
    (data_directory / "checkpoints").mkdir()
    (data_directory / "checkpoints/2.naam").write_text(MARKER)
    assert MARKER.encode() in (data_directory / "naam.db").read_bytes()
    with closing(Workspace(data_directory, "")) as workspace:
        project_deletion.erase_deleted_projects(workspace)
        assert find_files_with_marker(workspace) <= {"backups"}
