"""Each annotator's progress."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from webapp.db.queries import accounts, reports
from webapp.domain.clock import utc_now
from webapp.domain.projects import ProjectMember
from webapp.domain.states import Role
from webapp.services.annotation import assignments
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext

RECENT_DAYS = 7
MAX_SECONDS_PER_SAVE = 300  # longer times are capped, as the annotator was probably idle


@dataclass(slots=True)
class AnnotatorStats:
    name: str
    member: ProjectMember | None  # None once the user has left the project
    finished: int = 0
    recent_count: int = 0  # sentences finished in the last `RECENT_DAYS`
    seconds: float | None = None  # the mean per save
    last_saved_at: datetime | None = None
    assigned: int = 0  # sentences left in the assigned documents
    returned: int = 0


def get_annotator_stats(context: ProjectContext) -> dict[int, AnnotatorStats]:
    """Return the stats by user id: members first, then former members. An annotator gets only their own."""
    stats_by_user = {member.user.id: AnnotatorStats(member.user.name, member) for member in team.list_members(context)}
    recent_since = utc_now() - timedelta(days=RECENT_DAYS)
    with context.read() as connection:
        user_names = accounts.get_user_names(connection)
        save_totals = reports.list_save_totals(connection, context.project.id, recent_since, MAX_SECONDS_PER_SAVE)
        returned_counts = reports.count_returned_by_user(connection, context.project.id)
    for totals in save_totals:
        stats = stats_by_user.setdefault(totals.user_id, AnnotatorStats(user_names[totals.user_id], None))
        stats.finished, stats.recent_count = totals.finished_count, totals.recent_count
        stats.seconds, stats.last_saved_at = totals.mean_seconds, totals.last_saved_at
    workloads = assignments.get_workloads(context)
    for user_id, stats in stats_by_user.items():
        stats.assigned, stats.returned = workloads.get(user_id, 0), returned_counts.get(user_id, 0)
    return stats_by_user if context.has_role(Role.REVIEWER) else {context.user.id: stats_by_user[context.user.id]}
