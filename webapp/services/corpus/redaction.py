"""Removal of private notes and annotators' names from a release. Storage keeps both: redaction happens on output."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from webapp.db.database import Connection
from webapp.db.queries import projects
from webapp.domain.records import Record
from webapp.domain.states import Role
from webapp.errors import ForbiddenError
from webapp.services.projects.context import ProjectContext

PSEUDONYM_DIGITS = 10  # hexadecimal


@dataclass(frozen=True, slots=True)
class Disclosure:
    """The private data that an owner chose to include in the output of a release."""

    notes: bool = False
    annotator_names: bool = False


NO_DISCLOSURE = Disclosure()


@dataclass(frozen=True, slots=True)
class Redactor:
    disclosure: Disclosure
    get_pseudonym: Callable[[str], str]

    def get_public_name(self, annotator: str) -> str:
        return annotator if self.disclosure.annotator_names or not annotator else self.get_pseudonym(annotator)

    def redact_record(self, record: Record) -> Record:
        """Redact `record` in place, and return it."""
        record.annotator = self.get_public_name(record.annotator)
        if not self.disclosure.notes:
            record.note = ""
            record.spans = [span._replace(note="") if span.note else span for span in record.spans]
        return record

    def redact_statistics(self, statistics: dict[str, Any]) -> dict[str, Any]:
        counts = {self.get_public_name(name): count for name, count in statistics["annotators"].items()}
        return statistics | {"annotators": counts}

    def redact_agreement(self, report: dict[str, Any]) -> dict[str, Any]:
        pairs = [
            pair | {"annotators": list(map(self.get_public_name, pair["annotators"]))} for pair in report["by_pair"]
        ]
        # The stored order is alphabetical by real name.
        return report | {"by_pair": sorted(pairs, key=lambda pair: pair["annotators"])}

    def redact_bias(self, report: dict[str, Any] | None) -> dict[str, Any] | None:
        return report and {
            condition: figures | {"agreement": self.redact_agreement(figures["agreement"])}
            for condition, figures in report.items()
        }


def create_redactor(connection: Connection, context: ProjectContext, disclosure: Disclosure) -> Redactor:
    """Return the project's redactor. Raise ForbiddenError if `disclosure` is not empty and the user is no owner.

    A pseudonym is an HMAC under the project's secret key, so hashing guessed names does not reverse it.
    """
    if disclosure != NO_DISCLOSURE and not context.has_role(Role.OWNER):
        raise ForbiddenError("Only an owner of this project may include notes or annotators' names in a release.")
    key = bytes.fromhex(projects.get_pseudonym_key(connection, context.project.id))

    @cache
    def get_pseudonym(annotator: str) -> str:
        return f"annotator-{hmac.new(key, annotator.encode(), 'sha256').hexdigest()[:PSEUDONYM_DIGITS]}"

    return Redactor(disclosure, get_pseudonym)
