"""Reading and editing the guidelines."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import get_locale
from flask_babel import gettext as _
from markupsafe import Markup
from pydantic import BaseModel

from webapp.domain.states import Role
from webapp.services.projects import guidelines
from webapp.services.projects.context import ProjectContext
from webapp.web.common import forms
from webapp.web.common.i18n import LANGUAGES
from webapp.web.common.template_helpers import render_inline_examples
from webapp.web.security.access import requires_access

blueprint = Blueprint("guidelines", __name__, url_prefix="/projects/<project>/guidelines")


class VersionQuery(BaseModel):
    version: forms.OptionalId = None


class LanguageQuery(BaseModel):
    language: str = ""  # of the text, which need not be that of the interface


class GuidelinesForm(BaseModel):
    text: str | None = None
    summary: str = ""


def _parse_version(context: ProjectContext) -> int:
    version = forms.parse_form(VersionQuery).version
    return context.project.guideline_version if version is None else version


def _parse_language() -> str:
    language = forms.parse_form(LanguageQuery).language
    return language if language in LANGUAGES else str(get_locale())


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    version, language = _parse_version(context), _parse_language()
    markdown = guidelines.get_guidelines_text(context, version, language)
    return render_template(
        "projects/guidelines.html",
        version=version,
        body=Markup(
            guidelines.render_markdown(markdown, lambda text: render_inline_examples(text, context.project.types))
        ),
        text_language=language,
        changes_by_language={code: guidelines.diff_guidelines(context, version, code) for code in LANGUAGES},
        versions=guidelines.list_guideline_versions(context),
    )


@blueprint.route("/edit", methods=["GET", "POST"])
@requires_access(Role.OWNER)
def edit_guidelines(context: ProjectContext) -> ResponseReturnValue:
    language = _parse_language()
    # A link must not prefill the editor.
    form = forms.parse_form(GuidelinesForm) if request.method == "POST" else GuidelinesForm()
    text = guidelines.get_guidelines_text(context, None, language) if form.text is None else form.text
    if request.method == "POST":
        with forms.flash_errors():
            version = guidelines.save_guidelines(context, text, form.summary, _parse_version(context), language)
            flash(_("Version %(number)s is in force.", number=version), "success")
            return redirect(url_for(".show_page", language=language))
    page = render_template(
        "projects/guidelines_edit.html",
        text_language=language,
        text=text,
        summary=form.summary,
        max_summary_length=guidelines.MAX_SUMMARY_LENGTH,
    )
    return page, 422 if request.method == "POST" else 200
