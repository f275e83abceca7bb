"""Settings for a process that Naam owns: a command or a job."""

import gc
import os


def configure_process() -> None:
    """Configure BLAS threads and the garbage collector. Call before NumPy is imported."""
    # The tagger's matrices are small, so more threads only add overhead.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Sentences are allocated in bulk and hold no reference cycles, so frequent collections are wasted.
    gc.set_threshold(50_000)
