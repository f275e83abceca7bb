"""View, edit, import and export a project's gazetteers."""

import math
from base64 import urlsafe_b64encode
from io import BytesIO

from flask import Blueprint, Response, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import Base64UrlBytes, BaseModel

from webapp.domain.states import Role
from webapp.learning.model import find_common_entries
from webapp.services.models import gazetteer_files, gazetteers, pre_annotation
from webapp.services.models.gazetteer_files import EntryTable, TableLayout
from webapp.services.models.gazetteers import EditPreview
from webapp.services.projects.context import ProjectContext
from webapp.text.gazetteers import GAZETTEER_KINDS
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("gazetteers", __name__, url_prefix="/projects/<project>/gazetteers")
PER_PAGE = 20


class ListQuery(BaseModel):
    kind: str = "people"
    q: str | None = None
    page: forms.OptionalId = None


class EditForm(ListQuery):
    add: str = ""
    remove: list[str] = []


class ImportForm(ListQuery):
    replace: bool = False


class PreviewForm(ImportForm):
    """The preview page posts the file back, so that the server stores nothing before the confirmation."""

    file_name: str
    content: Base64UrlBytes
    first_row: forms.PageNumber = 1
    columns: list[forms.Id] = []
    digest: str = ""  # of the edit that was shown; only the confirming button sends it


def _redirect_to_list(query: ListQuery) -> ResponseReturnValue:
    return redirect(url_for(".show_page", kind=query.kind, q=query.q, page=query.page))


def _flash_counts(added_count: int, removed_count: int) -> None:
    flash(_("Entries added: %(added)s. Removed: %(removed)s.", added=added_count, removed=removed_count), "success")


def _render_page(context: ProjectContext, query: ListQuery, submitted_text: str = "") -> str:
    entries = gazetteers.list_entries(context, query.kind, query.q or "")
    page = max(min(query.page or 1, math.ceil(len(entries) / PER_PAGE)), 1)
    entries, total = entries[(page - 1) * PER_PAGE : page * PER_PAGE], len(entries)
    added_entries = [entry for entry, is_added in entries if is_added]
    return render_template(
        "models/gazetteers.html",
        kinds=GAZETTEER_KINDS,
        kind=query.kind,
        query=query.q or "",
        entries=entries,
        total=total,
        common_words=find_common_entries(added_entries),
        overridden=pre_annotation.find_overridden_entries(context, added_entries),
        history=gazetteers.list_edit_history(context, query.kind),
        page=page,
        per_page=PER_PAGE,
        submitted_text=submitted_text,
    )


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    return _render_page(context, forms.parse_form(ListQuery))


@blueprint.post("/edit")
@requires_access(Role.OWNER)
def edit_entries(context: ProjectContext) -> ResponseReturnValue:
    form = forms.parse_form(EditForm)
    with forms.flash_errors():
        _flash_counts(*gazetteers.update_gazetteer(context, form.kind, add=form.add.splitlines(), remove=form.remove))
        return _redirect_to_list(form)
    return _render_page(context, form, form.add), 422


@blueprint.post("/restore")
@requires_access(Role.OWNER)
def restore_entries(context: ProjectContext) -> ResponseReturnValue:
    query = forms.parse_form(ListQuery)
    with forms.flash_errors():
        _flash_counts(gazetteers.restore_seed_entries(context, query.kind), 0)
    return _redirect_to_list(query)


@blueprint.post("/changes/<int:edit_id>/undo")
@requires_access(Role.OWNER)
def undo_edit(context: ProjectContext, edit_id: int) -> ResponseReturnValue:
    query = forms.parse_form(ListQuery)
    with forms.flash_errors():
        _flash_counts(*gazetteers.undo_edit(context, query.kind, edit_id))
    return _redirect_to_list(query)


def _render_preview(
    form: ImportForm, content: bytes, table: EntryTable, layout: TableLayout, preview: EditPreview | None
) -> str:
    return render_template(
        "models/gazetteer_preview.html",
        kinds=GAZETTEER_KINDS,
        form=form,
        content=urlsafe_b64encode(content).decode(),
        table=table,
        layout=layout,
        preview=preview,
    )


@blueprint.post("/preview")
@requires_access(Role.OWNER)
def preview_file(context: ProjectContext) -> ResponseReturnValue:
    file, form = request.files["file"], forms.parse_form(ImportForm)
    with forms.flash_errors():
        table = gazetteer_files.read_entry_table(file.filename or "", content := file.read())
        layout, preview = table.detect_layout(), None
        with forms.flash_errors():
            preview = gazetteers.preview_import(context, form.kind, table, layout, replace=form.replace)
        return _render_preview(form, content, table, layout, preview)
    return _redirect_to_list(form)


@blueprint.post("/import")
@requires_access(Role.OWNER)
def import_file(context: ProjectContext) -> ResponseReturnValue:
    """Apply the import if it is the one that was previewed. Otherwise preview it."""
    form = forms.parse_form(PreviewForm)
    table = gazetteer_files.read_entry_table(form.file_name, form.content)
    layout, preview = TableLayout(form.first_row, form.columns), None
    with forms.flash_errors():
        preview = gazetteers.preview_import(context, form.kind, table, layout, replace=form.replace)
        if form.digest == preview.digest:
            _flash_counts(*gazetteers.apply_edit(context, preview))
            return _redirect_to_list(form)
        if form.digest:
            flash(
                _("The options or the list have changed, so nothing was imported. Check this new preview."), "warning"
            )
    return _render_preview(form, form.content, table, layout, preview)


@blueprint.get("/export")
@requires_access(Role.REVIEWER)
def export_file(context: ProjectContext) -> Response:
    kind = forms.parse_form(ListQuery).kind
    content = BytesIO(gazetteers.export_gazetteer(context, kind))
    return send_file(content, "text/plain", as_attachment=True, download_name=f"{context.project.name}-{kind}.txt")
