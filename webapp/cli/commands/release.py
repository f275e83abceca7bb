from pathlib import Path
from typing import Any

import click

from webapp.cli.shared import (
    data_option,
    json_option,
    open_project_context,
    print_json,
    print_message,
    project_option,
    show_progress,
)
from webapp.formats.registry import WRITABLE_FORMATS
from webapp.services.corpus.redaction import Disclosure
from webapp.services.releases import archives, releases
from webapp.services.releases.releases import Release


@click.group("release")
def command() -> None:
    """Freeze a version of the corpus, to cite and to publish."""


def _summarize_release(release: Release) -> dict[str, Any]:
    about = release.about
    counts = {key: about["statistics"][key] for key in ("sentences", "words", "names")}
    return {"name": release.name, "created": f"{release.created_at:%Y-%m-%d}", **counts, "splits": about["splits"]}


@command.command("create")
@click.argument("name")
@click.option("--title", help="The corpus's title.")
@click.option("--author", "authors", multiple=True, metavar="NAME", help="Once for each author.")
@click.option("--licence", type=click.Choice([spdx_id or "none" for spdx_id in releases.LICENCES], False))
@click.option("--description", help="For the data card, in Markdown.")
@json_option
@project_option
@data_option
def create_release(name: str, as_json: bool, project: str, data: Path, **options: Any) -> None:
    """Freeze the project as it is now. `export` and `experiment` then take --release NAME.

    What you leave out is as in the last release.
    """
    metadata = {key: value for key, value in options.items() if value not in (None, ())}
    metadata |= {"licence": ""} if options["licence"] == "none" else {}
    with show_progress("Freezing") as progress:
        summary = _summarize_release(
            releases.create_release(open_project_context(data, project), name, metadata, progress)
        )
    if as_json:
        print_json(summary)
    else:
        splits = ", ".join(f"{split} {size:,}" for split, size in summary["splits"].items())
        print_message(
            f"Released {summary['name']}. Sentences: {summary['sentences']:,} ({splits}). Names: {summary['names']:,}."
        )


@command.command("list")
@json_option
@project_option
@data_option
def list_releases(as_json: bool, project: str, data: Path) -> None:
    """List the project's releases, newest first."""
    summaries = [_summarize_release(release) for release in releases.list_releases(open_project_context(data, project))]
    if as_json:
        print_json(summaries)
        return
    for summary in summaries:
        click.echo(
            f"{summary['name']}\t{summary['created']}\t{summary['sentences']:,} sentences\t{summary['names']:,} names"
        )
    if not summaries:
        print_message("This project has no release yet. `naam release create NAME` makes one.")


@command.command("download")
@click.argument("name")
@click.option(
    "--format",
    "formats",
    type=click.Choice(WRITABLE_FORMATS),
    multiple=True,
    default=archives.DEFAULT_FORMATS,
    show_default=True,
    metavar="F",
    help=f"Once for each: {', '.join(WRITABLE_FORMATS)}.",
)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), default=".", help="A .zip, or a folder for it.  [default: here]"
)
@click.option("--include-notes", is_flag=True, help="Keep the annotators' private notes.")
@click.option("--include-annotator-names", is_flag=True, help="Write real names in place of pseudonyms.")
@project_option
@data_option
def download_release(
    name: str,
    formats: tuple[str, ...],
    output: Path,
    include_notes: bool,
    include_annotator_names: bool,
    project: str,
    data: Path,
) -> None:
    """Write a release as one zip: its splits, data card, guidelines, licence, citation and checksums."""
    context = open_project_context(data, project)
    release = releases.get_release(context, name)
    path = output / archives.get_archive_name(context, release) if output.is_dir() else output
    archives.save_archive(context, release, formats, path, Disclosure(include_notes, include_annotator_names))
    print_message(f"Wrote {path}.")
