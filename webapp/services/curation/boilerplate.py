"""A project's boilerplate rules: suggesting, previewing, applying and undoing them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import curation, documents, duplicate_groups, records
from webapp.db.queries.curation import ExclusionRow
from webapp.db.queries.documents import DocumentLine, iter_document_lines
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.states import ChangeKind, Role
from webapp.errors import ConflictError, NaamError, NotFoundError
from webapp.services.corpus.cached_reports import CachedReport, ReportState
from webapp.services.curation import exclusions
from webapp.services.curation.exclusions import PrefixSplit
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext
from webapp.text import boilerplate_rules
from webapp.text.boilerplate_rules import BoilerplateRule, RuleCandidate

JOB_KIND = "boilerplate"
MAX_PREVIEW_SENTENCES = 40_000
_EXAMPLE_COUNT = 6


class _RuleMatch(NamedTuple):
    document_id: int
    text: str
    end: int  # of the excluded part of `text`
    sentence_ids: list[int]  # excluded whole
    split: PrefixSplit | None = None


def _iter_matches(
    connection: Connection,
    project_id: int,
    rule: BoilerplateRule,
    lines: Iterable[DocumentLine],
    rule_id: int = 0,
    limit: int | None = None,
) -> Iterator[_RuleMatch]:
    if rule.target == "prefix":
        unprocessed_lines = (
            line.drop_excluded()
            for line in lines
            if all(sentence.exclusion_id != rule_id for sentence in line.sentences)
        )
        yield from (
            _match_prefix(line, end) for line in unprocessed_lines if (end := rule.get_prefix_length(line.text))
        )
        return
    included_lines = (line for line in map(DocumentLine.drop_excluded, lines) if line.sentences)
    if rule.target == "line":
        yield from (_match_whole_lines(line, [line]) for line in included_lines if rule.matches(line.text))
        return
    matched_ids: set[int] = set()
    if rule.target == "copies":
        matched_ids = set(duplicate_groups.compute_split_groups(connection, project_id, limit).original_document_ids)
    elif rule.target == "name":
        names = documents.get_document_names(connection, project_id, limit)
        matched_ids = {document_id for document_id, name in names.items() if rule.matches(name)}
    for document_id, group in groupby(included_lines, lambda line: line.document_id):
        document_lines = list(group)
        for line in document_lines:
            if document_id in matched_ids or (rule.target == "text" and rule.matches(line.text)):
                yield _match_whole_lines(line, document_lines)
                break


def _match_whole_lines(example: DocumentLine, lines: list[DocumentLine]) -> _RuleMatch:
    sentence_ids = [sentence.id for line in lines for sentence in line.sentences]
    return _RuleMatch(example.document_id, example.text, len(example.text), sentence_ids)


def _match_prefix(line: DocumentLine, end: int) -> _RuleMatch:
    sentence_ids: list[int] = []
    remaining_length = end
    for sentence in line.sentences:
        if remaining_length <= 0:
            break
        if sentence.text[remaining_length:].strip():
            return _RuleMatch(
                line.document_id, line.text, end, sentence_ids, PrefixSplit(sentence.id, remaining_length)
            )
        sentence_ids.append(sentence.id)
        remaining_length -= len(sentence.text + sentence.after)
    return _RuleMatch(line.document_id, line.text, end, sentence_ids)


@dataclass(frozen=True, slots=True)
class RulePreview:
    is_partial: bool  # only the first `MAX_PREVIEW_SENTENCES` sentences were scanned
    document_count: int
    sentence_count: int
    examples: list[tuple[str, str, int]]  # the document's name, the line, and the end of its excluded part


def preview_rule(context: ProjectContext, rule: BoilerplateRule) -> RulePreview:
    context.require_role(Role.OWNER)
    project_id = context.project.id
    with context.read() as connection:
        lines = iter_document_lines(connection, project_id, limit=MAX_PREVIEW_SENTENCES)
        matches = list(_iter_matches(connection, project_id, rule, lines, limit=MAX_PREVIEW_SENTENCES))
        distinct = list({match.text: match for match in matches}.values())
        # The longest match is the most likely false positive.
        longest = sorted(distinct, key=lambda match: match.end)[-1:]
        examples = {match.text: match for match in distinct[:: len(distinct) // _EXAMPLE_COUNT + 1] + longest}.values()
        rows = documents.load_documents(connection, {match.document_id for match in examples})
        names = {row.id: row.name for row in rows}
        return RulePreview(
            is_partial=records.count_sentences(connection, project_id, ALL_SENTENCES) > MAX_PREVIEW_SENTENCES,
            document_count=len({match.document_id for match in matches}),
            sentence_count=sum(len(match.sentence_ids) + bool(match.split) for match in matches),
            examples=[(names[match.document_id], match.text, match.end) for match in examples],
        )


def find_rule_candidates(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
    with context.read() as connection:
        lines = _iter_lines_with_progress(connection, context.project.id, 0, progress)
        candidates = boilerplate_rules.suggest_rules((line.document_id, line.text) for line in lines)
        return {
            "documents": documents.count_documents(connection, context.project.id),
            "offers": [[str(candidate.rule), candidate.documents] for candidate in candidates],
        }


_CANDIDATES_REPORT = CachedReport("boilerplate survey", find_rule_candidates, (ChangeKind.IMPORTED,))


class BoilerplateOverview(NamedTuple):
    rules: list[ExclusionRow]
    report: ReportState
    candidates: list[RuleCandidate]  # those of `report` that are not among `rules`


def get_overview(context: ProjectContext) -> BoilerplateOverview:
    context.require_role(Role.OWNER)
    report, rows = _CANDIDATES_REPORT.get_state(context), list_rules(context)
    counts = report.result["offers"] if report.result else []
    candidates = [RuleCandidate(BoilerplateRule.parse(rule), document_count) for rule, document_count in counts]
    applied = list(map(rule_from_row, rows))
    return BoilerplateOverview(rows, report, [candidate for candidate in candidates if candidate.rule not in applied])


def _iter_lines_with_progress(
    connection: Connection, project_id: int, after_document_id: int, progress: ProgressCallback
) -> Iterator[DocumentLine]:
    sentence_count = records.count_sentences(connection, project_id, ALL_SENTENCES)
    for index, line in enumerate(iter_document_lines(connection, project_id, after_document_id=after_document_id)):
        if not index % 1000:
            progress(index / max(sentence_count, 1))
        yield line


def list_rules(context: ProjectContext) -> list[ExclusionRow]:
    """Return the project's rules, oldest first."""
    with context.read() as connection:
        return curation.list_rules(connection, context.project.id)


def rule_from_row(row: ExclusionRow) -> BoilerplateRule:
    return BoilerplateRule(row.target, row.match, row.pattern)


def lock_rules(context: ProjectContext) -> AbstractContextManager[bool]:
    """Return the lock that applying or undoing any of the project's rules needs."""
    return context.workspace.database.acquire_lock(f"boilerplate-{context.project.id}", wait=True)


def start_boilerplate_job(
    context: ProjectContext, *, new_rules: Sequence[BoilerplateRule] = (), undo_rule_id: int | None = None
) -> Job:
    """Start a job that undoes `undo_rule_id`, adds `new_rules`, and then applies every pending rule."""
    context.require_role(Role.OWNER)
    options = {"add": [asdict(rule) for rule in new_rules], "undo": undo_rule_id}
    return jobs.start_job(context, JOB_KIND, run_boilerplate_job, options)


def run_boilerplate_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    if options["undo"]:
        undo_rule(context, options["undo"], progress)
    rule_count = len(options["add"])
    for index, rule in enumerate(options["add"]):
        add_rule(
            context, BoilerplateRule(**rule), scale_progress(progress, index / rule_count, (index + 1) / rule_count)
        )
    apply_pending_rules(context, progress)
    return {}


def add_rule(context: ProjectContext, rule: BoilerplateRule, progress: ProgressCallback = ignore_progress) -> int:
    """Store and apply `rule`, and return its id. If that fails or is cancelled, the rule is reverted."""
    context.require_role(Role.OWNER)
    with lock_rules(context):
        if rule in map(rule_from_row, list_rules(context)):
            raise ConflictError("This project already has that rule.")
        with context.write() as connection:
            rule_id = curation.insert_rule(connection, context.project.id, context.user.id, **asdict(rule))
        try:
            _apply_rule(context, rule_id, rule, 0, progress)
        except NaamError:
            _revert_rule(context, rule_id, ignore_progress)
            raise
    return rule_id


def apply_pending_rules(context: ProjectContext, progress: ProgressCallback = ignore_progress) -> int:
    """Apply each rule to the documents that it has not scanned. Return the number of newly excluded sentences."""
    if not any(row.is_pending for row in list_rules(context)):
        return 0
    with lock_rules(context):
        rows = list_rules(context)
        for row in rows:
            if row.is_pending:
                _apply_rule(context, row.id, rule_from_row(row), row.through, progress)
        return sum(row.sentences for row in list_rules(context)) - sum(row.sentences for row in rows)


def undo_rule(context: ProjectContext, rule_id: int, progress: ProgressCallback = ignore_progress) -> None:
    context.require_role(Role.OWNER)
    with lock_rules(context):
        if rule_id not in (row.id for row in list_rules(context)):
            raise NotFoundError("This project has no rule %(id)s.", id=rule_id)
        _revert_rule(context, rule_id, scale_progress(progress, 0, 0.9))
    apply_pending_rules(context, scale_progress(progress, 0.9, 1))


def _apply_rule(
    context: ProjectContext, rule_id: int, rule: BoilerplateRule, after_document_id: int, progress: ProgressCallback
) -> None:
    project_id = context.project.id
    sentence_ids: list[int] = []
    splits: list[PrefixSplit] = []
    with context.read() as connection:
        last_document_id = documents.get_last_document_id(connection, project_id)
        lines = _iter_lines_with_progress(connection, project_id, after_document_id, scale_progress(progress, 0, 0.2))
        for match in _iter_matches(connection, project_id, rule, lines, rule_id):
            sentence_ids += match.sentence_ids
            splits += [match.split] if match.split else []
    with context.write() as connection:
        curation.mark_rule_in_progress(connection, rule_id)
    exclusions.exclude_sentences(context, rule_id, sentence_ids, splits, scale_progress(progress, 0.2, 1))
    with context.write() as connection:
        curation.mark_rule_applied(connection, rule_id, last_document_id)


def _revert_rule(context: ProjectContext, rule_id: int, progress: ProgressCallback) -> None:
    # Later rules skipped the sentences that this rule excluded, so they must rescan. So must this rule, if the undo
    # is interrupted.
    with context.write() as connection:
        curation.reset_rules(connection, context.project.id, rule_id)
    exclusions.restore_sentences(context, rule_id, progress)
    with context.write() as connection:
        curation.delete_rule(connection, rule_id)
