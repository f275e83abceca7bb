"""The page that previews, adds and undoes boilerplate rules."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.states import Role
from webapp.services.corpus import corpus
from webapp.services.curation import boilerplate
from webapp.services.jobs import jobs
from webapp.services.projects.context import ProjectContext
from webapp.text.boilerplate_rules import MATCH_MODES, RULE_TARGETS, BoilerplateRule
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("boilerplate", __name__, url_prefix="/projects/<project>/boilerplate")


class RulePreviewQuery(BaseModel):
    target: str | None = None
    match: str = ""
    pattern: str = ""


class NewRulesForm(BaseModel):
    rule: list[str] = []


@blueprint.get("")
@requires_access(Role.OWNER)
def show_page(context: ProjectContext) -> str:
    rule = preview = None
    query = forms.parse_form(RulePreviewQuery)
    if query.target is not None:
        with forms.flash_errors():
            rule = BoilerplateRule.create_validated(query.target, query.match, query.pattern)
            preview = boilerplate.preview_rule(context, rule)
    overview = boilerplate.get_overview(context)
    return render_template(
        "curation/boilerplate.html",
        has_text=bool(corpus.count_sentences(context, ALL_SENTENCES)),
        report=overview.report,
        candidates=overview.candidates,
        rules=overview.rules,
        rule=rule,
        preview=preview,
        max_preview_sentences=boilerplate.MAX_PREVIEW_SENTENCES,
        job=jobs.get_latest_job(context, boilerplate.JOB_KIND),
        targets=RULE_TARGETS,
        match_modes=MATCH_MODES,
    )


@blueprint.post("")
@requires_access(Role.OWNER)
def add_rules(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        if rules := [BoilerplateRule.parse(rule) for rule in forms.parse_form(NewRulesForm).rule]:
            boilerplate.start_boilerplate_job(context, new_rules=rules)
        else:
            flash(_("Tick what you want to exclude."), "warning")
    return redirect(url_for(".show_page"))


@blueprint.post("/finish", defaults={"rule_id": None})
@blueprint.post("/<int:rule_id>/undo")
@requires_access(Role.OWNER)
def update_rules(context: ProjectContext, rule_id: int | None) -> ResponseReturnValue:
    with forms.flash_errors():
        boilerplate.start_boilerplate_job(context, undo_rule_id=rule_id)
    return redirect(url_for(".show_page"))
