"""The argument of each format's `read_records`: one file's text, the user's options, and the report."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import TextIOWrapper
from itertools import chain, islice
from types import TracebackType
from typing import IO, Any, Literal, cast

from webapp.errors import InvalidError, TooLargeError
from webapp.formats.common import encodings, limits
from webapp.formats.common.report import ConversionReport, LineError, locate_error
from webapp.formats.common.sources import SourceFile, create_bytes_source

BOM = "\ufeff"
OffsetUnit = Literal["code-points", "utf-16"]
_UNDECODABLE_MARKER = "\ufdd0"  # a noncharacter, which stands for bytes that are not text
_ERROR_HANDLER = "naam-undecoded"
codecs.register_error(_ERROR_HANDLER, lambda error: (_UNDECODABLE_MARKER, cast(UnicodeDecodeError, error).end))


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format: str | None = None  # detected, file by file, when not given
    encoding: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # a file's label to a type, or to `labels.DROP`
    column: str | None = None  # the column or key that holds the text; a number counts a table's columns from 1
    offsets: OffsetUnit | None = None  # for files that do not say how they count
    skip_bad: bool = False
    whole_lines: bool = False  # in plain text, a line is a sentence however long
    fields: Sequence[str] = ()  # rules that give each document a field, each as NAME=SOURCE[:DETAIL]


@dataclass(frozen=True, slots=True)
class SourceBatch:
    """All the files of an import, for a format that must look across them."""

    sources: Sequence[SourceFile] = ()
    version_indexes: dict[str, Any] = field(default_factory=dict)  # `record_versions` indexes, by format name


@dataclass
class ReadContext:
    """The state of reading one file.

    `with context.at_line(number):` adds the location to an `InvalidError`, and suppresses it if `options.skip_bad`
    is set.
    """

    source: SourceFile
    options: ReadOptions
    report: ConversionReport
    batch: SourceBatch = field(default_factory=SourceBatch)
    line: int = 0
    _stream: IO[bytes] | None = None

    def at_line(self, line: int) -> ReadContext:
        self.line = line
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, InvalidError):
            return False
        line_error = error if isinstance(error, LineError) else locate_error(error, self.source.name, self.line)
        if not self.options.skip_bad:
            raise line_error from None
        self.report.add_skipped(line_error)
        return True

    @property
    def position(self) -> int:
        """The approximate number of bytes read so far."""
        return self._stream.tell() if self._stream and not self._stream.closed else 0

    @cached_property
    def sample_bytes(self) -> bytes:
        with self.source.open() as stream:
            return stream.read(encodings.SAMPLE_SIZE + 1)

    @cached_property
    def encoding(self) -> str:
        encoding = self.options.encoding or encodings.detect_encoding(self.sample_bytes)
        self.report.encodings[encoding] += 1
        return encoding

    @cached_property
    def sample_text(self) -> str:
        """The start of the text, from which formats and dialects are detected."""
        try:
            return self.sample_bytes.decode(self.encoding, "ignore").removeprefix(BOM)
        except UnicodeError:
            raise self._locate_encoding_error() from None

    @cached_property
    def sample_lines(self) -> list[str]:
        lines = re.split("\r\n?|\n", self.sample_text[:50_000])
        return (lines[:-1] or lines) if len(self.sample_text) > 50_000 else lines

    def open(self) -> IO[bytes]:
        self._stream = self.source.open()
        return self._stream

    def iter_chunks(self, by_line: bool = False) -> Iterator[str]:
        """Yield the decoded text with its original line ends, without a byte order mark."""
        encoding = self.encoding
        errors = _ERROR_HANDLER if self.options.skip_bad else "strict"
        with TextIOWrapper(self.open(), encoding, errors, newline="") as stream:
            read = partial(stream.readline, limits.MAX_LINE_LENGTH) if by_line else partial(stream.read, 1 << 16)
            try:
                first = read()
                # Python's UTF-16 and UTF-32 take the byte order mark off themselves.
                yield from chain(
                    [first if encoding in ("utf-16", "utf-32") else first.removeprefix(BOM)], iter(read, "")
                )
            except UnicodeError:
                raise self._locate_encoding_error() from None

    def iter_lines(self, keep_ends: bool = False) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self.iter_chunks(by_line=True), 1):
            if len(line) >= limits.MAX_LINE_LENGTH:
                raise locate_error(build_too_long_error(), self.source.name, number)
            yield number, line if keep_ends else line.rstrip("\r\n")

    def read_text(self) -> str:
        limits.check_size(self.source.name, self.source.size, limits.MAX_IN_MEMORY_SIZE)
        return "".join(self.iter_chunks())

    def contains(self, pattern: re.Pattern[str]) -> bool:
        """Return whether `pattern` matches any line of the file."""
        if len(self.sample_bytes) >= self.source.size:
            return bool(pattern.search(self.sample_text))
        lines = self.reopen().iter_chunks(by_line=True)
        return any(map(pattern.search, iter(lambda: "".join(islice(lines, 200)), "")))

    def wrap_text(self, text: str) -> ReadContext:
        """Return a context that reads `text`, extracted from this file, as a file of its own."""
        inner = ReadContext(create_bytes_source(self.source.name, text.encode()), self.options, self.report)
        inner.encoding = "utf-8"
        return inner

    def check_decoded(self, value: object) -> None:
        """Raise if `value` contains an undecodable byte, which `skip_bad` lets through as a marker."""
        if self.options.skip_bad and ascii(_UNDECODABLE_MARKER)[1:-1] in repr(value):
            raise self._build_encoding_error()

    def reopen(self) -> ReadContext:
        """Return a context for another pass over the same file, with a throwaway report."""
        other = ReadContext(self.source, self.options, ConversionReport())
        other.sample_bytes, other.encoding = self.sample_bytes, self.encoding
        return other

    def _locate_encoding_error(self) -> LineError:
        number = 0
        with suppress(UnicodeError), TextIOWrapper(self.source.open(), self.encoding, _ERROR_HANDLER) as stream:
            lines = enumerate(iter(partial(stream.readline, limits.MAX_LINE_LENGTH), ""), 1)
            number = next((number for number, line in lines if _UNDECODABLE_MARKER in line), 0)
        return locate_error(self._build_encoding_error(), self.source.name, number)

    def _build_encoding_error(self) -> InvalidError:
        return InvalidError(
            "This is not %(encoding)s text. Choose the right encoding (--encoding), or save the file as UTF-8.",
            encoding=self.encoding,
        )


def build_too_long_error() -> TooLargeError:
    return TooLargeError("A line or record may have at most %(limit)s characters.", limit=limits.MAX_LINE_LENGTH)
