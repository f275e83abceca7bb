"""The page that samples whole documents, and restricts the queue to the sample."""

from typing import Annotated

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel

from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.states import Role
from webapp.services.corpus import corpus, metadata
from webapp.services.curation import samples
from webapp.services.projects.context import ProjectContext
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("sampling", __name__, url_prefix="/projects/<project>/sample")


class SamplingForm(BaseModel):
    # `SamplingPlan` rejects -1 with a message that states the valid range.
    words: Annotated[int, forms.DEFAULT_ON_ERROR] = -1
    seed: Annotated[int, forms.DEFAULT_ON_ERROR] = -1
    field: str = ""
    equal: bool = False


class QueueRestrictionForm(BaseModel):
    only_sample: bool = False


@blueprint.get("")
@requires_access(Role.OWNER)
def show_page(context: ProjectContext) -> str:
    overview = samples.get_overview(context)
    return render_template(
        "curation/sampling.html",
        has_text=bool(corpus.count_sentences(context, ALL_SENTENCES)),
        sample=overview.sample,
        size=overview.size,
        only_sample=overview.restricts_queue,
        by_status=overview.counts_by_status,
        fields=list(metadata.list_field_values(context)),
        job=overview.latest_job,
    )


@blueprint.post("")
@requires_access(Role.OWNER)
def draw_sample(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        samples.start_sampling(context, samples.SamplingPlan(**forms.parse_form(SamplingForm).model_dump()))
    return redirect(url_for(".show_page"))


@blueprint.post("/queue")
@requires_access(Role.OWNER)
def restrict_queue(context: ProjectContext) -> ResponseReturnValue:
    samples.restrict_queue_to_sample(context, forms.parse_form(QueueRestrictionForm).only_sample)
    return redirect(url_for(".show_page"))


@blueprint.post("/clear")
@requires_access(Role.OWNER)
def clear_sample(context: ProjectContext) -> ResponseReturnValue:
    samples.clear_sample(context)
    return redirect(url_for(".show_page"))
