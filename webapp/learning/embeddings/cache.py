"""A size-limited disk cache of embeddings, with a file for each sentence. A lost file is recomputed."""

import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from webapp.errors import InvalidError
from webapp.learning.embeddings.subwords import EncoderSpec, SentenceEmbeddings

CACHE_LIMIT_VARIABLE = "NAAM_ENCODER_CACHE_MB"
DEFAULT_LIMIT_MB, MIN_LIMIT_MB = 1000, 100  # a sentence takes about 40 kB


def get_cache_size_limit() -> int:
    """Return the cache's size limit in bytes, from the environment."""
    value = os.environ.get(CACHE_LIMIT_VARIABLE) or str(DEFAULT_LIMIT_MB)
    if not value.isdecimal() or int(value) < MIN_LIMIT_MB:
        raise InvalidError(
            "%(variable)s must be a whole number, %(least)s or more, not %(value)r.",
            variable=CACHE_LIMIT_VARIABLE,
            least=MIN_LIMIT_MB,
            value=value,
        )
    return int(value) * 10**6


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


class EmbeddingCache:
    """Safe to share between processes: a checksum detects a corrupt or partly written file."""

    def __init__(self, directory: Path, encoder_spec: EncoderSpec, prefix: str = "") -> None:
        self._directory, self._salt, self._prefix = directory, encoder_spec.fingerprint.encode(), prefix

    def __call__(self, texts: Sequence[str]) -> list[SentenceEmbeddings | None]:
        return [
            SentenceEmbeddings.from_bytes(content) if (content := self._read_entry(text)) else None for text in texts
        ]

    def contains(self, text: str) -> bool:
        return self._read_entry(text) is not None

    def put(self, text: str, embeddings: SentenceEmbeddings | None) -> None:
        """Store `embeddings` for `text`. None is stored too, so that a text with no subwords is not encoded again."""
        content = embeddings.to_bytes() if embeddings else b""
        self._get_path(text).write_bytes(_compute_checksum(content) + content)

    def add_missing(
        self, texts: Iterable[str], encode: Callable[[Sequence[str]], Sequence[SentenceEmbeddings | None]]
    ) -> bool:
        """Encode and store those of `texts` that are not cached. Return whether there were any."""
        if missing := [text for text in dict.fromkeys(texts) if not self.contains(text)]:
            for text, embeddings in zip(missing, encode(missing), strict=True):
                self.put(text, embeddings)
        return bool(missing)

    def touch_entries(self, texts: Iterable[str]) -> None:
        """Mark the entries of `texts` as most recently used."""
        for text in texts:
            with suppress(OSError):
                os.utime(self._get_path(text))

    def evict_oldest(self, max_bytes: int) -> None:
        """Delete the least recently used files, of any encoder or project, until the rest fit in `max_bytes`."""
        files = []
        for file in os.scandir(self._directory):
            with suppress(OSError):  # another process deleted it
                files.append((file.stat().st_mtime_ns, file.stat().st_size, file.path))
        excess = sum(size for _, size, _ in files) - max_bytes
        for _, size, path in sorted(files):
            if excess <= 0:
                break
            with suppress(OSError):  # on Windows, a file that is open
                Path(path).unlink()
                excess -= size

    def _get_path(self, text: str) -> Path:
        return self._directory / (self._prefix + blake2b(text.encode(), digest_size=16, key=self._salt).hexdigest())

    def _read_entry(self, text: str) -> bytes | None:
        try:
            stored = self._get_path(text).read_bytes()
        except OSError:
            return None
        return stored[4:] if stored[:4] == _compute_checksum(stored[4:]) else None
