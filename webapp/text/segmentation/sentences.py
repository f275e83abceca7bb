"""Sentence segmentation. Thai has no full stop, so long lines are split at their best-scoring whitespace."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from webapp.domain.spans import Range, trim_range

MAX_SENTENCE_LENGTH = 1_000_000  # characters; far above real use
LINE_SPLIT_THRESHOLD = 280  # a longer line is split at whitespace, if it has any
_MIN_SENTENCE_LENGTH = 50
_TARGET_SENTENCE_LENGTH = 160

_LINE = re.compile(r"[^\n\r\v\f\x85\u2028\u2029]+")
# A space before a combining mark is that mark's base character, so it is not a candidate boundary.
_GAP = re.compile(r"\s++(?![\u0e31\u0e33-\u0e3a\u0e47-\u0e4e\u0300-\u036f\u200c\u200d\ufe0f])")
_SENTENCE_OPENER = re.compile(
    "ทั้งนี้|นอกจากนี้|อย่างไรก็|ดังนั้น|สำหรับ|จากนั้น|ขณะที่|ขณะเดียวกัน|ในการนี้|โอกาสนี้|ต่อมา|หลังจาก|ล่าสุด|วันนี้|ปัจจุบัน"
)
_CONJUNCTION = re.compile(
    "โดย|ซึ่ง|แต่(?!ง|ละ)|เพื่อ(?!น|ไทย)|พร้อม|รวมทั้ง|รวมถึง|ตลอดจน|เนื่องจาก|เพราะ|หาก|เมื่อ|ส่วน|จึง|ทำให้|และ"
)
_SENTENCE_CLOSER = re.compile(r"(?:ครับ|ค่ะ|คะ|แล้ว|ต่อไป|ด้วย|เป็นต้น|ดังนี้|ทั้งสิ้น|อีกครั้ง|[!?”]|[a-z]{4}\.)\Z")
# A name, a number or a list continues after these tokens.
_NON_FINAL_TOKEN = re.compile(r"(?:[\d.,(“\"/–-]|และ|หรือ|ของ|ที่|ณ|โดย|ได้แก่|เช่น|คือ|บริษัท|ทั้งนี้|นอกจากนี้)\Z")
_UNCLOSED_BRACKET = re.compile(r"[(“‘][^)”’]*\Z")
_ROYAL_NAME = re.compile(r"(?:สมเด็จ|พระบาท)\S*(?: \S+)?\Z")  # a royal name spans several spaces
_TITLED_GIVEN_NAME = re.compile(r"(?:นาย(?!ก)|นาง|น\.ส\.|ดร\.|พล[.ตโเ]|พ\.[ตอ]\.|คุณ)\S{2,20}\Z")
_NON_INITIAL_TOKEN = re.compile(r"[\d(),.ๆฯ%”–-]|จำกัด|อำเภอ|จังหวัด|ตำบล|[อจต]\.")


def segment_sentences(text: str, protected: Iterable[Range] = ()) -> list[Range]:
    """Return the sentence ranges of `text`. Only whitespace lies between them, and no `protected` range is split."""
    sentences = [
        sentence for line in _LINE.finditer(text) for sentence in _split_line(text, *trim_range(text, *line.span()))
    ]
    return merge_ranges(sentences, sorted(protected))


def _split_line(text: str, start: int, end: int) -> Iterator[Range]:
    gaps = [gap.span() for gap in _GAP.finditer(text, start, end)] if end - start > LINE_SPLIT_THRESHOLD else []
    while end - start > LINE_SPLIT_THRESHOLD:
        first, last = (
            bisect_left(gaps, (offset, 0)) for offset in (start + _MIN_SENTENCE_LENGTH, start + LINE_SPLIT_THRESHOLD)
        )
        candidates = [gap for gap in gaps[first : max(last, first + 1)] if end - gap[1] >= _MIN_SENTENCE_LENGTH // 2]
        if not candidates:
            break
        gap = max(candidates, key=lambda gap: _score_boundary(text, start, gap))
        yield start, gap[0]
        start = gap[1]
    if start < end:
        yield start, end


def _score_boundary(text: str, start: int, gap: Range) -> float:
    """Score the whitespace range `gap` as the end of the sentence that begins at `start`. Higher is better."""
    before, after = text[gap[0] - 25 : gap[0]], text[gap[1] : gap[1] + 15]
    clause = text[max(start, gap[0] - 70) : gap[0]]
    return (
        5 * bool(_SENTENCE_OPENER.match(after))
        + 3 * bool(_CONJUNCTION.match(after))
        + 2 * bool(_SENTENCE_CLOSER.search(before))
        + 1.5 * (gap[1] - gap[0] > 1)
        + (" " not in before)
        - 4 * bool(_NON_FINAL_TOKEN.search(before))
        - 4 * bool(_TITLED_GIVEN_NAME.search(before))
        - 5 * bool(_UNCLOSED_BRACKET.search(clause))
        - 3 * bool(_ROYAL_NAME.search(clause))
        - 5 * bool(_NON_INITIAL_TOKEN.match(after))
        - abs(gap[0] - start - _TARGET_SENTENCE_LENGTH) / 80
    )


def merge_ranges(sentences: list[Range], protected: list[Range]) -> list[Range]:
    """Extend and merge `sentences` until each `protected` range lies within one of them."""
    merged: list[Range] = []
    for start, end in sorted(sentences + protected) if protected else sentences:
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
