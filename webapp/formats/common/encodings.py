"""Detection of the encodings that Thai files use."""

import codecs
import re

from webapp.errors import InvalidError

SAMPLE_SIZE = 1 << 18
ENCODINGS = ("utf_8", "utf_16", "cp874")  # likeliest first: valid UTF-8 is hardly ever anything else
_ALIASES = {"windows-874": "cp874", "windows874": "cp874", "874": "cp874", "utf-8-sig": "utf-8"}
_THAI_IN_UTF8 = re.compile(rb"(?:\xe0[\xb8\xb9][\x80-\xbf]){3}")
_DECLARED_WESTERN = re.compile(rb"(?i)<\?xml[^>]*encoding=.(?:iso-8859-1|windows-1252)[\"']")
_THAI_PAIR = re.compile("[\u0e01-\u0e5b]{2}")
_MIXED_PAIR = re.compile("[a-z][\u0e01-\u0e5b]|[\u0e01-\u0e5b][a-z]")


def normalize_encoding(encoding: str) -> str:
    """Return Python's canonical name for the user-supplied `encoding`."""
    try:
        name = codecs.lookup(_ALIASES.get(encoding.lower(), encoding)).name
        "".encode(name)
    except LookupError, ValueError:
        raise InvalidError(
            'There is no encoding "%(name)s". Thai files are in utf-8, utf-16 or windows-874.', name=encoding
        ) from None
    return name


def _decode_best_match(data: bytes) -> tuple[str, str] | None:
    """Return the first of `ENCODINGS` that decodes `data`, with the text, or None."""
    from charset_normalizer import from_bytes

    # A corpus is often "messy" by the library's measure, so take every encoding that fits.
    matches = from_bytes(data, cp_isolation=list(ENCODINGS), threshold=1e9, preemptive_behaviour=False)
    return next(
        ((normalize_encoding(name), str(match)) for name in ENCODINGS for match in matches if match.encoding == name),
        None,
    )


def detect_encoding(sample: bytes) -> str:
    """Return the encoding of a file that starts with `sample`, of at most `SAMPLE_SIZE` + 1 bytes."""
    if _THAI_IN_UTF8.search(sample):
        return "utf-8"  # even with a damaged byte, which would otherwise pass for Windows-874 and garble the rest
    end = SAMPLE_SIZE
    while 0 < end < len(sample) and sample[end] & 0xC0 == 0x80:
        end -= 2  # cut no UTF-8 character, and no UTF-16 unit
    encoding, text = _decode_best_match(sample[:end]) or ("", "")
    if encoding != "utf-8" and _DECLARED_WESTERN.match(sample):
        return "cp1252"
    is_utf16_without_bom = text.count("\x00") + text.count("\x0e") > max(2, len(text) // 4)
    is_western = encoding == "cp874" and len(_MIXED_PAIR.findall(text)) > len(_THAI_PAIR.findall(text))
    if not encoding or is_utf16_without_bom or is_western:
        raise InvalidError(
            "This is not text in UTF-8, Windows-874 or UTF-16 with a byte order mark. "
            "If it is text, choose its encoding (--encoding), such as utf-16-le or windows-1252."
        )
    return encoding


def decode_filename(name: bytes) -> str:
    """Decode a file name of unknown encoding."""
    if name.isascii():
        return name.decode()
    decoded = _decode_best_match(name)
    return decoded[1] if decoded else name.decode("cp437")
