"""Splitting of long sentences into the windows that a model reads."""

from bisect import bisect
from collections.abc import Sequence

from webapp.domain.spans import Range, Span
from webapp.text.segmentation.words import segment_words

MAX_WINDOW_CHARACTERS = 3000  # a longer sentence is split into windows, which bounds time and memory


def split_into_windows(text: str, spans: Sequence[Span] = ()) -> list[Range]:
    """Split `text` into ranges of about `MAX_WINDOW_CHARACTERS`: at a space, else between words, never in `spans`."""
    if len(text) <= MAX_WINDOW_CHARACTERS:
        return [(0, len(text))]
    inside = {offset for span in spans for offset in range(span.start + 1, span.end)}
    boundaries = [end for _, end in segment_words(text) if end not in inside]
    ranges, start = [], 0
    while start < len(text):
        first = bisect(boundaries, start)
        candidates = boundaries[first : max(first + 1, bisect(boundaries, start + MAX_WINDOW_CHARACTERS))]
        end = max(
            candidates[len(candidates) // 2 :],
            key=lambda boundary: (boundary == len(text), text[boundary - 1].isspace(), boundary),
        )
        ranges.append((start, end))
        start = end
    return ranges
