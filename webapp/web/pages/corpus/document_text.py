"""A whole document as running text."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel

from webapp.domain.states import Role
from webapp.services.corpus import document_text
from webapp.services.projects.context import ProjectContext
from webapp.services.review import revision_history
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("reading", __name__, url_prefix="/projects/<project>")


class DocumentTextQuery(BaseModel):
    page: forms.PageNumber = 1


@blueprint.get("/documents/<int:document_id>/text")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext, document_id: int) -> str:
    page_number = forms.parse_form(DocumentTextQuery).page
    page = document_text.get_document_page(context, document_id, page_number)
    return render_template(
        "corpus/document_text.html", page=page, pagination=(page_number, page.total_count, document_text.PAGE_SIZE)
    )


@blueprint.get("/sentences/<int:sentence_id>/document")
@requires_access(Role.ANNOTATOR)
def locate_sentence(context: ProjectContext, sentence_id: int) -> ResponseReturnValue:
    sentence = revision_history.find_successor(context, sentence_id)
    return redirect(
        url_for(
            ".show_page",
            document_id=sentence.document_id,
            page=document_text.get_page_number(context, sentence),
            _anchor=f"s{sentence.id}",
        )
    )
