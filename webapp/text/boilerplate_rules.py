"""Boilerplate exclusion rules, and detection of candidate rules in a corpus."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from webapp.errors import N_, InvalidError
from webapp.text import dates
from webapp.text.normalization import normalize_text
from webapp.text.safe_regex import SafeRegex

RULE_TARGETS = {
    "line": N_("Lines"),
    "prefix": N_("The start of lines"),
    "text": N_("Documents, by a line"),
    "name": N_("Documents, by name"),
    "copies": N_("Later copies of documents"),
}
MATCH_MODES = {
    "is": N_("exactly"),
    "starts": N_("starting with"),
    "contains": N_("containing"),
    "regex": N_("matching the regular expression"),
    "date": N_("holding only a date"),
    "marks": N_("holding no letter or digit"),
}
_PATTERNLESS_MODES = ("date", "marks")
_MAX_PATTERN_LENGTH = 2000
_MAX_CANDIDATES = 20
_MAX_QUOTED_LENGTH = 80  # of user input in an error message
# A site's prefix ends at a separator. Common first words, such as นายกรัฐมนตรี, are the language and not boilerplate.
_SEPARATOR = re.compile(r"[-–—:|»>\]】/]+")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_PREFIX_LENGTHS = range(4, 101)
# If no more characters than this follow a prefix on average, the whole line is boilerplate.
_MAX_MEAN_SUFFIX_LENGTH = 15


@dataclass(frozen=True)
class BoilerplateRule:
    """What to exclude (`target`) and how to compare it with `pattern` (`match`). The field names are stored."""

    target: str
    match: str
    pattern: str = ""

    @classmethod
    def create_validated(cls, target: str, match: str, pattern: str) -> BoilerplateRule:
        """Validate user input and return the rule in canonical form."""
        if target not in RULE_TARGETS:
            raise InvalidError(
                "Choose what to exclude: %(target)r is not one of %(targets)s.",
                target=target[:_MAX_QUOTED_LENGTH],
                targets=", ".join(RULE_TARGETS),
            )
        if match not in MATCH_MODES:
            raise InvalidError(
                "Choose how to find it: %(match)r is not one of %(matches)s.",
                match=match[:_MAX_QUOTED_LENGTH],
                matches=", ".join(MATCH_MODES),
            )
        if target == "prefix" and match in ("contains", *_PATTERNLESS_MODES):
            raise InvalidError(
                "The start of a line cannot be found by %(match)r. Give its exact text, or a regular expression.",
                match=match,
            )
        if target == "copies" or match in _PATTERNLESS_MODES:
            return cls(target, "is" if target == "copies" else match)
        if not normalize_text(pattern):
            raise InvalidError("The text to look for is empty. Enter it, then try again.")
        if len(pattern) > _MAX_PATTERN_LENGTH:
            raise InvalidError(
                "The text to look for has %(length)s characters. Shorten it to %(limit)s.",
                length=len(pattern),
                limit=_MAX_PATTERN_LENGTH,
            )
        if match == "regex":
            SafeRegex(pattern)
            return cls(target, match, pattern)
        return cls(target, "is" if target == "prefix" else match, pattern.strip())

    @classmethod
    def parse(cls, specification: str) -> BoilerplateRule:
        """Parse and validate a `specification` of the form `TARGET:MATCH:PATTERN`."""
        target, _, rest = specification.partition(":")
        return cls.create_validated(target, *rest.partition(":")[::2])

    def __str__(self) -> str:
        return f"{self.target}:{self.match}:{self.pattern}"

    @cached_property
    def _regex(self) -> SafeRegex:
        return SafeRegex(self.pattern)

    @cached_property
    def _normalized_pattern(self) -> str:
        return normalize_text(self.pattern)

    def matches(self, text: str) -> bool:
        """Return whether the rule matches `text`. Literal patterns are compared in normalized form, as in a search."""
        match self.match:
            case "regex":
                return self._regex.search(text) is not None
            case "date":
                return bool(dates.parse_dateline(text))
            case "marks":
                return not _ALPHANUMERIC.search(text)
            case "is":
                return normalize_text(text) == self._normalized_pattern
            case "starts":
                return normalize_text(text).startswith(self._normalized_pattern)
        return self._normalized_pattern in normalize_text(text)

    def get_prefix_length(self, text: str) -> int:
        """Return the length of the prefix of `text` that the rule matches, or 0 if there is none."""
        if self.match == "regex":
            return regex_match.end() if (regex_match := self._regex.match(text)) else 0
        if text.startswith(self.pattern):
            return len(self.pattern)
        if not normalize_text(text[: (max_length := 2 * len(self.pattern) + 10)]).startswith(self._normalized_pattern):
            return 0
        return next(
            (end for end in range(1, max_length + 1) if normalize_text(text[:end]) == self._normalized_pattern), 0
        )


class RuleCandidate(NamedTuple):
    """A candidate rule and the number of documents that it matches."""

    rule: BoilerplateRule
    documents: int


class _DocumentFrequency:
    """Counts the documents that contain each string. A string seen in only one document is kept as a hash."""

    def __init__(self) -> None:
        self._last_document_ids: dict[int, int] = {}
        self.counts: Counter[str] = Counter()

    def add(self, text: str, document_id: int) -> None:
        previous_id = self._last_document_ids.get(hash(text), document_id)
        self._last_document_ids[hash(text)] = document_id
        if previous_id != document_id:
            self.counts[text] = self.counts.get(text, 1) + 1

    def filter_by_min_count(self, min_count: int) -> dict[str, int]:
        return {text: count for text, count in self.counts.items() if count >= min_count}


def suggest_rules(lines: Iterable[tuple[int, str]]) -> list[RuleCandidate]:
    """Return candidate rules for the lines and prefixes that many documents share, most frequent first.

    `lines` yields (document id, line text), grouped by document.
    """
    line_frequency, prefix_frequency = _DocumentFrequency(), _DocumentFrequency()
    suffix_totals: dict[str, tuple[int, int]] = {}  # prefix -> (line count, total suffix length)
    document_ids = set()
    patternless_hits: dict[BoilerplateRule, set[int]] = {
        BoilerplateRule("line", match): set() for match in _PATTERNLESS_MODES
    }
    for document_id, line in lines:
        document_ids.add(document_id)
        if matched_rule := next((rule for rule in patternless_hits if rule.matches(line)), None):
            patternless_hits[matched_rule].add(document_id)
            continue
        if len(line) <= _MAX_PATTERN_LENGTH:
            line_frequency.add(line, document_id)
        for separator in _SEPARATOR.finditer(line, 0, _PREFIX_LENGTHS.stop):
            if separator.end() in _PREFIX_LENGTHS and separator.end() < len(line):
                prefix_frequency.add(prefix := line[: separator.end()], document_id)
                if prefix in prefix_frequency.counts:
                    count, suffix_length = suffix_totals.get(prefix, (0, 0))
                    suffix_totals[prefix] = count + 1, suffix_length + len(line) - len(prefix)
    min_count = max(3, len(document_ids) // 100)
    repeated_lines = line_frequency.filter_by_min_count(min_count)
    candidates = [RuleCandidate(BoilerplateRule("line", "is", line), count) for line, count in repeated_lines.items()]
    repeated_prefixes = prefix_frequency.filter_by_min_count(max(min_count, len(document_ids) // 20))
    for prefix, count in _filter_maximal_prefixes(repeated_prefixes, repeated_lines):
        line_count, suffix_length = suffix_totals[prefix]
        is_whole_line = suffix_length <= _MAX_MEAN_SUFFIX_LENGTH * line_count
        rule = BoilerplateRule("line", "starts", prefix) if is_whole_line else BoilerplateRule("prefix", "is", prefix)
        candidates.append(RuleCandidate(rule, count))
    candidates += [
        RuleCandidate(rule, len(hit_ids)) for rule, hit_ids in patternless_hits.items() if len(hit_ids) >= min_count
    ]
    return sorted(candidates, key=lambda candidate: -candidate.documents)[:_MAX_CANDIDATES]


def _filter_maximal_prefixes(prefixes: dict[str, int], lines: dict[str, int]) -> Iterator[tuple[str, int]]:
    """Yield the `prefixes` and their counts, except those that nearly always start one longer prefix or line."""
    most_frequent = Counter(prefixes | lines).most_common(10 * _MAX_CANDIDATES)
    for prefix, count in most_frequent:
        is_subsumed = any(
            other != prefix and other.startswith(prefix) and other_count >= 0.9 * count
            for other, other_count in most_frequent
        )
        if prefix in prefixes and not is_subsumed:
            yield prefix, count
