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
from webapp.services.experiments import experiment_tables, experiments
from webapp.services.experiments.experiments import Experiment

release_option = click.option("--release", default="", metavar="NAME", help="Run on this release.")
sentences_option = click.option(
    "--sentences",
    type=click.IntRange(1),
    default=experiments.MAX_SENTENCES,
    show_default=True,
    metavar="N",
    help="Of a larger corpus, take this many, evenly spread.",
)
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(list(experiment_tables.RENDERERS)),
    default="text",
    show_default=True,
    help="How the tables are written.",
)


@click.group("experiment")
def command() -> None:
    """Run one of the two papers' experiments on the project's finished sentences."""


@command.command("patterns")
@click.option(
    "--folds", type=int, default=experiments.DEFAULT_FOLDS, show_default=True, help="Of the cross-validation."
)
@click.option("--ablations", is_flag=True, help="Also leave out each feature in turn. Takes twice as long.")
@click.option("--workers", type=click.IntRange(1, 61), metavar="N", help="Fits at once.  [default: one for each core]")
@release_option
@sentences_option
@format_option
@json_option
@project_option
@data_option
def run_patterns(**options: Any) -> None:
    """The five answer patterns of Tirasaroj and Aroonmanakun (2011), by cross-validation."""
    _run_and_print(Experiment.PATTERNS, **options)


@command.command("winnow")
@release_option
@sentences_option
@format_option
@json_option
@project_option
@data_option
def run_winnow(**options: Any) -> None:
    """The 80/20 test of Charoenpornsawat, Kijsirikul and Meknavin (1998)."""
    _run_and_print(Experiment.WINNOW, **options)


def _run_and_print(
    experiment: Experiment, output_format: str, as_json: bool, project: str, data: Path, **job_options: Any
) -> None:
    with show_progress("Running") as progress:
        results = experiments.run_experiment(
            open_project_context(data, project),
            experiment,
            experiments.build_experiment_options(**job_options),
            progress,
        )
    for caveat in experiment_tables.list_caveats(results):
        print_message(caveat)
    if as_json:
        print_json(results)
    else:
        click.echo(experiment_tables.render_results(experiment, results, output_format), nl=False)
