"""The approval page."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field, OnErrorOmit

from webapp.domain.states import Role
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.review import approval
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("approval", __name__, url_prefix="/projects/<project>/approval")


class ApprovalQuery(BaseModel):
    annotator: forms.OptionalId = None
    page: forms.PageNumber = 1


class DecisionForm(ApprovalQuery):
    shown_ids: list[OnErrorOmit[forms.Id]] = Field([], alias="shown")
    approved_ids: list[OnErrorOmit[forms.Id]] = Field([], alias="approve")


@blueprint.get("")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext) -> str:
    form = forms.parse_form(ApprovalQuery)
    counts, user_id = approval.count_unapproved_by_user(context), form.annotator
    total = counts.get(user_id, 0) if user_id else sum(counts.values())
    return render_template(
        "review/approval.html",
        items=approval.list_unapproved(context, user_id, form.page),
        annotators=[
            (member.user, counts[member.user.id]) for member in team.list_members(context) if member.user.id in counts
        ],
        user_id=user_id,
        pages=(form.page, total, approval.PAGE_SIZE),
        max_comment_length=approval.MAX_COMMENT_LENGTH,
    )


@blueprint.post("")
@requires_access(Role.REVIEWER)
def submit_decisions(context: ProjectContext) -> ResponseReturnValue:
    form = forms.parse_form(DecisionForm)
    comments = {
        revision_id: comment
        for revision_id in form.shown_ids[: approval.PAGE_SIZE]
        if (comment := request.form.get(f"comment-{revision_id}", "").strip()) or revision_id in form.approved_ids
    }
    with forms.flash_errors():
        approved, returned = approval.approve_or_return(context, comments)
        flash(_("Approved: %(approved)s. Sent back: %(returned)s.", approved=approved, returned=returned), "success")
        if stale_count := len(comments) - approved - returned:
            flash(_("Left alone, because they changed while you looked: %(count)s.", count=stale_count), "warning")
    return redirect(url_for(".show_page", annotator=form.annotator))
