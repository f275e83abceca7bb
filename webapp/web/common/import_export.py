"""Request parsing and responses that the import and export pages share with the API."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, Literal
from urllib.parse import quote

from flask import Response, request, stream_with_context
from pydantic import BaseModel, Field

from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import SENTENCE_STATUSES, SentenceStatus
from webapp.formats.common import limits
from webapp.formats.corpus_writer import WriteContext
from webapp.formats.registry import SPLITS, TAG_SCHEMES, WRITABLE_FORMATS
from webapp.services.import_export import exports
from webapp.services.import_export.exports import ExportRequest
from webapp.services.projects.context import ProjectContext
from webapp.web.common.schemas import LongText, ShortText
from webapp.web.server.http_server import MAX_UPLOAD_BYTES


def raise_upload_limits(_endpoint: str | None, _values: dict[str, Any] | None) -> None:
    """Raise the size limits. It is a URL value preprocessor, because the CSRF check reads the form earlier."""
    request.max_content_length = MAX_UPLOAD_BYTES
    request.max_form_parts = limits.MAX_FILES + 1000


def get_uploaded_files() -> Iterator[tuple[str, IO[bytes]]]:
    return ((file.filename, file.stream) for file in request.files.getlist("files") if file.filename)


class ExportQuery(BaseModel):
    format: Literal[WRITABLE_FORMATS] = "jsonl"  # type: ignore[valid-type]
    status: Literal[("all", *SENTENCE_STATUSES)] = "done"  # type: ignore[valid-type]
    type: ShortText = Field("", description="Only sentences with a name of this type.")
    document: LongText = ""
    annotator: ShortText = ""
    field: LongText = Field("", description="KEY=VALUE: only documents with this metadata.")
    sampled: bool = False
    release: ShortText = ""
    split: Literal[("", *SPLITS)] = Field("", description="Only this part of the release.")  # type: ignore[valid-type]
    include_notes: bool = Field(False, description="With a release, for an owner: keep private notes.")
    include_annotator_names: bool = Field(False, description="With a release, for an owner: names, not pseudonyms.")
    fold: bool = Field(False, description="Fold the five types into PER, ORG and LOC.")
    suggestions: bool = Field(False, description="Add the model's suggestions to unfinished sentences.")
    pattern: int = Field(5, ge=1, le=5, description="crfpp: the answer pattern.")
    features: bool = Field(False, description="crfpp: the paper's feature columns and a template file.")
    scheme: Literal[TAG_SCHEMES] = "iob2"  # type: ignore[valid-type]
    word_bars: bool = Field(False, description="inline: a bar after each word.")
    by_document: bool = Field(False, description="text, webanno: a zip with a file for each document.")

    def build_request(self, context: ProjectContext) -> ExportRequest:
        key, _, value = self.field.partition("=")
        selection = SentenceFilter(
            statuses=() if self.status == "all" else (SentenceStatus(self.status),),
            types=(self.type,) if self.type else (),
            documents=(self.document,) if self.document else (),
            annotator=self.annotator,
            fields={key: value} if key else {},
            sampled=self.sampled,
            release=self.release,
            split=self.split,
            include_notes=self.include_notes,
            include_annotator_names=self.include_annotator_names,
        )
        write_context = WriteContext(
            self.format, self.pattern, self.scheme, self.word_bars, self.fold, self.suggestions
        )
        return ExportRequest(context, selection, write_context, self.features, self.by_document)


def make_download_response(export: ExportRequest) -> Response:
    disputed_count = exports.count_disputed(export)
    chunks = exports.stream_export(export)
    first_chunk = next(chunks)  # before the headers are sent, so that an error can be reported
    return Response(
        stream_with_context(chain([first_chunk], chunks)),
        mimetype="application/octet-stream",
        headers={
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(export.file_name, safe='')}",
            "Naam-Disputed-Sentences": str(disputed_count),
            "Naam-Cannot-Carry": "; ".join(export.write_context.target.missing_capabilities),
        },
    )
