"""The text search endpoint."""

from apiflask import APIBlueprint
from flask import Response, jsonify
from pydantic import BaseModel, Field

from webapp.domain.limits import MAX_ID
from webapp.domain.states import Role
from webapp.services.projects.context import ProjectContext
from webapp.services.search import text_search
from webapp.web.common.schemas import OffsetPair, SpanJson
from webapp.web.security.access import requires_access

blueprint = APIBlueprint("search_api", __name__, tag="Reviewing", url_prefix="/api/projects/<project>")


class SearchIn(BaseModel):
    q: str = Field(description="Spelling variants, hidden characters, case and runs of spaces make no difference.")
    limit: int = Field(20, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=MAX_ID)


class HitJson(BaseModel):
    id: int
    text: str
    status: str
    document: str
    spans: list[SpanJson] = Field(description="The sentence's accepted names.")
    matches: list[OffsetPair] = Field(description="Where the query stands in `text`.")


class SearchOut(BaseModel):
    total: int = Field(description="How many sentences hold the query.")
    hits: list[HitJson]


@blueprint.get("/search")
@requires_access(Role.ANNOTATOR)
@blueprint.input(SearchIn, location="query")
@blueprint.output(SearchOut)
def search_sentences(context: ProjectContext, query_data: SearchIn) -> Response:
    """Find the sentences that hold some text"""
    return jsonify(text_search.search_sentences(context, query_data.q, query_data.limit, query_data.offset))
