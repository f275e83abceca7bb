"""The input files of an import: files, directories, zips and pasted text. Nothing is extracted to disk."""

import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO

from webapp.errors import N_, InvalidError, NotFoundError, TooLargeError
from webapp.formats.common import limits
from webapp.formats.common.encodings import decode_filename
from webapp.formats.common.report import ConversionReport

_SYSTEM_FILE = re.compile(r"(?:^|/)(?:\.|~\$|__MACOSX/|(?:thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_NON_CORPUS_FILE = re.compile(
    r"\.(?:conf|md|pdf|png|jpe?g|gif|mp[34]|wav|exe|py|log|ser|xmi|ttl|properties)$"
    r"|/(?:template|(?:readme|licen[cs]e|copying)(?:\.txt)?)$",
    re.IGNORECASE,
)
_PATH_TRAVERSAL = re.compile(r"^/|^[A-Za-z]:|(?:^|/)\.\.(?:/|$)")
_UTF8_NAME_FLAG = 0x800
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, NotImplementedError)


@dataclass(frozen=True, slots=True)
class SourceFile:
    """One file of an import."""

    name: str  # its path within the import, with forward slashes
    size: int
    open: Callable[[], IO[bytes]]
    annotations: SourceFile | None = None  # the brat .ann beside a .txt
    document: str | None = None  # the name of its document, where that is not its own
    is_unfinished: bool = False  # according to an INCEpTION project's settings

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()


def create_bytes_source(name: str, data: bytes) -> SourceFile:
    return SourceFile(name, len(data), partial(BytesIO, data))


def create_file_source(name: str, path: Path) -> SourceFile:
    with translate_read_errors(name):
        return SourceFile(name, path.stat().st_size, lambda: path.open("rb"))


def collect_sources(paths: Iterable[Path], report: ConversionReport) -> list[SourceFile]:
    """Return the files at and under `paths`, named relative to their common parent directory."""
    unique_paths = dict.fromkeys(Path(os.path.normpath(path.absolute())) for path in paths)
    for path in list(unique_paths):
        if not path.exists():
            raise NotFoundError("There is no file or folder %(path)s.", path=str(path))
        unique_paths |= dict.fromkeys(_find_brat_companion(path))
    parents = [path.parent.parts for path in unique_paths]
    common_depth = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*parents, strict=False))))

    def create_source(path: Path) -> SourceFile:
        return create_file_source(decode_filename(os.fsencode("/".join(path.parts[common_depth:]))), path)

    sources: list[SourceFile] = []
    for path in unique_paths:
        if path.is_dir():
            sources += filter_corpus_files(
                (create_source(file) for file in path.rglob("*") if file.is_file()), report, create_source(path).name
            )
        else:
            sources.append(create_source(path))
    return expand_sources(sources, report)


def _find_brat_companion(path: Path) -> list[Path]:
    """Return the .ann beside a .txt, or the .txt beside an .ann: a brat document consists of both."""
    suffixes = {".ann": (".txt", ".TXT"), ".txt": (".ann", ".ANN")}.get(path.suffix.lower(), ())
    return [other for other in map(path.with_suffix, suffixes) if other.is_file()][:1]


def filter_corpus_files(
    sources: Iterable[SourceFile], report: ConversionReport, directory: str = ""
) -> list[SourceFile]:
    """Return the `sources` of `directory` in natural order, without system files and non-corpus files."""
    kept: list[SourceFile] = []
    for source in sources:
        if _SYSTEM_FILE.search(source.name.removeprefix(directory)):
            continue
        if match := _NON_CORPUS_FILE.search(source.name):
            report.add_loss(N_("files that hold no corpus"), detail=match[0].lstrip("/").lower())
        else:
            kept.append(source)
            _check_file_count(len(kept))
    return sorted(kept, key=lambda source: re.sub(r"\d+", lambda number: number[0].zfill(12), source.name).split("/"))


def expand_sources(sources: Iterable[SourceFile], report: ConversionReport) -> list[SourceFile]:
    """Replace each zip in `sources` with its members, and attach each brat .ann to its .txt."""
    files: dict[str, SourceFile] = {}
    for source in sources:
        limits.check_size(source.name, source.size, limits.MAX_FILE_SIZE)
        uncompressed_size = 0
        for file in _expand_zip(source, report, 1):
            files[file.name] = file
            uncompressed_size += file.size
            limits.check_size(source.name, uncompressed_size, limits.MAX_UNCOMPRESSED_SIZE)
            _check_file_count(len(files))
    for text in [file for file in files.values() if file.suffix == ".txt"]:
        if annotations := files.pop(text.name[:-4] + ".ann", None) or files.pop(text.name[:-4] + ".ANN", None):
            files[text.name] = replace(text, annotations=annotations)
    return list(files.values())


def _check_file_count(file_count: int) -> None:
    if file_count > limits.MAX_FILES:
        raise TooLargeError("An import takes at most %(limit)s files. Import them in parts.", limit=limits.MAX_FILES)


def _expand_zip(source: SourceFile, report: ConversionReport, depth: int) -> Iterator[SourceFile]:
    if source.suffix in (".docx", ".xlsx", ".xlsm") or not _is_zip(source):
        yield source
        return
    if depth > limits.MAX_ZIP_DEPTH:
        raise TooLargeError("%(file)s lies inside too many zips. Unpack them first.", file=source.name)
    with translate_read_errors(source.name):
        if depth > 1:
            # Seeking back in a compressed stream decompresses it again from the start.
            limits.check_size(source.name, source.size, limits.MAX_IN_MEMORY_SIZE)
            with source.open() as stream:
                source = create_bytes_source(source.name, stream.read())
        archive = open_zip(source)
    if "[Content_Types].xml" in archive.NameToInfo:
        yield source
        return
    # The zip's name becomes a directory, so that two zips with the same file names stay apart.
    directory = source.name.removesuffix(".zip").removesuffix(".ZIP")
    members = (
        SourceFile(
            f"{directory}/{_decode_member_name(source, member)}",
            member.file_size,
            partial(_open_member, archive, member),
        )
        for member in archive.infolist()
        if not member.filename.endswith(("/", "\\"))  # `is_dir` fails on an empty name
    )
    for member in filter_corpus_files(members, report, directory):
        yield from _expand_zip(member, report, depth + 1)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except ValueError as error:
        raise zipfile.BadZipFile(str(error)) from error


def _is_zip(source: SourceFile) -> bool:
    with translate_read_errors(source.name), source.open() as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def open_zip(source: SourceFile, limit: int = limits.MAX_UNCOMPRESSED_SIZE) -> zipfile.ZipFile:
    """Open a zip whose declared uncompressed size is within `limit`. zipfile never extracts more than that."""
    try:
        archive = zipfile.ZipFile(source.open())
    except ValueError as error:
        raise zipfile.BadZipFile(str(error)) from error
    size = sum(member.file_size for member in archive.infolist())
    limit = min(limit, max(limits.MAX_COMPRESSION_RATIO * source.size, 50 * limits.MEGABYTE))
    if size > limit:
        raise TooLargeError(
            "%(file)s would unpack to more than %(limit)s MB, which is the limit for a file of its size.",
            file=source.name,
            limit=limit // limits.MEGABYTE,
        )
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InvalidError("%(file)s has a password. Unpack it first.", file=source.name)
    return archive


def _decode_member_name(source: SourceFile, member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        # Thai Windows and macOS each write names in their own encoding, and say nothing of it.
        name = decode_filename(name.encode("cp437", "replace"))
    name = name.replace("\\", "/").removeprefix("./")
    if _PATH_TRAVERSAL.search(name):
        raise InvalidError("%(file)s holds a path that leads out of it: %(path)s", file=source.name, path=name)
    return name


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise InvalidError("%(file)s cannot be read: %(cause)s", file=name, cause=cause) from error
