"""Pre-annotation of a sentence by the project's online model."""

from dataclasses import dataclass, field

from webapp.domain.spans import Range, Suggestion
from webapp.errors import StorageError
from webapp.services.models import model_manager
from webapp.services.models.online_model import LogTail
from webapp.services.projects.context import ProjectContext
from webapp.text.segmentation.words import segment_words


@dataclass(frozen=True, slots=True)
class PreAnnotation:
    words: list[Range]
    suggestions: list[Suggestion] = field(default_factory=list)
    abbreviations: list[Range] = field(default_factory=list)
    hints: list[Range] = field(default_factory=list)


def pre_annotate(context: ProjectContext, text: str, log: LogTail | None = None) -> PreAnnotation:
    """Analyse `text` after learning the changes up to `log`, by default all. Never call it in a write transaction."""
    with model_manager.acquire_online_model(context, log) as online:
        if online.load_error:
            return PreAnnotation(segment_words(text))
        words, suggestions, abbreviations, hints = online.model.analyse_sentence(text)
    return PreAnnotation(
        words, [span for span in suggestions if span.type in context.project.types], abbreviations, hints
    )


def get_model_error(context: ProjectContext) -> StorageError | None:
    """Return the error that prevented the project's model from loading, if any."""
    with model_manager.acquire_online_model(context) as online:
        return online.load_error


def get_omitted_types(context: ProjectContext) -> list[str]:
    """Return the project's types that its model cannot suggest, because there are more than it can learn."""
    with model_manager.acquire_online_model(context) as online:
        return [] if online.load_error else online.model.find_omitted_types(list(context.project.types))


def find_overridden_entries(context: ProjectContext, entries: list[str]) -> set[str]:
    """Return those of the added or pinned `entries` that an annotator has corrected to another label."""
    if not entries:
        return set()
    with model_manager.acquire_online_model(context) as online:
        return online.model.find_overridden_entries(entries)


def warm_up() -> None:
    """Load the lexicon. The server calls this in a thread once it is listening."""
    segment_words("นาม")
