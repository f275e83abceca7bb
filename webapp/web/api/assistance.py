"""The editor's requests to the model."""

from apiflask import APIBlueprint
from flask import Response, jsonify
from flask_babel import gettext as _
from pydantic import BaseModel, Field

from webapp.domain.spans import Span
from webapp.domain.states import Role
from webapp.services.annotation import span_details
from webapp.services.models import model_training, pins
from webapp.services.projects.context import ProjectContext
from webapp.web.common.schemas import JobJson, NonNegativeInt, RequestModel, ShortText, SuggestionJson
from webapp.web.security.access import requires_access

blueprint = APIBlueprint("assist_api", __name__, tag="Models", url_prefix="/api/projects/<project>")


class RangeIn(RequestModel):
    start: NonNegativeInt
    end: NonNegativeInt
    type: ShortText | None = None


class NameIn(RangeIn):
    type: ShortText


class AdviceOut(BaseModel):
    type: str | None = Field(description="The likeliest, if the range is a name.")
    why: list[str]
    alternatives: list[SuggestionJson] = Field(description="Other edges, likeliest first.")
    before: dict[str, int] = Field(description="How often other sentences have this name, by type.")


class SpreadOut(BaseModel):
    count: int | None = Field(
        description="Other unfinished sentences that hold the name's text. Null in a blind sentence: nothing is spread."
    )
    change: int | None = Field(description="For `POST pins/{change_id}/undo`. Null in a blind sentence.")


class UndoPinOut(BaseModel):
    pass


@blueprint.post("/sentences/<int:sentence_id>/assist")
@requires_access(Role.ANNOTATOR)
@blueprint.input(RangeIn)
@blueprint.output(AdviceOut)
def get_span_details(context: ProjectContext, sentence_id: int, json_data: RangeIn) -> Response:
    """Ask the model about a range of a sentence"""
    details = span_details.get_span_details(context, sentence_id, json_data.start, json_data.end, json_data.type)
    return jsonify(
        type=details.analysis.likeliest_type,
        why=[_(explanation.message, **explanation.values) for explanation in details.analysis.explanations],
        alternatives=[span.to_json() for span in details.analysis.alternatives],
        before=details.label_counts,
    )


@blueprint.post("/sentences/<int:sentence_id>/spread")
@requires_access(Role.ANNOTATOR)
@blueprint.input(NameIn)
@blueprint.output(SpreadOut)
def propagate_entity(context: ProjectContext, sentence_id: int, json_data: NameIn) -> SpreadOut:
    """Suggest a name's type for its other occurrences"""
    result = span_details.propagate_entity(context, sentence_id, Span(json_data.start, json_data.end, json_data.type))
    if result is None:
        return SpreadOut(count=None, change=None)
    return SpreadOut(count=result.unfinished_count, change=result.change_id)


@blueprint.post("/pins/<int:change_id>/undo")
@requires_access(Role.ANNOTATOR)
@blueprint.output(UndoPinOut)
@blueprint.doc(responses={409: "Someone has since spread or stopped the same name"})
def undo_pin(context: ProjectContext, change_id: int) -> UndoPinOut:
    """Undo your own spread, and restore the one that it replaced"""
    pins.undo_pin(context, change_id)
    return UndoPinOut()


@blueprint.post("/retrain")
@requires_access(Role.REVIEWER)
@blueprint.output(JobJson, 202)
@blueprint.doc(responses={409: "A Retrain is already running", 422: "No sentence is finished"})
def start_training(context: ProjectContext) -> JobJson:
    """Start a Retrain"""
    return JobJson.from_job(model_training.start_retraining(context))
