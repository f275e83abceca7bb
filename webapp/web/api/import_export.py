"""Importing and exporting from a script."""

from typing import Any, Literal

from apiflask import APIBlueprint
from flask import Response, request
from pydantic import BaseModel, Field

from webapp.domain.states import Role
from webapp.formats.common.read_context import OffsetUnit, ReadOptions
from webapp.formats.registry import READABLE_FORMATS
from webapp.services.import_export import imports, uploads
from webapp.services.projects.context import ProjectContext
from webapp.web.common import import_export
from webapp.web.common.import_export import ExportQuery
from webapp.web.common.schemas import JobJson, LongText, ShortText
from webapp.web.security.access import requires_access

blueprint = APIBlueprint("exchange_api", __name__, tag="Import and export", url_prefix="/api/projects/<project>")
blueprint.url_value_preprocessor(import_export.raise_upload_limits)
_FILE_RESPONSE: dict[int | str, Any] = {200: {"description": "The file", "content": {"application/octet-stream": {}}}}


class ImportQuery(BaseModel):
    name: ShortText = Field(imports.PASTED_FILE_NAME, description="The file's name, where the body is the file itself.")
    format: Literal[READABLE_FORMATS] | None = None  # type: ignore[valid-type]
    encoding: ShortText | None = None
    column: ShortText | None = Field(None, description="The column or JSON key that holds the text.")
    labels: LongText = Field("", description="LABEL=TYPE pairs with commas between. An empty TYPE drops the label.")
    offsets: OffsetUnit | None = None
    whole_lines: bool = False
    skip_bad: bool = False
    fields: LongText = Field("", description="Rules that give each document a field, one a line: NAME=SOURCE[:DETAIL].")

    def build_read_options(self) -> ReadOptions:
        labels = dict(pair.rpartition("=")[::2] for pair in self.labels.split(",") if "=" in pair)
        scalar_options = self.model_dump(exclude={"name", "labels", "fields"})
        return ReadOptions(labels=labels, fields=self.fields.splitlines(), **scalar_options)


@blueprint.post("/import")
@requires_access(Role.OWNER)
@blueprint.input(ImportQuery, location="query")
@blueprint.output(JobJson, status_code=202)
@blueprint.doc(responses={409: "The project is already importing"})
def start_import(context: ProjectContext, query_data: ImportQuery) -> JobJson:
    """Import files

    Send one file as the body, or any number as multipart parts called `files`. The job's result is the report.
    A small import has ended by the time of the answer.
    """
    is_multipart = request.mimetype == "multipart/form-data"
    upload = uploads.save_upload(
        context, import_export.get_uploaded_files() if is_multipart else [(query_data.name, request.stream)]
    )
    return JobJson.from_job(imports.start_import(context, upload, query_data.build_read_options()))


@blueprint.get("/export")
@requires_access(Role.REVIEWER)
@blueprint.input(ExportQuery, location="query")
@blueprint.doc(responses=_FILE_RESPONSE)
def export_corpus(context: ProjectContext, query_data: ExportQuery) -> Response:
    """Export sentences

    The header `Naam-Cannot-Carry` lists what the format has no place for. `Naam-Disputed-Sentences` counts the
    sentences that are in dispute or under review, and so are not exported as finished.
    """
    return import_export.make_download_response(query_data.build_request(context))
