"""Stratified random sampling of whole documents, up to a word count."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import curation, documents, duplicate_groups, revision_log
from webapp.db.queries.projects import get_project, update_settings
from webapp.db.queries.records import load_document_records
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback
from webapp.domain.projects import ONLY_SAMPLE_SETTING
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import Role, SentenceStatus
from webapp.errors import InvalidError
from webapp.services.corpus.cached_reports import CachedReport, ReportState
from webapp.services.corpus.metadata import MAX_FIELD_VALUES
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import statistics
from webapp.text.field_rules import get_date_periods

JOB_KIND = "sample"
SAMPLE_SETTING = "sample"  # the plan and its result


@dataclass(frozen=True, slots=True)
class SamplingPlan:
    """The field names are stored in jobs, project settings and releases."""

    words: int
    seed: int = 1
    field: str = ""  # its values are the strata; a date's stratum is its year
    equal: bool = False  # equal instead of proportional allocation

    def __post_init__(self) -> None:
        if not (0 < self.words < 10**10 and 0 <= self.seed < 10**10):
            raise InvalidError("Give the number of words and the seed as whole numbers of up to ten digits.")


class SampleOverview(NamedTuple):
    latest_job: Job | None
    sample: Json | None
    restricts_queue: bool
    counts_by_status: Counter[str]  # of the sample's sentences
    size: ReportState  # its result is that of `measure_sample`


class _SampleCandidate(NamedTuple):
    random_key: bytes
    document_id: int
    length: int  # in characters


def get_overview(context: ProjectContext) -> SampleOverview:
    context.require_role(Role.OWNER)
    job = jobs.get_latest_job(context, JOB_KIND)  # first, so that the settings include a completed job's sample
    with context.read() as connection:
        settings = get_project(connection, context.project.id).settings
        counts = curation.count_sample_by_status(connection, context.project.id)
        sample = settings.get(SAMPLE_SETTING)
        is_as_drawn = not sample or _is_as_drawn(connection, context.project.id, sample)
    size = ReportState(sample) if is_as_drawn else _SIZE_REPORT.get_state(context)
    return SampleOverview(job, sample, bool(settings.get(ONLY_SAMPLE_SETTING)), counts, size)


def _is_as_drawn(connection: Connection, project_id: int, sample: Json) -> bool:
    return sample.get("checksum") == curation.compute_sample_checksum(connection, project_id)


def measure_sample(connection: Connection, project_id: int, progress: ProgressCallback) -> Json:
    """Count the sample's documents and words, without the text that is excluded."""
    document_ids, word_count = curation.list_sampled_document_ids(connection, project_id), 0
    for index, document_id in enumerate(document_ids):
        progress(index / len(document_ids))
        word_count += _count_words(connection, document_id)
    return {"documents": len(document_ids), "words": word_count}


def run_size_job(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
    with context.read() as connection:
        return measure_sample(connection, context.project.id, progress)


_SIZE_REPORT = CachedReport(
    "sample size",
    run_size_job,
    scope=SentenceFilter((), sampled=True),
    compute_checksum=curation.compute_sample_checksum,
    cost=10,  # it segments every sentence
)


def describe_sample(connection: Connection, project_id: int, progress: ProgressCallback) -> Json | None:
    """Return the sample as a release stores it. `drawn` and `strata` date from the draw, and the rest is current."""
    sample = get_project(connection, project_id).settings.get(SAMPLE_SETTING)
    if not sample:
        return None
    drawn_size = {key: sample[key] for key in ("documents", "words")}
    is_as_drawn = _is_as_drawn(connection, project_id, sample)
    counts = curation.count_sample_by_status(connection, project_id)
    return {
        "plan": sample["plan"],
        **(drawn_size if is_as_drawn else measure_sample(connection, project_id, progress)),
        "strata": sample["strata"],
        "sentences": counts.total() - counts[SentenceStatus.EXCLUDED],
        "finished": counts[SentenceStatus.DONE],
        "drawn": drawn_size,
    }


def start_sampling(context: ProjectContext, plan: SamplingPlan) -> Job:
    context.require_role(Role.OWNER)
    return jobs.start_job(context, JOB_KIND, run_sampling_job, asdict(plan))


def run_sampling_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    """Replace the sample, and restrict the queue to it. The documents and the plan determine the sample."""
    plan = SamplingPlan(**options)
    document_ids: list[int] = []
    document_counts, word_counts, lengths = Counter[str](), Counter[str](), Counter[str]()
    with context.read() as connection:
        change_number = revision_log.get_latest_change_number(connection, context.project.id)
        strata = _build_strata(connection, context.project.id, plan)
        for value, candidate, word_count in _draw_documents(strata, plan, partial(_count_words, connection)):
            document_ids.append(candidate.document_id)
            lengths[value] += candidate.length
            document_counts[value] += 1
            word_counts[value] += word_count
            progress(0.99 * word_counts.total() / plan.words)
    if not document_ids:
        raise InvalidError("No document was drawn. Import some, or ask for more words than one of them has.")
    corpus_length = sum(map(_sum_lengths, strata.values()))
    rows = [
        {
            "value": value,
            "available": len(stratum),
            "share": _sum_lengths(stratum) / corpus_length,
            "drawn_share": lengths[value] / lengths.total(),
            "documents": document_counts[value],
            "words": word_counts[value],
        }
        for value, stratum in strata.items()
    ]
    sample = {"plan": asdict(plan), "documents": len(document_ids), "words": word_counts.total(), "strata": rows}
    _save_sample(context, document_ids, sample, change_number)
    return sample


def _sum_lengths(stratum: list[_SampleCandidate]) -> int:
    return sum(candidate.length for candidate in stratum)


def _count_words(connection: Connection, document_id: int) -> int:
    rows = load_document_records(connection, document_id)
    records = [record for _, record in rows if record.status != SentenceStatus.EXCLUDED]
    for record in records:  # mentions and corrected tokens would make the count depend on the annotation progress
        record.spans, record.words = [], None
    return sum(statistics.count_record_words(records))


def _build_strata(connection: Connection, project_id: int, plan: SamplingPlan) -> dict[str, list[_SampleCandidate]]:
    """Return each value's documents in seeded random order, without excluded text and later near-duplicates."""
    lengths = curation.get_document_lengths(connection, project_id)
    original_ids = duplicate_groups.compute_split_groups(connection, project_id).original_document_ids
    seen_ids: set[int] = set()
    strata: defaultdict[str, list[_SampleCandidate]] = defaultdict(list)
    for document_id, name, fields, _ in documents.iter_documents(connection, project_id):
        if lengths.get(document_id) and (original_id := original_ids.get(document_id, document_id)) not in seen_ids:
            seen_ids.add(original_id)
            random_key = hashlib.blake2b(f"{plan.seed} {name}".encode(), digest_size=8).digest()
            value = fields.get(plan.field, "")
            stratum = strata[next(iter(get_date_periods(value)), value)]
            stratum.append(_SampleCandidate(random_key, document_id, lengths[document_id]))
    if len(strata) > MAX_FIELD_VALUES + 1 or (plan.field and set(strata) == {""}):
        raise InvalidError(
            "To stratify by %(field)s, it must have from 1 to %(limit)s values.",
            field=plan.field,
            limit=MAX_FIELD_VALUES,
        )
    return {value: sorted(strata[value]) for value in sorted(strata)}


def _draw_documents(
    strata: dict[str, list[_SampleCandidate]], plan: SamplingPlan, count_words: Callable[[int], int]
) -> Iterator[tuple[str, _SampleCandidate, int]]:
    """Yield a stratum's value, a document and its word count, always from the stratum furthest below its allocation.

    A stratum ends at its first document that does not fit: skipping it would bias the sample towards short documents.
    """
    weights = {value: 1 if plan.equal else _sum_lengths(stratum) for value, stratum in strata.items()}
    heap: list[tuple[float, bytes, str, int, int]] = []

    def push_candidate(value: str, index: int, drawn_length: int) -> None:
        if index < len(strata[value]):
            candidate = strata[value][index]
            # The priority uses the document's midpoint, or every stratum's allocation would be rounded up.
            priority = (drawn_length + candidate.length / 2) / weights[value]
            heapq.heappush(heap, (priority, candidate.random_key, value, index, drawn_length))

    for value in strata:
        push_candidate(value, 0, 0)
    remaining_words = plan.words
    while heap:
        _, _, value, index, drawn_length = heapq.heappop(heap)
        candidate = strata[value][index]
        if (word_count := count_words(candidate.document_id)) <= remaining_words:
            remaining_words -= word_count
            yield value, candidate, word_count
            push_candidate(value, index + 1, drawn_length + candidate.length)


def _save_sample(context: ProjectContext, document_ids: list[int], sample: Json | None, change_number: int = 0) -> None:
    """Store `sample`, which was counted at `change_number`. It gets a checksum only if those counts are current."""
    with context.write() as connection:
        curation.replace_sample(connection, context.project.id, document_ids)
        if sample and change_number == revision_log.get_latest_change_number(connection, context.project.id):
            sample = sample | {"checksum": curation.compute_sample_checksum(connection, context.project.id)}
        update_settings(connection, context.project.id, **{SAMPLE_SETTING: sample, ONLY_SAMPLE_SETTING: bool(sample)})


def clear_sample(context: ProjectContext) -> None:
    context.require_role(Role.OWNER)
    _save_sample(context, [], None)


def restrict_queue_to_sample(context: ProjectContext, only_sample: bool) -> None:
    context.require_role(Role.OWNER)
    is_restricted = only_sample and bool(context.project.settings.get(SAMPLE_SETTING))
    with context.write() as connection:
        update_settings(connection, context.project.id, **{ONLY_SAMPLE_SETTING: is_restricted})
