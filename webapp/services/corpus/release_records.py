"""The stored form of a release's sentences: zlib-compressed JSON lines, a few thousand in each file."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any

import orjson

from webapp.db.database import Connection
from webapp.db.queries import files, releases
from webapp.db.queries.releases import ReleaseRow
from webapp.domain.annotations import parse_ranges
from webapp.domain.records import Record, ReleaseRecord
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import SentenceStatus
from webapp.errors import NotFoundError

_RANGE_FIELDS = ("spans", "suggestions", "words", "abbreviations")
_SCALAR_FIELDS = tuple(field.name for field in fields(Record) if field.name not in _RANGE_FIELDS)


def get_release_row(connection: Connection, project_id: int, name: str) -> ReleaseRow:
    release = releases.find_release(connection, project_id, name.strip())
    if release is None:
        raise NotFoundError("This project has no release %(name)s. `naam release list` shows its releases.", name=name)
    return release


def serialize_records(sentences: Iterable[ReleaseRecord]) -> bytes:
    return zlib.compress(b"\n".join(map(_serialize_record, sentences)), 1)


def _serialize_record(sentence: ReleaseRecord) -> bytes:
    """Put the status first, so that a reader can filter lines without parsing them."""
    record = sentence.record
    scalars = {name: getattr(record, name) for name in _SCALAR_FIELDS}
    ranges = [getattr(record, name) for name in _RANGE_FIELDS]
    return orjson.dumps([record.status, *sentence[1:], scalars, *ranges], default=tuple)


def verify_release_files(connection: Connection, release: ReleaseRow) -> None:
    """Raise if a file is corrupt. Call it before streaming, because a started download cannot show an error."""
    for file_id in release.parts:
        files.load_file(connection, file_id)


def read_release_records(
    connection: Connection, release: ReleaseRow, statuses: Sequence[str] = ()
) -> Iterator[ReleaseRecord]:
    """Yield the records that have one of `statuses`, or all records if it is empty."""
    prefixes = tuple(b'["%s"' % status.encode() for status in statuses) or b"["
    for file_id in release.parts:
        for line in zlib.decompress(files.load_file(connection, file_id)).split(b"\n"):
            if line.startswith(prefixes):
                yield _deserialize_record(*orjson.loads(line)[1:])


def _deserialize_record(
    document: str, start: int, sampled: bool, split: str, scalars: dict[str, Any], *ranges: Any
) -> ReleaseRecord:
    spans, suggestions, words, abbreviations = ranges
    scalars["status"] = SentenceStatus(scalars["status"])
    record = Record(
        spans=[Span(*span) for span in spans],
        suggestions=[Suggestion(*suggestion) for suggestion in suggestions],
        words=parse_ranges(words),
        abbreviations=parse_ranges(abbreviations) or [],
        **scalars,
    )
    return ReleaseRecord(record, document, start, sampled, split)
