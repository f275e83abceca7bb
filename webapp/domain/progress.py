"""Progress callbacks for long-running operations."""

from collections.abc import Callable

# Takes the fraction completed, from 0 to 1. It raises if the user has cancelled, so call it often.
ProgressCallback = Callable[[float], None]


def ignore_progress(_fraction: float) -> None:
    """Discard a progress update. This is the default callback."""


def scale_progress(progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return a callback for one step, which maps its 0 to 1 onto `start` to `end` of `progress`."""
    return lambda fraction: progress(start + fraction * (end - start))
