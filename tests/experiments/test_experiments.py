import io
import zipfile
from dataclasses import replace

import pytest

from tests.sample_news import make_news, make_record
from webapp.domain.records import Record
from webapp.errors import ForbiddenError, NotFoundError
from webapp.learning.evaluation.resampling import assign_folds
from webapp.learning.experiments import answer_patterns as patterns
from webapp.services.experiments import experiment_tables, experiments
from webapp.services.experiments.experiments import Experiment
from webapp.services.jobs import jobs
from webapp.services.models import gazetteers
from webapp.services.releases import releases

URL = "/projects/default/experiments"


@pytest.fixture
def get_sampled_records(context, monkeypatch):
    """Return a function that gives the records which the patterns experiment would cross-validate."""

    def get_records(**options):
        monkeypatch.setattr(
            patterns, "run_patterns_experiment", lambda records, *_, **__: {"corpus": {"records": records}}
        )
        return experiments.run_patterns_job(context, experiments.build_experiment_options(**options), None)["figures"][
            "corpus"
        ]["records"]

    return get_records


def test_duplicate_is_in_the_fold_of_its_first_occurrence(add_sentences, get_sampled_records):
    sentences = make_news(30)
    add_sentences(*sentences, replace(sentences[0], document="news-4"))
    folds = assign_folds(get_sampled_records(), 5)
    assert (folds[0], folds[-2], folds[-1]) == (0, 4, 0)


def test_large_corpus_is_sampled_evenly(add_sentences, get_sampled_records):
    add_sentences(*(sentences := make_news(30)))
    assert [record.text for record in get_sampled_records(sentences=10)] == [record.text for record in sentences[::3]]
    (caveat,) = experiment_tables.list_caveats({"corpus": {"sentences": 10, "finished": 30, "whole_groups": True}})
    assert "sample" in caveat


def test_results_on_a_release_equal_those_at_release_time(context, add_sentences):
    add_sentences(*make_news(30))
    releases.create_release(context, "v1")
    expected = experiments.run_experiment(context, Experiment.WINNOW, experiments.build_experiment_options())
    add_sentences(make_record(("ดอยเมฆ", "L"), "หนาวมาก"))
    gazetteers.update_gazetteer(context, "places", add=["ดอยเมฆ"], replace=True)
    assert (
        experiments.run_experiment(context, Experiment.WINNOW, experiments.build_experiment_options("v1")) == expected
    )
    with pytest.raises(NotFoundError, match="no release v2"):
        experiments.start_experiment(context, Experiment.WINNOW, experiments.build_experiment_options("v2"))


def test_trigram_model_trains_on_imported_parts_of_speech(context, add_sentences, run_naam, tmp_path):
    rows = "1\tลม\t_\tINTJ\t_\t_\t_\t_\t_\tSpaceAfter=No\n2\tพัด\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n"
    (path := tmp_path / "treebank.conllu").write_text(rows * 2, "utf-8")
    run_naam("import", path)
    add_sentences(*make_news(30))
    experiments.run_experiment(context, Experiment.WINNOW, experiments.build_experiment_options())
    assert [(word.text, word.tag) for word in experiments.trace_sentence(context, "ลมพัด").segmentations[0].words] == [
        ("ลม", "INTJ"),
        ("พัด", "VERB"),
    ]


def test_crfpp_export_includes_feature_columns_and_template(context, add_sentences, client):
    add_sentences(make_record("ไป", ("ดอยเมฆ", "L"), words=[(0, 2), (2, 8)]), Record("ยังไม่เสร็จ"))
    gazetteers.update_gazetteer(context, "places", add=["ดอยเมฆ"], replace=True)
    for kind in ("people", "organisations"):
        gazetteers.update_gazetteer(context, kind, replace=True)
    response = client.get("/api/projects/default/export?format=crfpp&pattern=4&features=true")
    with zipfile.ZipFile(io.BytesIO(response.data)) as archive:
        rows, template = (archive.read(name).decode().split("\n") for name in ("corpus.data", "template"))
    assert [row.replace("\t", " ") for row in rows[:2]] == ["ไป N N N N N N N N Y X", "ดอยเมฆ N N Y N N Y N N N B-LOC"]
    assert "U33:%x[1,9]" in template


def test_experiment_services_require_a_reviewer(add_member):
    annotator, options = add_member("ฝน"), experiments.build_experiment_options()
    for service, *arguments in (
        (experiments.start_experiment, Experiment.WINNOW, options),
        (experiments.run_experiment, Experiment.WINNOW, options),
        (experiments.get_latest_run, Experiment.WINNOW),
        (experiments.list_finished_runs, Experiment.WINNOW),
        (experiments.get_finished_run, Experiment.WINNOW, 1),
        (experiments.trace_sentence, "ลมพัด"),
    ):
        with pytest.raises(ForbiddenError):
            service(annotator, *arguments)


@pytest.mark.parametrize(
    ("experiment", "path", "first_row_label", "facts"),
    [
        (
            "patterns",
            "",
            "Answer pattern: 1. P, O, L, X",
            ["Aroonmanakun (2011)", "2-fold cross-validation on 30 sentences"],
        ),
        ("winnow", "/winnow", "Features: The paper's", ["Meknavin (1998)", "Of 30 sentences, 24 were for training"]),
    ],
)
def test_experiment_page_runs_shows_and_downloads_results(
    app, client, context, add_sentences, monkeypatch, experiment, path, first_row_label, facts
):
    app.config["WTF_CSRF_ENABLED"] = False
    monkeypatch.setattr(jobs, "start_job", jobs.run_job)
    add_sentences(*make_news(30))
    client.post(f"{URL}/{experiment}/start", data={"folds": "2"})
    run = jobs.get_latest_job(context, f"{experiment} experiment")
    assert run.options == {"release": "", "sentences": 12_500, "folds": 2, "ablations": False, "workers": None}
    assert f"{URL}/{experiment}/{run.id}.tex" in client.get(f"{URL}{path}?run={run.id}").text
    latex, csv = (client.get(f"{URL}/{experiment}/{run.id}.{suffix}").text for suffix in ("tex", "csv"))
    assert latex.startswith(r"\begin{table*}") and rf"{{l}}{{\textit{{{first_row_label}}}}}" in latex
    for fact in facts:
        assert (csv.count(fact), latex.count(fact)) == (1, latex.count(r"\caption"))
    assert ("Nothing to trace" in client.get(f"{URL}/trace").text) == (experiment == "patterns")
