"""Prequential evaluation of the online model: its pre-annotation of each sentence, against its accepted annotation."""

from collections.abc import Sequence
from dataclasses import dataclass

from webapp.db.queries import models
from webapp.domain.spans import Span, Suggestion
from webapp.learning import serialization
from webapp.learning.evaluation.metrics import EntityScores, count_corrections, score_sentence
from webapp.services.models import model_versions
from webapp.services.projects.context import ProjectContext

MAX_RECENT_CHANGES = 3000
CURVE_POINT_COUNT = 20
_MIN_MENTIONS_PER_POINT = 25


@dataclass(frozen=True, slots=True)
class MetricsWindow:
    """Counts over a run of saves. Windows can be added."""

    sentences: int = 0
    corrections: int = 0
    scores: EntityScores = EntityScores()  # noqa: RUF009  (never changed in place)

    def __add__(self, other: MetricsWindow) -> MetricsWindow:
        return MetricsWindow(
            self.sentences + other.sentences, self.corrections + other.corrections, self.scores + other.scores
        )

    @classmethod
    def from_sentence(cls, gold_spans: Sequence[Span], shown: Sequence[Suggestion]) -> MetricsWindow:
        return cls(1, count_corrections(gold_spans, shown), score_sentence(gold_spans, shown))

    @property
    def corrections_per_100_mentions(self) -> float | None:
        mention_count = self.scores.overall.gold
        return 100 * self.corrections / mention_count if mention_count else None


@dataclass(frozen=True, slots=True)
class OnlineMetrics:
    overall: MetricsWindow
    random: MetricsWindow  # the sentences served in random order: an unbiased estimate for the rest of the corpus
    learning_curve: list[tuple[int, MetricsWindow]]  # each window with the number of saves up to its end


def compute_online_metrics(context: ProjectContext) -> OnlineMetrics:
    """Score the recent saves, without undone ones and sentences whose labels the model had seen."""
    with context.read() as connection:
        saves = models.list_scored_saves(connection, context.project.id, MAX_RECENT_CHANGES)
    if model_versions.get_training_config(context).use_pretrained:
        saves = [save for save in saves if not serialization.is_pretraining_sentence(save.text)]
    metrics = [MetricsWindow.from_sentence(save.spans, save.shown) for save in saves]
    overall = sum(metrics, MetricsWindow())
    mentions_per_point = max(_MIN_MENTIONS_PER_POINT, overall.scores.overall.gold // CURVE_POINT_COUNT)
    learning_curve, window = [], MetricsWindow()
    for save_count, save_metrics in enumerate(metrics, 1):
        if (window := window + save_metrics).scores.overall.gold >= mentions_per_point:
            learning_curve.append((save_count, window))
            window = MetricsWindow()
    random = sum((item for item, save in zip(metrics, saves, strict=True) if save.is_random_sample), MetricsWindow())
    return OnlineMetrics(overall, random, learning_curve)
