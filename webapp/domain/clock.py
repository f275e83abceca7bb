"""The clock for stored timestamps."""

from datetime import UTC, datetime


def utc_now() -> datetime:
    """Times are stored in UTC."""
    return datetime.now(UTC).replace(tzinfo=None)
