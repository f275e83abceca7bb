"""New revisions that keep the author and the provenance of a stored one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from webapp.db.database import Connection
from webapp.db.queries import revision_log
from webapp.db.queries.revision_log import NewRevision
from webapp.domain.sentences import RevisionRow


def copy_revision(revision: RevisionRow, text: str) -> NewRevision:
    """Build an accepted copy of `revision`, whose version the caller must set."""
    return NewRevision(
        revision.sentence_id,
        text,
        revision.user_id,
        0,
        revision.how,
        revision.annotation,
        credit=revision.credit,
        unassisted=revision.unassisted,
        served=revision.served,
        guideline_version=revision.guideline_version,
    )


def assign_versions(connection: Connection, revisions: Sequence[NewRevision]) -> list[NewRevision]:
    """Give each of `revisions` its user's next version of its sentence."""
    sentence_ids_by_user = defaultdict(list)
    for revision in revisions:
        sentence_ids_by_user[revision.user_id].append(revision.sentence_id)
    versions = {
        user_id: revision_log.get_next_versions(connection, user_id, sentence_ids)
        for user_id, sentence_ids in sentence_ids_by_user.items()
    }
    return [replace(revision, version=versions[revision.user_id][revision.sentence_id]) for revision in revisions]
