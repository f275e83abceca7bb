"""Run the two papers' experiments, read and download their tables, and trace a sentence through Winnow."""

from io import BytesIO
from typing import Annotated

from flask import Blueprint, Response, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from webapp.domain.states import Role
from webapp.services.corpus import corpus
from webapp.services.experiments import experiment_tables, experiments
from webapp.services.experiments.experiments import Experiment
from webapp.services.projects.context import ProjectContext
from webapp.services.releases import releases
from webapp.web.common import forms
from webapp.web.common.error_handlers import translate_error
from webapp.web.security.access import requires_access

blueprint = Blueprint("experiments", __name__, url_prefix="/projects/<project>/experiments")
_EXPERIMENT_RULE = f"<any({', '.join(Experiment)}):experiment>"


class ResultsQuery(BaseModel):
    run_id: forms.OptionalId = Field(default=None, alias="run")
    release: str = ""


class ExperimentForm(BaseModel):
    release: str = ""
    folds: Annotated[int, forms.DEFAULT_ON_ERROR] = experiments.DEFAULT_FOLDS
    ablations: bool = False


class TraceQuery(BaseModel):
    text: str = ""


@blueprint.get("", defaults={"experiment": Experiment.PATTERNS})
@blueprint.get("/<any(winnow):experiment>")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext, experiment: str) -> str:
    experiment, query = Experiment(experiment), forms.parse_form(ResultsQuery)
    runs = experiments.list_finished_runs(context, experiment)
    run = experiments.get_finished_run(context, experiment, query.run_id) if query.run_id else next(iter(runs), None)
    latest_run = experiments.get_latest_run(context, experiment)
    results = run.result["figures"] if run and run.result else None
    return render_template(
        f"experiments/{experiment}.html",
        experiment=experiment,
        done_count=corpus.count_sentences(context),
        releases=releases.list_release_names(context),
        selected_release=query.release,
        latest_run=latest_run,
        error_message=translate_error(latest_run.error) if latest_run and latest_run.error else "",
        runs=runs,
        run=run,
        results=results,
        tables=experiment_tables.build_tables(experiment, results) if results else [],
        caveats=experiment_tables.list_caveats(results) if results else [],
        default_folds=experiments.DEFAULT_FOLDS,
        max_folds=experiments.MAX_FOLDS,
    )


@blueprint.post(f"/{_EXPERIMENT_RULE}/start")
@requires_access(Role.REVIEWER)
def start_experiment(context: ProjectContext, experiment: str) -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(ExperimentForm)
        options = experiments.build_experiment_options(form.release, folds=form.folds, ablations=form.ablations)
        experiments.start_experiment(context, Experiment(experiment), options)
    return redirect(url_for(".show_page", experiment=experiment))


@blueprint.get(f"/{_EXPERIMENT_RULE}/<int:run>.<any(csv, tex):suffix>")
@requires_access(Role.REVIEWER)
def download_results(context: ProjectContext, experiment: str, run: int, suffix: str) -> Response:
    experiment = Experiment(experiment)
    results = (experiments.get_finished_run(context, experiment, run).result or {})["figures"]
    output = experiment_tables.render_results(experiment, results, "csv" if suffix == "csv" else "latex")
    content = output.encode() if isinstance(output, str) else output
    filename = f"{context.project.name}-{experiment}.{suffix}"
    return send_file(BytesIO(content), "application/octet-stream", as_attachment=True, download_name=filename)


@blueprint.get("/trace")
@requires_access(Role.REVIEWER)
def trace_sentence(context: ProjectContext) -> str:
    text = forms.parse_form(TraceQuery).text.strip()
    return render_template(
        "experiments/trace.html",
        text=text,
        is_trained=bool(experiments.list_finished_runs(context, Experiment.WINNOW)),
        trace=experiments.trace_sentence(context, text) if text else None,
        max_length=experiments.MAX_TRACE_LENGTH,
    )
