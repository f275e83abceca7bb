"""`naam check`"""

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
from webapp.services.review import findings
from webapp.services.review.findings import FindingKind, PendingFinding
from webapp.text.graphemes import find_grapheme_boundaries

CONTEXT_LENGTH = 40  # characters printed on each side of a finding


def _serialize_finding(pending: PendingFinding) -> dict[str, Any]:
    finding = pending.finding
    start, end = finding.range
    return {
        "text": pending.line.text,
        "start": start,
        "end": end,
        "reason": " ".join(map(str, finding.reasons)),
        "sentence": finding.sentence_id,
        "marked": [span.to_json() for span in finding.marked],
        "proposed": [span.to_json() for span in finding.proposed],
    }


@click.command()
@click.option("--no-starter", is_flag=True, help="Judge by this project's sentences alone.")
@json_option
@project_option
@data_option
def command(no_starter: bool, as_json: bool, project: str, data: Path) -> None:
    """List likely annotation mistakes, likeliest first."""
    context = open_project_context(data, project)
    with show_progress("Checking") as progress:
        findings.find_mistakes(context, progress, use_pretrained=not no_starter)
    entries = [_serialize_finding(pending) for pending in findings.list_pending_findings(context, FindingKind.MISTAKES)]
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        text, start, end = entry["text"], entry["start"], entry["end"]
        boundaries = [
            offset
            for offset in find_grapheme_boundaries(text)
            if start - CONTEXT_LENGTH <= offset <= end + CONTEXT_LENGTH
        ]
        excerpt = " ".join(f"{text[boundaries[0] : start]}[{text[start:end]}]{text[end : boundaries[-1]]}".split())
        click.echo(f"Sentence {entry['sentence']}, {start}-{end}: {excerpt}\n    {entry['reason']}")
    print_message(f"Likely mistakes: {len(entries):,}. The Likely mistakes page fixes or dismisses each with one key.")
