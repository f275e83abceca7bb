"""Active learning's query strategy: uncertainty sampling, with a fixed fraction of random sentences."""

from webapp.db.database import Connection
from webapp.db.queries.queue import QueueFilter
from webapp.learning.active_learning import RANDOM_SAMPLE_INTERVAL
from webapp.services.models import model_manager
from webapp.services.projects.context import ProjectContext


def select_next_sentence(
    context: ProjectContext, queue_filter: QueueFilter, connection: Connection, saving_id: int | None = None
) -> int | None:
    """Return an available sentence's id, or None to let the random order choose.

    `connection` must be a read transaction. `saving_id` is the sentence that the caller is about to save.
    """
    with model_manager.acquire_online_model(context, model_manager.read_log_tail(connection, context)) as online:
        change_number = online.change_number + (saving_id is not None)
        if online.load_error or change_number % RANDOM_SAMPLE_INTERVAL == 0:
            return None
        return online.scanners.query_next(connection, online.model, queue_filter, saving_id)
