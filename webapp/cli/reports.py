"""Printing the report of an import or an export."""

from collections.abc import Mapping
from typing import Any

from webapp.cli.shared import print_message
from webapp.errors import NaamError


def print_report(report: Mapping[str, Any], loss_heading: str) -> None:
    for heading, items in ((loss_heading, report["losses"]), ("Note", report["notices"])):
        for item in items:
            detail = f" ({item['detail']})" if item["detail"] else ""
            print_message(f"{heading}: {item['what']}{detail}: {item['count']:,}")
    for problem in report["problems"]:
        print_message(f"Skipped: {NaamError.from_json(problem)}")
    if unlisted_count := report["skipped"] - len(report["problems"]):
        print_message(f"Skipped: {unlisted_count:,} more.")
