"""The corpus statistics and their charts."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from webapp.domain.sentence_filter import DONE_SENTENCES
from webapp.domain.states import Role
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import statistics
from webapp.web.common import concordance_view, forms
from webapp.web.common.template_helpers import build_query_string
from webapp.web.security.access import requires_access

blueprint = Blueprint("statistics", __name__, url_prefix="/projects/<project>/statistics")


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    sentence_filter = concordance_view.parse_selection(DONE_SENTENCES)
    return render_template(
        "reports/statistics.html",
        summary=statistics.get_corpus_summary(context, sentence_filter),
        filters=concordance_view.build_filter_options(context, sentence_filter),
        filter_arguments=concordance_view.get_filter_arguments(),
    )


@blueprint.post("")
@requires_access(Role.ANNOTATOR)
def refresh_statistics(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        statistics.start_statistics_job(context, concordance_view.parse_selection(DONE_SENTENCES))
    return redirect(url_for(".show_page") + build_query_string())
