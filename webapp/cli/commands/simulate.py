from pathlib import Path

import click

from webapp.cli.models import (
    encoder_option,
    encoding_option,
    include_seen_option,
    input_format_option,
    no_starter_option,
    read_records,
)
from webapp.cli.shared import data_option, json_option, print_json, print_message, project_option, show_progress
from webapp.services.experiments import simulation
from webapp.services.models import batch_prediction
from webapp.services.models.model_versions import TrainingConfig


@click.command("simulate")
@click.argument("gold", type=click.Path(path_type=Path))
@no_starter_option
@encoder_option
@include_seen_option
@input_format_option
@encoding_option
@json_option
@project_option
@data_option
def command(
    gold: Path,
    no_starter: bool,
    encoder: str | None,
    input_format: str | None,
    encoding: str | None,
    include_seen: bool,
    as_json: bool,
    **_: object,
) -> None:
    """Replay a gold file as a linguist would correct it, and count the corrections. No project is changed."""
    records = list(batch_prediction.filter_done_records(read_records([gold], input_format, encoding)))
    with show_progress("Annotating") as progress:
        result = simulation.simulate_annotation(
            records, TrainingConfig(not no_starter, encoder=encoder or ""), progress, include_seen=include_seen
        )
    if not (no_starter or result.is_pretrained):
        print_message("The starter has learned most of these sentences, so they were replayed without it.")
    if result.skipped_count:
        print_message(f"Not counted, since the starter has learned them: {result.skipped_count:,} sentences.")
    total, overall = result.total, result.total.scores.overall
    confident_precision = (
        round(100 * result.confident_correct_count / result.confident_count, 2) if result.confident_count else None
    )
    if as_json:
        counts = {"corrections": total.corrections, "sentences": total.sentences, "names": overall.gold}
        rate = total.corrections_per_100_mentions
        print_json(
            counts
            | {"corrections_per_100_names": rate and round(rate, 2), "scores": total.scores.to_json()}
            | {
                "confident": result.confident_count,
                "confident_right": confident_precision,
                "starter": result.is_pretrained,
                "left_out": result.skipped_count,
            }
        )
        return
    click.echo(f"{total.corrections:,} corrections for {overall.gold:,} names in {total.sentences:,} sentences.")
    click.echo(f"F1 of the suggestions: {overall.f1:.1f}.")
    if result.confident_count:
        click.echo(
            f"Right at a confidence of {simulation.HIGH_CONFIDENCE_THRESHOLD} or more: "
            f"{confident_precision:.1f}% of {result.confident_count:,}."
        )
