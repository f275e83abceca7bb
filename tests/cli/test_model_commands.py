import json

import pytest

from tests.learning.invented import create_invented_records
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.learning import serialization
from webapp.learning.model import ProjectModel
from webapp.services.models import batch_prediction, model_versions


@pytest.fixture
def write_gold_file(tmp_path):
    def write(records):
        lines = (
            json.dumps({"text": record.text, "spans": [span.to_json() for span in record.spans]}) for record in records
        )
        (path := tmp_path / "gold.jsonl").write_text("\n".join(lines), encoding="utf-8")
        return path

    return write


def parse_spans(line):
    return [(span["start"], span["end"], span["type"]) for span in json.loads(line)["spans"]]


def test_tag_uses_pretrained_model_without_project(run_naam):
    first, second = run_naam("tag", input="🐘นายเมฆ ใจงาม ไปจังหวัดน่าน\r\nฝนตก\r\n").stdout.splitlines()
    assert (parse_spans(first), parse_spans(second)) == ([(1, 13, "P"), (16, 27, "L")], [])
    assert json.loads(first)["status"] == "suggested"


def test_tag_writes_predictions_as_spans_in_conll(run_naam):
    assert run_naam("tag", "--format", "conll", input="ไปจังหวัดน่าน").stdout.split()[-2:] == ["น่าน", "I-LOC"]


def test_trained_model_evaluates_and_tags_from_file(run_naam, context, add_sentences, write_gold_file, tmp_path):
    unusual_record = Record("ฝนตกหนักมาก", [Span(0, 4, "O")], "done")
    add_sentences(*create_invented_records(60), unusual_record)
    assert "ALL" in run_naam("train", "--no-starter").stdout

    result = run_naam("evaluate", write_gold_file(create_invented_records(70)), "--json")
    assert json.loads(result.stdout)["ALL"] | {"f1": 100, "gold": 20} == json.loads(result.stdout)["ALL"]
    assert "has learned from them: 60" in result.stderr
    assert "would flatter" in run_naam("evaluate", write_gold_file(create_invented_records(5)), check=False).stderr

    (model := tmp_path / "model.naam").write_bytes(model_versions.get_model_file(context, 1))
    assert parse_spans(
        run_naam("tag", "--model", model, "--data", tmp_path / "other", input=unusual_record.text).stdout
    ) == [(0, 4, "O")]
    model.write_bytes(model.read_bytes()[:5000])
    failed = run_naam("tag", "--model", model, input=unusual_record.text, check=False)
    assert (failed.returncode, failed.stdout, "is damaged" in failed.stderr) == (1, "", True)


def test_train_without_finished_sentences_fails(run_naam, context):
    failed = run_naam("train", check=False)
    assert (failed.returncode, "nothing to train on" in failed.stderr) == (1, True)


def test_simulate_counts_one_correction_for_recurring_entity(run_naam, write_gold_file):
    records = [Record(f"วันนี้หมอกขาวยามเช้าเปิดรับ {n} คน", [Span(6, 20, "CLUB")]) for n in range(6)]
    result = json.loads(run_naam("simulate", write_gold_file(records), "--no-starter", "--json").stdout)
    assert (result["corrections"], result["names"], result["starter"]) == (1, 6, False)


def test_parallel_tagging_matches_serial(monkeypatch):
    monkeypatch.setattr(batch_prediction, "BATCH_CHARACTERS", 100)
    model = ProjectModel(serialization.load_pretrained_tagger())
    serial, parallel = (
        [record.suggestions for record in batch_prediction.tag_records(model, create_invented_records(100), jobs)]
        for jobs in (1, 2)
    )
    assert serial == parallel and all(serial)
