"""The review services check the caller's role themselves, whichever interface calls them."""

from dataclasses import replace

import pytest

from webapp.domain.progress import ignore_progress
from webapp.domain.spans import Span
from webapp.domain.states import Role
from webapp.errors import ForbiddenError
from webapp.learning.error_detection.findings import Finding
from webapp.services.review import adjudication, approval, bulk_edits, correction_undo, corrections, findings, requeue
from webapp.services.review.bulk_edits import BulkAction, BulkOperation
from webapp.services.review.findings import FindingKind
from webapp.services.review.requeue import RequeueFilter
from webapp.services.search.concordance import ConcordanceQuery

BULK_EDIT = ConcordanceQuery(), BulkOperation(BulkAction.DELETE)
KIND = FindingKind.MISTAKES
REVIEWER_CALLS = [
    (adjudication.find_next_dispute, (), {}),
    (adjudication.get_dispute, (1,), {}),
    (adjudication.preview_decision, (1, []), {}),
    (adjudication.resolve_dispute, (1, 1, []), {}),
    (approval.count_unapproved_by_user, (), {}),
    (approval.list_unapproved, (), {}),
    (approval.approve_or_return, ({},), {}),
    (approval.return_to_annotator, (1, 1, 1, "comment"), {}),
    (bulk_edits.preview_bulk_edit, BULK_EDIT, {}),
    (bulk_edits.apply_bulk_edit, (*BULK_EDIT, "", bool), {}),
    (corrections.apply_corrections, ([],), {}),
    (correction_undo.undo_corrections, (1,), {}),
    (correction_undo.list_bulk_edits, (), {}),
    (findings.start_findings_job, (KIND,), {"use_pretrained": False}),
    (findings.find_mistakes, (ignore_progress,), {"use_pretrained": False}),
    (findings.list_pending_findings, (KIND,), {}),
    (findings.set_dismissed, (KIND, Finding(1, (Span(0, 1, "L"),), (), ()), True), {}),
    (findings.count_dismissed, (KIND,), {}),
    (findings.clear_dismissals, (KIND,), {}),
]
OWNER_CALLS = [
    (adjudication.accept_first_annotations, (), {}),
    (requeue.preview_requeue, (RequeueFilter(1, "น่าน"),), {}),
    (requeue.requeue_sentences, (RequeueFilter(1, "น่าน"), ""), {}),
    (requeue.count_requeued, (), {}),
    (requeue.cancel_requeue, (), {}),
]


@pytest.mark.parametrize(("role", "calls"), [(Role.ANNOTATOR, REVIEWER_CALLS), (Role.REVIEWER, OWNER_CALLS)])
def test_services_reject_insufficient_role(context, subtests, role, calls):
    for function, arguments, options in calls:
        with subtests.test(function.__name__), pytest.raises(ForbiddenError):
            function(replace(context, role=role), *arguments, **options)
