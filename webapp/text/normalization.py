"""Text normalization for features, search and deduplication. Stored text is never normalized."""

import codecs
import hashlib
import re
import unicodedata

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\u00ad\u200b-\u200f\u2060\ufeff]")
_SARA_AM = re.compile("\u0e4d([\u0e48-\u0e4b]?)\u0e32|\u0e33([\u0e48-\u0e4b])")
_TONE_BEFORE_VOWEL = re.compile("([\u0e48-\u0e4c])([\u0e31\u0e34-\u0e39])")
_DOUBLED_MARK = re.compile("([\u0e31\u0e34-\u0e3a\u0e47-\u0e4e])\\1+")
# Fast path: one scan shows that most text needs none of the substitutions above.
_NEEDS_NORMALIZATION = re.compile(
    "[^ -~\u0e01-\u0e4c\u0e50-\u0e59]|\u0e40\u0e40|\u0e33[\u0e48-\u0e4b]"
    "|[\u0e47-\u0e4c][\u0e31\u0e34-\u0e3a\u0e47-\u0e4c]|[\u0e31\u0e34-\u0e3a][\u0e31\u0e34-\u0e3a]"
)


def normalize_text(text: str) -> str:
    """Map visually identical spellings of `text` to one form.

    It unifies ํ + า with ำ and เ + เ with แ, reorders and deduplicates marks, removes invisible characters, lowercases,
    and collapses whitespace.
    """
    if _NEEDS_NORMALIZATION.search(text):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\u0e40\u0e40", "\u0e41")
        text = _SARA_AM.sub("\\1\\2\u0e33", text)
        text = _DOUBLED_MARK.sub(r"\1", _TONE_BEFORE_VOWEL.sub(r"\2\1", text))
    return " ".join(text.lower().split())


def _escape_unencodable(error: UnicodeError) -> tuple[bytes, int]:
    """Encode characters outside cp874 as control bytes. This is a `codecs` error handler."""
    assert isinstance(error, UnicodeEncodeError)
    digits = "".join(f"\x01{ord(char):06x}" for char in error.object[error.start : error.end])
    return digits.encode().translate(_HEX_AS_CONTROLS), error.end


# Normalized text has none of these control characters, so a query never matches part of an escape.
_HEX_AS_CONTROLS = bytes.maketrans(b"0123456789abcdef", bytes(range(0x10, 0x20)))
codecs.register_error("naam-key", _escape_unencodable)


def encode_search_key(text: str) -> bytes:
    """Normalize `text` and encode it as cp874. One byte per Thai character, a third of UTF-8, speeds up scans."""
    return normalize_text(text).encode("cp874", "naam-key")


def compute_text_digest(text: str) -> int:
    """Return a stable 63-bit hash of the exact `text`. It is stored, and fits a signed 64-bit column."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1
