from pathlib import Path

import click

from webapp.cli.models import (
    encoding_option,
    include_seen_option,
    input_format_option,
    load_model,
    model_option,
    print_scores,
    read_records,
)
from webapp.cli.shared import (
    data_option,
    json_option,
    open_project_context,
    print_json,
    print_message,
    project_option,
    show_progress,
)
from webapp.learning.model import EngineName
from webapp.services.models import batch_prediction, model_training
from webapp.services.models.model_versions import ENGINES


@click.command("evaluate")
@click.argument("gold", type=click.Path(path_type=Path))
@click.option("--engine", type=click.Choice(ENGINES), help="[default: the one that the project suggests with]")
@include_seen_option
@model_option
@input_format_option
@encoding_option
@json_option
@project_option
@data_option
def command(
    gold: Path,
    engine: EngineName | None,
    include_seen: bool,
    model_file: Path | None,
    input_format: str | None,
    encoding: str | None,
    as_json: bool,
    project: str,
    data: Path,
) -> None:
    """Score the project's model on a gold file: exact-match precision, recall and F1, by type."""
    records = batch_prediction.filter_done_records(read_records([gold], input_format, encoding))
    model = load_model(data, project, model_file)
    if engine == "crf":
        model = model.without_winnow()
    elif engine == "winnow" and model.engine != "winnow":
        with show_progress("Training Winnow") as progress:
            model = model_training.train_winnow_model(open_project_context(data, project), progress)
    result = batch_prediction.evaluate_model(model, records, include_seen=include_seen)
    print_message(f"Sentences scored: {result.sentence_count:,}.")
    if result.skipped_count:
        print_message(
            f"Left out, since the model has learned from them: {result.skipped_count:,}. "
            "--include-seen scores them too."
        )
    (print_json if as_json else print_scores)(result.scores.to_json())
