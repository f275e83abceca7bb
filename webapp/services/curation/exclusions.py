"""Excluding and restoring a rule's sentences, in transactions short enough not to delay a save."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import curation, revision_log
from webapp.db.queries.curation import PrefixBoundary
from webapp.db.queries.queue import list_leases, move_leases
from webapp.db.queries.records import build_record
from webapp.db.queries.sentences import get_adjacent_sentences, load_sentence_state
from webapp.domain.progress import ProgressCallback, scale_progress
from webapp.domain.review import FINISHED_STATUSES, UNRESOLVED_REVIEW_STATES
from webapp.domain.states import ChangeKind, ReviewState
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation.split_join import replace_sentences
from webapp.services.projects.context import ProjectContext
from webapp.text import record_edits

_UPDATE_BATCH_SIZE, _SPLIT_BATCH_SIZE = 300, 8  # sentences per transaction
_MAX_SENTENCES_PER_CHANGE = 30  # the online model reads at most this many done sentences of one change


class PrefixSplit(NamedTuple):
    sentence_id: int
    offset: int


@contextmanager
def _write_throttled(context: ProjectContext) -> Iterator[Connection]:
    with context.write(durable=False) as connection:
        start_time = time.monotonic()
        yield connection
    # SQLite does not queue writers: a waiting save gets the lock only if it is often free.
    time.sleep(min(time.monotonic() - start_time, 0.1))


def _iter_batches[T](items: Sequence[T], size: int, progress: ProgressCallback) -> Iterator[tuple[T, ...]]:
    for index, batch in enumerate(batched(items, size, strict=False)):
        progress(index * size / len(items))
        yield batch


def exclude_sentences(
    context: ProjectContext,
    rule_id: int,
    sentence_ids: Sequence[int],
    splits: Sequence[PrefixSplit],
    progress: ProgressCallback,
) -> None:
    """Exclude the whole of each of `sentence_ids`, and the prefix of each sentence in `splits`."""
    for id_batch in _iter_batches(sentence_ids, _UPDATE_BATCH_SIZE, scale_progress(progress, 0, 0 if splits else 1)):
        with _write_throttled(context) as connection:
            _set_exclusion(connection, context, rule_id, id_batch, is_excluded=True)
    for batch in _iter_batches(splits, _SPLIT_BATCH_SIZE, progress):
        with _write_throttled(context) as connection:
            change_id = revision_log.begin_change(connection, context.project.id, context.user.id, ChangeKind.SPLIT)
            prefix_ids = [
                prefix_id for split in batch if (prefix_id := _split_prefix(connection, context, change_id, split))
            ]
            _set_exclusion(connection, context, rule_id, prefix_ids, is_excluded=True)
            curation.add_unsplit_prefix_count(connection, rule_id, len(batch) - len(prefix_ids))


def restore_sentences(context: ProjectContext, rule_id: int, progress: ProgressCallback) -> None:
    """Restore every sentence that the rule excludes, and join each prefix to its sentence."""
    while True:  # a concurrent split gives an excluded sentence new ids
        with context.read() as connection:
            sentence_ids = curation.list_excluded_sentence_ids(connection, context.project.id, rule_id)
        if not sentence_ids:
            break
        for id_batch in _iter_batches(sentence_ids, _UPDATE_BATCH_SIZE, scale_progress(progress, 0, 0.3)):
            with _write_throttled(context) as connection:
                _set_exclusion(connection, context, rule_id, id_batch, is_excluded=False)
    with context.read() as connection:
        boundaries = curation.list_restored_prefix_boundaries(connection, context.project.id)
    for batch in _iter_batches(boundaries, _SPLIT_BATCH_SIZE, scale_progress(progress, 0.3, 1)):
        with _write_throttled(context) as connection:
            change_id = revision_log.begin_change(connection, context.project.id, context.user.id, ChangeKind.JOIN)
            for boundary in batch:
                _join_prefix(connection, context, change_id, boundary)


def _set_exclusion(
    connection: Connection, context: ProjectContext, rule_id: int, sentence_ids: Sequence[int], *, is_excluded: bool
) -> None:
    done_ids = curation.set_exclusion(connection, rule_id, sentence_ids, is_excluded=is_excluded)
    kind = ChangeKind.EXCLUDED_BY_RULE if is_excluded else ChangeKind.RESTORED_BY_RULE
    # A change is logged even if no done sentence is affected, because it invalidates cached reports.
    for batch in list(batched(done_ids, _MAX_SENTENCES_PER_CHANGE, strict=False)) or [()]:
        revision_log.begin_change(connection, context.project.id, context.user.id, kind, details={"sentences": batch})


def _split_prefix(connection: Connection, context: ProjectContext, change_id: int, split: PrefixSplit) -> int | None:
    """Return the prefix's new id, or None if the offset is inside a mention or the sentence is under review."""
    with suppress(ConflictError, InvalidError):
        state = load_sentence_state(connection, context.project.id, split.sentence_id, context.user.id)
        sentence = state.sentence
        if sentence.review not in UNRESOLVED_REVIEW_STATES:
            halves = record_edits.split_record(build_record(sentence, state.annotation), split.offset)
            change = change_id, ChangeKind.SPLIT
            prefix_id, suffix_id = replace_sentences(connection, context, change, [state], halves)
            move_leases(connection, context.project.id, [sentence.id], suffix_id)
            boundary = PrefixBoundary(sentence.document_id, sentence.start + len(halves[0].text))
            curation.save_prefix_boundary(connection, boundary)
            return prefix_id
    return None


def _join_prefix(connection: Connection, context: ProjectContext, change_id: int, boundary: PrefixBoundary) -> None:
    project_id, user_id = context.project.id, context.user.id
    prefix_id = curation.find_prefix_id(connection, boundary)
    prefix = load_sentence_state(connection, project_id, prefix_id, user_id) if prefix_id else None
    if prefix and (next_sentence := get_adjacent_sentences(connection, prefix.sentence)[1]):
        suffix = load_sentence_state(connection, project_id, next_sentence.id, user_id)
        if suffix.sentence.exclusion_id:
            return  # the boundary stays until that rule is undone too
        states, status = [prefix, suffix], suffix.sentence.own_status
        # A join would reopen a sentence that was finished after the split.
        is_finished = status in FINISHED_STATUSES and status != prefix.sentence.own_status
        is_under_review = any(state.sentence.review in UNRESOLVED_REVIEW_STATES for state in states)
        loses_approval = suffix.sentence.review == ReviewState.APPROVED != prefix.sentence.review
        parent_ids = [state.sentence.id for state in states]
        is_held_twice = len({held.lease.sentence_id for held in list_leases(connection, project_id, parent_ids)}) > 1
        if not (is_finished or is_under_review or loses_approval or is_held_twice):
            with suppress(ConflictError, InvalidError):
                joined = record_edits.join_records(
                    *(build_record(state.sentence, state.annotation) for state in states)
                )
                (joined_id,) = replace_sentences(connection, context, (change_id, ChangeKind.JOIN), states, [joined])
                move_leases(connection, project_id, parent_ids, joined_id)
    curation.delete_prefix_boundary(connection, boundary)
