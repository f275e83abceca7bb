"""Sizes past which an import is refused. All are far above real use."""

from webapp.errors import TooLargeError

MEGABYTE = 1 << 20
MAX_FILE_SIZE = 2048 * MEGABYTE
MAX_UNCOMPRESSED_SIZE = 4096 * MEGABYTE  # of one zip or workbook
MAX_COMPRESSION_RATIO = 500  # text compresses about 5:1, and very repetitive text 100:1
MAX_FILES = 200_000
MAX_ZIP_DEPTH = 3
MAX_IN_MEMORY_SIZE = 200 * MEGABYTE  # of a file that must be held in memory: brat, Word, a zip inside a zip
MAX_LINE_LENGTH = 20_000_000  # characters of a line, a JSON record or a table cell
MAX_XML_DEPTH = 200
MAX_LABELS = 500


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(
            "%(file)s takes more than %(limit)s MB. Split it into smaller files.", file=name, limit=limit // MEGABYTE
        )
