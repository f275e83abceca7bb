"""The report on a project's duplicate sentences and near-duplicate documents."""

from collections import defaultdict

from webapp.db.queries import duplicate_groups
from webapp.domain.progress import ProgressCallback
from webapp.domain.states import ChangeKind, Role
from webapp.services.corpus.cached_reports import CachedReport, ReportState
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext

MAX_LISTED_GROUPS = 50
_MAX_LISTED_MEMBERS = 8


def get_duplicates_report(context: ProjectContext) -> ReportState:
    context.require_role(Role.REVIEWER)
    return _REPORT.get_state(context)


def find_duplicates(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
    """Count the duplicates, and list the largest groups. Excluded sentences are ignored."""
    with context.read() as connection:
        duplicates = duplicate_groups.list_duplicate_sentences(connection, context.project.id)
        most_frequent = sorted(duplicates, key=lambda row: (-row.sentence_count, row.first_id))[:MAX_LISTED_GROUPS]
        texts = duplicate_groups.get_sentence_texts(connection, [row.first_id for row in most_frequent])
        included_ids = duplicate_groups.get_included_document_ids(connection, context.project.id)
        progress(0.3)
        groups = duplicate_groups.compute_split_groups(connection, context.project.id)
    copies_by_original = defaultdict(list)
    for copy_id, original_id in groups.original_document_ids.items():
        if copy_id in included_ids:
            copies_by_original[original_id].append(copy_id)
    clusters = [[original_id, *copy_ids] for original_id, copy_ids in copies_by_original.items()]
    return {
        "repeated_sentences": len(duplicates),
        "sentence_copies": sum(row.sentence_count - 1 for row in duplicates),
        "sentences": [
            {"id": first_id, "text": texts[first_id][:500], "copies": sentence_count, "documents": document_count}
            for sentence_count, document_count, first_id in most_frequent
        ],
        "repeated_documents": len(clusters),
        "document_copies": sum(len(cluster) - 1 for cluster in clusters),
        "documents": [
            {
                "size": len(cluster),
                "members": [[member, groups.document_names[member]] for member in cluster[:_MAX_LISTED_MEMBERS]],
            }
            for cluster in sorted(clusters, key=len, reverse=True)[:MAX_LISTED_GROUPS]
        ],
    }


_REPORT = CachedReport(
    "duplicates", find_duplicates, (ChangeKind.IMPORTED, ChangeKind.EXCLUDED_BY_RULE, ChangeKind.RESTORED_BY_RULE)
)
