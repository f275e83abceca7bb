"""The API of the annotation loop."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response, jsonify
from pydantic import BaseModel, Field

from webapp.domain.states import QueueOrder, Role, SentenceStatus
from webapp.services.annotation import queue, sentence_saves, sentence_views, split_join, undo
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.annotation.queue import QueueRequest
from webapp.services.projects.context import ProjectContext
from webapp.web.common.save_lock import acquire_save_lock
from webapp.web.common.schemas import (
    LongText,
    NonNegativeInt,
    OffsetPair,
    RequestModel,
    SentenceJson,
    ShortText,
    SpanJson,
    SuggestionJson,
    serialize_sentence,
)
from webapp.web.security.access import requires_access

blueprint = APIBlueprint("annotate_api", __name__, tag="Annotating", url_prefix="/api/projects/<project>")
_CONFLICT_RESPONSE = {409: "The sentence has changed since that version"}


class NextRequest(RequestModel):
    order: QueueOrder = QueueOrder.ACTIVE
    skip: NonNegativeInt | None = Field(None, description="A sentence to put at the end of your queue.")
    fields: dict[ShortText, LongText] = Field({}, max_length=20, description="Only from documents with this metadata.")


class VersionRequest(RequestModel):
    version: NonNegativeInt


class SavedSpanJson(SpanJson):
    """A span, or a suggestion that the save confirms."""

    confidence: float | None = Field(None, ge=0, le=1, description="A span has none, so only `shown` stores it.")


class SaveRequest(VersionRequest):
    """An omitted field of the annotation keeps its value."""

    spans: list[SavedSpanJson] | None = None
    status: SentenceStatus = SentenceStatus.DONE
    words: list[OffsetPair] | None = None
    abbreviations: list[OffsetPair] | None = None
    note: LongText | None = None
    flagged: bool | None = None
    based_on: NonNegativeInt | None = None
    shown: list[SuggestionJson] | None = Field(None, description="The suggestions that were displayed.")
    seconds: float | None = Field(None, ge=0, description="The time spent on the sentence.")
    request_id: ShortText | None = Field(None, description="An idempotency key, which makes a retry safe.")
    guideline_version: NonNegativeInt | None = Field(None, description="The version that was displayed.")
    adjudicates: NonNegativeInt | None = Field(
        None, description="The dispute's latest revision. It makes a reviewer's save the decision."
    )
    next: QueueOrder | None = Field(None, description="Also lease the next sentence, in this order.")
    fields: dict[ShortText, LongText] = Field({}, max_length=20)

    def to_edit(self) -> AnnotationEdit:
        values: dict[str, Any] = {name: getattr(self, name) for name in AnnotationEdit.__slots__}
        values["spans"] = self.spans and [span.to_span() for span in self.spans]
        values["shown"] = self.shown and [suggestion.to_suggestion() for suggestion in self.shown]
        return AnnotationEdit(**values)


class SaveResponse(BaseModel):
    version: int
    change: int = Field(description="The id by which to undo the save.")
    next: SentenceJson | None


class SplitRequest(VersionRequest):
    at: NonNegativeInt


class SentencesResponse(BaseModel):
    sentences: list[SentenceJson]


class ReplacementResponse(SentencesResponse):
    change: int = Field(description="The id by which to undo the split or the join.")


def _build_sentences_response(context: ProjectContext, sentence_ids: list[int], **fields: int) -> Response:
    views = [sentence_views.get_sentence_view(context, sentence_id) for sentence_id in sentence_ids]
    return jsonify(sentences=[serialize_sentence(view) for view in views], **fields)


@blueprint.post("/next")
@requires_access(Role.ANNOTATOR)
@blueprint.input(NextRequest)
@blueprint.output(SentenceJson)
@blueprint.doc(responses={204: "No sentence is left"})
def take_next(context: ProjectContext, json_data: NextRequest) -> Response:
    """Lease the next sentence"""
    view = queue.get_next_sentence(context, QueueRequest(json_data.order, json_data.fields), json_data.skip)
    return jsonify(serialize_sentence(view)) if view else Response(status=204)


@blueprint.get("/sentences/<int:sentence_id>")
@requires_access(Role.ANNOTATOR)
@blueprint.output(SentenceJson)
def get_sentence(context: ProjectContext, sentence_id: int) -> Response:
    """Open a sentence"""
    return jsonify(serialize_sentence(sentence_views.get_sentence_view(context, sentence_id)))


@blueprint.put("/sentences/<int:sentence_id>")
@requires_access(Role.ANNOTATOR)
@blueprint.input(SaveRequest)
@blueprint.output(SaveResponse)
@blueprint.doc(responses=_CONFLICT_RESPONSE)
def put_sentence(context: ProjectContext, sentence_id: int, json_data: SaveRequest) -> Response:
    """Save a sentence"""
    queue_request = QueueRequest(json_data.next, json_data.fields) if json_data.next else None
    with acquire_save_lock():
        result = sentence_saves.save_and_get_next(context, sentence_id, json_data.to_edit(), queue_request)
        return jsonify(
            version=result.version, change=result.change_id, next=result.next and serialize_sentence(result.next)
        )


@blueprint.post("/sentences/<int:sentence_id>/undo")
@requires_access(Role.ANNOTATOR)
@blueprint.input(VersionRequest)
@blueprint.output(SentenceJson)
@blueprint.doc(responses=_CONFLICT_RESPONSE)
def undo_save(context: ProjectContext, sentence_id: int, json_data: VersionRequest) -> Response:
    """Undo your last save of a sentence"""
    return jsonify(serialize_sentence(undo.undo_last_save(context, sentence_id, json_data.version)))


@blueprint.post("/changes/<int:change_id>/undo")
@requires_access(Role.ANNOTATOR)
@blueprint.output(SentencesResponse)
@blueprint.doc(responses={409: "Later work is in the way"})
def undo_change(context: ProjectContext, change_id: int) -> Response:
    """Undo your save, split or join"""
    return _build_sentences_response(context, undo.undo_change(context, change_id))


@blueprint.post("/sentences/<int:sentence_id>/split")
@requires_access(Role.ANNOTATOR)
@blueprint.input(SplitRequest)
@blueprint.output(ReplacementResponse)
@blueprint.doc(responses=_CONFLICT_RESPONSE)
def split_sentence(context: ProjectContext, sentence_id: int, json_data: SplitRequest) -> Response:
    """Split a sentence in two"""
    change_id, sentence_ids = split_join.split_sentence(context, sentence_id, json_data.version, json_data.at)
    return _build_sentences_response(context, sentence_ids, change=change_id)


@blueprint.post("/sentences/<int:sentence_id>/join")
@requires_access(Role.ANNOTATOR)
@blueprint.input(VersionRequest)
@blueprint.output(ReplacementResponse)
@blueprint.doc(responses=_CONFLICT_RESPONSE)
def join_sentences(context: ProjectContext, sentence_id: int, json_data: VersionRequest) -> Response:
    """Join a sentence with the one that follows it"""
    change_id, sentence_ids = split_join.join_with_next_sentence(context, sentence_id, json_data.version)
    return _build_sentences_response(context, sentence_ids, change=change_id)
