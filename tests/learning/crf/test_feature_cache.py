import numpy as np

from webapp.learning.crf.feature_cache import FeatureCache
from webapp.learning.crf.tokens import TokenBatch
from webapp.text.segmentation.words import SegmentationOverride, SegmentationOverrides

TEXTS = ["นายเมฆ ใจงาม ไปจังหวัดน่าน", "🐘 Mekha Foods เปิดร้าน 12 แห่ง", "", "ตากลมที่ดอยเมฆ", " "]


def assert_tokens_equal(cached: TokenBatch, expected: TokenBatch):
    assert cached.get_token_ranges() == expected.get_token_ranges()
    assert np.array_equal(cached.features, expected.features)
    for sentence in range(len(expected.texts)):
        assert cached.get_word_boundaries(sentence) == expected.get_word_boundaries(sentence)


def test_cached_tokens_equal_uncached_tokens_in_any_batch():
    cache, overrides = FeatureCache(), SegmentationOverrides()
    cache.get_tokens(TEXTS[:1], overrides, prefetch_texts=TEXTS[1:3])
    for texts in (TEXTS, TEXTS[::-1], [TEXTS[3], TEXTS[3], TEXTS[0]]):
        assert_tokens_equal(cache.get_tokens(texts, overrides), TokenBatch.from_texts(texts, overrides))


def test_adding_or_removing_override_invalidates_cached_sentence():
    cache, overrides = FeatureCache(), SegmentationOverrides()
    before = cache.get_tokens(["ตากลม"], overrides).get_token_ranges()
    overrides.add(SegmentationOverride("ตากลม", (3,)))
    assert (
        before
        != cache.get_tokens(["ตากลม"], overrides).get_token_ranges()
        == TokenBatch.from_texts(["ตากลม"], overrides).get_token_ranges()
    )
    assert cache.get_tokens(["ตากลม"], SegmentationOverrides()).get_token_ranges() == before
