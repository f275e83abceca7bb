"""The entity list, and each entity's literal and metonymic mentions."""

from typing import Annotated, Literal

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field

from webapp.domain.entity_filter import EntityFilter, TypeAmbiguity
from webapp.domain.scheme import METONYM_TYPES
from webapp.domain.sentence_filter import NOT_EXCLUDED
from webapp.domain.states import Role
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import entity_list
from webapp.services.search import concordance
from webapp.services.search.concordance import ConcordanceQuery, SortOrder
from webapp.text.normalization import normalize_text
from webapp.web.common import concordance_view, forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("names", __name__, url_prefix="/projects/<project>/names")
MENTIONS_PER_PAGE = 50


class EntityListQuery(BaseModel):
    text: str = Field(default="", alias="q")
    type: str = ""
    ambiguity: Annotated[TypeAmbiguity, forms.DEFAULT_ON_ERROR] = Field(default=TypeAmbiguity.ANY, alias="ways")
    page: forms.PageNumber = 1


class EntityQuery(BaseModel):
    name: str = ""
    sort: Annotated[Literal[SortOrder.LEFT, SortOrder.RIGHT], forms.DEFAULT_ON_ERROR] = SortOrder.LEFT


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    query, sentence_filter = forms.parse_form(EntityListQuery), concordance_view.parse_selection(NOT_EXCLUDED)
    entity_filter = EntityFilter(query.text, query.type, query.ambiguity, sentence_filter)
    entities, entity_count = entity_list.list_entities(context, entity_filter, query.page)
    return render_template(
        "reports/entities.html",
        entity_filter=entity_filter,
        is_filtered=entity_filter != EntityFilter() or query.page > 1,
        entities=entities,
        pagination=(query.page, entity_count, entity_list.PAGE_SIZE),
        filters=concordance_view.build_filter_options(context, sentence_filter),
        filter_arguments=concordance_view.get_filter_arguments(),
    )


@blueprint.get("/uses")
@requires_access(Role.ANNOTATOR)
def show_entity(context: ProjectContext) -> ResponseReturnValue:
    query = forms.parse_form(EntityQuery)
    if not normalize_text(query.name):
        return redirect(url_for(".show_page"))
    result = concordance.search_concordance(
        context, ConcordanceQuery(name=query.name, selection=concordance_view.parse_selection(NOT_EXCLUDED))
    )
    lines = concordance.sort_lines(context, result.lines, query.sort)
    columns = [
        [line for line in lines if line.mention and (line.mention.type in METONYM_TYPES) == is_metonymic]
        for is_metonymic in (False, True)
    ]
    row_count = max(map(len, columns))
    page_number, page_slice = concordance_view.paginate(row_count, MENTIONS_PER_PAGE)
    return render_template(
        "reports/entity.html",
        name=query.name,
        sort=query.sort,
        result=result,
        metonym_types=list(METONYM_TYPES),
        columns=[(len(column), concordance_view.build_line_views(context, column[page_slice])) for column in columns],
        pagination=(page_number, row_count, MENTIONS_PER_PAGE),
        filter_arguments=concordance_view.get_filter_arguments(),
    )
