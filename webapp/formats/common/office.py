"""Opening Word and Excel files, whose libraries fail in many ways on a damaged one."""

from collections.abc import Iterator
from contextlib import contextmanager

from webapp.errors import InvalidError, NaamError


@contextmanager
def translate_office_errors() -> Iterator[None]:
    """Convert any exception from python-docx or openpyxl into an `InvalidError`."""
    try:
        yield
    except NaamError, MemoryError:
        raise
    except Exception as error:
        raise InvalidError(
            "This file is damaged, or is not from Word or Excel (%(cause)s). Open it there and save it again.",
            cause=str(error)[:200],
        ) from error
