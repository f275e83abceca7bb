"""The export page: options, a preview of what the format loses, and the download."""

from apiflask import APIBlueprint
from flask import Response, render_template

from webapp.domain.states import Role
from webapp.formats.registry import FORMATS, SPLITS, TAG_SCHEMES, FormatCapabilities
from webapp.services.corpus import metadata
from webapp.services.import_export import exports
from webapp.services.projects.context import ProjectContext
from webapp.services.releases import releases
from webapp.text.answer_patterns import ANSWER_PATTERNS
from webapp.web.common import import_export
from webapp.web.common.import_export import ExportQuery
from webapp.web.security.access import requires_access

blueprint = APIBlueprint("exporting", __name__, url_prefix="/projects/<project>/export", enable_openapi=False)


@blueprint.get("")
@requires_access(Role.REVIEWER)
@blueprint.input(ExportQuery, location="query")
def show_page(context: ProjectContext, query_data: ExportQuery) -> str:
    if not query_data.release:
        query_data.split = ""  # the form still sends it when the release is deselected
    export = query_data.build_request(context)
    report, excerpt = exports.preview_export(export)
    return render_template(
        "import_export/export.html",
        query=query_data,
        export=export,
        summary=exports.summarize_export(export),
        report=report,
        excerpt=excerpt,
        marks_suggestions=FormatCapabilities.SUGGESTIONS in export.write_context.target.capabilities,
        formats=FORMATS,
        patterns=ANSWER_PATTERNS,
        schemes=TAG_SCHEMES,
        splits=SPLITS,
        releases=releases.list_release_names(context),
        fields=[f"{key}={value}" for key, values in metadata.list_field_values(context).items() for value in values],
    )


@blueprint.get("/download")
@requires_access(Role.REVIEWER)
@blueprint.input(ExportQuery, location="query")
def download_export(context: ProjectContext, query_data: ExportQuery) -> Response:
    return import_export.make_download_response(query_data.build_request(context))
