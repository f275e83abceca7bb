"""Date parsing for Thai text: Thai or Arabic digits, and years of the Buddhist or the common era."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache

from webapp.text.normalization import normalize_text

_BUDDHIST_ERA_OFFSET = 543
_MAX_DATELINE_LENGTH = 70
_THAI_MONTHS = "มกราคม กุมภาพันธ์ มีนาคม เมษายน พฤษภาคม มิถุนายน กรกฎาคม สิงหาคม กันยายน ตุลาคม พฤศจิกายน ธันวาคม"
_THAI_MONTH_ABBREVIATIONS = "มค กพ มีค เมย พค มิย กค สค กย ตค พย ธค"
_ENGLISH_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name: number
    for names in (_THAI_MONTHS, _THAI_MONTH_ABBREVIATIONS, _ENGLISH_MONTHS)
    for number, name in enumerate(names.split(), 1)
}
_MONTH_NUMBERS |= {name[:3]: number for number, name in enumerate(_ENGLISH_MONTHS.split(), 1)} | {
    "sept": 9,
    "กรกฏาคม": 7,
}
_DATELINE_FILLER = re.compile(
    r"(?:วัน)?(?:จันทร์|อังคาร|พุธ|พฤหัสบดี|พฤหัส|ศุกร์|เสาร์|อาทิตย์)|วัน|ที่|เวลา|น\.|[a-z]+day|\d\d?(?:[.:]\d\d)+|\W"
)


@cache
def _compile_date_formats() -> tuple[re.Pattern[str], ...]:
    dotted = [f"{name[:-1]}\\.? ?{name[-1]}" for name in _THAI_MONTH_ABBREVIATIONS.split()]
    month = "(?P<month>" + "|".join([*sorted(_MONTH_NUMBERS, key=len, reverse=True), *dotted]) + r")\.?"
    day = r"(?<!\d)(?P<day>\d\d?)"
    year = r"(?P<era>[พค]\.? ?ศ\.?|พุทธศักราช|ปี)? ?(?P<year>\d{4}|\d\d(?![.:]\d))(?!\d)"
    date_formats = (
        rf"{day} ?(?:เดือน ?)?{month},? ?{year}",
        rf"(?<![a-z])(?=[a-z]){month} {day},? (?P<year>\d{{4}})(?!\d)",
        r"(?<!\d)(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!\d)",
        rf"{day}([-/.])(?P<month>\d\d?)\2(?P<year>\d{{4}})(?!\d)",
        rf"{day}/(?P<month>\d\d?)/(?P<year>\d\d)(?![\d/])",
    )
    return tuple(map(re.compile, date_formats))


def _iter_dates(normalized: str) -> Iterator[tuple[int, int, date]]:
    """Yield (start, end, date) for each valid date in the `normalized` text."""
    for date_format in _compile_date_formats():
        for match in date_format.finditer(normalized):
            month, year = re.sub("[. ]", "", match["month"]), int(match["year"])
            if year < 100:
                is_common_era = (month.isascii() and month.isalpha()) or (
                    match.groupdict().get("era") or ""
                ).startswith("ค")
                year += 2000 if is_common_era else 2500
            with suppress(ValueError):
                yield (
                    *match.span(),
                    date(
                        year - _BUDDHIST_ERA_OFFSET * (year > 2200),
                        _MONTH_NUMBERS.get(month) or int(month),
                        int(match["day"]),
                    ),
                )


def find_first_date(text: str) -> str:
    """Return the first date in `text` in ISO 8601 form, or "" if there is none.

    A year above 2200 is in the Buddhist era. So is a two-digit year, unless the month is English or the era is ค.ศ.
    """
    first = min(_iter_dates(normalize_text(text)), default=None)
    return first[2].isoformat() if first else ""


def parse_dateline(text: str) -> str:
    """Return the ISO 8601 date if `text` holds only a date, with an optional weekday and time; otherwise ""."""
    if len(text) > _MAX_DATELINE_LENGTH or not re.search(r"\d\d", text):
        return ""
    normalized = normalize_text(text)
    if (first := min(_iter_dates(normalized), default=None)) is None:
        return ""
    start, end, parsed = first
    return "" if _DATELINE_FILLER.sub("", f"{normalized[:start]} {normalized[end:]}") else parsed.isoformat()
