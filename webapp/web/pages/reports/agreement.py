"""The inter-annotator agreement report."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from webapp.domain.states import Role
from webapp.services.annotation import review_states
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import agreement
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("agreement", __name__, url_prefix="/projects/<project>/agreement")


class AgreementQuery(BaseModel):
    pair_index: forms.OptionalId = Field(default=None, alias="pair")


@blueprint.get("")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext) -> str:
    pair_index, state = forms.parse_form(AgreementQuery).pair_index, agreement.get_agreement_state(context)
    pairs = state.report["by_pair"] if state.report else []
    return render_template(
        "reports/agreement.html",
        state=state,
        pair=pairs[pair_index] if pair_index is not None and pair_index < len(pairs) else None,
        review_counts=review_states.count_by_review_state(context),
    )


@blueprint.post("")
@requires_access(Role.REVIEWER)
def start_measurement(context: ProjectContext) -> ResponseReturnValue:
    agreement.start_agreement_job(context)
    return redirect(url_for(".show_page"))
