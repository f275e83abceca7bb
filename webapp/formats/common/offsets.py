"""Offset conversion. Other tools count UTF-16 units or ignore CRs, and an entity's quoted text shows which."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import product

from webapp.domain.spans import Range, validate_range
from webapp.errors import N_, InvalidError
from webapp.formats.common.report import ConversionReport

ASTRAL = re.compile("[\U00010000-\U0010ffff]")
UTF16_NOTICE = N_("names whose offsets counted UTF-16 units, converted to code points")
_LINE_END_NOTICE = N_("names whose offsets counted line ends or a byte order mark differently, placed by their quotes")


class OffsetConvention:
    """A way to count offsets: astral characters as two units, CRLF as one, after `prefix_length` extra units."""

    def __init__(self, text: str, utf16: bool = False, crlf_as_one: bool = False, prefix_length: int = 0) -> None:
        self.prefix_length, self.length = prefix_length, len(text)
        self.notice_text = _LINE_END_NOTICE if crlf_as_one or prefix_length else UTF16_NOTICE
        patterns = [ASTRAL.pattern] * utf16 + ["\r\n"] * crlf_as_one
        # The start of each match in the tool's units, and the tool's cumulative offset difference after it.
        self.starts: list[int] = []
        self.deltas = [0]
        for match in re.finditer("|".join(patterns), text) if patterns else ():
            self.starts.append(match.start() + self.deltas[-1])
            self.deltas.append(self.deltas[-1] + (-1 if match[0] == "\r\n" else 1))

    def _convert_offset(self, unit: int) -> int:
        match_count = bisect_left(self.starts, unit)
        splits_surrogate_pair = (
            match_count
            and self.starts[match_count - 1] == unit - 1
            and self.deltas[match_count] > self.deltas[match_count - 1]
        )
        return -1 if splits_surrogate_pair else unit - self.deltas[match_count]

    def convert_range(self, start: int, end: int) -> Range | None:
        """Return `start` and `end` in code points, or None if they are not a valid range of the text."""
        start, end = start - self.prefix_length, end - self.prefix_length
        if self.starts:
            start, end = self._convert_offset(start), self._convert_offset(end)
        return (start, end) if 0 <= start <= end <= self.length else None


def count_utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


class QuoteLocator:
    """Verifies entity offsets in one text against the entities' quoted text."""

    def __init__(self, text: str, report: ConversionReport, had_bom: bool = False) -> None:
        self.text, self.report, self.had_bom = text, report, had_bom

    @cached_property
    def conventions(self) -> list[OffsetConvention]:
        combinations = product(range(1 + self.had_bom), (False, True), (False, True))
        # The first combination is plain code points, which `locate_parts` has already tried.
        return [OffsetConvention(self.text, utf16, crlf, prefix) for prefix, crlf, utf16 in combinations][1:]

    def locate_parts(self, parts: Sequence[Range], quote: str) -> list[Range]:
        """Return the `parts` of an entity in code points, under the first convention that makes them match `quote`."""
        if self._matches_quote(parts, quote):
            return list(parts)
        for convention in self.conventions:
            converted = [offsets for part in parts if (offsets := convention.convert_range(*part))]
            if len(converted) == len(parts) and self._matches_quote(converted, quote):
                self.report.add_notice(convention.notice_text)
                return converted
        start, end = parts[0][0], parts[-1][1]
        validate_range(self.text, start, end)
        raise build_quote_error(self.text, start, end, quote)

    def _matches_quote(self, parts: Sequence[Range], quote: str) -> bool:
        if not all(0 <= start <= end <= len(self.text) for start, end in parts):
            return False
        actual = " ".join(self.text[start:end] for start, end in parts)
        # Label Studio writes a line break in a quote as \n, and brat as a space.
        return actual == quote or _flatten_whitespace(actual) == _flatten_whitespace(quote.replace("\\n", "\n"))


def _flatten_whitespace(text: str) -> str:
    return re.sub(r"\r\n|\s", " ", text)


def build_quote_error(text: str, start: int, end: int, quote: str) -> InvalidError:
    return InvalidError(
        'The name "%(quote)s" is not at %(start)s-%(end)s, where the text has "%(found)s".',
        quote=quote[:80],
        start=start,
        end=end,
        found=text[start:end][:80],
    )
