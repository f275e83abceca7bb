"""User accounts."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class User:
    id: int
    name: str
    is_owner: bool  # of the installation, and therefore of every project
    session_key: str  # changes with the password, which invalidates sign-in links
