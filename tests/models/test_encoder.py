"""On the real default encoder, which the first run downloads."""

import json
import shutil
import subprocess
import sys
import time

import pytest

from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.learning import serialization
from webapp.learning.embeddings import transformer
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER
from webapp.learning.embeddings.transformer import TransformerEncoder
from webapp.learning.model import ProjectModel
from webapp.services.annotation import queue
from webapp.services.experiments import simulation
from webapp.services.jobs import jobs
from webapp.services.models import (
    embedding_prefetch,
    encoder,
    model_manager,
    model_training,
    model_versions,
    pre_annotation,
)
from webapp.services.models.model_versions import TrainingConfig

pytest.importorskip("transformers", reason="NO encoder extra, so the encoder is UNTESTED")

WITH_ENCODER = TrainingConfig(encoder=DEFAULT_ENCODER)
# Only its context shows that the country stands for a government.
METONYM = "ญี่ปุ่นประกาศคว่ำบาตรและเรียกร้องให้หยุดยิงทันที"
PLAIN = "นางมะลิ ใจงาม เดินทางไปจังหวัดน่าน"


def predict_spans(context, text):
    return [span.without_details() for span in pre_annotation.pre_annotate(context, text).suggestions]


def get_crf_confidence():
    return pytest.approx(serialization.load_pretrained_tagger().predict([METONYM])[0][0].confidence, abs=1e-4)


def has_embeddings(context, text):
    with model_manager.acquire_online_model(context) as online:
        return online.model.embedding_cache.contains(text)


def wait_for_prefetch_job(context):
    for _ in range(1200):
        model_manager.schedule_background_work(context)
        if (recent_jobs := jobs.list_recent_jobs(context, embedding_prefetch.JOB_KIND)) and recent_jobs[
            0
        ].state != "running":
            return recent_jobs[0]
        time.sleep(0.1)
    raise AssertionError("the job never finished")


def test_encoder_suggests_before_any_save_and_job_encodes_later_imports(context, add_sentences, monkeypatch):
    monkeypatch.setattr(embedding_prefetch, "POLL_INTERVAL_SECONDS", 0)
    add_sentences(PLAIN)
    model_training.run_retraining(context, WITH_ENCODER, ignore_progress)
    assert has_embeddings(context, PLAIN)
    add_sentences(METONYM)
    assert not has_embeddings(context, METONYM)
    assert predict_spans(context, PLAIN) == [Span(0, 13, "P"), Span(23, 34, "L")]
    job = wait_for_prefetch_job(context)
    assert (job.state, job.result) == ("done", {"sentences": 1})
    (span,) = pre_annotation.pre_annotate(context, METONYM).suggestions
    assert span.without_details() == Span(0, 7, "LO") and span.confidence != get_crf_confidence()


def test_server_suggests_without_pytorch_with_or_without_embeddings(context, add_sentences):
    add_sentences(METONYM)
    model_training.run_retraining(context, WITH_ENCODER, ignore_progress)
    script = """
import json, sys, pathlib
import webapp.web.app
from webapp.services.accounts.accounts import get_or_create_owner
from webapp.services.models.pre_annotation import pre_annotate
from webapp.services.projects.context import open_project
from webapp.services.workspace.workspace import Workspace
workspace = Workspace(pathlib.Path(sys.argv[1]))
webapp.web.app.create_app(workspace)
context = open_project(workspace, get_or_create_owner(workspace), "default")
print([[span.type for span in pre_annotate(context, text).suggestions] for text in json.loads(sys.argv[2])])
print("torch" in sys.modules)
"""
    command = [sys.executable, "-c", script, context.workspace.directory, json.dumps([METONYM, PLAIN])]
    assert subprocess.check_output(command, text=True).splitlines() == ["[['LO'], ['P', 'L']]", "False"]


def test_active_order_chooses_among_sentences_with_embeddings(context, add_sentences):
    encoded = add_sentences(*(f"วันที่ {day} ฝนตก" for day in range(30)))
    model_training.run_retraining(context, WITH_ENCODER, ignore_progress)
    add_sentences(*(f"ซูลาเวกา {number} พบโคลินดา" for number in range(30)))
    assert queue.lease_next_sentence(context, "active") in encoded


def test_prefetch_encodes_only_upcoming_sentences_of_each_order(context, add_sentences, monkeypatch):
    texts = [f"ข่าวที่ {number}" for number in range(40)]
    add_sentences(*texts)
    monkeypatch.setattr(embedding_prefetch, "PREFETCH_SIZE", 3)
    monkeypatch.setattr(embedding_prefetch, "CANDIDATE_PREFETCH_SIZE", 2)
    model_training.run_retraining(context, WITH_ENCODER, ignore_progress)
    cached = [text for text in texts if has_embeddings(context, text)]
    assert cached[:3] == texts[:3]
    assert 3 < len(cached) <= 8


def test_downloaded_model_tags_with_encoder_and_caches_nothing(context, add_sentences, run_naam, tmp_path):
    add_sentences(Record(PLAIN, [Span(0, 13, "P"), Span(23, 34, "L")], "done"))
    model_training.run_retraining(context, WITH_ENCODER, ignore_progress)
    (file := tmp_path / "model.naam").write_bytes(model_versions.get_model_file(context, 1))
    shutil.rmtree(cache := context.workspace.ensure_subdirectory("vectors"))
    (span,) = json.loads(run_naam("tag", "--model", file, input=METONYM).stdout)["spans"]
    assert (span["start"], span["end"], span["type"]) == (0, 7, "LO")
    assert span["confidence"] != get_crf_confidence()
    assert not cache.exists()

    model = ProjectModel.load(file)
    model.add_encoder(model.encoder_spec._replace(fingerprint="other"), lambda texts: [None] * len(texts))
    with pytest.raises(InvalidError, match="has changed since this model was trained"):
        encoder.use_uncached_embeddings(model)


def test_simulation_uses_encoder_with_and_without_pretraining(monkeypatch):
    gold, encoded, encode = [Record(METONYM, [Span(0, 7, "LO")], "done")], [], TransformerEncoder.encode
    monkeypatch.setattr(TransformerEncoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    assert simulation.simulate_annotation(gold, WITH_ENCODER).total.corrections == 0
    assert (
        simulation.simulate_annotation(
            gold, TrainingConfig(use_pretrained=False, encoder=DEFAULT_ENCODER)
        ).total.corrections
        == 1
    )
    assert encoded == [METONYM, METONYM]


def test_missing_encoder_adds_no_version(context, tmp_path):
    with pytest.raises(InvalidError, match="could not be loaded"):
        model_training.run_retraining(context, TrainingConfig(encoder=str(tmp_path / "missing")), ignore_progress)
    assert model_versions.list_model_versions(context) == []


def test_missing_extra_error_names_install_command(context, monkeypatch):
    monkeypatch.setattr(transformer, "find_spec", lambda name: None)
    with pytest.raises(InvalidError, match=r"uv run tasks\.py install encoder"):
        model_training.start_retraining(context, WITH_ENCODER)
