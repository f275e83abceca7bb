from pathlib import Path

import click

from webapp.cli.models import encoder_option, no_starter_option, print_scores
from webapp.cli.shared import (
    data_option,
    json_option,
    open_project_context,
    print_json,
    print_message,
    project_option,
    show_progress,
)
from webapp.learning.model import MAX_MODEL_TYPES, EngineName
from webapp.services.models import model_training, model_versions
from webapp.services.models.model_versions import ENGINES, TrainingConfig


@click.command("train")
@no_starter_option
@encoder_option
@click.option("--no-encoder", is_flag=True, help="Switch the project's encoder off.")
@click.option("--engine", type=click.Choice(ENGINES), help="What suggests names.  [default: as now, at first crf]")
@click.option("--even-if-worse", is_flag=True, help="Use the new model even if it scores clearly worse than the last.")
@json_option
@project_option
@data_option
def command(
    no_starter: bool,
    encoder: str | None,
    no_encoder: bool,
    engine: EngineName | None,
    even_if_worse: bool,
    as_json: bool,
    project: str,
    data: Path,
) -> None:
    """Retrain the project's model on its finished sentences, and score it on a held-out tenth."""
    context = open_project_context(data, project)
    current = model_versions.get_training_config(context)
    config = TrainingConfig(not no_starter, engine or current.engine, "" if no_encoder else encoder or current.encoder)
    with show_progress("Training") as progress:
        result = model_training.run_retraining(context, config, progress, even_if_worse=even_if_worse)
    print_message(f"Trained version {result['version']} on {result['sentences']:,} sentences.")
    if omitted_types := result["omitted_types"]:
        print_message(
            f"A model learns at most {MAX_MODEL_TYPES} types, so the rarest were left out: {', '.join(omitted_types)}"
        )
    if not (scores := result["scores"]):
        print_message("Too few sentences are finished to hold some out for a score.")
    elif scores["without_starter"] and config.engine == "crf":
        print_message("The starter has learned these sentences, so the scores were taken without it.")
    if not result["in_use"]:
        print_message(
            "It scores clearly worse than the version in use, so it has not taken over. --even-if-worse overrules that."
        )
    if as_json:
        print_json(result)
    elif scores:
        print_scores(scores["types"])
