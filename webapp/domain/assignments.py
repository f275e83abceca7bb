"""Selecting documents by name and assignee."""

from dataclasses import dataclass

UNASSIGNED = 0  # in place of a user id


@dataclass(frozen=True, slots=True)
class AssignmentFilter:
    name: str = ""  # a substring of the document's name, in any letter case
    assignee_id: int | None = None  # None matches every document
