"""The adjudication page."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field, OnErrorOmit

from webapp.domain.states import Role, SentenceStatus
from webapp.errors import InvalidError
from webapp.services.annotation import review_states
from webapp.services.projects.context import ProjectContext
from webapp.services.review import adjudication, approval
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("adjudication", __name__, url_prefix="/projects/<project>/adjudication")


class AdjudicationQuery(BaseModel):
    sentence: forms.OptionalId = None
    after: forms.OptionalId = None  # without `sentence`, the next dispute after this sentence id is shown
    settled: forms.OptionalId = None  # the sentence id that the Back button opens


class ResolutionForm(BaseModel):
    latest: forms.OptionalId = None  # `Dispute.latest_revision_id`
    then: str = ""  # the button: "edit", "exclude", or "" to finish the sentence
    difference_indexes: list[OnErrorOmit[forms.Id]] = Field([], alias="difference")


class ReturnForm(BaseModel):
    latest: forms.OptionalId = None
    user_id: forms.OptionalId = Field(None, alias="to")
    comment: str = ""


@blueprint.get("")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext) -> str:
    form = forms.parse_form(AdjudicationQuery)
    sentence_id = form.sentence or adjudication.find_next_dispute(context, form.after or 0)
    dispute = None
    with forms.flash_errors():
        dispute = adjudication.get_dispute(context, sentence_id) if sentence_id else None
    return render_template(
        "review/adjudication.html",
        dispute=dispute,
        settled_id=form.settled,
        counts=review_states.count_by_review_state(context),
    )


@blueprint.post("/<int:sentence_id>")
@requires_access(Role.REVIEWER)
def resolve_dispute(context: ProjectContext, sentence_id: int) -> ResponseReturnValue:
    form = forms.parse_form(ResolutionForm)
    with forms.flash_errors():
        choices = _parse_choices(form.difference_indexes, required=form.then not in ("edit", "exclude"))
        if form.then == "edit":
            # Nothing is written: the dispute stays listed until the editor saves a decision.
            adjudication.preview_decision(context, sentence_id, choices, form.latest or 0)
            encoded_choices = ",".join("" if choice is None else str(choice) for choice in choices)
            return redirect(url_for("editor.show_page", sentence=sentence_id, adjudicate=1, choices=encoded_choices))
        status = SentenceStatus.EXCLUDED if form.then == "exclude" else SentenceStatus.DONE
        adjudication.resolve_dispute(context, sentence_id, form.latest or 0, choices, status)
        return redirect(url_for(".show_page", after=sentence_id, settled=sentence_id))
    return redirect(url_for(".show_page", sentence=sentence_id))


def _parse_choices(difference_indexes: list[int], *, required: bool) -> list[int | None]:
    """Read one radio group for each difference. Its value is a 1-based version number, or 0 for no spans."""
    choices = [request.form.get(f"choice-{index}", type=int) for index in difference_indexes]
    if required and None in choices:
        raise InvalidError("Choose a version for each difference.")
    return [choice - 1 if choice else None for choice in choices]


@blueprint.post("/<int:sentence_id>/send-back")
@requires_access(Role.REVIEWER)
def return_to_annotator(context: ProjectContext, sentence_id: int) -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(ReturnForm)
        approval.return_to_annotator(context, sentence_id, form.latest or 0, form.user_id or 0, form.comment)
        flash(_("Sent back. It is first in their queue."), "success")
        return redirect(url_for(".show_page", after=sentence_id))
    return redirect(url_for(".show_page", sentence=sentence_id))
