"""Queries on the review states of a project's sentences. `domain.review` decides the states."""

from webapp.db.queries.sentences import count_in_review_state
from webapp.domain.projects import DOUBLE_ANNOTATION_SETTING
from webapp.domain.review import UNRESOLVED_REVIEW_STATES
from webapp.domain.sentences import SentenceRow, SentenceState
from webapp.domain.states import ReviewState, SentenceStatus
from webapp.services.projects.context import ProjectContext


def needs_two_annotators(context: ProjectContext, sentence: SentenceRow) -> bool:
    return context.project.is_in_fraction(DOUBLE_ANNOTATION_SETTING, sentence.digest)


def is_blind(context: ProjectContext, state: SentenceState) -> bool:
    """Return whether another user has yet to annotate the sentence without seeing this user's annotation."""
    if state.accepted and state.accepted.status == SentenceStatus.DONE:
        return False
    return state.sentence.review in UNRESOLVED_REVIEW_STATES or needs_two_annotators(context, state.sentence)


def count_by_review_state(context: ProjectContext) -> dict[str, int]:
    """Count the sentences in each review state that requires more work."""
    with context.read() as connection:
        return {
            state: count_in_review_state(connection, context.project.id, state)
            for state in (*UNRESOLVED_REVIEW_STATES, ReviewState.REQUEUED)
        }


def count_unresolved(context: ProjectContext) -> int:
    """Count the sentences that a user has finished and that do not count as done yet."""
    counts = count_by_review_state(context)
    return sum(counts[state] for state in UNRESOLVED_REVIEW_STATES)
