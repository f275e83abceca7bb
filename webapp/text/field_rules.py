"""Document metadata fields: validation, and rules that extract them from a document's path or text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

from webapp.domain.records import Record
from webapp.errors import N_, InvalidError
from webapp.text import dates

if TYPE_CHECKING:
    from webapp.text.safe_regex import SafeRegex

_MAX_NAME_LENGTH, _MAX_VALUE_LENGTH, _MAX_FIELD_COUNT = 80, 2000, 200
MAX_SCANNED_SENTENCES = 5000  # per document
FIELD_SOURCES = {
    "url": N_("The source address in the text"),
    "date": N_("The first date in the text"),
    "path-date": N_("The date in the path"),
    "folder": N_("A folder (1 is the top; else the last)"),
    "name-start": N_("The file's name, up to _ or a mark"),
    "after": N_("The rest of the line after a text"),
    "value": N_("One value for every document"),
    "pattern": N_("A regular expression in the text"),
    "path-pattern": N_("A regular expression in the path"),
}
_URL = re.compile(r"https?://[^\s<>\"“”]*[^\s<>\"“”.,;)]")
_ISO_DATE, _YEAR_OR_MONTH = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"), re.compile(r"[0-9]{4}(-[0-9]{2})?")
_DIRECTORY_DEPTH = re.compile(r"\s*(?:[1-9]\d?)?\s*")
_THAI_TO_ARABIC_DIGITS = str.maketrans("๐๑๒๓๔๕๖๗๘๙", "0123456789")


def validate_fields(fields: Mapping[str, str]) -> dict[str, str]:
    """Return `fields` with names and values stripped and empty values dropped. Raise InvalidError past a limit."""
    cleaned = {_validate_name(name): value.strip() for name, value in fields.items() if value.strip()}
    if len(cleaned) > _MAX_FIELD_COUNT:
        raise InvalidError(
            "The document has %(count)s fields, and may have at most %(limit)s.",
            count=len(cleaned),
            limit=_MAX_FIELD_COUNT,
        )
    for name, value in cleaned.items():
        if len(value) > _MAX_VALUE_LENGTH:
            raise InvalidError(
                "The field %(name)s has %(length)s characters. Shorten it to %(limit)s.",
                name=name,
                length=len(value),
                limit=_MAX_VALUE_LENGTH,
            )
    return cleaned


def _validate_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable() or "=" in name:
        raise InvalidError(
            "%(name)r cannot be the name of a field. Use 1 to %(limit)s characters, without =.",
            name=name[: 2 * _MAX_NAME_LENGTH],
            limit=_MAX_NAME_LENGTH,
        )
    return name


def get_date_periods(value: str) -> tuple[str, ...]:
    """Return the year (YYYY) and month (YYYY-MM) of an ISO date, or () if `value` is not one."""
    return (value[:4], value[:7]) if _ISO_DATE.fullmatch(value) else ()


def is_period(value: str) -> bool:
    """Return whether `value` has the form YYYY or YYYY-MM."""
    return bool(_YEAR_OR_MONTH.fullmatch(value))


def matches_field_filter(fields: Mapping[str, str], expected: Mapping[str, str]) -> bool:
    """Return whether `fields` has every `expected` value. A year or a month matches the dates within it."""
    return all(
        name in fields and value in (fields[name], *get_date_periods(fields[name])) for name, value in expected.items()
    )


def split_field_rule(specification: str) -> tuple[str, str, str]:
    """Split `NAME=SOURCE:DETAIL` into its three components, without validating them."""
    name, _, rest = specification.partition("=")
    source, _, detail = rest.partition(":")
    return name.strip(), source.strip(), detail


@dataclass(frozen=True)
class FieldRule:
    """A rule that extracts the field `name` from a `source`."""

    name: str
    source: str
    detail: str = ""  # the source's argument: a depth, separator, label, constant or pattern

    def __post_init__(self) -> None:
        validate_fields({_validate_name(self.name): self.detail})
        if self.source not in FIELD_SOURCES:
            raise InvalidError(
                "The field %(name)s cannot come from %(source)r. Use one of: %(sources)s.",
                name=self.name,
                source=self.source[:_MAX_NAME_LENGTH],
                sources=", ".join(FIELD_SOURCES),
            )
        if self.source == "folder" and not _DIRECTORY_DEPTH.fullmatch(self.detail.translate(_THAI_TO_ARABIC_DIGITS)):
            raise InvalidError(
                "The folder of the field %(name)s is %(value)r. Give a number, 1 for the top one.",
                name=self.name,
                value=self.detail[:_MAX_NAME_LENGTH],
            )
        if self.source in ("after", "value", "pattern", "path-pattern") and not self.detail.strip():
            raise InvalidError("The field %(name)s needs a text, a value or a pattern.", name=self.name)
        if self.source.endswith("pattern"):
            self._regex.search("")  # compiles the pattern, so that an invalid one fails here

    @classmethod
    def parse(cls, specification: str) -> FieldRule:
        """Parse a `specification` of the form `NAME=SOURCE` or `NAME=SOURCE:DETAIL`."""
        return cls(*split_field_rule(specification))

    def __str__(self) -> str:
        return f"{self.name}={self.source}:{self.detail}"

    @cached_property
    def _regex(self) -> SafeRegex:
        from webapp.text.safe_regex import SafeRegex

        return SafeRegex(self.detail)

    def extract_value(self, path: str, lines: Sequence[str]) -> str:
        """Return the field's value, or "" if there is none. Dates become ISO 8601, and numbers use Arabic digits."""
        value = self._extract_raw(path, lines).strip()[:_MAX_VALUE_LENGTH]
        if self.source in ("value", "url"):
            return value
        return dates.parse_dateline(value) or (value.translate(_THAI_TO_ARABIC_DIGITS) if value.isdecimal() else value)

    def _extract_raw(self, path: str, lines: Sequence[str]) -> str:
        *directories, file_name = path.split("/")
        match self.source:
            case "url":
                # Articles cite other sites in their body, and give their own URL on a line of its own at the end.
                urls = [(line, url[0]) for line in lines if "://" in line and (url := _URL.search(line))]
                return next((url for line, url in urls[::-1] if len(line) - len(url) < 30), urls[-1][1] if urls else "")
            case "date":
                # A headline often names another day than the dateline below it.
                return _find_nonempty(chain(map(dates.parse_dateline, lines), map(dates.find_first_date, lines)))
            case "path-date":
                return dates.find_first_date(path)
            case "folder":
                return _find_nonempty(directories[int(self.detail) - 1 :] if self.detail.strip() else directories[-1:])
            case "name-start":
                return re.sub(r"\.[A-Za-z]\w{1,6}$", "", file_name).partition(self.detail or "_")[0]
            case "after":
                return _find_nonempty(line.partition(self.detail.strip())[2].lstrip(" \t:") for line in lines)
            case "pattern":
                return _find_nonempty(map(self._search_pattern, lines))
            case "path-pattern":
                return self._search_pattern(path)
        return self.detail

    def _search_pattern(self, text: str) -> str:
        """Return the first non-empty group of the pattern's match in `text`, else the whole match, else ""."""
        match = self._regex.search(text)
        return "" if match is None else _find_nonempty((*match.groups(""), match[0]))


def _find_nonempty(values: Iterable[str]) -> str:
    return next(filter(None, values), "")


def extract_fields(rules: Sequence[FieldRule], path: str, text: str) -> dict[str, str]:
    """Apply `rules` to a document's `path` and `text`. For each field, the first rule that finds a value wins."""
    lines = text.splitlines()
    fields: dict[str, str] = {}
    for rule in rules:
        if rule.name not in fields and (value := rule.extract_value(path, lines)):
            fields[rule.name] = value
    return fields


def add_extracted_fields(records: Iterable[Record], rules: Sequence[FieldRule]) -> Iterator[Record]:
    """Yield `records` with the fields that `rules` extract from each document. Existing fields take precedence."""
    if not rules:
        yield from records
        return
    for document, document_records in groupby(records, lambda record: record.document):
        # Records without a document have no path or document text to extract from.
        head = list(islice(document_records, MAX_SCANNED_SENTENCES)) if document else []
        extracted = extract_fields(
            rules, document or "", "".join(record.before + record.text + record.after for record in head)
        )
        for record in chain(head, document_records):
            record.fields = extracted | record.fields
            yield record
