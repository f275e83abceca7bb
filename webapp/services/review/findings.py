"""The reviewer's ranked worklists: likely annotation errors, and likely metonyms."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import batched
from typing import NamedTuple

from webapp.db.queries import findings as finding_queries
from webapp.db.queries.findings import DismissalKey, RevisedFinding, StoredFinding
from webapp.db.queries.records import iter_records
from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback
from webapp.domain.records import Record
from webapp.domain.sentence_filter import DONE_SENTENCES
from webapp.domain.spans import spans_overlap, validate_range
from webapp.domain.states import Role
from webapp.errors import InvalidError
from webapp.learning.error_detection import consistency
from webapp.learning.error_detection.findings import Finding, FindingReason, select_top_findings
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.models import gazetteers
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.review import finding_reasons
from webapp.services.review.corrections import Correction
from webapp.services.search.concordance_lines import ConcordanceLine

MAX_FINDINGS = 5000  # stored by one job; a rerun finds the next ones


class FindingKind(StrEnum):
    """The values are stored with findings, dismissals and jobs, and are part of page URLs."""

    MISTAKES = "mistakes"
    METONYMY = "metonymy"

    @property
    def correction_kind(self) -> str:
        """The stored kind of the dismissals that record a correction. `clear_dismissals` keeps those."""
        return f"{self} corrected"


class PendingFinding(NamedTuple):
    rank: int
    finding: Finding
    line: ConcordanceLine  # its keyword is the first marked span, or else the first proposed span


def start_findings_job(context: ProjectContext, kind: FindingKind, *, use_pretrained: bool) -> Job:
    context.require_role(Role.REVIEWER)
    _require_done_sentences(context)
    function = run_mistakes_job if kind == FindingKind.MISTAKES else run_metonymy_job
    return jobs.start_job(context, kind, function, {"starter": use_pretrained})


def find_mistakes(context: ProjectContext, progress: ProgressCallback, *, use_pretrained: bool) -> None:
    """Run the mistakes job in this process, and wait for it."""
    context.require_role(Role.REVIEWER)
    jobs.run_job(context, FindingKind.MISTAKES, run_mistakes_job, {"starter": use_pretrained}, progress)


def _require_done_sentences(context: ProjectContext) -> None:
    if not corpus.count_sentences(context):
        raise InvalidError("There is nothing to look through yet. Finish some sentences, or import annotated ones.")


def run_mistakes_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    # Imported here so that the web server starts without loading the training code.
    from webapp.learning.error_detection import annotation_errors

    titles = gazetteers.load_gazetteers(context)["titles"]
    findings = annotation_errors.find_annotation_errors(
        lambda: _iter_done_records(context), titles, use_pretrained=options["starter"], progress=progress
    )
    return _save_findings(context, FindingKind.MISTAKES, findings)


def run_metonymy_job(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
    """Rank candidates with the pretrained model: one trained on a three-type corpus has no metonym labels."""
    from webapp.learning import serialization
    from webapp.learning.error_detection import metonyms

    def iter_with_progress(total: int) -> Iterator[tuple[int, Record]]:
        for index, sentence in enumerate(_iter_done_records(context)):
            progress(index / max(total, index + 1))
            yield sentence

    findings = metonyms.find_metonym_candidates(
        serialization.load_pretrained_tagger(), iter_with_progress(corpus.count_sentences(context))
    )
    return _save_findings(context, FindingKind.METONYMY, findings)


def _iter_done_records(context: ProjectContext) -> Iterator[tuple[int, Record]]:
    with context.read() as connection:
        yield from iter_records(connection, context.project.id, DONE_SENTENCES)


def _make_dismissal_key(document_id: int, offset: int, finding: Finding) -> DismissalKey:
    start, end = finding.range
    return DismissalKey(document_id, offset + start, offset + end, " ".join(span.type for span in finding.marked))


def _list_correction_keys(revised: RevisedFinding) -> list[DismissalKey]:
    """Return keys for the spans that a reviewer left in place of a finding's, or none if they changed nothing there."""
    document_id, marked, proposed, (start, end), current_spans = revised
    finding_spans = marked + proposed
    if not all(start <= span.start and span.end <= end for span in finding_spans):
        return []
    overlapping = [span for span in current_spans if any(spans_overlap(span, other) for other in finding_spans)]
    if set(marked) <= set(overlapping) if marked else not overlapping:
        return []
    unlabelled = [
        span._replace(type=consistency.NO_ENTITY)
        for span in finding_spans
        if not any(spans_overlap(span, other) for other in overlapping)
    ]
    return [DismissalKey(document_id, span.start, span.end, span.type) for span in overlapping + unlabelled]


def _record_corrections(context: ProjectContext, kind: FindingKind) -> None:
    """Store reviewers' corrections of the last job's findings, on any page, so that no later job reopens them."""
    reviewer_ids = [member.user.id for member in team.list_members(context) if member.role != Role.ANNOTATOR]
    with context.read() as connection:
        revised_findings = finding_queries.list_revised_findings(connection, context.project.id, kind, reviewer_ids)
    keys = {key for revised in revised_findings for key in _list_correction_keys(revised)}
    with context.write() as connection:
        for key in keys:
            finding_queries.set_dismissed(connection, kind.correction_kind, key, True)


def _filter_settled(context: ProjectContext, kind: FindingKind, findings: Iterator[Finding]) -> Iterator[Finding]:
    """Omit the findings whose spans are as a reviewer kept them or corrected them."""
    with context.read() as connection:
        dismissed = finding_queries.load_dismissals(connection, context.project.id, kind)
        corrected = finding_queries.load_dismissals(connection, context.project.id, kind.correction_kind)

    def is_settled(document_id: int, offset: int, finding: Finding) -> bool:
        spans = finding.marked or [span._replace(type=consistency.NO_ENTITY) for span in finding.proposed]
        return _make_dismissal_key(document_id, offset, finding) in dismissed or all(
            DismissalKey(document_id, offset + span.start, offset + span.end, span.type) in corrected for span in spans
        )

    for batch in batched(findings, MAX_FINDINGS, strict=False):
        with context.read() as connection:
            offsets = finding_queries.get_document_offsets(connection, {finding.sentence_id for finding in batch})
        yield from (finding for finding in batch if not is_settled(*offsets[finding.sentence_id], finding))


def _save_findings(context: ProjectContext, kind: FindingKind, findings: Iterator[Finding]) -> Json:
    _require_done_sentences(context)
    _record_corrections(context, kind)
    top_findings = select_top_findings(_filter_settled(context, kind, findings), MAX_FINDINGS + 1)
    stored_findings = [
        StoredFinding(rank, finding.sentence_id, finding.marked, finding.proposed, finding.reasons)
        for rank, finding in enumerate(top_findings[:MAX_FINDINGS], 1)
    ]
    with context.write() as connection:
        finding_queries.replace_findings(connection, context.project.id, kind, stored_findings)
    return {"found": len(stored_findings), "more": len(top_findings) > MAX_FINDINGS}


def list_pending_findings(context: ProjectContext, kind: FindingKind) -> list[PendingFinding]:
    """Return the last job's findings, without those that were dismissed or whose spans or evidence changed."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        dismissed = finding_queries.load_dismissals(connection, context.project.id, kind)
        stored_findings = finding_queries.list_findings(connection, context.project.id, kind)
    pending = []
    for (rank, sentence_id, marked, proposed, reasons), sentence in stored_findings:
        finding = Finding(sentence_id, marked, proposed, tuple(FindingReason(*reason) for reason in reasons))
        is_applicable = Correction(sentence_id, marked, proposed).apply(sentence.text, sentence.spans) is not None
        if is_applicable and _make_dismissal_key(sentence.document_id, sentence.start, finding) not in dismissed:
            mention = next((span for span in sentence.spans if span.without_details() in marked), None)
            keyword = mention or proposed[0]
            line = ConcordanceLine(sentence, keyword.start, keyword.end, mention)
            pending.append(PendingFinding(rank, finding, line))
    if last_job := next((job for job in jobs.list_recent_jobs(context, kind) if job.result), None):
        refreshed = finding_reasons.refresh_reasons(context, [entry.finding for entry in pending], last_job.created_at)
        pending = [
            entry._replace(finding=finding) for entry, finding in zip(pending, refreshed, strict=True) if finding
        ]
    return list(_filter_opposites(pending))


def _filter_opposites(pending: Iterable[PendingFinding]) -> Iterator[PendingFinding]:
    """Of findings that propose each other's label in one context, yield the first side: fixing both would swap them."""
    relabellings = set()
    for entry in pending:
        finding = entry.finding
        if any(reason.message in consistency.CONTEXT_MESSAGES for reason in finding.reasons):
            mention_context = consistency.get_mention_context(entry.line.text, *finding.range)
            old, new = (
                spans[0].type if spans else consistency.NO_ENTITY for spans in (finding.marked, finding.proposed)
            )
            if (mention_context, new, old) in relabellings:
                continue
            relabellings.add((mention_context, old, new))
        yield entry


def set_dismissed(context: ProjectContext, kind: FindingKind, finding: Finding, dismissed: bool) -> None:
    """Record that the marked spans of `finding` are correct, or delete that record."""
    context.require_role(Role.REVIEWER)
    with context.write() as connection:
        sentence = load_sentence_state(connection, context.project.id, finding.sentence_id, context.user.id).sentence
        validate_range(sentence.text, *finding.range)
        key = _make_dismissal_key(sentence.document_id, sentence.start, finding)
        finding_queries.set_dismissed(connection, kind, key, dismissed)


def count_dismissed(context: ProjectContext, kind: FindingKind) -> int:
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return finding_queries.count_dismissals(connection, context.project.id, kind)


def clear_dismissals(context: ProjectContext, kind: FindingKind) -> None:
    context.require_role(Role.REVIEWER)
    with context.write() as connection:
        finding_queries.delete_dismissals(connection, context.project.id, kind)
