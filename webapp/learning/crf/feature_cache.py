"""An LRU cache of tokenised sentences.

A sentence is scored for the queue, predicted, explained, trained on and replayed, and feature extraction is half the
cost of each.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from webapp.learning.crf.tokens import TokenBatch, TokenColumns
from webapp.text.segmentation.words import SegmentationOverrides

MAX_CACHED_TOKENS = 25_000  # at about 600 bytes each


class _CacheEntry(NamedTuple):
    columns: TokenColumns
    word_edges: list[int]
    added: set[int]  # by the segmentation overrides at the time of caching


class FeatureCache:
    """Returns exactly what `TokenBatch.from_texts` would. Not thread-safe."""

    def __init__(self) -> None:
        self._entries: LRUCache[str, _CacheEntry] = LRUCache(
            MAX_CACHED_TOKENS, lambda entry: len(entry.columns.starts) + 10
        )

    def get_tokens(
        self, texts: Sequence[str], overrides: SegmentationOverrides, prefetch_texts: Iterable[str] = ()
    ) -> TokenBatch:
        """Return the tokens of `texts`, each at most one window long. A cache miss also tokenises `prefetch_texts`."""
        entries = {text: entry for text in texts if (entry := self._entries.get(text))}
        entries = {
            text: entry
            for text, entry in entries.items()
            if entry.added == overrides.get_added_boundaries(text, entry.word_edges)
        }
        if missing := [text for text in dict.fromkeys(texts) if text not in entries]:
            tokens = TokenBatch.from_texts(
                [*dict.fromkeys([*missing, *(text for text in prefetch_texts if not self._entries.get(text))])],
                overrides,
            )
            for index, (text, columns) in enumerate(zip(tokens.texts, tokens.iter_sentence_columns(), strict=True)):
                boundaries = tokens.get_word_boundaries(index)
                self._entries[text] = entries[text] = _CacheEntry(
                    columns, boundaries, overrides.get_added_boundaries(text, boundaries)
                )
        return TokenBatch.from_columns(texts, [entries[text].columns for text in texts])
