"""Validation of the names that users give to projects, accounts and releases."""

from webapp.errors import InvalidError

MAX_RESOURCE_NAME_LENGTH = 80


def validate_resource_name(name: str) -> str:
    """Return `name` stripped. Raise InvalidError unless it is usable as a URL path segment."""
    name = name.strip()
    if not name.strip(".") or len(name) > MAX_RESOURCE_NAME_LENGTH or not name.isprintable() or set(name) & set("/\\"):
        raise InvalidError(
            "%(name)r will not do as a name. Use 1 to %(limit)s letters, digits or spaces, and no slash.",
            name=name[: 2 * MAX_RESOURCE_NAME_LENGTH],
            limit=MAX_RESOURCE_NAME_LENGTH,
        )
    return name
