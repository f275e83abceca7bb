"""The models page: scores, confusion matrix, versions and Retrain."""

from io import BytesIO
from typing import Annotated

from flask import Blueprint, Response, flash, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field

from webapp.domain.jobs import JobState
from webapp.domain.states import Role
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER
from webapp.learning.evaluation.confusion import BOUNDARY_ERROR, NO_ENTITY
from webapp.learning.model import MAX_MODEL_TYPES, EngineName
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.models import model_manager, model_training, model_versions, online_metrics, pins, pre_annotation
from webapp.services.models.model_versions import TrainingConfig
from webapp.services.projects.context import ProjectContext
from webapp.web.common import forms
from webapp.web.common.error_handlers import translate_error
from webapp.web.security.access import requires_access

blueprint = Blueprint("models", __name__, url_prefix="/projects/<project>/models")
_CONFUSION_LABELS = {"no_entity": NO_ENTITY, "boundary_error": BOUNDARY_ERROR}


class OverviewQuery(BaseModel):
    version: forms.OptionalId = None


class TrainingForm(BaseModel):
    engine: Annotated[EngineName, forms.DEFAULT_ON_ERROR] = "crf"
    use_pretrained: bool = Field(False, alias="starter")
    use_encoder: bool = False
    encoder: str = ""


class ConfusionCellQuery(BaseModel):
    gold_type: str = Field(NO_ENTITY, alias="marked")
    predicted_type: str = Field(NO_ENTITY, alias="taken")


class UnpinForm(BaseModel):
    name: str


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    versions, number = model_versions.list_model_versions(context), forms.parse_form(OverviewQuery).version
    active = next((version for version in versions if version.in_use), None)
    selected = next((version for version in versions if version.number == number), active)
    pinned = {
        text: type_ for text, type_ in pins.get_pinned_entities(context).items() if type_ in context.project.types
    }
    job = jobs.get_latest_job(context, model_training.JOB_KIND)
    error = pre_annotation.get_model_error(context) or (job.error if job and job.state == JobState.FAILED else None)
    model_manager.schedule_background_work(context)
    return render_template(
        "models/overview.html",
        versions=versions,
        active=active,
        selected=selected,
        held_back=model_versions.find_held_back_version(versions),
        confusion=model_versions.get_confusion_matrix(context, selected.number) if selected else {},
        training_config=model_versions.get_training_config(context),
        default_encoder=DEFAULT_ENCODER,
        running_job=job if job and job.state == JobState.RUNNING else None,
        error_message=error and translate_error(error),
        omitted_types=pre_annotation.get_omitted_types(context),
        max_types=MAX_MODEL_TYPES,
        done_count=corpus.count_sentences(context),
        metrics=online_metrics.compute_online_metrics(context),
        pinned=pinned,
        overridden=pre_annotation.find_overridden_entries(context, list(pinned)),
        **_CONFUSION_LABELS,
    )


@blueprint.post("")
@requires_access(Role.REVIEWER)
def start_training(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(TrainingForm)
        encoder = model_training.resolve_encoder_name(context, form.encoder) if form.use_encoder else ""
        model_training.start_retraining(context, TrainingConfig(form.use_pretrained, form.engine, encoder))
    return redirect(url_for(".show_page"))


@blueprint.post("/<int:number>/use")
@requires_access(Role.OWNER)
def activate_model(context: ProjectContext, number: int) -> ResponseReturnValue:
    model_versions.activate_model_version(context, number)
    flash(
        _("Version %(number)s now makes the suggestions.", number=number)
        if number
        else _("The starter now makes the suggestions."),
        "success",
    )
    return redirect(url_for(".show_page", version=number or None))


@blueprint.get("/<int:number>/download")
@requires_access(Role.REVIEWER)
def download_model(context: ProjectContext, number: int) -> Response:
    name = f"{context.project.name}-{number}.naam"
    return send_file(BytesIO(model_versions.get_model_file(context, number)), "application/zip", True, name)


@blueprint.get("/<int:number>/examples")
@requires_access(Role.ANNOTATOR)
def list_examples(context: ProjectContext, number: int) -> str:
    cell = forms.parse_form(ConfusionCellQuery)
    return render_template(
        "models/examples.html",
        number=number,
        gold_type=cell.gold_type,
        predicted_type=cell.predicted_type,
        count=model_versions.get_confusion_matrix(context, number).get((cell.gold_type, cell.predicted_type), 0),
        examples=model_versions.list_confusion_examples(context, number, cell.gold_type, cell.predicted_type),
        **_CONFUSION_LABELS,
    )


@blueprint.post("/unpin")
@requires_access(Role.ANNOTATOR)
def unpin_entity(context: ProjectContext) -> ResponseReturnValue:
    pins.unpin_entity(context, forms.parse_form(UnpinForm).name)
    return redirect(url_for(".show_page"))
