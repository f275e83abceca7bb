"""Data stored by a released version opens whole.

`tests/fixtures/released/VERSION` holds a database and a backup that VERSION itself wrote, with retrained CRF and Winnow
models, a release and a team's history. `expected.json` holds that version's own output for each command and API call.
"""

import json
import lzma
from pathlib import Path

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from webapp.cli import naam
from webapp.services.workspace.workspace import Workspace
from webapp.web.app import create_app

VERSION_DIRECTORIES = sorted((Path(__file__).parents[1] / "fixtures" / "released").iterdir())


def run_command(*arguments, input=None):
    result = CliRunner().invoke(naam, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def decompress(source, target):
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(lzma.decompress(source.read_bytes()))
    return target


def open_database(version_directory, data_directory):
    decompress(version_directory / "naam.db.xz", data_directory / "naam.db")


def restore_backup(version_directory, data_directory):
    run_command("restore", decompress(version_directory / "backup.naam.xz", data_directory.parent / "backup.naam"))


@pytest.fixture(params=VERSION_DIRECTORIES, ids=lambda directory: directory.name)
def version_directory(request):
    return request.param


@pytest.mark.parametrize("load", [open_database, restore_backup])
def test_released_data_has_the_same_content_and_predictions(version_directory, load, request, tmp_path):
    expected = json.loads((version_directory / "expected.json").read_bytes())
    if load is restore_backup:
        request.getfixturevalue("workspace").close()  # selects PostgreSQL where the suite runs on it
    load(version_directory, tmp_path / "data")

    for command in expected["commands"]:
        output = run_command(*command["arguments"], input=command["input"])
        documents = [output] if "--json" in command["arguments"] else output.splitlines()
        assert list(map(json.loads, documents)) == command["output"], command["arguments"]

    workspace = Workspace(tmp_path / "data")
    request.addfinalizer(workspace.close)
    with workspace.read() as connection:
        for table, row_count in expected["row_counts"].items():
            assert connection.scalar(sa.select(sa.func.count()).select_from(sa.table(table))) >= row_count, table

    client = create_app(workspace).test_client()
    for call in expected["api_calls"]:
        response = client.get(call["path"], headers={"Authorization": f"Bearer {call['token']}"})
        assert {key: response.json[key] for key in call["response"]} == call["response"], call["path"]
    owner_headers = {"Authorization": f"Bearer {expected['owner_token']}"}
    for path, texts in expected["pages"].items():
        page = client.get(path, headers=owner_headers, follow_redirects=True).text
        assert [text for text in texts if text not in page] == [], path
