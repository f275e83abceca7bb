"""The paginated and filtered list of a project's sentences."""

from typing import Annotated

from flask import Blueprint, render_template
from pydantic import BaseModel

from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import SENTENCE_STATUSES, Role, SentenceStatus
from webapp.services.corpus import sentence_list
from webapp.services.projects.context import ProjectContext
from webapp.web.common.forms import DEFAULT_ON_ERROR, parse_form
from webapp.web.security.access import requires_access

blueprint = Blueprint("sentences", __name__)


class SentenceListQuery(BaseModel):
    status: Annotated[SentenceStatus | None, DEFAULT_ON_ERROR] = None
    type: str = ""
    document: str = ""
    flagged: str = ""  # any value enables the filter
    page: Annotated[int, DEFAULT_ON_ERROR] = 1  # the service clamps it


@blueprint.get("/projects/<project>/sentences")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    query = parse_form(SentenceListQuery)
    selection = SentenceFilter(
        statuses=(query.status,) if query.status else (),
        types=(query.type,) if query.type in context.project.types else (),
        documents=tuple(filter(None, [query.document.replace("\0", "")])),
        flagged=bool(query.flagged),
    )
    page = sentence_list.get_sentence_page(context, selection, query.page)
    return render_template(
        "corpus/sentences.html",
        selection=selection,
        statuses=SENTENCE_STATUSES,
        rows=page.sentences,
        total_count=page.total_count,
        page_number=page.page_number,
        page_size=sentence_list.PAGE_SIZE,
    )
