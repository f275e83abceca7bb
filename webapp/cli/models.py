"""Options and helpers shared by the commands that use a model."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click

from webapp.cli.shared import DEFAULT_PROJECT, open_project_context
from webapp.domain.records import Record
from webapp.errors import NotFoundError
from webapp.formats import corpus_reader, registry
from webapp.formats.common import sources
from webapp.formats.common.read_context import ReadOptions
from webapp.formats.common.report import ConversionReport
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER
from webapp.learning.model import ProjectModel

model_option = click.option(
    "--model",
    "model_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="A model downloaded from the models page, in place of the project's.",
)
include_seen_option = click.option(
    "--include-seen", is_flag=True, help="Also count sentences that the model has learned from."
)
no_starter_option = click.option("--no-starter", is_flag=True, help="Begin from nothing, not from the starter model.")
encoder_option = click.option(
    "--encoder",
    is_flag=False,
    flag_value=DEFAULT_ENCODER,
    metavar="[MODEL]",
    help=f"Add a transformer, by hub name or folder. Needs the encoder extra.  [default model: {DEFAULT_ENCODER}]",
)
input_format_option = click.option(
    "--input-format", type=click.Choice(registry.READABLE_FORMATS), metavar="F", help="If it is not recognised."
)
encoding_option = click.option("--encoding", metavar="E", help="If it is not recognised.")


def read_records(paths: Sequence[Path], format_name: str | None, encoding: str | None) -> Iterator[Record]:
    """Read the files at `paths`, or standard input if there are none."""
    report = ConversionReport()
    if paths and paths != (Path("-"),):
        inputs = sources.collect_sources(paths, report)
    else:
        inputs = [sources.create_bytes_source("standard input", sys.stdin.buffer.read())]
    return corpus_reader.read_corpus(inputs, ReadOptions(format_name, encoding, whole_lines=True), report)


def load_model(data: Path, project: str, model_file: Path | None) -> ProjectModel:
    """Load `model_file`, else the project's model, else the pretrained model if no default project exists yet."""
    if model_file:
        return ProjectModel.load(model_file)
    try:
        context = open_project_context(data, project)
    except NotFoundError:
        if project != DEFAULT_PROJECT:
            raise
        return ProjectModel.load_pretrained()
    from webapp.services.models import model_manager

    return model_manager.load_model_copy(context)


def print_scores(types: Mapping[str, Mapping[str, float]]) -> None:
    click.echo(f"{'':<10}{'precision':>10}{'recall':>10}{'F1':>10}{'names':>10}")
    for entity_type, row in types.items():
        click.echo(
            f"{entity_type:<10}{row['precision']:>10.1f}{row['recall']:>10.1f}{row['f1']:>10.1f}{row['gold']:>10,}"
        )
