import os

import numpy as np
import pytest

from webapp.errors import InvalidError
from webapp.learning.embeddings.cache import EmbeddingCache, get_cache_size_limit
from webapp.learning.embeddings.subwords import EncoderSpec, SentenceEmbeddings, SubwordAlignment, align_subwords

ENCODER_SPEC = EncoderSpec("any", "0123", False, 100)


def create_embeddings(value):
    return SentenceEmbeddings(np.array([[0, 4], [4, 6]], np.int32), np.full((2, 100), value, np.int8))


def test_align_subwords_gives_each_token_its_first_and_last_subword():
    # คนไทย มะลิ: the subwords are คนไทย, มะ and ลิ; the tokens are คน, ไทย, the space and มะลิ.
    alignments = align_subwords(np.array([[0, 5], [6, 8], [8, 10]]), np.array([0, 2, 5, 6]), np.array([2, 5, 6, 10]))
    opening, closing = ([divmod(slot, len(SubwordAlignment)) for slot in side] for side in alignments.tolist())
    assert opening == [
        (0, SubwordAlignment.OPENS),
        (0, SubwordAlignment.OPENS_INSIDE),
        (0, SubwordAlignment.BEFORE_GAP),
        (1, SubwordAlignment.OPENS),
    ]
    assert closing == [
        (0, SubwordAlignment.CLOSES_INSIDE),
        (0, SubwordAlignment.CLOSES),
        (1, SubwordAlignment.AFTER_GAP),
        (2, SubwordAlignment.CLOSES),
    ]


def test_align_subwords_maps_outer_spaces_to_outer_subwords():
    alignments = align_subwords(np.array([[1, 5]]), np.array([0, 1, 5]), np.array([1, 5, 6]))
    assert alignments.tolist() == [
        [SubwordAlignment.BEFORE_GAP, SubwordAlignment.OPENS, SubwordAlignment.BEFORE_GAP],
        [SubwordAlignment.AFTER_GAP, SubwordAlignment.CLOSES, SubwordAlignment.AFTER_GAP],
    ]


def test_cache_is_keyed_by_sentence_and_encoder(tmp_path):
    EmbeddingCache(tmp_path, ENCODER_SPEC).put("มะลิไป", create_embeddings(-7))
    cached, other = EmbeddingCache(tmp_path, ENCODER_SPEC)(["มะลิไป", "เมฆไป"])
    assert (cached.subword_ranges.tolist(), cached.hidden_states.tolist(), other) == (
        [[0, 4], [4, 6]],
        [[-7] * 100] * 2,
        None,
    )
    assert EmbeddingCache(tmp_path, ENCODER_SPEC._replace(fingerprint="4567"))(["มะลิไป"]) == [None]


@pytest.mark.parametrize("byte_count", [0, 2, 4, 100])
def test_truncated_file_is_a_cache_miss(tmp_path, byte_count):
    cache = EmbeddingCache(tmp_path, ENCODER_SPEC)
    cache.put("มะลิไป", create_embeddings(1))
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:byte_count])
    assert (cache.contains("มะลิไป"), cache(["มะลิไป"])) == (False, [None])


def test_cache_stores_sentence_without_embeddings(tmp_path):
    cache = EmbeddingCache(tmp_path, ENCODER_SPEC)
    cache.put("\u200b", None)
    assert (cache.contains("\u200b"), cache(["\u200b"])) == (True, [None])


def test_cache_evicts_least_recently_used_entries(tmp_path):
    cache, texts = EmbeddingCache(tmp_path, ENCODER_SPEC), ["ก", "ข", "ค", "ง"]
    for index, text in enumerate(texts):
        before = set(tmp_path.iterdir())
        cache.put(text, create_embeddings(1))
        (file,) = set(tmp_path.iterdir()) - before
        os.utime(file, (10**9 + index, 10**9 + index))
    cache.touch_entries(["ก"])
    cache.evict_oldest(2 * file.stat().st_size)
    assert [text for text in texts if cache.contains(text)] == ["ก", "ง"]


@pytest.mark.parametrize("limit", ["2 GB", "0", "-500"])
def test_invalid_cache_size_limit_is_rejected(monkeypatch, limit):
    monkeypatch.setenv("NAAM_ENCODER_CACHE_MB", limit)
    with pytest.raises(InvalidError, match="NAAM_ENCODER_CACHE_MB must be a whole number, 100 or more"):
        get_cache_size_limit()
