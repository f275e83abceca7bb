"""A release as one zip for distribution. The same release and formats always give the same bytes."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import orjson

from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import Role
from webapp.errors import InvalidError
from webapp.formats import corpus_writer, registry
from webapp.formats.common.zip_stream import stream_zip
from webapp.formats.corpus_writer import WriteContext
from webapp.services.corpus import corpus, release_records
from webapp.services.corpus.redaction import NO_DISCLOSURE, Disclosure, Redactor, create_redactor
from webapp.services.projects.context import ProjectContext
from webapp.services.releases import data_card
from webapp.services.releases.releases import Release

DEFAULT_FORMATS = ("jsonl", "conll")
ArchiveMembers = Iterator[tuple[str, Iterable[bytes]]]


def get_archive_name(context: ProjectContext, release: Release) -> str:
    return f"{context.project.name}-{release.name}.zip"


def stream_archive(
    context: ProjectContext, release: Release, formats: Sequence[str], disclosure: Disclosure = NO_DISCLOSURE
) -> Iterator[bytes]:
    context.require_role(Role.REVIEWER)
    format_names = sorted({registry.get_format(name, registry.WRITABLE_FORMATS).name for name in formats})
    with context.read() as connection:
        release_records.verify_release_files(
            connection, release_records.get_release_row(connection, context.project.id, release.name)
        )
        redactor = create_redactor(connection, context, disclosure)
    # Deflate output depends on the zlib implementation, and Python ships zlib-ng on Windows.
    return stream_zip(_append_checksums(_iter_members(context, release, format_names, redactor)), compress=False)


def save_archive(
    context: ProjectContext,
    release: Release,
    formats: Sequence[str],
    path: Path,
    disclosure: Disclosure = NO_DISCLOSURE,
) -> None:
    """Write the archive to `path` atomically: an existing file is replaced only by a complete archive."""
    context.require_role(Role.REVIEWER)
    if path.suffix.lower() != ".zip":
        raise InvalidError("An archive's name must end in .zip, and %(name)s does not.", name=path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".naam-{secrets.token_hex(4)}")
    try:
        with temporary_path.open("wb") as file:
            file.writelines(stream_archive(context, release, formats, disclosure))
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _iter_members(
    context: ProjectContext, release: Release, formats: Sequence[str], redactor: Redactor
) -> ArchiveMembers:
    about, disclosure = release.about, redactor.disclosure
    sentence_filter = SentenceFilter(
        release=release.name, include_notes=disclosure.notes, include_annotator_names=disclosure.annotator_names
    )
    text_files = {
        "README.md": data_card.render_readme(release, disclosure),
        "CHANGES.md": data_card.render_changelog(release),
        "LICENSE.txt": data_card.render_licence(release),
        "CITATION.cff": data_card.render_citation(release),
        "guidelines.md": about["guidelines"],
    }
    for name, text in text_files.items():
        yield name, [text.encode()]
    json_files = {
        "statistics.json": redactor.redact_statistics(about["statistics"])
        | {key: about[key] for key in ("splits", "origins", "sample")},
        "agreement.json": redactor.redact_agreement(about["agreement"]) | {"bias": redactor.redact_bias(about["bias"])},
    }
    for name, value in json_files.items():
        yield name, [orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)]
    yield "corpus.jsonl", corpus_writer.write_corpus(corpus.iter_records(context, sentence_filter), WriteContext())
    for format_name in formats:
        for path, chunks in _iter_split_files(context, release, sentence_filter, format_name):
            yield f"{format_name}/{path}", chunks


def _iter_split_files(
    context: ProjectContext, release: Release, sentence_filter: SentenceFilter, format_name: str
) -> ArchiveMembers:
    write_context = WriteContext(format_name, title=release.about["title"])
    if format_name == "hf":  # this writer produces the same three splits itself
        yield from corpus_writer.write_corpus_files(corpus.iter_records(context, sentence_filter), write_context)
        return
    for split in (split for split, size in release.about["splits"].items() if size):
        records = corpus.iter_records(context, replace(sentence_filter, split=split))
        if write_context.target.writes_single_file:
            yield split + write_context.target.suffix, corpus_writer.write_corpus(records, write_context)
        else:
            yield from (
                (f"{split}/{path}", chunks) for path, chunks in corpus_writer.write_corpus_files(records, write_context)
            )


def _append_checksums(members: ArchiveMembers) -> ArchiveMembers:
    """Yield `members`, then their checksums in the format of `sha256sum --check`."""
    lines: list[bytes] = []

    def hash_chunks(name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        lines.append(f"{digest.hexdigest()}  {name}\n".encode())

    for name, chunks in members:
        yield name, hash_chunks(name, chunks)
    yield "SHA256SUMS", lines
