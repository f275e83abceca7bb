"""The release list, a release's data card, and its archive."""

from typing import Annotated
from urllib.parse import quote

from flask import Blueprint, Response, redirect, render_template, stream_with_context, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from pydantic import BaseModel, Field

from webapp.domain.states import Role
from webapp.formats.registry import FORMATS
from webapp.services.corpus import corpus
from webapp.services.corpus.redaction import Disclosure
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects import guidelines
from webapp.services.projects.context import ProjectContext
from webapp.services.releases import archives, data_card, releases
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("releases", __name__, url_prefix="/projects/<project>/releases")


class ReleaseForm(BaseModel):
    name: str = ""
    title: str = ""
    authors: str = ""  # one per line
    licence: str = ""
    description: str = ""

    def to_metadata(self) -> Json:
        return {
            "title": self.title,
            "licence": self.licence,
            "description": self.description.replace("\r\n", "\n"),
            "authors": self.authors.splitlines(),
        }


class ArchiveQuery(BaseModel):
    formats: list[str] = Field(default=[], alias="format")
    include_notes: Annotated[bool, forms.DEFAULT_ON_ERROR] = False
    include_annotator_names: Annotated[bool, forms.DEFAULT_ON_ERROR] = False


def _render_list(context: ProjectContext, rejected_form: ReleaseForm | None = None) -> str:
    job = jobs.get_latest_job(context, releases.JOB_KIND)
    if rejected_form:
        metadata = rejected_form.to_metadata()
    else:
        metadata = job.options if job else releases.get_default_metadata(context)
    return render_template(
        "releases/list.html",
        releases=releases.list_releases(context),
        done_count=corpus.count_sentences(context),
        name=rejected_form.name if rejected_form else None,
        metadata=metadata,
        licences=releases.LICENCES,
        job=job,
    )


@blueprint.get("")
@requires_access(Role.REVIEWER)
def show_page(context: ProjectContext) -> str:
    return _render_list(context)


@blueprint.post("")
@requires_access(Role.OWNER)
def create_release(context: ProjectContext) -> ResponseReturnValue:
    form = forms.parse_form(ReleaseForm)
    with forms.flash_errors():
        releases.start_release_job(context, form.name, form.to_metadata())
        return redirect(url_for(".show_page"))
    return _render_list(context, form)


@blueprint.get("/<name>")
@requires_access(Role.REVIEWER)
def show_release(context: ProjectContext, name: str) -> str:
    release = releases.get_release(context, name)
    return render_template(
        "releases/release.html",
        release=release,
        card=Markup(
            guidelines.render_markdown(f"{data_card.render_readme(release)}\n{data_card.render_changelog(release)}")
        ),
        formats=[file_format for file_format in FORMATS.values() if file_format.writable],
        default_formats=archives.DEFAULT_FORMATS,
    )


@blueprint.get("/<name>/download")
@requires_access(Role.REVIEWER)
def download_release(context: ProjectContext, name: str) -> Response:
    release = releases.get_release(context, name)
    query = forms.parse_form(ArchiveQuery)
    disclosure = Disclosure(query.include_notes, query.include_annotator_names)
    chunks = archives.stream_archive(context, release, query.formats, disclosure)
    filename = quote(archives.get_archive_name(context, release), safe="")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{filename}"}
    return Response(stream_with_context(chunks), mimetype="application/zip", headers=headers)
