"""User-supplied regular expressions, with limits on compiled size and matching time."""

import math
import time
from collections.abc import Callable

import regex

from webapp.errors import InvalidError

_MAX_PATTERN_LENGTH = 500
_MAX_QUOTED_LENGTH = 80  # of the pattern in an error message
_MAX_GROUP_COUNT = 20
_MAX_EXPANSION = 10_000
# The CPU time budget starts at the base and grows with each character searched. Typical patterns use 1% of it.
_BASE_TIMEOUT_SECONDS, _SECONDS_PER_CHARACTER = 0.5, 5e-6
Match = regex.Match[str]


class SafeRegex:
    """A compiled pattern that raises InvalidError instead of exhausting memory or backtracking without end."""

    def __init__(self, pattern: str) -> None:
        self._excerpt = pattern[:_MAX_QUOTED_LENGTH]
        # The compiler expands a group once for each required repetition.
        head = pattern[:_MAX_PATTERN_LENGTH]
        repeat_counts = [int(count) + 1 for count in regex.findall(r"\{(\d{1,9})", head)]
        expansion = math.prod(repeat_counts) * 2 ** head.count(")+")
        is_verbose = regex.search(r"\(\?\w*x", head)  # could hide a count in spaces or comments
        if (
            len(pattern) > _MAX_PATTERN_LENGTH
            or pattern.count("(") > _MAX_GROUP_COUNT
            or expansion > _MAX_EXPANSION
            or is_verbose
        ):
            raise InvalidError(
                "The regular expression “%(pattern)s” is too long or too complex. Write a simpler one.",
                pattern=self._excerpt,
            )
        try:
            self._compiled = regex.compile(pattern, cache_pattern=False)
        except (regex.error, ValueError, KeyError, OverflowError) as error:
            raise InvalidError(
                "“%(pattern)s” is not a regular expression: %(cause)s.", pattern=self._excerpt, cause=str(error)
            ) from None
        self._remaining_seconds = _BASE_TIMEOUT_SECONDS

    def search(self, text: str) -> Match | None:
        """Return the first match anywhere in `text`, or None."""
        return self._run_with_timeout(self._compiled.search, text)

    def match(self, text: str) -> Match | None:
        """Return the match at the start of `text`, or None."""
        return self._run_with_timeout(self._compiled.match, text)

    def _run_with_timeout(self, matcher: Callable[..., Match | None], text: str) -> Match | None:
        added_seconds = _SECONDS_PER_CHARACTER * (len(text) + 20)
        self._remaining_seconds = min(self._remaining_seconds, _BASE_TIMEOUT_SECONDS) + added_seconds
        started_at = time.thread_time()
        try:
            return matcher(text, timeout=max(self._remaining_seconds, 1e-6), concurrent=True)
        except TimeoutError, MemoryError:
            raise InvalidError(
                "The regular expression “%(pattern)s” takes too long on this text. Write a simpler one.",
                pattern=self._excerpt,
            ) from None
        finally:
            self._remaining_seconds -= time.thread_time() - started_at
