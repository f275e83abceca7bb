"""Suggestion bias: a comparison of annotations made with and without pre-annotation."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median

from webapp.db.database import Connection
from webapp.db.queries import projects, reports
from webapp.db.queries.reports import BiasRevision
from webapp.domain.progress import ProgressCallback, scale_progress
from webapp.domain.projects import UNASSISTED_SETTING
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import ChangeKind, Role, SentenceStatus
from webapp.errors import InvalidError
from webapp.services.corpus.cached_reports import CachedReport, ReportState
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import agreement
from webapp.services.reports.agreement import AnnotationKey

MIN_SENTENCES_FOR_MARGIN = 30
_RATE_CHARACTERS = 1000  # rates are mentions per this many characters


def set_unassisted_percent(context: ProjectContext, percent: float) -> None:
    context.require_role(Role.OWNER)
    if not 0 <= percent <= 100:
        raise InvalidError("The share must be a number from 0 to 100, not %(percent)s.", percent=format(percent, "g"))
    with context.write() as connection:
        projects.update_settings(connection, context.project.id, **{UNASSISTED_SETTING: percent / 100})


def get_unassisted_percent(context: ProjectContext) -> float:
    fraction: float = context.project.settings.get(UNASSISTED_SETTING, 0)
    return round(100 * fraction, 2)


def is_bias_measured(context: ProjectContext) -> bool:
    return UNASSISTED_SETTING in context.project.settings


@dataclass(slots=True)
class _ConditionStats:
    sentences: list[tuple[int, int]] = field(default_factory=list)  # mention count and length of each
    seconds: list[float] = field(default_factory=list)
    type_counts: Counter[str] = field(default_factory=Counter)

    def add(self, revision: BiasRevision, seconds: float) -> None:
        self.sentences.append((len(revision.spans), revision.sentence_length))
        self.type_counts.update(span["type"] for span in revision.spans)
        if revision.seconds is not None:
            self.seconds.append(seconds)

    def to_json(self) -> Json:
        sentence_count, mention_count = len(self.sentences), self.type_counts.total()
        character_count = sum(length for _, length in self.sentences)
        rate = mention_count / character_count if character_count else None
        margin = None
        if rate is not None and sentence_count >= MIN_SENTENCES_FOR_MARGIN:
            # The 95% interval of a ratio estimator, with sentences as the sampling units.
            sum_of_squares = sum((count - rate * length) ** 2 for count, length in self.sentences)
            deviation = math.sqrt(sum_of_squares * sentence_count / (sentence_count - 1))
            margin = 1.96 * _RATE_CHARACTERS * deviation / character_count
        return {
            "sentences": sentence_count,
            "names": mention_count,
            "rate": rate and rate * _RATE_CHARACTERS,
            "margin": margin,
            "types": {
                entity_type: {"names": count, "rate": count * _RATE_CHARACTERS / character_count}
                for entity_type, count in self.type_counts.items()
            },
            "seconds": median(self.seconds) if self.seconds else None,
        }


@dataclass(slots=True)
class _Attempt:
    """One user's saves of one sentence, up to the first that finishes it."""

    unassisted: bool
    is_valid: bool = True  # false once the user has seen the sentence in both conditions
    seconds: float = 0


def _iter_first_annotations(revisions: Iterable[BiasRevision]) -> Iterator[tuple[BiasRevision, _Attempt]]:
    """Yield each user's first effective, finished save of each text that they began from nothing, in one condition."""
    attempts: dict[AnnotationKey, _Attempt] = {}
    finished: set[tuple[int, int]] = set()  # (digest, user id)
    done_digests: set[int] = set()  # whoever opens one of these texts sees a finished annotation
    # By sentence id, the users whose unfinished spans it opens with. None stands for an import or a correction.
    span_authors: defaultdict[int, set[int | None]] = defaultdict(set)
    for revision in revisions:
        digest, user_id, is_done = revision.digest, revision.user_id, revision.status == SentenceStatus.DONE
        key, is_save = (revision.sentence_id, user_id), revision.change_kind in reports.SAVE_KINDS
        is_seen = digest in done_digests or (digest, user_id) in finished
        is_seen = is_seen or not span_authors.get(revision.sentence_id, set()) <= {user_id}
        if revision.is_effective and not revision.held:
            if is_done:
                done_digests.add(digest)
            elif revision.spans and revision.change_kind != ChangeKind.UNDO:
                span_authors[revision.sentence_id].add(user_id if is_save else None)
        if not is_save or is_seen or not (revision.had_suggestions or revision.unassisted or key in attempts):
            continue
        # An undone save counts for nothing, but its user has seen what it displayed.
        attempt = attempts.setdefault(key, _Attempt(revision.unassisted))
        attempt.is_valid &= attempt.unassisted == revision.unassisted
        if not revision.is_effective:
            continue
        attempt.seconds += revision.seconds or 0
        if is_done:
            finished.add((digest, user_id))
            # A piece's condition comes from its own text, but its parent may have been displayed in the other one.
            if attempts.pop(key).is_valid and revision.is_included and not revision.is_piece:
                yield revision, attempt


def measure_bias(connection: Connection, project_id: int, progress: ProgressCallback) -> Json:
    """Compare each annotator's first finished revision of each sentence, before any review.

    Duplicates are omitted, as they open with their spans. So is work from before the first unassisted sentence, since
    annotators get faster with practice.
    """
    conditions = {False: _ConditionStats(), True: _ConditionStats()}
    annotation_keys: dict[bool, set[AnnotationKey]] = {False: set(), True: set()}
    for revision, attempt in _iter_first_annotations(reports.iter_bias_revisions(connection, project_id)):
        annotation_keys[attempt.unassisted].add((revision.sentence_id, revision.user_id))
        if annotation_keys[True]:
            conditions[attempt.unassisted].add(revision, attempt.seconds)
    report = {}
    for name, unassisted, start in (("assisted", False, 0.2), ("unassisted", True, 0.6)):
        step_progress = scale_progress(progress, start, start + 0.4)
        metrics = agreement.measure_agreement(connection, project_id, step_progress, annotation_keys[unassisted])
        report[name] = conditions[unassisted].to_json() | {"agreement": metrics}
    return report


def compute_bias_report(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return measure_bias(connection, context.project.id, progress)


_BIAS_REPORT = CachedReport(
    "bias", compute_bias_report, scope=SentenceFilter((SentenceStatus.PARTIAL, SentenceStatus.DONE))
)


def get_bias_state(context: ProjectContext) -> ReportState | None:
    """Return the report's state, or None if no unassisted percentage was ever set."""
    context.require_role(Role.REVIEWER)
    return _BIAS_REPORT.get_state(context) if is_bias_measured(context) else None


def start_bias_job(context: ProjectContext) -> None:
    context.require_role(Role.REVIEWER)
    _BIAS_REPORT.start_job(context)
