"""The editor's page. Its script loads and saves sentences through the API."""

import zlib
from urllib.parse import urlencode

from flask import Blueprint, flash, render_template, request, url_for
from flask_babel import get_locale

from webapp.domain.projects import DOUBLE_ANNOTATION_SETTING, ONLY_SAMPLE_SETTING
from webapp.domain.scheme import UNTYPED
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import Role, SentenceStatus
from webapp.services.corpus import corpus, metadata
from webapp.services.models import model_manager, pre_annotation
from webapp.services.projects import guidelines, projects
from webapp.services.projects.context import ProjectContext
from webapp.web.common.error_handlers import translate_error
from webapp.web.common.template_helpers import get_type_class, get_type_label
from webapp.web.security.access import requires_access

blueprint = Blueprint("editor", __name__)


def _serialize_type(entity_type: str) -> dict[str, str]:
    return {"code": entity_type, "label": get_type_label(entity_type), "colorClass": get_type_class(entity_type)}


def _list_field_filters(context: ProjectContext, selected: dict[str, str]) -> list[dict[str, str]]:
    """List the metadata filters that can restrict the queue, including the `selected` one."""
    fields = metadata.list_field_values(context)
    field_filters = [{name: value} for name, values in fields.items() if len(values) > 1 for value in values]
    return [selected, *field_filters] if selected and selected not in field_filters else field_filters


def _parse_fields() -> dict[str, str]:
    return {key.removeprefix("field."): value for key, value in request.args.items() if key.startswith("field.")}


def _is_sampled(context: ProjectContext) -> bool:
    return bool(context.project.settings.get(ONLY_SAMPLE_SETTING))


def _count_progress(context: ProjectContext, fields: dict[str, str]) -> dict[str, int]:
    """Count within the queue's filter. `awaitingSecond` counts the user's first annotations in the whole project."""

    def count_sentences(*statuses: SentenceStatus) -> int:
        return corpus.count_sentences(context, SentenceFilter(statuses, fields=fields, sampled=_is_sampled(context)))

    # The project's full progress costs several more scans, which a single annotator does not need.
    has_blind_work = context.project.settings.get(DOUBLE_ANNOTATION_SETTING)
    return {
        "done": count_sentences(SentenceStatus.DONE),
        "total": count_sentences(SentenceStatus.TODO, SentenceStatus.PARTIAL, SentenceStatus.DONE),
        "awaitingSecond": projects.get_project_progress(context).awaiting_second if has_blind_work else 0,
    }


@blueprint.get("/projects/<project>/annotate/progress")
@requires_access(Role.ANNOTATOR)
def get_progress(context: ProjectContext) -> dict[str, int]:
    return _count_progress(context, _parse_fields())


@blueprint.get("/projects/<project>/annotate")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    if model_error := pre_annotation.get_model_error(context):
        flash(translate_error(model_error), "error")
    model_manager.schedule_background_work(context)
    fields = _parse_fields()
    settings = {
        "api": url_for("annotate_api.take_next").removesuffix("/next"),
        "adjudicationUrl": url_for("adjudication.show_page"),
        "models": url_for("models.show_page"),
        # The key prefix of drafts in the browser. The same origin may later serve another data directory.
        "storageScope": f"{zlib.crc32(bytes(context.workspace.directory))}:{context.user.id}:{context.project.id}",
        "types": [_serialize_type(entity_type) for entity_type in context.project.types],
        "untyped": _serialize_type(UNTYPED),
        "fields": fields,
        "guidelineVersion": context.project.guideline_version,
        "progress": _count_progress(context, fields),
        "progressUrl": f"{url_for('.get_progress')}?{urlencode({f'field.{name}': fields[name] for name in fields})}",
    }
    return render_template(
        "annotation/editor.html",
        settings=settings,
        guidelines=guidelines.get_type_guidelines(context, str(get_locale())),
        field_filters=_list_field_filters(context, fields),
        sampled=_is_sampled(context),
    )
