"""The endpoints for corrections, disputes and dismissed findings."""

import operator
from typing import Any

from apiflask import APIBlueprint
from pydantic import BaseModel, Field

from webapp.domain.states import Role
from webapp.errors import InvalidError
from webapp.learning.error_detection.findings import Finding
from webapp.services.projects.context import ProjectContext
from webapp.services.review import adjudication, correction_undo, corrections, findings
from webapp.services.review.corrections import Correction
from webapp.services.review.findings import FindingKind
from webapp.web.common.error_handlers import translate_error
from webapp.web.common.schemas import NonNegativeInt, OffsetPair, RequestModel, SpanJson
from webapp.web.security.access import requires_access

blueprint = APIBlueprint("review_api", __name__, tag="Reviewing", url_prefix="/api/projects/<project>")


class CorrectionIn(RequestModel):
    sentence: NonNegativeInt
    old: list[SpanJson] = Field([], max_length=100, description="Names as they stand.")
    new: list[SpanJson] = Field([], max_length=100, description="What takes their place.")

    def to_correction(self) -> Correction:
        old, new = (tuple(dict.fromkeys(span.to_span() for span in spans)) for spans in (self.old, self.new))
        if old == new or len({span.without_details() for span in old}) < len(old):
            raise InvalidError("Give each old name once, and new names that differ from them.")
        return Correction(self.sentence, old, new)


class CorrectionOut(BaseModel):
    change: int = Field(description="What to undo it by.")


class UndoneOut(BaseModel):
    names: int = Field(description="How many were taken back.")
    left: int = Field(description="How many were left alone, because of later work. They stay undoable.")
    reason: str = Field("", exclude_if=operator.not_, description="Why they were left. Absent if none was.")


class DisputeQuery(BaseModel):
    choices: str = Field(
        "",
        pattern=r"^[0-9]{0,4}(,[0-9]{0,4})*$",
        max_length=10_000,
        description="For each difference, the 0-based index of a version, or nothing for no spans; comma-separated.",
    )

    def parse_choices(self) -> list[int | None]:
        return [int(choice) if choice else None for choice in self.choices.split(",")] if self.choices else []


class DisputeOut(BaseModel):
    latest_revision_id: int = Field(description="Send it as `adjudicates` with the save that decides the dispute.")
    spans: list[SpanJson]
    words: list[OffsetPair]
    abbreviations: list[OffsetPair]
    note: str


class DismissalIn(CorrectionIn):
    kind: FindingKind
    dismissed: bool = True


@blueprint.post("/corrections")
@requires_access(Role.REVIEWER)
@blueprint.input(CorrectionIn)
@blueprint.output(CorrectionOut)
@blueprint.doc(responses={409: "The old names no longer stand, or another name is in the way"})
def correct_sentence(context: ProjectContext, json_data: CorrectionIn) -> dict[str, Any]:
    """Change some names of a sentence, and leave the rest"""
    return {"change": corrections.apply_corrections(context, [json_data.to_correction()])}


@blueprint.post("/corrections/<int:change_id>/undo")
@requires_access(Role.REVIEWER)
@blueprint.output(UndoneOut)
@blueprint.doc(responses={409: "It has already been undone"})
def undo_correction(context: ProjectContext, change_id: int) -> dict[str, Any]:
    """Undo a correction or a bulk edit, and keep later work"""
    result = correction_undo.undo_corrections(context, change_id)
    return result.to_json() | {"reason": translate_error(result.reason) if result.reason else ""}


@blueprint.get("/sentences/<int:sentence_id>/dispute")
@requires_access(Role.REVIEWER)
@blueprint.input(DisputeQuery, location="query")
@blueprint.output(DisputeOut)
@blueprint.doc(responses={409: "The sentence is not in dispute"})
def get_dispute(context: ProjectContext, sentence_id: int, query_data: DisputeQuery) -> dict[str, Any]:
    """Merge the versions of a disputed sentence, without saving"""
    latest_revision_id, merged = adjudication.preview_decision(context, sentence_id, query_data.parse_choices())
    return {
        "latest_revision_id": latest_revision_id,
        "spans": [span.to_json() for span in merged.spans],
        "words": merged.words,
        "abbreviations": merged.abbreviations,
        "note": merged.note,
    }


@blueprint.put("/dismissals")
@requires_access(Role.REVIEWER)
@blueprint.input(DismissalIn)
@blueprint.output({}, status_code=204)
def dismiss_finding(context: ProjectContext, json_data: DismissalIn) -> str:
    """Say that a likely mistake or metonym is right as it stands"""
    findings.set_dismissed(context, json_data.kind, Finding(*json_data.to_correction(), ()), json_data.dismissed)
    return ""
