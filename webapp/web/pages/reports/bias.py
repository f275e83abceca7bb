"""The suggestion bias report."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.states import Role
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import bias
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("bias", __name__, url_prefix="/projects/<project>/bias")


class UnassistedPercentForm(BaseModel):
    percent: float


@blueprint.get("")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext) -> str:
    return render_template(
        "reports/bias.html",
        percent=bias.get_unassisted_percent(context),
        state=bias.get_bias_state(context),
        min_sentence_count=bias.MIN_SENTENCES_FOR_MARGIN,
    )


@blueprint.post("/share")
@requires_access(Role.OWNER)
def set_unassisted_fraction(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        bias.set_unassisted_percent(context, forms.parse_form(UnassistedPercentForm).percent)
        flash(_("The share is saved. It applies to sentences that nobody has finished yet."), "success")
    return redirect(url_for(".show_page"))


@blueprint.post("/survey")
@requires_access(Role.REVIEWER)
def start_report(context: ProjectContext) -> ResponseReturnValue:
    bias.start_bias_job(context)
    return redirect(url_for(".show_page"))
