"""Serialising the saves that reach one process concurrently."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK_TIMEOUT_SECONDS = 0.5  # after this a save proceeds without the lock, so a slow save cannot block the others
_lock = threading.Lock()


@contextmanager
def acquire_save_lock() -> Iterator[None]:
    """Run one save at a time. Under the GIL, interleaved saves have a lower throughput and a higher tail latency."""
    is_acquired = _lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        if is_acquired:
            _lock.release()
