"""What a user's queue holds, for the overview. It reads the queue's own statements, so the editor agrees."""

from typing import NamedTuple

from webapp.db.queries import projects as project_queries
from webapp.db.queries.queue import find_first_sentence
from webapp.domain.projects import ReviewWork
from webapp.domain.states import QueueSource, ReviewState
from webapp.services.annotation.queue import QueueRequest
from webapp.services.projects.context import ProjectContext


class QueueSummary(NamedTuple):
    has_sentences: bool
    returned_work: list[ReviewWork]  # sent back to this user, or requeued


def get_queue_summary(context: ProjectContext) -> QueueSummary:
    queue_filter = QueueRequest().to_filter(context)
    with context.read() as connection:
        review_work = project_queries.list_review_work(connection, queue_filter)
        has_sentences = bool(review_work) or any(
            find_first_sentence(connection, queue_filter, source)
            for source in (QueueSource.DOCUMENT, QueueSource.SKIPPED)
        )
    return QueueSummary(
        has_sentences, [work for work in review_work if work.review != ReviewState.AWAITING_SECOND_ANNOTATOR]
    )
