import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from webapp.text.normalization import normalize_text
from webapp.text.substring_search import find_matches


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("มะลิไปน่าน", "น่าน", [(6, 10)]),
        ("มะลิไปล\u0e4d\u0e32ปางและน่าน", "ลำปาง", [(6, 12)]),
        ("มะลิไปล\u0e4d\u0e32ปางและน่าน", "น่าน", [(15, 19)]),
        ("มะลิไปลำปาง", "ล\u0e4d\u0e32ปาง", [(6, 11)]),
        ("\ufeffไปเเพร่และน่\u200bาน", "แพร่", [(3, 8)]),
        ("\ufeffไปเเพร่และน่\u200bาน", "น่าน", [(11, 16)]),
        ("🐘 พบมะลิ \u200b ใจงาม", "มะลิ ใจงาม", [(4, 16)]),
        (" ณ  บ้าน ณ วัด", "ณ", [(1, 2), (9, 10)]),
        ("İ NAAM naam", "Naam", [(2, 6), (7, 11)]),
        ("ที่นี่", "ที", [(0, 3)]),
        ("มะลิ", "\u200b ", []),
    ],
)
def test_find_matches_returns_offsets_into_stored_text(text, query, expected):
    assert find_matches(text, query) == expected


FRAGMENTS = st.sampled_from(["น", "ล", "่", "ี", "ํ", "า", "ำ", "เ", "แ", " ", "\n", "\u200b", "A", "é", "e\u0301", "🐘"])


@settings(max_examples=1500)
@given(st.lists(FRAGMENTS, max_size=10).map("".join), st.lists(FRAGMENTS, min_size=1, max_size=2).map("".join))
def test_find_matches_agrees_with_search_on_normalized_text(text, query):
    ranges = find_matches(text, query)
    assert bool(ranges) == bool(normalize_text(query) and normalize_text(query) in normalize_text(text))
    assert all(normalize_text(query) in normalize_text(text[start:end]) for start, end in ranges)
