import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from webapp.cli.models import encoding_option, input_format_option, load_model, model_option, read_records
from webapp.cli.shared import data_option, project_option
from webapp.domain.records import Record
from webapp.domain.states import SentenceStatus
from webapp.formats import corpus_writer, registry
from webapp.formats.registry import FormatCapabilities
from webapp.services.models import batch_prediction


def _accept_suggestions(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        record.spans, record.suggestions, record.status = (
            [span.without_details() for span in record.suggestions],
            [],
            SentenceStatus.DONE,
        )
        yield record


@click.command("tag")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, allow_dash=True), metavar="[PATH]...")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(registry.WRITABLE_FORMATS),
    default="jsonl",
    metavar="F",
    help="To write.  [default: jsonl]",
)
@click.option("--abbreviations", is_flag=True, help="Add words and abbreviation marks.")
@click.option("--jobs", type=click.IntRange(1, 60), default=1, show_default=True, metavar="N", help="Processes.")
@model_option
@input_format_option
@encoding_option
@project_option
@data_option
def command(
    paths: tuple[Path, ...],
    output_format: str,
    abbreviations: bool,
    jobs: int,
    model_file: Path | None,
    input_format: str | None,
    encoding: str | None,
    project: str,
    data: Path,
) -> None:
    """Tag plain text, where a line is a sentence, or jsonl. With no path it reads standard input."""
    model = load_model(data, project, model_file)
    records = batch_prediction.tag_records(model, read_records(paths, input_format, encoding), jobs)
    if abbreviations:
        records = batch_prediction.add_abbreviations(model, records)
    if FormatCapabilities.SUGGESTIONS not in registry.FORMATS[output_format].capabilities:
        records = _accept_suggestions(records)
    sys.stdout.buffer.writelines(
        corpus_writer.write_corpus(records, corpus_writer.WriteContext(output_format, suggestions=True))
    )
    sys.stdout.buffer.flush()
