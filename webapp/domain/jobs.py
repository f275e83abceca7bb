"""Background jobs."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from webapp.errors import NaamError


class JobState(StrEnum):
    """The values are stored, and sent over the API."""

    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    kind: str
    state: JobState
    progress: float
    options: dict[str, Any]
    error: NaamError | None
    result: dict[str, Any] | None
    user_id: int
    created_at: datetime
