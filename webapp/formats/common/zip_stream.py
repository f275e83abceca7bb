"""Reproducible zip files, written as a stream."""

import zipfile
from collections.abc import Iterable, Iterator
from io import RawIOBase
from typing import Any

CHUNK_SIZE = 1 << 16  # bytes, of streamed output
_UNIX = 3  # in a zip header


class _ZipBuffer(RawIOBase):
    """Buffers zipfile's output until it is drained."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def stream_zip(
    members: Iterable[tuple[str, Iterable[bytes]]], zip64: bool = False, compress: bool = True
) -> Iterator[bytes]:
    """Stream a zip of `members`, without timestamps, so that the same files give the same bytes.

    `zip64` lets a member exceed 2 GB, in a form that some older programs cannot open. Without `compress` the
    bytes are also independent of the platform's deflate library.
    """
    buffer = _ZipBuffer()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, chunks in members:
            info = zipfile.ZipInfo(name)
            info.create_system = _UNIX  # the default depends on the platform
            info.compress_type, info.compress_level = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED, 3
            with archive.open(info, "w", force_zip64=zip64) as member:
                for chunk in chunks:
                    member.write(chunk)
                    if buffer.pieces:
                        yield buffer.drain()
    yield buffer.drain()
