"""The model's analysis of one range of a sentence, and its labels elsewhere in the corpus."""

from dataclasses import dataclass

from webapp.db.queries import gazetteers
from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.spans import Span, validate_range
from webapp.learning.model import SpanAnalysis
from webapp.services.annotation import review_states, sentence_views
from webapp.services.models import model_manager, pins
from webapp.services.projects.context import ProjectContext

MAX_COUNTED_MENTIONS = 5000


@dataclass(frozen=True, slots=True)
class SpanDetails:
    analysis: SpanAnalysis
    label_counts: dict[str, int]  # mentions of the same text in other sentences, by type


def get_span_details(
    context: ProjectContext, sentence_id: int, start: int, end: int, entity_type: str | None = None
) -> SpanDetails:
    """Analyse the range from `start` to `end`. `entity_type` is its current type, if it has one."""
    with context.read() as connection:
        sentence = load_sentence_state(connection, context.project.id, sentence_id, context.user.id).sentence
        validate_range(sentence.text, start, end)
        if sentence_views.is_unassisted(context, sentence):
            return SpanDetails(SpanAnalysis(), {})
        label_counts = gazetteers.count_mentions_by_type(
            connection, context.project.id, sentence.text[start:end], sentence_id, MAX_COUNTED_MENTIONS
        )
        log = model_manager.read_log_tail(connection, context)
    with model_manager.acquire_online_model(context, log) as online:
        if online.load_error:
            return SpanDetails(SpanAnalysis(), label_counts)
        analysis = online.model.analyse_span(sentence.text, (start, end), entity_type, context.project.types)
    return SpanDetails(analysis, label_counts)


def propagate_entity(context: ProjectContext, sentence_id: int, span: Span) -> pins.PinResult | None:
    """Pin the text of `span` to its type.

    A blind sentence pins nothing and returns None, since its other annotator would be shown this annotation.
    """
    with context.read() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
    validate_range(text := state.sentence.text, span.start, span.end)
    if review_states.is_blind(context, state):
        return None
    return pins.pin_entity(context, text[span.start : span.end], span.type, sentence_id)
