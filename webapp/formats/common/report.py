"""The counts, losses and skipped lines of an import or an export."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from webapp.errors import InvalidError, NaamError

_MAX_LISTED = 100  # skipped lines that a report lists; it counts them all


class LineError(InvalidError):
    """An error at one location in a file, which `skip_bad` can skip."""


def locate_error(error: NaamError, file: str, line: int) -> LineError:
    """Wrap `error` with its `file` and `line`. Line 0 means the whole file."""
    if line:
        return LineError("%(file)s, line %(line)s: %(cause)s", file=file, line=line, cause=error)
    return LineError("%(file)s: %(cause)s", file=file, cause=error)


@dataclass(slots=True)
class ConversionReport:
    sentences: int = 0
    names: int = 0
    formats: Counter[str] = field(default_factory=Counter)  # files by format
    encodings: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)  # entities by label, as the files spell it
    columns: list[str] = field(default_factory=list)  # of the last table read
    # Both count by (a phrase to translate, an untranslated detail such as a key or a label).
    losses: Counter[tuple[str, str]] = field(default_factory=Counter)
    notices: Counter[tuple[str, str]] = field(default_factory=Counter)
    skipped: int = 0
    problems: list[LineError] = field(default_factory=list)

    def add_loss(self, message: str, count: int = 1, detail: str = "") -> None:
        """Count `count` items that were dropped. `message` is translated for display, and `detail` is not."""
        _increment_count(self.losses, message, count, detail)

    def add_notice(self, message: str, count: int = 1, detail: str = "") -> None:
        """Count `count` items that were kept, but changed in a way that the user should know of."""
        _increment_count(self.notices, message, count, detail)

    def add_skipped(self, problem: LineError) -> None:
        self.skipped += 1
        if len(self.problems) < _MAX_LISTED:
            self.problems.append(problem)

    def to_json(self) -> dict[str, Any]:
        def serialize_counts(counts: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
            return [{"what": message, "detail": detail, "count": count} for (message, detail), count in counts.items()]

        return {
            "formats": dict(self.formats),
            "encodings": dict(self.encodings),
            "losses": serialize_counts(self.losses),
            "notices": serialize_counts(self.notices),
            "skipped": self.skipped,
            "problems": [problem.to_json() for problem in self.problems],
        }


def _increment_count(counts: Counter[tuple[str, str]], message: str, count: int, detail: str) -> None:
    if count:
        key = message, detail[:80]
        counts[key if key in counts or len(counts) < _MAX_LISTED else (message, "…")] += count
