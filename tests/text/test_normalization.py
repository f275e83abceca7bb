import pytest

from webapp.text.normalization import encode_search_key, normalize_text


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ("ล\u0e4d\u0e32ปาง", "ลำปาง"),
        ("น\u0e4d\u0e49\u0e32", "น้ำ"),
        ("น\u0e49\u0e4d\u0e32", "น้ำ"),
        ("นำ\u0e49", "น้ำ"),
        ("เเพร่", "แพร่"),
        ("ท\u0e48\u0e35", "ที่"),
        ("น่่าน", "น่าน"),
        ("\ufeffน่\u200bาน", "น่าน"),
        ("ASEAN \u00a0Plus", "asean plus"),
    ],
)
def test_normalize_text_unifies_visually_identical_spellings(variant, expected):
    assert (normalize_text(variant), normalize_text(expected)) == (expected, expected)


def test_search_key_escapes_non_thai_characters_without_false_matches():
    stored = encode_search_key("ช้าง🐘北京")
    assert [encode_search_key(query) in stored for query in ("ง🐘", "北京", "🌾", "1f", "?")] == [
        True,
        True,
        False,
        False,
        False,
    ]
