import os
import sys
from pathlib import Path
from typing import Any

import click

from webapp.cli.reports import print_report
from webapp.cli.shared import (
    data_option,
    open_owner_context,
    open_readable_workspace,
    print_message,
    project_option,
    show_progress,
)
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.states import SENTENCE_STATUSES, SentenceStatus
from webapp.formats.corpus_writer import WriteContext
from webapp.formats.registry import SPLITS, TAG_SCHEMES, WRITABLE_FORMATS
from webapp.services.import_export import exports
from webapp.services.import_export.exports import ExportRequest


@click.command("export")
@click.option(
    "--format",
    type=click.Choice(WRITABLE_FORMATS),
    default="jsonl",
    show_default=True,
    metavar="F",
    help=", ".join(WRITABLE_FORMATS),
)
@click.option("-o", "--output", metavar="PATH", help="A file, a .zip or a new folder.  [default: standard output]")
@click.option(
    "--status",
    type=click.Choice(["all", *map(str, SENTENCE_STATUSES)]),
    multiple=True,
    default=["done"],
    show_default=True,
)
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only sentences with a name of this type.")
@click.option("--document", "documents", multiple=True, metavar="NAME", help="Only this document.")
@click.option("--annotator", default="", metavar="NAME", help="Only this person's accepted sentences.")
@click.option("--field", "fields", multiple=True, metavar="KEY=VALUE", help="Only documents with this metadata.")
@click.option("--sampled", is_flag=True, help="Only the documents in the sample.")
@click.option("--release", default="", metavar="NAME", help="As they were in this release.")
@click.option("--split", type=click.Choice(SPLITS), help="Only this part of the release.")
@click.option("--include-notes", is_flag=True, help="With --release: keep private notes.")
@click.option("--include-annotator-names", is_flag=True, help="With --release: real names in place of pseudonyms.")
@click.option("--fold", is_flag=True, help="Fold the five types into PER, ORG and LOC.")
@click.option(
    "--suggestions", is_flag=True, help="Add the model's suggestions to unfinished sentences, marked as such."
)
@click.option("--pattern", type=click.IntRange(1, 5), default=5, show_default=True, help="crfpp: the answer pattern.")
@click.option("--features", is_flag=True, help="crfpp: add the paper's feature columns and a template file.")
@click.option(
    "--scheme", type=click.Choice(TAG_SCHEMES, False), default="iob2", show_default=True, help="conll: the tags."
)
@click.option("--word-bars", is_flag=True, help="inline: a bar after each word.")
@click.option("--by-document", is_flag=True, help="text, webanno: a file for each document.")
@project_option
@data_option
def command(output: str | None, features: bool, by_document: bool, project: str, data: Path, **options: Any) -> None:
    """Export a project's sentences: the finished ones, unless told otherwise."""
    status_names = options.pop("status")
    statuses = tuple(SentenceStatus(name) for name in status_names if name != "all")
    if "all" in status_names:
        statuses = SENTENCE_STATUSES if SentenceStatus.EXCLUDED in statuses else ()
    selection = SentenceFilter(
        statuses=statuses,
        split=options.pop("split") or "",
        fields=dict(pair.partition("=")[::2] for pair in options.pop("fields")),
        include_notes=options.pop("include_notes"),
        include_annotator_names=options.pop("include_annotator_names"),
        **{key: options.pop(key) for key in ("types", "documents", "annotator", "sampled", "release")},
    )
    output_path = Path(output) if output and output != "-" else None
    context = open_owner_context(open_readable_workspace(data, output_path), project)
    export = ExportRequest(context, selection, WriteContext(**options), features, by_document)
    summary = exports.summarize_export(export)
    if output and output_path:
        with show_progress("Exporting") as progress:
            exports.save_export(export, output_path, output.endswith(("/", os.sep)), progress)
    elif sys.stdout.isatty() and (export.is_multi_file or export.write_context.format == "xlsx"):
        raise click.UsageError("This export is not text. Say where it goes with -o.")
    else:
        sys.stdout.buffer.writelines(exports.stream_export(export))
        sys.stdout.buffer.flush()
    report = export.write_context.report
    print_message(
        f"Exported as {export.write_context.format}. Sentences: {report.sentences:,}. Names: {report.names:,}."
    )
    if summary.unfinished:
        print_message(f"Unfinished sentences left out: {summary.unfinished:,}. --status all takes them too.")
    if summary.excluded:
        print_message(
            f"Excluded sentences left out: {summary.excluded:,}. --status all --status excluded takes them too."
        )
    if summary.disputed:
        print_message(f"In dispute or still under review, and so not exported as finished: {summary.disputed:,}.")
    print_report(report.to_json(), "Not carried")
