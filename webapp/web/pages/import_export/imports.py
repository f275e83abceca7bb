"""The import pages: pasted text, the preview of uploaded files, and the report."""

from functools import partial
from typing import Annotated, Any

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field

from webapp.domain.states import Role
from webapp.errors import NaamError
from webapp.formats.common.labels import get_default_type
from webapp.formats.common.read_context import OffsetUnit, ReadOptions
from webapp.formats.common.report import LineError
from webapp.formats.registry import FORMATS
from webapp.services.import_export import imports, uploads
from webapp.services.jobs import jobs
from webapp.services.projects import projects
from webapp.services.projects.context import ProjectContext
from webapp.web.common import import_export
from webapp.web.common.error_handlers import translate_error
from webapp.web.common.field_rules import FieldRulesForm
from webapp.web.common.forms import DEFAULT_ON_ERROR, parse_form
from webapp.web.security.access import requires_access

blueprint = Blueprint("importing", __name__, url_prefix="/projects/<project>/import")
blueprint.url_value_preprocessor(import_export.raise_upload_limits)


class PasteForm(BaseModel):
    text: str | None = None  # None if the form sends files


class ReadOptionsForm(FieldRulesForm):
    format: str = ""
    encoding: str = ""
    label: list[str] = Field([])
    type: list[str] = Field([])  # the entity type of each `label`
    column: str = ""
    offsets: Annotated[OffsetUnit | None, DEFAULT_ON_ERROR] = None
    skip_bad: bool = False
    whole_lines: bool = False

    def build_read_options(self) -> ReadOptions:
        return ReadOptions(
            format=self.format or None,
            encoding=self.encoding or None,
            labels=dict(zip(self.label, self.type, strict=False)),
            column=self.column or None,
            offsets=self.offsets,
            skip_bad=self.skip_bad,
            whole_lines=self.whole_lines,
            fields=self.format_rules(),
        )


@blueprint.app_template_filter()
def format_error(error: dict[str, Any]) -> str:
    return translate_error(NaamError.from_json(error))


@blueprint.get("")
@requires_access(Role.OWNER)
def show_page(context: ProjectContext) -> str:
    return render_template("import_export/import.html", jobs=jobs.list_recent_jobs(context, imports.JOB_KIND, 5))


@blueprint.post("")
@requires_access(Role.OWNER)
def receive_upload(context: ProjectContext) -> ResponseReturnValue:
    text = parse_form(PasteForm).text
    if text is None:
        upload = uploads.save_upload(context, import_export.get_uploaded_files())
        return redirect(url_for(".show_preview", upload=upload))
    upload = imports.save_pasted_text(context, text.replace("\r\n", "\n"))  # a browser sends each line break as CRLF
    preview = imports.preview_import(context, upload, ReadOptions())
    if preview.error or "text" not in preview.report.formats:
        return redirect(url_for(".show_preview", upload=upload))
    job = imports.start_import(context, upload, ReadOptions())
    if not job.result:
        return redirect(url_for(".show_report", job_id=job.id))
    if not job.result["sentences"]:
        flash(_("That text is already in the project, so it was not added again."), "warning")
        return redirect(url_for(".show_page"))
    return redirect(url_for("editor.show_page"))


def _get_default_project_type(context: ProjectContext, label: str) -> str:
    entity_type = get_default_type(label)
    return projects.find_equivalent_type(context.project.types, entity_type) or entity_type


@blueprint.route("/files/<upload>", methods=["GET", "POST"])
@requires_access(Role.OWNER)
def show_preview(context: ProjectContext, upload: str) -> ResponseReturnValue:
    form = parse_form(ReadOptionsForm)
    options = form.build_read_options()
    if form.is_confirmed:
        return redirect(url_for(".show_report", job_id=imports.start_import(context, upload, options).id))
    preview = imports.preview_import(context, upload, options)
    return render_template(
        "import_export/import_preview.html",
        preview=preview,
        options=options,
        error=preview.error and translate_error(preview.error),
        can_skip=isinstance(preview.error, LineError),
        formats=FORMATS,
        get_default_type=partial(_get_default_project_type, context),
    )


@blueprint.get("/<int:job_id>")
@requires_access(Role.OWNER)
def show_report(context: ProjectContext, job_id: int) -> str:
    job = imports.get_import_job(context, job_id)
    return render_template(
        "import_export/import_report.html", job=job, error=job.error and translate_error(job.error), formats=FORMATS
    )
