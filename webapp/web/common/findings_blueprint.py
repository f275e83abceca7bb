"""The worklist page, which is registered once for each `FindingKind`."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel, Field

from webapp.domain.jobs import JobState
from webapp.domain.states import Role
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.projects.context import ProjectContext
from webapp.services.review import findings
from webapp.services.review.findings import FindingKind
from webapp.web.common import concordance_view, forms
from webapp.web.common.error_handlers import translate_error
from webapp.web.security.access import requires_access

PAGE_SIZE = 50


class WorklistQuery(BaseModel):
    # A rank, not a page number: resolved findings leave the list, which would shift numbered pages.
    after: forms.OptionalId = None


class StartSearchForm(BaseModel):
    use_pretrained: bool = Field(False, alias="starter")


def create_findings_blueprint(kind: FindingKind) -> Blueprint:
    blueprint = Blueprint(kind.value, __name__, url_prefix=f"/projects/<project>/{kind}")

    @blueprint.get("")
    @requires_access(Role.REVIEWER)
    def show_page(context: ProjectContext) -> str:
        recent_jobs = jobs.list_recent_jobs(context, kind)
        pending = findings.list_pending_findings(context, kind)
        after_rank = forms.parse_form(WorklistQuery).after or 0
        remaining = [finding for finding in pending if finding.rank > after_rank] or pending
        page_findings = remaining[:PAGE_SIZE]
        line_views = concordance_view.build_line_views(context, [finding.line for finding in page_findings])
        return render_template(
            f"review/{kind}.html",
            rows=list(zip(page_findings, line_views, strict=True)),
            total=len(pending),
            skipped_count=len(pending) - len(remaining),
            has_more=len(remaining) > PAGE_SIZE,
            running_job=next((job for job in recent_jobs if job.state == JobState.RUNNING), None),
            error_message=translate_error(recent_jobs[0].error) if recent_jobs and recent_jobs[0].error else "",
            last_job=next((job for job in recent_jobs if job.result), None),
            done_count=corpus.count_sentences(context),
            dismissed_count=findings.count_dismissed(context, kind),
        )

    @blueprint.post("")
    @requires_access(Role.REVIEWER)
    def start_search(context: ProjectContext) -> ResponseReturnValue:
        with forms.flash_errors():
            use_pretrained = forms.parse_form(StartSearchForm).use_pretrained
            findings.start_findings_job(context, kind, use_pretrained=use_pretrained)
        return redirect(url_for(".show_page"))

    @blueprint.post("/forget")
    @requires_access(Role.REVIEWER)
    def clear_dismissals(context: ProjectContext) -> ResponseReturnValue:
        findings.clear_dismissals(context, kind)
        flash(_("What you kept will be listed again when Naam next looks."), "success")
        return redirect(url_for(".show_page"))

    return blueprint
