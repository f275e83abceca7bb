"""Corpus statistics: size, entities and annotation provenance."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import batched

import orjson

from webapp.db.queries import curation, reports, revision_log
from webapp.domain.jobs import Job, JobState
from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES, METONYM_TYPES
from webapp.domain.sentence_filter import DONE_SENTENCES, SentenceFilter
from webapp.domain.spans import SPAN_DETAIL_FIELDS, Range, filter_outermost
from webapp.domain.states import SentenceStatus
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext
from webapp.text.segmentation.words import segment_words_batch, split_words_at

JOB_KIND = "statistics"
MAX_INLINE_SENTENCES = 1500  # more sentences are counted by a job
TOP_ENTITY_COUNT = 10
MAX_DENSITY_BIN, MAX_LENGTH_BIN = 6, 8  # the last bin of each histogram includes all larger values
_WORD = re.compile(r"[^\W_]")


def _segment_records(records: Sequence[Record]) -> list[list[Range]]:
    """Return each record's words that have a letter or digit. Only records without stored words are segmented."""
    segmented = iter(segment_words_batch([record.text for record in records if not record.words]))
    return [
        [
            word
            for word in split_words_at(
                record.words or next(segmented), (offset for span in record.spans for offset in span[:2])
            )
            if _WORD.search(record.text, *word)
        ]
        for record in records
    ]


def count_record_words(records: Sequence[Record]) -> list[int]:
    return list(map(len, _segment_records(records)))


class _StatisticsAccumulator:
    def __init__(self) -> None:
        total_keys = ("sentences", "characters", "words", "names", "nested", "abbreviations", "without_names")
        self.totals = Counter(dict.fromkeys((*total_keys, "without_document"), 0))
        self.documents: set[str] = set()
        self.by_type: dict[str, Counter[str]] = defaultdict(
            Counter, {entity_type: Counter() for entity_type in ENTITY_TYPES}
        )
        self.forms: dict[str, str] = {}  # the first form of each entity key
        self.value_counts: dict[str, Counter[str]] = {
            name: Counter() for name in ("details", "metonymy_kinds", "how", "annotators")
        }
        self.density, self.lengths = [0] * (MAX_DENSITY_BIN + 1), [0] * (MAX_LENGTH_BIN + 1)

    def add(self, record: Record, words: list[Range]) -> None:
        totals, spans, value_counts = self.totals, record.spans, self.value_counts
        totals["sentences"] += 1
        totals["characters"] += len(record.text)
        totals["words"] += len(words)
        totals["names"] += len(spans)
        totals["nested"] += len(spans) - len(filter_outermost(spans))
        totals["abbreviations"] += len(record.abbreviations)
        totals["without_names"] += not spans
        totals["without_document"] += not record.document
        self.documents.add(record.document or "")
        self.density[min(len(spans), MAX_DENSITY_BIN)] += 1
        value_counts["how"][record.how] += 1
        value_counts["annotators"][record.annotator] += 1
        starts = [start for start, _ in words]
        for span in spans:
            form = span.canonical or record.text[span.start : span.end]
            self.forms.setdefault(key := revision_log.make_entity_key(form), form)
            self.by_type[span.type][key] += 1
            self.lengths[min(bisect_left(starts, span.end) - bisect_left(starts, span.start), MAX_LENGTH_BIN)] += 1
            if any(span[3:]):
                value_counts["details"].update(detail for detail in SPAN_DETAIL_FIELDS if getattr(span, detail))
                value_counts["metonymy_kinds"][span.metonymy] += 1

    def to_json(self) -> Json:
        types = {
            entity_type: {
                "names": counts.total(),
                "distinct": len(counts),
                "top": [[self.forms[key], count] for key, count in counts.most_common(TOP_ENTITY_COUNT)],
            }
            for entity_type, counts in self.by_type.items()
        }
        return {
            **self.totals,
            "documents": len(self.documents - {""}),
            "distinct": len(self.forms),
            "metonyms": sum(self.by_type[entity_type].total() for entity_type in METONYM_TYPES),
            "types": types,
            **{
                name: {value: count for value, count in counts.most_common() if value}
                for name, counts in self.value_counts.items()
            },
            "sentences_by_names": self.density,
            "names_by_words": self.lengths,
        }


def compute_record_statistics(
    records: Iterable[Record], progress: ProgressCallback = ignore_progress, expected_count: int = 0
) -> Json:
    """Count `records`. Mentions with one canonical form, or with variants of one spelling, are one distinct entity."""
    accumulator = _StatisticsAccumulator()
    for batch in batched(records, 1000, strict=False):
        for record, words in zip(batch, _segment_records(batch), strict=True):
            accumulator.add(record, words)
        sentence_count = accumulator.totals["sentences"]
        progress(sentence_count / max(expected_count, sentence_count))
    return accumulator.to_json()


def compute_corpus_statistics(
    context: ProjectContext,
    sentence_filter: SentenceFilter = DONE_SENTENCES,
    progress: ProgressCallback = ignore_progress,
) -> Json:
    """Return the statistics of the sentences that match `sentence_filter`.

    Frequencies are skewed if active learning selected some sentences (`active`) and others remain (`unfinished`).
    """
    with context.read() as connection:
        active_count = reports.count_actively_selected(connection, context.project.id, sentence_filter)
    unfinished_filter = replace(sentence_filter, statuses=(SentenceStatus.TODO, SentenceStatus.PARTIAL))
    unfinished_count = corpus.count_sentences(context, unfinished_filter)
    record_count = corpus.count_sentences(context, sentence_filter)
    counts = compute_record_statistics(corpus.iter_records(context, sentence_filter), progress, record_count)
    return counts | {"active": active_count, "unfinished": unfinished_count}


@dataclass(frozen=True, slots=True)
class CorpusSummary:
    """The statistics that are available without waiting for a job."""

    counts: Json | None
    stale_since: datetime | None = None  # when `counts` was computed, if the corpus has changed since
    running_job: Job | None = None


def get_corpus_summary(context: ProjectContext, sentence_filter: SentenceFilter) -> CorpusSummary:
    """Count a small selection inline. For a large one return the last job's result, or start the first job."""
    options = _build_job_options(context, sentence_filter)
    if options["size"] <= MAX_INLINE_SENTENCES:
        return CorpusSummary(compute_corpus_statistics(context, sentence_filter))
    recent_jobs = jobs.list_recent_jobs(context, JOB_KIND)
    running_job = next((job for job in recent_jobs if job.state == JobState.RUNNING), None)
    for job in recent_jobs:
        if job.result and job.options["selection"] == options["selection"]:
            return CorpusSummary(job.result, None if job.options == options else job.created_at, running_job)
    return CorpusSummary(None, None, running_job or start_statistics_job(context, sentence_filter))


def start_statistics_job(context: ProjectContext, sentence_filter: SentenceFilter) -> Job:
    return jobs.start_job(context, JOB_KIND, run_statistics_job, _build_job_options(context, sentence_filter))


def _build_job_options(context: ProjectContext, sentence_filter: SentenceFilter) -> Json:
    with context.read() as connection:
        change_number = revision_log.get_latest_change_number(connection, context.project.id)
        # Drawing a sample logs no change.
        sample_checksum = sentence_filter.sampled and curation.compute_sample_checksum(connection, context.project.id)
    return {
        # The JSON round trip turns tuples into lists, so that these options compare equal to a job row's.
        "selection": orjson.loads(orjson.dumps(asdict(sentence_filter))),
        "number": change_number,
        "sample": sample_checksum,
        "size": corpus.count_sentences(context, sentence_filter),
    }


def run_statistics_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    return compute_corpus_statistics(context, SentenceFilter(**options["selection"]), progress)
