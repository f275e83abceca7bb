"""A proposed correction to an annotation, with its reasons and its score."""

import heapq
from collections.abc import Callable, Iterable
from typing import NamedTuple

from webapp.domain.records import Record
from webapp.domain.spans import Range, Span

# Returns a new iterator of (sentence id, record) at each call, so that a corpus need not fit in memory.
CorpusReader = Callable[[], Iterable[tuple[int, Record]]]


class FindingReason(NamedTuple):
    """An untranslated message with `%(name)s` placeholders, and their values."""

    message: str
    values: dict[str, str | int]

    def __str__(self) -> str:
        return self.message % self.values


class Finding(NamedTuple):
    sentence_id: int
    marked: tuple[Span, ...]  # the annotated spans to replace
    proposed: tuple[Span, ...]  # their replacements
    reasons: tuple[FindingReason, ...]
    score: float = 0  # higher is more likely to be a true finding

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.marked + self.proposed

    @property
    def range(self) -> Range:
        """The range that covers the `marked` spans, or the `proposed` spans if none is marked."""
        spans = self.marked or self.proposed
        return min(span.start for span in spans), max(span.end for span in spans)


def select_top_findings(findings: Iterable[Finding], count: int) -> list[Finding]:
    """Return the `count` findings with the highest scores, in descending order. Ties are in corpus order."""
    return heapq.nsmallest(count, findings, key=lambda finding: (-finding.score, finding.sentence_id, finding.range))
