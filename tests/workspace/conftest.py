"""Fixtures for faults of SQLite files and of the disk. These tests use SQLite even where the suite uses PostgreSQL."""

import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from webapp.services.workspace.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "data", "")
    yield workspace
    workspace.close()


class SmallDisk:
    """A tmpfs at `mount_point`, in a user namespace, so that mounting it needs no privileges."""

    def __init__(self, mount_point, process_id):
        self.mount_point = mount_point
        self.external_path = Path(f"/proc/{process_id}/root{mount_point}")  # as the test process reaches it
        self._prefix = ["nsenter", f"--target={process_id}", "--user", "--mount", "--preserve-credentials", "--wd"]

    def run_naam(self, *arguments):
        command = [*self._prefix, sys.executable, "-m", "webapp", *arguments, "--data", self.mount_point / "data"]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def fill(self):
        with (self.external_path / "filler").open("wb", buffering=0) as file, suppress(OSError):
            while file.write(b"x" * 4096):
                pass

    def remount_read_only(self):
        subprocess.run([*self._prefix, "mount", "-o", "remount,ro,bind", self.mount_point], check=True)

    def get_used_bytes(self):
        return sum(path.stat().st_size for path in self.external_path.rglob("*") if path.is_file())


@pytest.fixture
def small_disk(tmp_path):
    if sys.platform != "linux":
        pytest.skip("a small file system needs Linux namespaces")
    (mount_point := tmp_path / "disk").mkdir()
    script = f"mount -t tmpfs -o size=8m tmpfs {shlex.quote(str(mount_point))} && echo mounted && cat"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            pytest.skip("this kernel does not allow user namespaces")
        yield SmallDisk(mount_point, process.pid)
