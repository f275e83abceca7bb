"""The page on which an owner assigns documents and sets the double-annotation fraction."""

from typing import Annotated

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field

from webapp.domain.assignments import UNASSIGNED, AssignmentFilter
from webapp.domain.projects import DOUBLE_ANNOTATION_SETTING, ProjectMember
from webapp.domain.states import ReviewState, Role
from webapp.services.annotation import assignments, review_states
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.review import adjudication
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("assignment", __name__, url_prefix="/projects/<project>/assignment")
_MAX_NAME_LENGTH = 500


class AssignmentQuery(BaseModel):
    name: str = ""
    assignee: forms.OptionalId = None
    page: forms.PageNumber = 1

    def to_filter(self) -> AssignmentFilter:
        return AssignmentFilter(self.name.strip()[:_MAX_NAME_LENGTH], self.assignee)


class DoubleAnnotationForm(BaseModel):
    percent: Annotated[float | None, forms.DEFAULT_ON_ERROR] = None


class AssignmentForm(AssignmentQuery):
    document_ids: list[forms.Id] = Field([], alias="document")
    user_id: forms.OptionalId = Field(None, alias="to")
    all_matching: bool = Field(False, alias="all")


class DistributionForm(BaseModel):
    user_ids: list[forms.Id] = Field([], alias="person")


def _format_member(member: ProjectMember) -> str:
    return member.user.name if member.can_sign_in else _("%(name)s (not joined yet)", name=member.user.name)


def _redirect_to_page() -> ResponseReturnValue:
    document_filter = forms.parse_form(AssignmentQuery).to_filter()
    return redirect(url_for(".show_page", name=document_filter.name or None, assignee=document_filter.assignee_id))


@blueprint.get("")
@requires_access(Role.OWNER)
def show_page(context: ProjectContext) -> str:
    query, members = forms.parse_form(AssignmentQuery), team.list_members(context)
    document_count, documents = assignments.list_assignments(context, query.to_filter(), query.page)
    return render_template(
        "annotation/assignment.html",
        members=members,
        user_labels={member.user.id: _format_member(member) for member in members},
        percent=round(100 * context.project.settings.get(DOUBLE_ANNOTATION_SETTING, 0), 2),
        awaiting_count=review_states.count_by_review_state(context)[ReviewState.AWAITING_SECOND_ANNOTATOR],
        document_filter=query.to_filter(),
        documents=documents,
        pagination=(query.page, document_count, assignments.PAGE_SIZE),
    )


@blueprint.post("/share")
@requires_access(Role.OWNER)
def set_double_annotation(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        assignments.set_double_annotation_percent(context, forms.parse_form(DoubleAnnotationForm).percent)
        flash(_("The share is saved. It applies to sentences that nobody has finished yet."), "success")
    return _redirect_to_page()


@blueprint.post("/accept-waiting")
@requires_access(Role.OWNER)
def accept_first_annotations(context: ProjectContext) -> ResponseReturnValue:
    count = adjudication.accept_first_annotations(context)
    flash(_("Sentences accepted as their first annotator left them: %(count)s.", count=count), "success")
    return _redirect_to_page()


@blueprint.post("/documents")
@requires_access(Role.OWNER)
def assign_documents(context: ProjectContext) -> ResponseReturnValue:
    form = forms.parse_form(AssignmentForm)
    document_ids = assignments.find_document_ids(context, form.to_filter()) if form.all_matching else form.document_ids
    if document_ids:
        count = assignments.assign_documents(context, document_ids, form.user_id or UNASSIGNED)
        flash(_("Documents assigned: %(count)s.", count=count), "success")
    else:
        flash(_("Tick the documents to assign."), "warning")
    return _redirect_to_page()


@blueprint.post("/deal")
@requires_access(Role.OWNER)
def distribute_documents(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        count = assignments.distribute_documents(context, forms.parse_form(DistributionForm).user_ids)
        flash(_("Documents assigned: %(count)s.", count=count), "success")
    return _redirect_to_page()
