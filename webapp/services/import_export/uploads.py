"""Uploaded files, stored in the data directory between their preview and their import."""

import re
import secrets
import shutil
import time
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import IO
from zipfile import is_zipfile

import orjson

from webapp.domain.states import Role
from webapp.errors import InvalidError, NotFoundError, StorageError
from webapp.formats.common import sources
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.sources import SourceFile
from webapp.services.projects.context import ProjectContext

_RETENTION_SECONDS = 24 * 3600
_MAX_INLINE_FILES = 50
_MANIFEST_FILE = "names.json"


def save_upload(context: ProjectContext, files: Iterable[tuple[str, IO[bytes]]]) -> str:
    """Store `files` and return the upload's key. Their names are untrusted, so each is stored under its index."""
    context.require_role(Role.OWNER)
    for upload_directory in context.workspace.ensure_subdirectory("uploads").iterdir():
        if time.time() - upload_directory.stat().st_mtime > _RETENTION_SECONDS:
            shutil.rmtree(upload_directory, ignore_errors=True)
    key = secrets.token_hex(12)
    directory = _get_upload_directory(context, key)
    names: list[str] = []
    try:
        directory.mkdir()
        for name, stream in files:
            with (directory / str(len(names))).open("wb") as output_file:
                shutil.copyfileobj(stream, output_file)
            names.append(name.replace("\\", "/"))
        (directory / _MANIFEST_FILE).write_bytes(orjson.dumps(names))
    except OSError as error:
        delete_upload(context, key)
        raise StorageError("The files could not be stored: %(cause)s.", cause=error.strerror) from error
    if not names:
        delete_upload(context, key)
        raise InvalidError("Paste some text, or choose a file or a folder.")
    return key


def open_upload(context: ProjectContext, key: str, report: ConversionReport) -> list[SourceFile]:
    directory = _get_upload_directory(context, key)
    if not (directory / _MANIFEST_FILE).is_file():
        raise _make_not_found_error()
    sources_by_name: dict[str, SourceFile] = {}
    for index, name in enumerate(orjson.loads((directory / _MANIFEST_FILE).read_bytes())):
        name = f"{index + 1}/{name}" if name in sources_by_name else name
        sources_by_name[name] = sources.create_file_source(name, directory / str(index))
    top_level_files = [source for source in sources_by_name.values() if "/" not in source.name]
    nested_files = sources.filter_corpus_files(
        (source for source in sources_by_name.values() if "/" in source.name), report
    )
    return sources.expand_sources(top_level_files + nested_files, report)


def is_small_and_uncompressed(context: ProjectContext, key: str, max_bytes: int) -> bool:
    """Return whether the files are few, total at most `max_bytes`, and include no zip, which could expand."""
    files = list(islice(_get_upload_directory(context, key).glob("[0-9]*"), _MAX_INLINE_FILES + 1))
    return (
        0 < len(files) <= _MAX_INLINE_FILES
        and sum(file.stat().st_size for file in files) <= max_bytes
        and not any(map(is_zipfile, files))
    )


def delete_upload(context: ProjectContext, key: str) -> None:
    shutil.rmtree(_get_upload_directory(context, key), ignore_errors=True)


def _get_upload_directory(context: ProjectContext, key: str) -> Path:
    if not re.fullmatch("[0-9a-f]{24}", key):
        raise _make_not_found_error()
    return context.workspace.ensure_subdirectory("uploads") / f"{context.project.id}-{key}"


def _make_not_found_error() -> NotFoundError:
    return NotFoundError("These files were imported already, or are no longer here. Choose them again.")
