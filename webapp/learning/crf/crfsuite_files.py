"""A model file path that crfsuite can open on every platform."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from tempfile import TemporaryDirectory


@contextmanager
def create_model_path() -> Iterator[str]:
    """Yield a relative ASCII path inside a temporary working directory.

    python-crfsuite passes a path to C's `fopen` as UTF-8, and Windows decodes it in the ANSI code page, so an absolute
    path under a Thai user name cannot be opened. The working directory is process-wide: call this in a job or a
    command, never in the server.
    """
    with TemporaryDirectory() as directory, chdir(directory):
        yield "model.crfsuite"
