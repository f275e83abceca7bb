from pathlib import Path
from typing import Any, get_args

import click

from webapp.cli.reports import print_report
from webapp.cli.shared import (
    data_option,
    json_option,
    open_project_context,
    print_json,
    print_message,
    project_option,
    show_progress,
)
from webapp.errors import InvalidError
from webapp.formats.common.labels import DROP
from webapp.formats.common.read_context import OffsetUnit, ReadOptions
from webapp.formats.common.report import LineError
from webapp.formats.registry import READABLE_FORMATS
from webapp.services.import_export import imports
from webapp.text.field_rules import FIELD_SOURCES


def _parse_label_mapping(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.rpartition("=") for value in values]
    if not all(label and entity_type for label, _, entity_type in pairs):
        raise click.BadParameter("write it as LABEL=TYPE, such as GPE=L.")
    return {label: entity_type for label, _, entity_type in pairs}


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--format",
    type=click.Choice(READABLE_FORMATS),
    metavar="F",
    help=f"{', '.join(READABLE_FORMATS)}.  [default: recognised]",
)
@click.option("--encoding", metavar="E", help="Such as utf-8, utf-16 or windows-874.  [default: recognised]")
@click.option("--column", metavar="NAME", help="The column (by name or number) or JSON key that holds the text.")
@click.option(
    "--map",
    "labels",
    multiple=True,
    callback=_parse_label_mapping,
    metavar="LABEL=TYPE",
    help="Read a label as a type.",
)
@click.option("--drop", multiple=True, metavar="LABEL", help="Leave out the names with this label.")
@click.option(
    "--offsets", type=click.Choice(get_args(OffsetUnit)), help="How a doccano file counts, where that is unclear."
)
@click.option("--whole-lines", is_flag=True, help="Keep each line of text, or row of a table, as one sentence.")
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="NAME=SOURCE[:DETAIL]",
    help=f"Give each document a field. SOURCE: {', '.join(FIELD_SOURCES)}.",
)
@click.option("--skip-bad", is_flag=True, help="Import the rest when some lines or files cannot be read.")
@json_option
@project_option
@data_option
def command(
    paths: tuple[Path, ...], drop: tuple[str, ...], as_json: bool, project: str, data: Path, **options: Any
) -> None:
    """Import files, folders or zips: all of their sentences, or none."""
    options["labels"] |= dict.fromkeys(drop, DROP)
    context = open_project_context(data, project, create=True)
    try:
        with show_progress("Importing") as progress:
            result = imports.import_paths(context, paths, ReadOptions(**options), progress)
    except InvalidError as error:
        can_skip = isinstance(error, LineError) and not options["skip_bad"]
        remedy = " Correct that, or pass --skip-bad to import the rest." if can_skip else ""
        raise click.ClickException(f"{error}\nNothing was imported.{remedy}") from error
    if as_json:
        print_json(result)
        return
    detected_formats = ", ".join([*result["formats"], *result["encodings"]])
    click.echo(
        f"Imported into {project} ({detected_formats}). Sentences: {result['sentences']:,}. Names: {result['names']:,}."
    )
    if result["repeated_sentences"]:
        print_message(f"Already in the project, and not added again: {result['repeated_sentences']:,} sentences.")
    if result["excluded"]:
        print_message(f"Excluded by the project's boilerplate rules: {result['excluded']:,} sentences.")
    if result["new_types"]:
        print_message(f"New types: {', '.join(result['new_types'])}.")
    print_report(result, "Left out")
