"""The page that requeues older annotations after a guideline change."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.states import Role
from webapp.services.projects import guidelines
from webapp.services.projects.context import ProjectContext
from webapp.services.review import requeue
from webapp.services.review.requeue import RequeueFilter
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("requeue", __name__, url_prefix="/projects/<project>/guidelines/again")
_MAX_FILTER_LENGTH = 500


class RequeueForm(BaseModel):
    version: forms.OptionalId = None
    text: str = ""
    type: str = ""
    comment: str = ""

    def to_filter(self, context: ProjectContext) -> RequeueFilter:
        version = context.project.guideline_version if self.version is None else self.version
        return RequeueFilter(version, self.text[:_MAX_FILTER_LENGTH], self.type[:_MAX_FILTER_LENGTH])


@blueprint.get("")
@requires_access(Role.OWNER)
def show_page(context: ProjectContext) -> str:
    requeue_filter = forms.parse_form(RequeueForm).to_filter(context)
    preview = requeue.preview_requeue(context, requeue_filter) if requeue_filter.text or requeue_filter.type else None
    return render_template(
        "review/requeue.html",
        older=requeue_filter,
        preview=preview,
        versions=guidelines.list_guideline_versions(context)[:-1],
        queued=requeue.count_requeued(context),
    )


@blueprint.post("")
@requires_access(Role.OWNER)
def requeue_sentences(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(RequeueForm)
        count = requeue.requeue_sentences(context, form.to_filter(context), form.comment)
        flash(_("Sentences queued again: %(count)s.", count=count), "success")
    return redirect(url_for(".show_page"))


@blueprint.post("/cancel")
@requires_access(Role.OWNER)
def cancel_requeue(context: ProjectContext) -> ResponseReturnValue:
    flash(_("Sentences taken out of the queue: %(count)s.", count=requeue.cancel_requeue(context)), "success")
    return redirect(url_for(".show_page"))
