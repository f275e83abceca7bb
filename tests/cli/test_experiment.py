import json
from dataclasses import replace

from tests.sample_news import make_news, make_record


def test_patterns_experiment_is_deterministic_across_worker_counts(run_naam, add_sentences):
    add_sentences(*make_news())
    serial_output, parallel_output = (
        run_naam("experiment", "patterns", "--folds", 2, "--json", "--workers", n).stdout for n in (1, 2)
    )
    results = json.loads(serial_output)
    assert serial_output == parallel_output
    assert list(results["patterns"]["2"]) == ["ALL", "PER", "ORG", "LOC"]
    assert list(results["patterns"]["5"]) == ["ALL", "P", "O", "L", "LO", "OL"]
    assert all(scores["ALL"]["gold"] == 100 and scores["ALL"]["f1"] > 90 for scores in results["patterns"].values())
    assert results["published"]["4"]["ALL"] == {"precision": 85.37, "recall": 77.64, "f1": 81.3}


def test_winnow_experiment_reports_metrics_for_train_and_test(run_naam, add_sentences):
    add_sentences(*make_news())
    results = json.loads(run_naam("experiment", "winnow", "--json").stdout)
    assert (results["corpus"]["train"], results["corpus"]["test"]) == (48, 12)
    assert all({"candidate_recall", "type_accuracy", "f1"} < set(results["paper"][side]) for side in ("train", "test"))
    assert results["extended"]["test"]["type_accuracy"] == 100
    recalls = [row["candidate_recall"] for row in results["coverage"]]
    assert recalls == sorted(recalls) and recalls[0] < recalls[-1] == 100


def test_single_test_document_gives_nonzero_interval_and_warning(run_naam, add_sentences):
    records = make_news()
    records[-1] = replace(records[-1], spans=[span._replace(end=span.end - 1) for span in records[-1].spans])
    add_sentences(*(replace(record, document=str(index // 12)) for index, record in enumerate(records)))
    result = run_naam("experiment", "winnow", "--json")
    results = json.loads(result.stdout)
    assert results["corpus"]["groups"] == 1 and "Fewer than ten documents" in result.stderr
    assert results["extended"]["test"]["interval"]["low"] < results["extended"]["test"]["interval"]["high"]


def test_experiment_without_finished_sentences_fails(run_naam, add_sentences):
    add_sentences("มะลิไปน่าน")
    result = run_naam("experiment", "winnow", check=False)
    assert result.returncode and "at least 5 different finished sentences" in result.stderr


def test_evaluate_scores_winnow_on_five_types(run_naam, add_sentences, tmp_path):
    def make_metonym_record(location, day):
        return make_record((location, "LO"), f"แถลงข่าวครั้งที่ {day}")

    add_sentences(
        *make_news(), *(make_metonym_record(location, day) for location in ("น่าน", "สตูล") for day in range(6))
    )
    gold = make_metonym_record("สตูล", 40)
    line = {"text": gold.text, "spans": [span.to_json() for span in gold.spans]}
    (path := tmp_path / "gold.jsonl").write_text(json.dumps(line))
    assert json.loads(run_naam("evaluate", path, "--engine", "winnow", "--json").stdout)["LO"]["f1"] == 100
