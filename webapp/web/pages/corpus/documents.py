"""The list of a project's documents, and the pages that edit and extract their fields."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.states import Role
from webapp.services.corpus import metadata
from webapp.services.jobs import jobs
from webapp.services.projects.context import ProjectContext
from webapp.text.field_rules import FIELD_SOURCES, FieldRule, split_field_rule
from webapp.web.common.field_rules import FieldRulesForm, build_form_rows
from webapp.web.common.forms import PageNumber, flash_errors, parse_form
from webapp.web.security.access import requires_access

blueprint = Blueprint("documents", __name__, url_prefix="/projects/<project>/documents")
blueprint.add_app_template_global(build_form_rows, "get_field_rule_rows")
blueprint.record_once(lambda state: state.app.jinja_env.globals.update(field_sources=FIELD_SOURCES))
_MAX_FIELD_COLUMNS = 4


class DocumentListQuery(BaseModel):
    name: str = ""
    field: str = ""  # NAME=VALUE
    sampled: str | None = None  # any value enables the filter
    page: PageNumber = 1


class DocumentFieldsForm(BaseModel):
    name: list[str] = []
    value: list[str] = []
    expected_hash: str = ""


class FieldExtractionForm(FieldRulesForm):
    overwrite: bool = False


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    query, counts = parse_form(DocumentListQuery), metadata.count_field_values(context)
    # An imported field's name may contain "=".
    field = next((name for name in counts if query.field.startswith(f"{name}=")), query.field.partition("=")[0])
    field_filter = {field: query.field[len(field) + 1 :]} if field else {}
    name, sampled = query.name.strip(), query.sampled is not None
    total_count, documents = metadata.list_documents(context, name, field_filter, sampled, query.page)
    return render_template(
        "corpus/documents.html",
        name=name,
        field_filter=field_filter,
        sampled=sampled,
        documents=documents,
        columns=sorted(counts, key=lambda column: -counts[column].total())[:_MAX_FIELD_COLUMNS],
        values=metadata.select_categorical_fields(counts),
        pagination=(query.page, total_count, metadata.PAGE_SIZE),
    )


@blueprint.route("/<int:document_id>/fields", methods=["GET", "POST"])
@requires_access(Role.REVIEWER)
def show_document(context: ProjectContext, document_id: int) -> ResponseReturnValue:
    document = metadata.get_document(context, document_id)
    pairs = list(document.fields.items())
    if request.method == "POST":
        form = parse_form(DocumentFieldsForm)
        pairs = list(zip(form.name, form.value, strict=False))
        with flash_errors():
            metadata.update_fields(context, document_id, pairs, form.expected_hash)
            flash(_("The fields are saved."), "success")
            return redirect(url_for(".show_document", document_id=document_id))
    pairs = [pair for pair in pairs if any(pair)]
    unused_names = [name for name in metadata.count_field_values(context) if name not in dict(pairs)]
    return render_template(
        "corpus/document_fields.html",
        document=document,
        pairs=pairs + [(name, "") for name in (*unused_names[:_MAX_FIELD_COLUMNS], "")],
        expected_hash=metadata.hash_fields(document.fields),
    )


@blueprint.route("/fields", methods=["GET", "POST"])
@requires_access(Role.OWNER)
def extract_fields(context: ProjectContext) -> ResponseReturnValue:
    form = parse_form(FieldExtractionForm)
    rule_texts, preview = form.format_rules(), []
    with flash_errors():
        rules = [FieldRule.parse(text) for text in rule_texts]
        preview = metadata.preview_field_rules(context, rules) if rules else []
        if preview and form.is_confirmed:
            metadata.start_field_extraction(context, rules, form.overwrite)
            return redirect(url_for(".extract_fields"))
    return render_template(
        "corpus/fields.html",
        rule_texts=rule_texts,
        overwrite=form.overwrite,
        field_names=list(dict.fromkeys(split_field_rule(text)[0] for text in rule_texts)),
        preview=preview,
        job=jobs.get_latest_job(context, metadata.JOB_KIND),
    )
