"""Recounts the reasons of stored findings, which edits to other sentences can falsify."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from webapp.db.database import Connection
from webapp.db.queries import findings as finding_queries
from webapp.db.queries.records import load_records
from webapp.errors import N_
from webapp.learning.error_detection import consistency
from webapp.learning.error_detection.findings import Finding, FindingReason
from webapp.services.projects.context import ProjectContext
from webapp.text.normalization import normalize_text

# These limits keep a page fast on a large corpus. Past them, `OUTDATED_REASON` replaces a count.
MAX_CHANGED_SENTENCES = 1000
MAX_MENTIONS = 50
MAX_SENTENCES_PER_MENTION = 300
MAX_SENTENCES = 1000
OUTDATED_REASON = FindingReason(N_("Its other occurrences may have changed. Look again to count them."), {})


def _get_counted_mention(finding: Finding) -> str | None:
    """Return the normalised string whose occurrences a reason of `finding` counts, if any does."""
    reason = next((reason for reason in finding.reasons if reason.message in consistency.COUNT_MESSAGES), None)
    return normalize_text(str(reason.values["name"])) if reason else None


def refresh_reasons(context: ProjectContext, findings: Sequence[Finding], since: datetime) -> list[Finding | None]:
    """Return each of `findings`, which were made at `since`, with current counts, or None if they contradict it."""
    mentions = [_get_counted_mention(finding) for finding in findings]
    if not any(mentions):
        return list(findings)
    with context.read() as connection:
        changed_texts = finding_queries.list_changed_texts(connection, context.project.id, since, MAX_CHANGED_SENTENCES)
        changed_text = "\n".join(map(normalize_text, changed_texts or ()))
        affected = dict.fromkeys(
            mention for mention in mentions if mention and (changed_texts is None or mention in changed_text)
        )
        recounted, sentence_ids = _find_occurrences(connection, context.project.id, list(affected)[:MAX_MENTIONS])
        records = load_records(connection, sentence_ids)
    statistics = consistency.LabelStatistics(lambda: records)
    finding_ids = {
        finding.sentence_id for finding, mention in zip(findings, mentions, strict=True) if mention in recounted
    }
    current_reasons: dict[tuple[object, ...], list[FindingReason]] = {}
    for sentence in consistency.iter_with_boundaries(lambda: (item for item in records if item[0] in finding_ids)):
        for finding in statistics.find_inconsistencies(*sentence):
            current_reasons.setdefault(_make_key(finding), []).extend(finding.reasons)

    def refresh_finding(finding: Finding, mention: str | None) -> Finding | None:
        if mention not in affected:
            return finding
        counts = current_reasons.get(_make_key(finding)) if mention in recounted else [OUTDATED_REASON]
        others = [reason for reason in finding.reasons if reason.message not in consistency.COUNT_MESSAGES]
        # The model learned from the same outdated labels, so its reason alone does not keep the finding.
        return finding._replace(reasons=(*others, *counts)) if counts else None

    return list(map(refresh_finding, findings, mentions, strict=True))


def _make_key(finding: Finding) -> tuple[object, ...]:
    sides = (tuple(span.without_details() for span in spans) for spans in (finding.marked, finding.proposed))
    return finding.sentence_id, *sides


def _find_occurrences(connection: Connection, project_id: int, mentions: Iterable[str]) -> tuple[set[str], set[int]]:
    """Return those of `mentions` that fit within the limits, and the ids of all done sentences that contain one."""
    found: set[str] = set()
    sentence_ids: set[int] = set()
    for mention in mentions:
        ids = finding_queries.find_done_sentence_ids(connection, project_id, mention, MAX_SENTENCES_PER_MENTION + 1)
        if len(ids) <= MAX_SENTENCES_PER_MENTION and len(sentence_ids.union(ids)) <= MAX_SENTENCES:
            found.add(mention)
            sentence_ids.update(ids)
    return found, sentence_ids
