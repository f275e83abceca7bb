"""A sentence as the editor shows it: its annotation, and the model's pre-annotation."""

from dataclasses import dataclass

from webapp.db.database import Connection
from webapp.db.queries.sentences import DoneDuplicate, find_done_duplicate, get_adjacent_sentences, load_sentence_state
from webapp.domain.annotations import parse_ranges
from webapp.domain.projects import UNASSISTED_SETTING
from webapp.domain.sentences import AdjacentSentence, SentenceRow, SentenceState
from webapp.domain.spans import Range, Span, Suggestion, collect_boundaries, spans_overlap
from webapp.domain.states import SentenceStatus
from webapp.services.models.model_manager import read_log_tail, schedule_background_work
from webapp.services.models.online_model import LogTail
from webapp.services.models.pre_annotation import PreAnnotation, pre_annotate
from webapp.services.projects.context import ProjectContext
from webapp.text.graphemes import find_grapheme_boundaries
from webapp.text.segmentation.words import segment_words, split_words_at


@dataclass(frozen=True, slots=True)
class SentenceView:
    """The field names are the JSON keys of the API, which `SentenceJson` documents."""

    id: int
    version: int
    based_on: int
    text: str
    status: SentenceStatus
    words: list[Range]
    clusters: list[int]
    spans: list[Span]
    suggestions: list[Suggestion]
    abbreviations: list[Range]
    hints: list[Range]
    note: str
    flagged: bool
    document: str
    previous: AdjacentSentence | None
    following: AdjacentSentence | None
    repeat: bool
    unassisted: bool
    comment: str
    guideline_version: int


@dataclass(frozen=True, slots=True)
class ViewSource:
    """Everything that a view needs from the database, so that the model can run after the transaction."""

    state: SentenceState
    previous: AdjacentSentence | None
    following: AdjacentSentence | None
    duplicate: DoneDuplicate | None
    log: LogTail


def get_sentence_view(context: ProjectContext, sentence_id: int) -> SentenceView:
    with context.read() as connection:
        source = load_view_source(connection, context, sentence_id)
    view = build_sentence_view(context, source)
    schedule_background_work(context)
    return view


def load_view_source(connection: Connection, context: ProjectContext, sentence_id: int) -> ViewSource:
    state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
    previous, following = get_adjacent_sentences(connection, state.sentence)
    duplicate = find_reusable_duplicate(connection, state)
    return ViewSource(state, previous, following, duplicate, read_log_tail(connection, context))


def build_sentence_view(context: ProjectContext, source: ViewSource) -> SentenceView:
    """Pre-annotate the sentence. Never call this inside a write transaction, because it takes the model's lock."""
    state = source.state
    sentence, annotation = state.sentence, state.annotation
    pre_annotation = build_pre_annotation(context, state, source.duplicate, source.log)
    abbreviations = annotation.abbreviations or pre_annotation.abbreviations
    boundaries = collect_boundaries(annotation.spans, pre_annotation.suggestions, abbreviations)
    return SentenceView(
        id=sentence.id,
        version=state.version,
        based_on=state.based_on,
        text=sentence.text,
        status=annotation.status,
        words=split_words_at(pre_annotation.words, {0, len(sentence.text)} | boundaries),
        clusters=find_grapheme_boundaries(sentence.text),
        spans=annotation.spans,
        suggestions=pre_annotation.suggestions,
        abbreviations=abbreviations,
        hints=pre_annotation.hints,
        note=annotation.note,
        flagged=annotation.flagged,
        document=sentence.document,
        previous=source.previous,
        following=source.following,
        repeat=source.duplicate is not None,
        unassisted=is_unassisted(context, sentence) and not source.duplicate,
        comment=sentence.comment,
        guideline_version=context.project.guideline_version,
    )


def is_unassisted(context: ProjectContext, sentence: SentenceRow) -> bool:
    """Return whether the sentence is in the fraction that is served without suggestions."""
    return context.project.is_in_fraction(UNASSISTED_SETTING, sentence.digest)


def find_reusable_duplicate(connection: Connection, state: SentenceState) -> DoneDuplicate | None:
    """Return the done duplicate whose annotation pre-annotates the sentence, unless the sentence itself is done."""
    revision = state.visible_revision
    if revision and revision.status == SentenceStatus.DONE:
        return None
    return find_done_duplicate(connection, state.sentence)


def build_pre_annotation(
    context: ProjectContext, state: SentenceState, duplicate: DoneDuplicate | None, log: LogTail
) -> PreAnnotation:
    """Take the suggestions from `duplicate`, else from the imported file, else from the model."""
    sentence, annotation = state.sentence, state.annotation
    words = annotation.words or parse_ranges(sentence.words)
    if annotation.status == SentenceStatus.DONE:
        return PreAnnotation(words or pre_annotate(context, sentence.text, log).words)
    if is_unassisted(context, sentence) and not duplicate:
        # The project's segmenter has learned entity boundaries, which would be a form of suggestion.
        return PreAnnotation(words or segment_words(sentence.text))
    prediction = pre_annotate(context, sentence.text, log)
    suggestions, abbreviations, hints = prediction.suggestions, prediction.abbreviations, prediction.hints
    if duplicate:
        suggestions = [Suggestion(span.start, span.end, span.type, 1.0) for span in duplicate.annotation.spans]
        words = words or duplicate.annotation.words or duplicate.imported_words
        abbreviations, hints = duplicate.annotation.abbreviations, []
    elif sentence.suggestions:
        suggestions = [Suggestion(**suggestion) for suggestion in sentence.suggestions]
    non_overlapping = [
        suggestion
        for suggestion in suggestions
        if not any(spans_overlap(suggestion, span) for span in annotation.spans)
    ]
    return PreAnnotation(words or prediction.words, non_overlapping, abbreviations, hints)
