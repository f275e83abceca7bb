"""Training and serving in unusual environments, and with more entity types than a model can learn."""

import json
import os
import subprocess
import sys

import pytest

from tests.learning.invented import create_invented_records
from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import Span
from webapp.learning.embeddings import transformer
from webapp.learning.embeddings.subwords import EncoderSpec
from webapp.learning.model import MAX_MODEL_TYPES, ProjectModel
from webapp.services.models import checkpoints, encoder, model_manager, pre_annotation, project_deletion

MEASURE_PEAK_MEMORY = """
from pathlib import Path
from webapp.domain.spans import Span
from webapp.learning.examples import TrainingExample
from webapp.learning.model import ExampleChange, ProjectModel

model, types = ProjectModel.load_pretrained(), [f"T{index}" for index in range(150)]
for index, entity_type in enumerate(types):
    model.update(ExampleChange(index, None, TrainingExample(f"มะลิ {index} ไปดอยเมฆ", (Span(0, 4, entity_type),))))
print(len(model.find_omitted_types(types)), Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_online_learning_of_150_types_stays_under_300_mb():
    omitted_count, peak_kb = map(int, subprocess.check_output([sys.executable, "-c", MEASURE_PEAK_MEMORY]).split())
    assert omitted_count == 150 + len(ENTITY_TYPES) - MAX_MODEL_TYPES
    assert peak_kb < 300_000


def test_retrain_keeps_most_frequent_types_and_reports_the_others(context, add_sentences, run_naam, client):
    def create_record(type_index, suffix):
        text = f"code{chr(97 + type_index % 26)}{chr(97 + type_index // 26)} {suffix}"
        return Record(text, [Span(0, 6, f"T{type_index}")], "done")

    add_sentences(
        *(create_record(index, "มา") for index in range(58)), *(create_record(index, "ไป") for index in range(3, 58))
    )
    result = run_naam("train", "--json")
    assert json.loads(result.stdout)["omitted_types"] == ["T0", "T1", "T2"]
    assert "the rarest were left out: T0, T1, T2\n" in result.stderr
    assert "never suggested: T0, T1, T2</p>" in client.get(f"/projects/{context.project.name}/models").text
    record = create_record(57, "ไป")
    assert [
        span.without_details() for span in pre_annotation.pre_annotate(context.reload(), record.text).suggestions
    ] == record.spans


def test_retrain_works_with_thai_temporary_directory_and_non_utf8_locale(add_sentences, run_naam, tmp_path):
    add_sentences(*create_invented_records(5))
    (temporary_directory := tmp_path / "มะลิ").mkdir()
    environment = {"TMPDIR": str(temporary_directory), "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert json.loads(run_naam("train", "--json", env=os.environ | environment).stdout)["sentences"] == 5
    assert list(temporary_directory.iterdir()) == []


def test_choosing_encoder_without_pytorch_shows_install_command_on_models_page(context, client, monkeypatch):
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    url = f"/projects/{context.project.name}/models"
    response = client.post(url, data={"use_encoder": "on"}, follow_redirects=True)
    assert (response.status_code, response.request.path) == (200, url)
    assert "uv run tasks.py install encoder" in response.text


def test_checkpoint_written_after_project_deletion_is_removed(context):
    project_deletion.delete_project(context)
    checkpoints.save_checkpoint(context, ProjectModel.load_pretrained(), "origin", 0)
    assert list(context.workspace.ensure_subdirectory("checkpoints").iterdir()) == []


def test_unload_project_unloads_its_model(context):
    with model_manager.acquire_online_model(context) as model:
        assert model.is_loaded
    model_manager.get_model_manager(context.workspace).unload_project(context.project.id)
    assert not model.is_loaded


def test_cached_embedding_file_name_starts_with_project_id(context):
    encoder.get_embedding_cache(context, EncoderSpec("name", "0123", False, 4)).put("มะลิ", None)
    (path,) = context.workspace.ensure_subdirectory("vectors").iterdir()
    assert path.name.startswith(f"{context.project.id}-")
