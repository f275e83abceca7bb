"""Helpers that read and write corpus files in memory."""

import io
import zipfile

from webapp.formats import corpus_reader, corpus_writer
from webapp.formats.common import sources
from webapp.formats.common.read_context import ReadOptions
from webapp.formats.common.report import ConversionReport
from webapp.formats.corpus_writer import WriteContext


def read_files(files, report=None, **options):
    """Return the records of `files`, which maps file names to text or bytes."""
    report = report or ConversionReport()
    input_files = [
        sources.create_bytes_source(name, data.encode() if isinstance(data, str) else data)
        for name, data in files.items()
    ]
    return list(corpus_reader.read_corpus(sources.expand_sources(input_files, report), ReadOptions(**options), report))


def export_bytes(records, format, **options):
    return b"".join(corpus_writer.write_corpus(records, WriteContext(format, **options)))


def build_zip(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def get_spans(record):
    return [(span.start, span.end, span.type) for span in record.spans]


def get_mentions(record):
    return [(record.text[span.start : span.end], span.type) for span in record.spans]


def get_losses(report):
    return {f"{message}: {detail}" if detail else message: count for (message, detail), count in report.losses.items()}
