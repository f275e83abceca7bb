"""The provenance of each mention, traced through the revision log, splits and joins."""

from collections import Counter, defaultdict
from itertools import groupby
from operator import attrgetter
from typing import Any

from webapp.db.database import Connection
from webapp.db.queries import reports
from webapp.domain.states import ChangeKind, SentenceStatus

type _Mention = tuple[int, int, str]  # its offsets in the document, and its type
PROVENANCE_KINDS = (ChangeKind.TYPED, ChangeKind.ACCEPTED, ChangeKind.IMPORTED, ChangeKind.BULK_EDIT)


def _locate_mentions(spans: list[dict[str, Any]], offset: int) -> list[_Mention]:
    return [(offset + span["start"], offset + span["end"], span["type"]) for span in spans]


def count_mentions_by_provenance(connection: Connection, project_id: int) -> dict[str, int]:
    """Count the mentions of done sentences, by the kind of effective change that first gave each its offsets and type.

    A mention counts as accepted if it was suggested to the user who saved it, even if others in its sentence were
    corrected. A suggestion that the user rejected, by finishing the sentence without it, is forgotten.
    """
    counts = Counter({kind.value: 0 for kind in PROVENANCE_KINDS})
    for _, revisions in groupby(reports.iter_provenance_revisions(connection, project_id), attrgetter("document_id")):
        kind_by_mention: dict[_Mention, str] = {}
        suggested_by_user: defaultdict[int, set[_Mention]] = defaultdict(set)
        for revision in revisions:
            suggested = suggested_by_user[revision.user_id]
            if revision.suggestions:  # an undone save's suggestions were displayed too
                suggested.update(_locate_mentions(revision.suggestions, revision.offset))
            if not revision.is_effective:
                continue
            is_save = revision.change_kind in reports.SAVE_KINDS
            kind = revision.change_kind if revision.change_kind in counts else ChangeKind.TYPED
            is_counted = revision.is_accepted and revision.sentence_status == SentenceStatus.DONE
            for mention in _locate_mentions(revision.spans, revision.offset):
                first_kind = kind_by_mention.setdefault(
                    mention, ChangeKind.ACCEPTED if is_save and mention in suggested else kind
                )
                counts[first_kind] += is_counted
            if suggested and is_save and revision.status == SentenceStatus.DONE:
                suggested -= {mention for mention in suggested if revision.offset <= mention[0] < revision.end}
    return dict(counts)
