"""The two papers' experiments, on a project or a release.

Functions import their `learning` modules themselves, so that the server and the other commands start without them.
"""

import zlib
from datetime import datetime
from enum import StrEnum
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from webapp.db.queries import files
from webapp.domain.jobs import Job, JobState
from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import Role
from webapp.errors import InvalidError, NotFoundError, TooLargeError
from webapp.formats.corpus_writer import FeatureColumns
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.models import gazetteers, treebank
from webapp.services.projects.context import ProjectContext
from webapp.services.workspace.workspace import Workspace

if TYPE_CHECKING:
    from webapp.learning.winnow.engine import WinnowEngine
    from webapp.learning.winnow.sentence_trace import WinnowTrace

DEFAULT_FOLDS, MAX_FOLDS = 10, 50
MAX_SENTENCES = 12_500  # the default: more words than either paper's corpus, and a run takes minutes
MAX_TRACE_LENGTH = 1000  # characters
_SAMPLE_BLOCK_SIZE = 50  # consecutive sentences that are sampled together


class Experiment(StrEnum):
    """The values appear in URLs, in commands and in the kinds of jobs."""

    PATTERNS = "patterns"
    WINNOW = "winnow"


def build_crfpp_features(context: ProjectContext, release: str = "") -> FeatureColumns:
    """Return the 2011 paper's feature columns and their template, for an export."""
    from webapp.learning.experiments import pattern_features

    return FeatureColumns(
        partial(pattern_features.build_feature_columns, gazetteers=gazetteers.load_gazetteers(context, release)),
        pattern_features.build_crfpp_template(),
    )


def _sample_records(context: ProjectContext, options: Json) -> tuple[list[Record], int]:
    """Return the done sentences, or evenly spaced blocks of them if there are too many, and the count of all."""
    sentence_filter, limit = SentenceFilter(release=options["release"]), options["sentences"]
    done_count = corpus.count_sentences(context, sentence_filter)
    block_size = max(1, min(_SAMPLE_BLOCK_SIZE, limit // MAX_FOLDS))
    records = enumerate(corpus.iter_records(context, sentence_filter, grouped=True))
    sample = [
        record for index, record in records if done_count <= limit or index // block_size * limit % done_count < limit
    ]
    return sample[:limit], done_count


def run_patterns_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    from webapp.learning.crf import training
    from webapp.learning.experiments import answer_patterns

    records, done_count = _sample_records(context, options)
    results = answer_patterns.run_patterns_experiment(
        records,
        gazetteers.load_gazetteers(context, options["release"]),
        partial(training.train_tagger, gazetteers=gazetteers.load_added_entries(context, options["release"])),
        folds=options["folds"],
        ablations=options["ablations"],
        workers=options["workers"],
        progress=progress,
    )
    results["corpus"]["finished"] = done_count
    return {"figures": results}


def run_winnow_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    from webapp.learning.experiments import winnow_holdout

    release = options["release"]
    records, done_count = _sample_records(context, options)
    project_gazetteers = gazetteers.load_gazetteers(context, release)
    results, engine = winnow_holdout.run_winnow_experiment(
        records, project_gazetteers, treebank.load_treebank(context, release), scale_progress(progress, 0, 0.99)
    )
    results["corpus"]["finished"] = done_count
    content, earlier_runs = zlib.compress(engine.to_bytes(), 1), list_finished_runs(context, Experiment.WINNOW)
    progress(1)
    # Only the newest run's engine is stored, for `trace_sentence`.
    with context.write() as connection:
        file_id = files.store_file(connection, context.project.id, content)
        if earlier_runs and earlier_runs[0].result:
            files.delete_file(connection, earlier_runs[0].result["engine"])
    return {"figures": results, "engine": file_id}


_JOB_FUNCTIONS = {Experiment.PATTERNS: run_patterns_job, Experiment.WINNOW: run_winnow_job}


def build_experiment_options(
    release: str = "",
    sentences: int = MAX_SENTENCES,
    folds: int = DEFAULT_FOLDS,
    ablations: bool = False,
    workers: int | None = None,
) -> Json:
    """Validate the options of a job. `folds`, `ablations` and `workers` apply only to the patterns experiment."""
    if not 2 <= folds <= MAX_FOLDS:
        raise InvalidError("Choose from 2 to %(limit)s folds, not %(folds)s.", limit=MAX_FOLDS, folds=folds)
    return {"release": release, "sentences": sentences, "folds": folds, "ablations": ablations, "workers": workers}


def start_experiment(context: ProjectContext, experiment: Experiment, options: Json) -> Job:
    context.require_role(Role.REVIEWER)
    corpus.count_sentences(context, SentenceFilter(release=options["release"]))  # raises for an unknown release
    return jobs.start_job(context, _get_job_kind(experiment), _JOB_FUNCTIONS[experiment], options)


def run_experiment(
    context: ProjectContext, experiment: Experiment, options: Json, progress: ProgressCallback = ignore_progress
) -> Json:
    """Run `experiment` in this process, and return its results."""
    context.require_role(Role.REVIEWER)
    result = jobs.run_job(context, _get_job_kind(experiment), _JOB_FUNCTIONS[experiment], options, progress)
    results: Json = result["figures"]
    return results


def get_latest_run(context: ProjectContext, experiment: Experiment) -> Job | None:
    """Return the most recent run, in any state."""
    context.require_role(Role.REVIEWER)
    return jobs.get_latest_job(context, _get_job_kind(experiment))


def list_finished_runs(context: ProjectContext, experiment: Experiment) -> list[Job]:
    """Return the recent runs that finished, newest first."""
    context.require_role(Role.REVIEWER)
    return [job for job in jobs.list_recent_jobs(context, _get_job_kind(experiment), 50) if job.state == JobState.DONE]


def get_finished_run(context: ProjectContext, experiment: Experiment, job_id: int) -> Job:
    for job in list_finished_runs(context, experiment):
        if job.id == job_id:
            return job
    raise NotFoundError("There is no recent run %(id)s of this experiment.", id=job_id)


def _get_job_kind(experiment: Experiment) -> str:
    return f"{experiment} experiment"


@lru_cache(maxsize=1)
def _load_engine(workspace: Workspace, file_id: int, _created_at: datetime) -> WinnowEngine:
    """Load a stored engine. `_created_at` is part of the cache key, in case `file_id` is reused."""
    from webapp.learning.winnow.engine import WinnowEngine

    with workspace.read() as connection:
        return WinnowEngine.from_bytes(zlib.decompress(files.load_file(connection, file_id)))


def trace_sentence(context: ProjectContext, text: str) -> WinnowTrace:
    """Trace `text` through the four steps of the last Winnow experiment's engine."""
    from webapp.learning.winnow import sentence_trace

    context.require_role(Role.REVIEWER)
    if len(text) > MAX_TRACE_LENGTH:
        raise TooLargeError(
            "The text has %(length)s characters. Trace one sentence, of at most %(limit)s.",
            length=len(text),
            limit=MAX_TRACE_LENGTH,
        )
    job = next(iter(list_finished_runs(context, Experiment.WINNOW)), None)
    if not (job and job.result):
        raise InvalidError("Run the Winnow experiment first: a trace uses the model that it trains.")
    return sentence_trace.build_trace(_load_engine(context.workspace, job.result["engine"], job.created_at), text)
