"""Errors that a user can act on. Each message gives the location, the cause and the remedy."""

from typing import Any


def N_(message: str) -> str:
    """Mark a string for translation where it is written; a page translates it where it is shown."""
    return message


class NaamError(Exception):
    """An error that is shown to the user, with no traceback.

    The message is a literal with `%(name)s` slots, so that a page can translate it:
    `InvalidError("There is no type %(type)s.", type=entity_type)`.
    """

    def __init__(self, message: str, /, **values: Any) -> None:
        super().__init__(message)
        self.message, self.values = message, values

    def __str__(self) -> str:
        return self.message % self.values if self.values else self.message

    def to_json(self) -> dict[str, Any]:
        """Serialise the error, so that it can be translated later. A value may be a nested error."""
        return {
            "message": self.message,
            "values": {name: _serialize_value(value) for name, value in self.values.items()},
        }

    @staticmethod
    def from_json(stored: dict[str, Any]) -> NaamError:
        values = {
            name: NaamError.from_json(value) if isinstance(value, dict) else value
            for name, value in stored["values"].items()
        }
        return NaamError(stored["message"], **values)


def _serialize_value(value: object) -> object:
    if isinstance(value, NaamError):
        return value.to_json()
    # A file name can hold bytes that are not valid UTF-8.
    return value if isinstance(value, int | float) else str(value).encode(errors="replace").decode()


class InvalidError(NaamError):
    """The input cannot be used."""


class TooLargeError(InvalidError):
    """The input exceeds a stated limit."""


class NotFoundError(NaamError):
    """The requested resource does not exist."""


class ForbiddenError(NaamError):
    """The user lacks the required permission."""


class ConflictError(NaamError):
    """The request conflicts with the current state."""


class RetiredSentenceError(ConflictError):
    """A split, a join or an undo has replaced the sentence.

    `successors` has the id and the offset of each sentence that covers its text, where position p is p + offset.
    """

    def __init__(self, successors: list[tuple[int, int]]) -> None:
        super().__init__(N_("This sentence was split or joined since it was opened. Nothing was saved."))
        self.successors = successors


class StorageError(NaamError):
    """The disk, the database or a stored file has failed."""
