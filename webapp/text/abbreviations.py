"""Abbreviation detection, by rule and from the labels that annotators confirmed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from webapp.domain.spans import Range
from webapp.text.normalization import normalize_text

_MAX_WORDS = 4

# Thai writes no full stop, so a dot after a few consonants nearly always marks an abbreviation.
_DOTTED = re.compile(r"[ก-ฮ]{1,6}\.(?:[ก-ฮ]{1,3}\.)*(?!\.)")
_WORDS_WITHOUT_VOWELS = {"ของ", "คน", "ตน", "รวม", "พบ", "จน", "บน", "ลง", "ออก", "บอก", "รอง", "ลด", "ผล", "หมด", "จบ"}
_LATIN = re.compile(r"(?:[A-Z]\.){2,}|[A-Z]{2,6}(?![A-Za-z])|(?:Mr|Mrs|Ms|Dr|Prof|Co|Ltd|Inc)\.")
_PAIYANNOI_FORM = re.compile("[ก-ฮเ-ไ][ก-ฮะ-๎]*ฯ(?!ล)|ฯลฯ|ฯพณฯ")
_INSIDE_URL = re.compile("(?<=[./@])[a-z]")
_THAI_LETTER = re.compile("[ก-ไ]")
# Prefilter: every rule needs a trigger in the word or within `_TRIGGER_WINDOW` characters after it.
_TRIGGER, _TRIGGER_WINDOW = re.compile("[.ฯA-Z]"), 7


def find_abbreviations(text: str, words: Sequence[Range], labels: Mapping[str, bool]) -> list[Range]:
    """Return the ranges of the abbreviations in `text`, each starting at one of `words`.

    `labels` maps a normalized string to whether annotators labelled it an abbreviation, and overrides the rules.
    """
    normalized = normalize_text(text) if labels else ""
    known = {form for form, is_abbreviation in labels.items() if is_abbreviation and form in normalized}
    triggers = [match.start() for match in _TRIGGER.finditer(text)]
    if not (known or triggers):
        return []
    initials = {form[0] for form in known}
    ranges: list[Range] = []
    triggers.append(len(text) + _TRIGGER_WINDOW)  # a sentinel that is in no word's window
    trigger_index = 0
    for index, (start, end) in enumerate(words):
        if (ranges and start < ranges[-1][1]) or text[start].isspace():
            continue
        ends: list[int] = []
        if known and _get_initial(text[start:end]) in initials and not _INSIDE_URL.match(text, start):
            ends = [stop for _, stop in words[index : index + _MAX_WORDS] if not text[stop - 1].isspace()]
            ends = [stop for stop in ends if normalize_text(text[start:stop]) in known]
        while triggers[trigger_index] < start:
            trigger_index += 1
        if not ends and triggers[trigger_index] < end + _TRIGGER_WINDOW:
            ends = [
                stop for stop in _match_rules(text, start, end) if labels.get(normalize_text(text[start:stop]), True)
            ]
        if ends:
            ranges.append((start, max(ends)))
    return ranges


@lru_cache(maxsize=20_000)
def _get_initial(word: str) -> str:
    return normalize_text(word)[:1]


def _match_rules(text: str, start: int, end: int) -> Iterator[int]:
    """Yield the end offset of each rule match that starts with the word `text[start:end]`."""
    if match := _LATIN.match(text, start):
        yield match.end()
    if match := _PAIYANNOI_FORM.fullmatch(text, start, end) or _PAIYANNOI_FORM.fullmatch(text, start, end + 1):
        yield match.end()
    if text[end - 1] == "." and _THAI_LETTER.match(text, start):  # a dotted dictionary entry
        yield end
    elif (match := _DOTTED.match(text, start)) and text[start:end] not in _WORDS_WITHOUT_VOWELS:
        yield match.end()
