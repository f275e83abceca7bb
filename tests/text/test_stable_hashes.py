"""Databases and model files store these values, so a change needs a migration or a new model format."""

from webapp.text.normalization import compute_text_digest, encode_search_key
from webapp.text.segmentation.pieces import hash_phrases, hash_text


def test_sentence_digest_is_stable():
    assert compute_text_digest("มะลิไปน่าน") == 2105817109679193297


def test_search_key_is_stable():
    assert encode_search_key("น่าน A🐘") == b"\xb9\xe8\xd2\xb9 a\x01\x10\x11\x1f\x14\x11\x18"


def test_feature_hashes_are_stable():
    assert hash_text("มะลิ") == 3322663528380782068
    assert hash_phrases(["มะลิ ใจงาม"]).tolist() == [3064134802269483792]
