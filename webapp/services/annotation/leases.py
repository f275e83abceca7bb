"""Leases, which keep a sentence from being served to, split by or joined by a second user."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from webapp.db.database import Connection
from webapp.db.queries import queue as queue_queries
from webapp.db.queries.queue import HeldLease, Lease
from webapp.domain.clock import utc_now
from webapp.domain.states import QueueOrder, QueueSource
from webapp.services.projects.context import ProjectContext

LEASE_DURATION = timedelta(minutes=15)


def compute_expiry() -> datetime:
    return utc_now() + LEASE_DURATION


def insert_lease(connection: Connection, context: ProjectContext, lease: Lease) -> None:
    """Give `lease` to a user who holds none."""
    queue_queries.insert_lease(connection, context.project.id, context.user.id, lease, compute_expiry())


def replace_lease(connection: Connection, context: ProjectContext, lease: Lease) -> None:
    queue_queries.delete_lease(connection, context.project.id, context.user.id)
    insert_lease(connection, context, lease)


def find_own_lease(connection: Connection, context: ProjectContext, sentence_ids: Collection[int]) -> Lease | None:
    held_leases = queue_queries.list_leases(connection, context.project.id, sentence_ids)
    return next((held.lease for held in held_leases if held.user_id == context.user.id), None)


def list_other_leases(
    connection: Connection, context: ProjectContext, sentence_ids: Collection[int]
) -> list[HeldLease]:
    """Return other users' unexpired leases of the sentences."""
    held_leases = queue_queries.list_leases(connection, context.project.id, sentence_ids)
    return [held for held in held_leases if held.user_id != context.user.id and held.expires_at > utc_now()]


def serialize_lease(lease: Lease | None) -> dict[str, Any]:
    """Return the entry of `changes.details` from which an undo restores `lease`."""
    return {"lease": [lease.sentence_id, lease.order, lease.source]} if lease else {}


def parse_lease(details: dict[str, Any]) -> Lease | None:
    if "lease" not in details:
        return None
    sentence_id, order, source = details["lease"]
    return Lease(sentence_id, QueueOrder(order), QueueSource(source))
