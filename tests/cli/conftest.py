"""Fixtures that run commands in-process, on a real database."""

import json
from itertools import count

import pytest
from click.testing import CliRunner

from webapp import cli


@pytest.fixture
def invoke_cli(workspace):
    """Return a function that runs `naam` in-process and asserts its `exit_code`."""

    def invoke(*arguments, exit_code=0):
        result = CliRunner().invoke(cli.naam, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return invoke


class ImportedProject:
    """A project created by `naam import`, with that command's stderr."""

    def __init__(self, invoke_cli, project, stderr):
        self.invoke_cli, self.project, self.stderr = invoke_cli, project, stderr

    def export(self, *options):
        return self.invoke_cli("export", "--project", self.project, *options)

    def export_all_bytes(self, format_name, *options):
        return self.export("--format", format_name, "--status", "all", *options).stdout_bytes

    @property
    def rows(self):
        return list(map(json.loads, self.export_all_bytes("jsonl").splitlines()))

    @property
    def sentences(self):
        """Return each sentence as (text, [(start, end, type), ...])."""
        return [
            (row["text"], [(span["start"], span["end"], span["type"]) for span in row["spans"]]) for row in self.rows
        ]

    @property
    def statuses(self):
        return [row["status"] for row in self.rows]


@pytest.fixture
def import_file(invoke_cli, tmp_path):
    """Return a function that imports `files`, a mapping of file name to str or bytes, into a new project."""
    counter = count(1)

    def import_files(files, *options, exit_code=0):
        (directory := tmp_path / f"files-{next(counter)}").mkdir()
        for name, data in files.items():
            (directory / name).write_bytes(data.encode() if isinstance(data, str) else data)
        result = invoke_cli(
            "import", *(directory / name for name in files), "--project", directory.name, *options, exit_code=exit_code
        )
        return ImportedProject(invoke_cli, directory.name, result.stderr)

    return import_files
