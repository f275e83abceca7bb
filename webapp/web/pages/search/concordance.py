"""The concordance page, and bulk edits of its results."""

from typing import Annotated

from flask import Blueprint, flash, get_template_attribute, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field, OnErrorOmit

from webapp.domain.sentence_filter import NOT_EXCLUDED, SentenceFilter
from webapp.domain.spans import SPAN_DETAIL_FIELDS, Span
from webapp.domain.states import SENTENCE_STATUSES, Role, SentenceStatus
from webapp.errors import InvalidError
from webapp.services.projects.context import ProjectContext
from webapp.services.review import bulk_edits, correction_undo
from webapp.services.review.bulk_edits import BulkAction, BulkOperation
from webapp.services.search import concordance
from webapp.services.search.concordance import ConcordanceQuery, ConcordanceResult, MatchMode, SortOrder
from webapp.services.search.concordance_lines import UNIVERSAL_POS_TAGS
from webapp.web.common import concordance_view, forms
from webapp.web.common.concordance_view import ConcordanceLineView
from webapp.web.common.error_handlers import translate_error
from webapp.web.common.forms import DEFAULT_ON_ERROR
from webapp.web.common.template_helpers import build_query_string
from webapp.web.security.access import requires_access

blueprint = Blueprint("concordance", __name__, url_prefix="/projects/<project>/concordance")
PAGE_SIZE = 100
MAX_PREVIEW_GROUPS, MAX_PREVIEW_LINES = 60, 300


class SearchForm(BaseModel):
    q: str | None = None
    match: Annotated[MatchMode, DEFAULT_ON_ERROR] = MatchMode.ANYWHERE
    name: str = ""
    type: str = ""
    detail: str = ""
    detail_text: str = ""
    before: str = ""
    after: str = ""
    tag_before: str = ""
    tag_after: str = ""
    facet: str = ""
    status: Annotated[SentenceStatus | None, DEFAULT_ON_ERROR] = None
    part: forms.OptionalId = None
    sort: Annotated[SortOrder, DEFAULT_ON_ERROR] = SortOrder.CORPUS
    done: forms.OptionalId = None  # the change id of the bulk edit that redirected here

    def to_query(self) -> ConcordanceQuery:
        return ConcordanceQuery(
            text=self.q or "",
            match=self.match,
            name=self.name.strip(),
            entity_type=self.type.strip(),
            detail=self.detail if self.detail in SPAN_DETAIL_FIELDS else "",
            detail_text=self.detail_text.strip(),
            word_before=self.before,
            word_after=self.after,
            tag_before=self.tag_before if self.tag_before in UNIVERSAL_POS_TAGS else "",
            tag_after=self.tag_after if self.tag_after in UNIVERSAL_POS_TAGS else "",
            selection=concordance_view.parse_selection(SentenceFilter((self.status,)) if self.status else NOT_EXCLUDED),
            facet=self.facet,
            cursor=self.part or 0,
        )


class BulkEditForm(SearchForm):
    action: str = ""  # the action and its entity type as one menu value, such as `retype:LO`
    value: str = ""
    line_ids: list[str] = Field([], alias="only")
    checksum: str = Field("", alias="seal")
    group_indexes: list[OnErrorOmit[forms.Id]] = Field([], alias="group")
    rest: str | None = None  # the checkbox for all groups after the first `MAX_PREVIEW_GROUPS`

    def to_operation(self) -> BulkOperation:
        action, _colon, entity_type = self.action.partition(":")
        if action not in BulkAction:
            raise InvalidError("Choose what to do with the lines.")
        value = self.value.strip() if action == BulkAction.SET_CANONICAL else entity_type
        return BulkOperation(BulkAction(action), value, frozenset(self.line_ids))

    def is_group_selected(self, index: int) -> bool:
        return index in self.group_indexes if index < MAX_PREVIEW_GROUPS else self.rest is not None


class MentionQuery(BaseModel):
    start: forms.OptionalId = None
    end: forms.OptionalId = None
    type: str = ""


class EditListQuery(BaseModel):
    page: forms.PageNumber = 1


def _build_search_url(change_id: int | None = None) -> str:
    """Return the URL of the first page of the request's search, without the bulk edit's parameters."""
    return url_for(".show_page") + build_query_string(action=None, value=None, only=None, page=None, done=change_id)


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    form = forms.parse_form(SearchForm)
    query = form.to_query()
    has_query = form.q is not None or query != ConcordanceQuery()
    result = concordance.search_concordance(context, query) if has_query else ConcordanceResult()
    page, page_slice = concordance_view.paginate(len(result.lines), PAGE_SIZE)
    page_lines = concordance.sort_lines(context, result.lines, form.sort)[page_slice]
    return render_template(
        "search/concordance.html",
        query=query,
        sort=form.sort,
        has_query=has_query,
        result=result,
        lines=concordance_view.build_line_views(context, page_lines),
        pages=(page, len(result.lines), PAGE_SIZE),
        filters=concordance_view.build_filter_options(context, query.selection),
        tags=UNIVERSAL_POS_TAGS,
        statuses=SENTENCE_STATUSES,
        change_id=form.done,
    )


@blueprint.get("/lines/<int:sentence_id>/<int:start>-<int:end>")
@requires_access(Role.ANNOTATOR)
def get_line(context: ProjectContext, sentence_id: int, start: int, end: int) -> dict[str, str]:
    """Render one line, which the page's script reloads after a correction."""
    form = forms.parse_form(MentionQuery)
    line = concordance.get_line(context, sentence_id, start, end, Span(form.start or 0, form.end or 0, form.type))
    [line_view] = concordance_view.build_line_views(context, [line])
    return {"html": get_template_attribute("search/concordance_line.html", "render_line_cells")(line_view)}


@blueprint.get("/edit")
@requires_access(Role.REVIEWER)
def preview_edit(context: ProjectContext) -> str:
    form = forms.parse_form(BulkEditForm)
    operation = form.to_operation()
    preview = bulk_edits.preview_bulk_edit(context, form.to_query(), operation)
    groups = preview.groups[:MAX_PREVIEW_GROUPS]
    example_count = MAX_PREVIEW_LINES // max(len(groups), 1)
    return render_template(
        "review/bulk_edit_preview.html",
        operation=operation,
        preview=preview,
        groups=[(group, [ConcordanceLineView(line, []) for line in group.lines[:example_count]]) for group in groups],
        remaining_groups=preview.groups[MAX_PREVIEW_GROUPS:],
        back_url=_build_search_url(),
    )


@blueprint.post("/edit")
@requires_access(Role.REVIEWER)
def apply_edit(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(BulkEditForm)
        change_id = bulk_edits.apply_bulk_edit(
            context, form.to_query(), form.to_operation(), form.checksum, form.is_group_selected
        )
        return redirect(_build_search_url(change_id))
    return redirect(url_for(".preview_edit") + build_query_string())


@blueprint.get("/edits")
@requires_access(Role.REVIEWER)
def list_edits(context: ProjectContext) -> str:
    page = forms.parse_form(EditListQuery).page
    edits, total = correction_undo.list_bulk_edits(context, page)
    return render_template("review/bulk_edits.html", edits=edits, pages=(page, total, correction_undo.PAGE_SIZE))


@blueprint.post("/edits/<int:change_id>/undo")
@requires_access(Role.REVIEWER)
def undo_edit(context: ProjectContext, change_id: int) -> ResponseReturnValue:
    with forms.flash_errors():
        reverted, skipped, reason = correction_undo.undo_corrections(context, change_id)
        if reason:
            counts = _("Names put back: %(reverted)s. Not put back: %(skipped)s.", reverted=reverted, skipped=skipped)
            flash(f"{counts} {translate_error(reason)}", "warning")
        else:
            flash(_("Undone. Names put back: %(count)s.", count=reverted), "success")
    return redirect(_build_search_url() if request.args else url_for(".list_edits"))
