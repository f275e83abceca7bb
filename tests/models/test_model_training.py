from dataclasses import replace

import pytest

from tests.learning.invented import create_invented_records
from webapp.db.queries.models import TrainingResult
from webapp.db.tables.work import files
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.domain.states import Role
from webapp.errors import ForbiddenError, InvalidError, NotFoundError, StorageError
from webapp.learning import serialization
from webapp.learning.crf.tagger import hash_sentence
from webapp.learning.evaluation.metrics import MatchCounts
from webapp.learning.examples import TrainingExample
from webapp.learning.model import ProjectModel
from webapp.services.annotation import sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.models import gazetteers, model_manager, model_training, model_versions, pre_annotation
from webapp.services.models.model_versions import TrainingConfig

OUTLIER = Record("ฝนตกหนักมาก", [Span(0, 4, "O")], "done")


def retrain(context, config=TrainingConfig(), **options):  # noqa: B008
    return model_training.run_retraining(context, config, ignore_progress, **options)


def predict_spans(context, text):
    return [span.without_details() for span in pre_annotation.pre_annotate(context, text).suggestions]


def test_retrain_without_done_sentences_raises_and_keeps_model(context, add_sentences):
    add_sentences("นายเมฆ ใจงาม")
    with pytest.raises(InvalidError, match="nothing to train on"):
        model_training.start_retraining(context)
    assert predict_spans(context, "นายเมฆ ใจงาม") == [Span(0, 12, "P")]


def test_retrain_scores_held_out_tenth_and_then_learns_it(context, add_sentences):
    add_sentences(*create_invented_records(120), OUTLIER)
    assert predict_spans(context, OUTLIER.text) == []
    result = retrain(context)
    scores = result["scores"]
    assert (result["sentences"], scores["types"]["ALL"]["f1"], scores["without_starter"]) == (121, 100, False)
    assert 5 <= scores["sentences"] <= 24
    assert model_versions.get_confusion_matrix(context, 1) == {
        ("P", "P"): scores["sentences"],
        ("L", "L"): scores["sentences"],
    }
    assert predict_spans(context, OUTLIER.text) == OUTLIER.spans
    assert all(
        model_manager.load_model_copy(context).was_trained_on(record.text for record in create_invented_records(120))
    )


def test_held_out_labels_do_not_leak_into_score(context, add_sentences):
    """Each sentence has a type of its own that nothing predicts, so only a leak could get many right."""
    types = ["P", "O", "L", "LO", "OL"]
    texts = [f"รหัส {chr(97 + index % 26)}{chr(97 + index // 26)}x มาแล้ว" for index in range(200)]
    add_sentences(*(Record(text, [Span(5, 8, types[index**3 // 7 % 5])], "done") for index, text in enumerate(texts)))
    assert retrain(context, TrainingConfig(use_pretrained=False))["scores"]["types"]["ALL"]["f1"] < 60


def test_pretraining_sentences_are_scored_without_pretrained_model(context, add_sentences, monkeypatch):
    sentence_hashes = {hash_sentence(record.text) for record in create_invented_records(60)}
    monkeypatch.setattr(serialization, "_load_pretraining_sentence_hashes", lambda: sentence_hashes)
    add_sentences(*create_invented_records(60))
    assert retrain(context)["scores"]["without_starter"]
    assert predict_spans(context, "อธิบดีกรมป่าไม้") == [Span(6, 15, "O")]  # the model itself has the starter


def test_retrain_skips_identical_pretraining_examples(context, add_sentences, monkeypatch):
    same, other = create_invented_records(2)
    pretraining_examples = TrainingExample.from_record(same), TrainingExample.from_record(other)._replace(spans=())
    monkeypatch.setattr(
        serialization,
        "_load_pretraining_example_hashes",
        lambda: set(map(serialization.hash_example, pretraining_examples)),
    )
    add_sentences(same, other)
    retrain(context)
    assert model_manager.load_model_copy(context).was_trained_on([same.text, other.text]) == [
        False,
        True,
    ]


def test_significantly_worse_version_is_held_back_until_activated(context, add_sentences):
    clean = create_invented_records(240)
    add_sentences(*clean[:120])
    retrain(context)
    types = ["P", "O", "L", "LO", "OL"]
    noise = [
        replace(
            record,
            text=f"{record.text} {index}",
            spans=[span._replace(type=types[(index**3 // 7 + span.end) % 5]) for span in record.spans],
        )
        for index, record in enumerate(clean)
    ]
    add_sentences(*noise)
    assert not retrain(context)["in_use"]
    assert [(version.in_use, version.held_back) for version in model_versions.list_model_versions(context)] == [
        (False, True),
        (True, False),
    ]
    model_versions.activate_model_version(context, 2)
    assert [(version.in_use, version.held_back) for version in model_versions.list_model_versions(context)] == [
        (True, False),
        (False, False),
    ]


def test_worse_engine_is_held_back_and_page_shows_version_in_use(context, client):
    def add_version(config, correct_count):
        counts = MatchCounts(correct=correct_count, gold=200, suggested=200)
        scores = {"types": {"ALL": counts.to_json()}, "interval": {"low": 0, "high": 100}, "sentences": 100}
        result = TrainingResult(scores=scores | {"by_group": False, "without_starter": False})
        return model_versions.add_model_version(context, config, ProjectModel().to_bytes(), result)

    add_version(TrainingConfig(), 182)
    assert not add_version(TrainingConfig(engine="winnow"), 132).in_use
    page = client.get("/projects/default/models").text
    assert "(F1 66.0 against 91.0)" in page
    assert "Version 1 on held-out sentences" in page
    assert "This version is not the one in use." in client.get("/projects/default/models?version=2").text
    model_versions.activate_model_version(context, 0)
    page = client.get("/projects/default/models").text
    assert [text for text in ("on held-out sentences", "worse than the one in use") if text in page] == []


def test_activating_older_model_replays_later_saves(context, add_sentences):
    add_sentences(*create_invented_records(40), OUTLIER)
    retrain(context)
    sentence_saves.save_annotation(
        context, *add_sentences("วันนี้หมอกขาวยามเช้าเปิดรับสมัครงาน"), AnnotationEdit(0, [Span(6, 20, "O")])
    )
    model_versions.activate_model_version(context, 0)
    assert predict_spans(context, OUTLIER.text) == []
    assert predict_spans(context, "ขอบคุณหมอกขาวยามเช้า") == [Span(6, 20, "O")]


def test_damaged_model_suggests_nothing_reports_error_and_allows_saves(context, add_sentences):
    add_sentences(*create_invented_records(10))
    retrain(context)
    with context.write() as connection:
        content = connection.execute(files.select()).one().content
        connection.execute(files.update().values(content=content[: len(content) // 2]))
    assert predict_spans(context, "นายเมฆ ใจงาม") == []
    assert "version 1 is damaged" in str(pre_annotation.get_model_error(context))
    with pytest.raises(StorageError, match="damaged"):
        model_manager.load_model_copy(context)
    sentence_saves.save_annotation(context, *add_sentences("มะลิไปน่าน"), AnnotationEdit(0, [Span(0, 4, "P")]))
    assert corpus.count_sentences(context) == 11
    retrain(context)
    assert (pre_annotation.get_model_error(context), predict_spans(context, "นายเมฆ ใจงาม")) == (
        None,
        [Span(0, 12, "P")],
    )


def test_expired_versions_keep_scores_and_lose_files(context):
    for _ in range(model_versions.MAX_STORED_MODEL_FILES + 1):
        model_versions.add_model_version(context, TrainingConfig(), b"model")
    assert [version.has_file for version in model_versions.list_model_versions(context)] == [
        True
    ] * model_versions.MAX_STORED_MODEL_FILES + [False]
    with pytest.raises(NotFoundError, match="too old"):
        model_versions.activate_model_version(context, 1)


def test_winnow_engine_makes_the_suggestions(context, add_sentences):
    add_sentences(*create_invented_records(60))
    assert retrain(context, TrainingConfig(engine="winnow"))["in_use"]
    text = "นายหมอก ทองดี ไปเที่ยวจังหวัดน่าน"
    model = model_manager.load_model_copy(context)
    assert model.engine == "winnow"
    assert pre_annotation.pre_annotate(context, text).suggestions == model.predict([text])[0] != []


@pytest.mark.parametrize(
    ("role", "call_service"),
    [
        (Role.ANNOTATOR, model_training.start_retraining),
        (Role.ANNOTATOR, retrain),
        (Role.ANNOTATOR, lambda context: model_training.train_winnow_model(context, ignore_progress)),
        (Role.ANNOTATOR, lambda context: model_versions.get_model_file(context, 1)),
        (Role.ANNOTATOR, lambda context: gazetteers.export_gazetteer(context, "places")),
        (Role.REVIEWER, lambda context: model_versions.activate_model_version(context, 0)),
        (Role.REVIEWER, lambda context: gazetteers.update_gazetteer(context, "places", add=["ดอยเมฆ"])),
        (Role.REVIEWER, lambda context: gazetteers.restore_seed_entries(context, "places")),
        (Role.REVIEWER, lambda context: gazetteers.undo_edit(context, "places", 1)),
    ],
)
def test_service_refuses_insufficient_role(context, role, call_service):
    with pytest.raises(ForbiddenError):
        call_service(replace(context, role=role))


def test_models_pages_render_version_confusion_examples_and_gazetteer_edit(context, add_sentences, client):
    add_sentences(*create_invented_records(60))
    retrain(context)
    overview = client.get("/projects/default/models?version=1").text
    assert "CRF + starter" in overview
    assert "Finished sentences: 60." in overview
    assert "/models/1/examples?marked=P&amp;taken=P" in overview
    assert "จังหวัด" in client.get("/projects/default/models/1/examples?marked=L&taken=L").text
    url = "/projects/default/gazetteers/edit?kind=places"
    page = client.post(url, data={"add": "ดอยเมฆ", "remove": ["น่าน", "ระนอง"]}, follow_redirects=True).text
    assert "Entries added: 1. Removed: 2." in page
