import json
import shutil

import pytest

from webapp.domain.records import Record


@pytest.fixture
def disk(small_disk, workspace, add_sentences):
    """The small disk, with a corpus of one finished sentence in `data`."""
    add_sentences(Record("มะลิไปน่าน", status="done"))
    workspace.close()
    shutil.copytree(workspace.directory, small_disk.external_path / "data")
    return small_disk


def parse_texts(jsonl):
    return [json.loads(line)["text"] for line in jsonl.splitlines()]


@pytest.mark.parametrize("fault", ["fill", "remount_read_only"])
def test_backup_and_export_work_from_an_unwritable_disk(disk, fault, run_naam, tmp_path):
    (output_directory := tmp_path / "output").mkdir()
    getattr(disk, fault)()
    for arguments in (["backup", output_directory / "a.naam"], ["export", "-o", output_directory / "a.jsonl"]):
        result = disk.run_naam(*arguments)
        assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in output_directory.iterdir()) == ["a.jsonl", "a.naam"]
    assert parse_texts((output_directory / "a.jsonl").read_text("utf-8")) == ["มะลิไปน่าน"]
    run_naam("restore", "--force", output_directory / "a.naam")
    assert parse_texts(run_naam("export").stdout) == ["มะลิไปน่าน"]


def test_import_that_fills_the_disk_returns_the_space(disk, tmp_path):
    used_bytes = disk.get_used_bytes()
    (path := tmp_path / "large.txt").write_text("".join(f"มะลิไปน่านครั้งที่ {n}\n" for n in range(40_000)), "utf-8")
    result = disk.run_naam("import", "--whole-lines", path)
    assert (result.returncode, "disk is full" in result.stderr) == (1, True)
    assert disk.get_used_bytes() < used_bytes + 50_000
    path.write_text("ฝนตก\n", "utf-8")
    assert disk.run_naam("import", path).returncode == 0
    assert parse_texts(disk.run_naam("export", "--status", "all").stdout) == ["มะลิไปน่าน", "ฝนตก"]
