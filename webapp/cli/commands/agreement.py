from pathlib import Path

import click

from webapp.cli.shared import data_option, json_option, open_project_context, print_json, project_option, show_progress
from webapp.errors import InvalidError
from webapp.services.reports import agreement


@click.command("agreement")
@json_option
@project_option
@data_option
def command(as_json: bool, project: str, data: Path) -> None:
    """Report how far annotators agree on the sentences that they did blind."""
    with show_progress("Comparing") as progress:
        report = agreement.compute_agreement(open_project_context(data, project), progress=progress)
    if not report["sentences"]:
        raise InvalidError("No sentence has been annotated twice yet. Set a share on the Assignment page.")
    if as_json:
        print_json(report)
        return
    click.echo(f"{'F1':>7}{'kappa':>7}{'alpha':>7}  on {report['sentences']:,} sentences")
    pairs = [(" and ".join(pair["annotators"]), pair) for pair in report["by_pair"]]
    for label, metrics in [("ALL", report), *report["by_type"].items(), ("metonymy", report["metonymy"]), *pairs]:
        cells = (_format_cell(metrics[key], digits) for key, digits in (("f1", 1), ("kappa", 3), ("alpha", 3)))
        click.echo(f"{''.join(cells)}  {label}")


def _format_cell(value: float | None, digits: int) -> str:
    return f"{'-':>7}" if value is None else f"{value:7.{digits}f}"
