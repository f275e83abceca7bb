"""The form for metadata extraction rules, which the import preview and the fields page share."""

from collections.abc import Sequence

from flask import request
from pydantic import BaseModel

from webapp.text import field_rules

_DEFAULT_FIELDS = ("url", "date", "section", "licence")


class FieldRulesForm(BaseModel):
    """A table of rules, with one list for each column."""

    field_name: list[str] = []
    field_source: list[str] = []
    field_detail: list[str] = []
    start: str | None = None  # the button that applies the rules instead of previewing them

    @property
    def is_confirmed(self) -> bool:
        # A GET request has no CSRF check, so it must not start a job.
        return self.start is not None and request.method == "POST"

    def format_rules(self) -> list[str]:
        """Return each row that has a source as `NAME=SOURCE:DETAIL`, without validating it."""
        rows = zip(self.field_name, self.field_source, self.field_detail, strict=False)
        return [f"{name}={source}:{detail}" for name, source, detail in rows if source]


def build_form_rows(rules: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return a row for each default field, then the rows of the other `rules`, then an empty row."""
    used = [field_rules.split_field_rule(rule) for rule in rules]
    unused = [(name, "", "") for name in (*_DEFAULT_FIELDS, "") if not name or name not in (row[0] for row in used)]
    indexes = {name: index for index, name in enumerate(_DEFAULT_FIELDS)}
    return sorted(used + unused, key=lambda row: indexes.get(row[0], len(indexes)))
