"""The job that caches an encoder's embeddings for the sentences that the queue will serve next."""

from contextlib import suppress
from datetime import timedelta
from itertools import batched, zip_longest

from webapp.db.queries import models
from webapp.domain.clock import utc_now
from webapp.domain.jobs import JobState
from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.projects import ONLY_SAMPLE_SETTING
from webapp.errors import ConflictError
from webapp.learning.active_learning import RESERVED_RANDOM_KEY_LIMIT
from webapp.learning.embeddings.cache import EmbeddingCache, get_cache_size_limit
from webapp.learning.embeddings.subwords import EncoderSpec
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.models import encoder
from webapp.services.projects.context import ProjectContext

JOB_KIND = "encode"
PREFETCH_SIZE = 400  # sentences of the document order, and of the random order
CANDIDATE_PREFETCH_SIZE = 4000  # for active learning, which chooses among the sentences that have embeddings
RETRAIN_PREFETCH_SIZE = 300  # enough for annotation to begin at once
POLL_INTERVAL_SECONDS = 10
RETRY_DELAY = timedelta(minutes=10)  # after a job that failed or was cancelled
_BYTES_PER_CHARACTER = 0.35  # for each dimension; an upper bound for Thai text


def _select_prefetch_texts(context: ProjectContext, spec: EncoderSpec) -> list[str]:
    """Return the upcoming texts, soonest first, up to half of the cache's capacity."""
    with context.read() as connection:
        texts_by_order = models.list_upcoming_texts(
            connection,
            context.project.id,
            only_sample=bool(context.project.settings.get(ONLY_SAMPLE_SETTING)),
            count=PREFETCH_SIZE,
            candidate_key=RESERVED_RANDOM_KEY_LIMIT,
            candidate_count=CANDIDATE_PREFETCH_SIZE,
        )
    interleaved = dict.fromkeys(text for texts in zip_longest(*texts_by_order) for text in texts if text)
    capacity = get_cache_size_limit() / 2 / (spec.hidden_size * _BYTES_PER_CHARACTER)  # in characters
    return encoder.split_into_window_texts([text for text in interleaved if (capacity := capacity - len(text)) >= 0])


def prefetch_embeddings(
    context: ProjectContext, spec: EncoderSpec, progress: ProgressCallback = ignore_progress, limit: int | None = None
) -> int:
    """Cache the embeddings of up to `limit` upcoming sentences, and return how many were missing."""
    cache, source = encoder.get_embedding_cache(context, spec), encoder.make_embedding_source(context, spec)
    texts = _select_prefetch_texts(context, spec)[:limit]
    cache.touch_entries(texts)
    missing = [text for text in texts if not cache.contains(text)]
    for index, batch in enumerate(batched(missing, encoder.BATCH_SIZE, strict=False)):
        progress(index * encoder.BATCH_SIZE / len(missing))
        source(batch)
    return len(missing)


def run_prefetch_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    spec = EncoderSpec(**options)
    encoder.load_transformer(spec).release_one_core()
    return {"sentences": prefetch_embeddings(context, spec, progress)}


def start_prefetch_if_needed(context: ProjectContext, spec: EncoderSpec, cache: EmbeddingCache) -> None:
    """Start the job if the queue will soon reach sentences that are not in `cache`."""
    if job := jobs.get_latest_job(context, JOB_KIND):
        has_failed = job.state != JobState.DONE and job.options == spec._asdict()
        if job.state == JobState.RUNNING or (has_failed and utc_now() - job.created_at < RETRY_DELAY):
            return
    # The last few texts are always missing and a job takes seconds to start, so it waits until a batch is missing.
    texts = _select_prefetch_texts(context, spec)
    if not all(map(cache.contains, texts[: PREFETCH_SIZE // 2] + texts[PREFETCH_SIZE // 2 : -PREFETCH_SIZE : 50])):
        with suppress(ConflictError):
            jobs.start_job(context, JOB_KIND, run_prefetch_job, spec._asdict())
