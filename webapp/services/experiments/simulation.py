"""Simulated annotation of a gold file, which counts the corrections that the pre-annotation needs."""

import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from webapp.db.queries.records import list_sentence_ids
from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import Span, filter_outermost
from webapp.domain.states import SENTENCE_STATUSES, QueueOrder
from webapp.learning import serialization
from webapp.services.accounts import accounts
from webapp.services.annotation import queue, sentence_saves, sentence_views
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.annotation.sentence_views import SentenceView
from webapp.services.corpus import ingestion
from webapp.services.models import encoder, model_manager, model_training, model_versions
from webapp.services.models.model_versions import TrainingConfig
from webapp.services.models.online_metrics import MetricsWindow
from webapp.services.projects import projects
from webapp.services.projects.context import ProjectContext
from webapp.services.workspace.workspace import Workspace

HIGH_CONFIDENCE_THRESHOLD = 0.9


@dataclass(frozen=True, slots=True)
class SimulationResult:
    total: MetricsWindow
    confident_count: int  # suggestions with a confidence of at least `HIGH_CONFIDENCE_THRESHOLD`
    confident_correct_count: int
    is_pretrained: bool  # False also if the pretrained model was trained on most of the file
    skipped_count: int  # pretraining sentences, which are annotated but not counted


def simulate_annotation(
    gold: Sequence[Record],
    config: TrainingConfig,
    progress: ProgressCallback = ignore_progress,
    *,
    include_seen: bool = False,
) -> SimulationResult:
    """Annotate `gold` in a temporary project, through the services that the editor calls."""
    is_seen = [
        config.use_pretrained and not include_seen and serialization.is_pretraining_sentence(record.text)
        for record in gold
    ]
    if 2 * sum(is_seen) > len(gold):
        return simulate_annotation(gold, TrainingConfig(False, config.engine, config.encoder), progress)
    total, confident_outcomes = MetricsWindow(), []
    with _create_temporary_project(gold, config) as (context, index_by_id):
        for done_count in range(len(gold)):
            if config.encoder and done_count % encoder.BATCH_SIZE == 0:
                upcoming_texts = [record.text for record in gold[done_count : done_count + encoder.BATCH_SIZE]]
                with model_manager.acquire_online_model(context, wait=True) as online:
                    encoder.precompute_embeddings(context, online.model, upcoming_texts)
            sentence = sentence_views.get_sentence_view(
                context, sentence_id := queue.lease_next_sentence(context, QueueOrder.DOCUMENT) or 0
            )
            record = gold[index_by_id[sentence_id]]
            if not is_seen[index_by_id[sentence_id]]:
                total += MetricsWindow.from_sentence(record.spans, sentence.suggestions)
                expected = {span.without_details() for span in filter_outermost(record.spans)}
                confident_outcomes += [
                    span.without_details() in expected
                    for span in sentence.suggestions
                    if span.confidence >= HIGH_CONFIDENCE_THRESHOLD
                ]
            edit = AnnotationEdit(
                sentence.version, _snap_to_graphemes(sentence, record.spans), shown=sentence.suggestions
            )
            sentence_saves.save_annotation(context, sentence_id, edit)
            progress(done_count / len(gold))
    return SimulationResult(
        total, len(confident_outcomes), sum(confident_outcomes), config.use_pretrained, sum(is_seen)
    )


@contextmanager
def _create_temporary_project(
    gold: Sequence[Record], config: TrainingConfig
) -> Iterator[tuple[ProjectContext, dict[int, int]]]:
    """Yield a project with the unannotated sentences of `gold`, and their indices in `gold` by sentence id."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        workspace = Workspace(Path(directory), database_url="")
        try:
            context = projects.create_project(workspace, accounts.get_or_create_owner(workspace), "simulation")
            ingestion.store_records(context, (Record(record.text, document="gold") for record in gold))
            with context.write() as connection:
                projects.add_entity_types(
                    connection, context.project.id, (span.type for record in gold for span in record.spans)
                )
                ids = list_sentence_ids(connection, context.project.id, SentenceFilter(SENTENCE_STATUSES))
            context = context.reload()
            if config != TrainingConfig():
                model = model_training.create_initial_model(context, config, use_pretrained=config.use_pretrained)
                model_versions.add_model_version(context, config, model.to_bytes())
            yield context, {sentence_id: index for index, sentence_id in enumerate(ids)}
        finally:
            workspace.close()


def _snap_to_graphemes(sentence: SentenceView, spans: Sequence[Span]) -> list[Span]:
    """Expand `spans` to grapheme boundaries, as the editor does."""
    boundaries = sentence.clusters
    expanded = (
        Span(
            boundaries[bisect_right(boundaries, span.start) - 1],
            boundaries[bisect_left(boundaries, span.end)],
            span.type,
        )
        for span in spans
    )
    return filter_outermost(expanded)
