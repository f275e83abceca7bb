"""Selection of one version of a text that an export repeats, such as once for each annotator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from webapp.errors import N_, InvalidError
from webapp.formats.common import json_records
from webapp.formats.common.json_records import JsonObject
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.sources import READ_ERRORS


class RecordVersion(NamedTuple):
    key: int  # the same for each version of a text
    rank: tuple[int, ...]  # the highest is read, and the last of a tie
    partial_spans: Sequence[JsonObject] = ()  # set if this version judges only these spans


VersionRanker = Callable[[JsonObject, ReadContext], RecordVersion | None]


@dataclass(slots=True)
class _VersionIndex:
    best: dict[int, tuple[tuple[int, ...], str, int]] = field(default_factory=dict)  # its rank, file and number
    merged_spans: dict[int, list[JsonObject]] = field(default_factory=dict)  # while the best version is itself partial


def iter_best_versions(
    context: ReadContext, dialect: str, rank_version: VersionRanker
) -> Iterator[tuple[JsonObject, list[JsonObject]]]:
    """Yield each object of the file that has the best rank for its text in the whole import.

    With it come the merged spans of all partial versions, if the best version is partial.
    """
    indexes = context.batch.version_indexes
    for number, value in enumerate(json_records.iter_objects(context)):
        with context:
            if not (version := rank_version(value, context)):
                yield value, []
                continue
            index = indexes[dialect] = indexes.get(dialect) or _build_index(context, dialect, rank_version)
            merged_spans = index.merged_spans.get(version.key, [])
            if version.key not in index.best or index.best[version.key][1:] == (context.source.name, number):
                yield value, merged_spans
            elif not (version.partial_spans and merged_spans):
                context.report.add_loss(N_("further annotations of a text; the fullest or else the last was read"))


def _build_index(context: ReadContext, dialect: str, rank_version: VersionRanker) -> _VersionIndex:
    index = _VersionIndex()
    for source in context.batch.sources:
        source_context = ReadContext(source, context.options, ConversionReport(), context.batch)
        with suppress(InvalidError, *READ_ERRORS):  # an error is reported when its file is read
            if source is context.source or (
                source.suffix in json_records.SUFFIXES and json_records.detect_dialect(source_context) == dialect
            ):
                _index_file(index, source_context, rank_version)
    return index


def _index_file(index: _VersionIndex, context: ReadContext, rank_version: VersionRanker) -> None:
    for number, value in enumerate(json_records.iter_objects(context)):
        with context:
            if not (version := rank_version(value, context)):
                continue
            key, rank, partial_spans = version
            if key in index.best and rank < index.best[key][0]:
                continue
            index.best[key] = rank, context.source.name, number
            if partial_spans:
                index.merged_spans.setdefault(key, []).extend(partial_spans)
            else:
                index.merged_spans.pop(key, None)
