import hashlib
import random
import statistics

import pytest

from webapp.text.minhash import cluster_near_duplicates, compute_signatures, estimate_jaccard
from webapp.text.normalization import encode_search_key


def make_text(seed, length=4000):
    return random.Random(seed).randbytes(length)


def make_pair(seed, shared_length, length):
    """Return two texts of `length` bytes that have only their first `shared_length` bytes in common."""
    first = make_text(seed, length)
    return first, first[:shared_length] + make_text(f"other {seed}", length - shared_length)


def compute_exact_jaccard(first, second):
    a, b = ({text[start : start + 8] for start in range(len(text) - 7)} for text in (first, second))
    return len(a & b) / len(a | b)


# At 200 bytes about a fifth of the bins are empty, which the estimate must allow for.
@pytest.mark.parametrize("length", [200, 4000])
@pytest.mark.parametrize("shared_fraction", [0, 0.3, 0.6, 0.85, 1])
def test_estimate_jaccard_is_unbiased_and_close_to_exact_value(length, shared_fraction):
    pairs = [make_pair(seed, int(length * shared_fraction), length) for seed in range(50)]
    estimates = estimate_jaccard(*(compute_signatures(texts) for texts in zip(*pairs, strict=True)))
    errors = [estimate - compute_exact_jaccard(*pair) for estimate, pair in zip(estimates, pairs, strict=True)]
    # With 128 bins the standard error is at most 0.044 for one pair, and 0.006 for the mean of 50.
    assert max(map(abs, errors)) < 0.16
    assert abs(statistics.mean(errors)) < 0.02


def test_signature_is_stable_across_releases():
    signature = compute_signatures([encode_search_key("มะลิไปน่าน " + " ".join(map(str, range(200))))])
    assert signature[0, :4].tolist() == [120164319, 1854600317, 568354949, 283782406]
    assert hashlib.sha256(signature.astype("<u4").tobytes()).hexdigest()[:16] == "94c2d866485f388f"


@pytest.mark.parametrize(("shared_length", "expected"), [(3700, [0, 0]), (2800, [0, 1])], ids=["0.86", "0.54"])
def test_pair_is_clustered_only_above_the_threshold(shared_length, expected):
    for seed in range(20):
        assert cluster_near_duplicates(compute_signatures(make_pair(seed, shared_length, 4000))) == expected


def test_clusters_are_transitive_and_labelled_by_lowest_index():
    source = make_text(0, 6000)
    chain = [source[start : start + 4000] for start in range(0, 1600, 300)]
    assert compute_exact_jaccard(chain[0], chain[-1]) < 0.5
    texts = [make_text(1), chain[-1], make_text(2), *chain[:-1]]
    assert cluster_near_duplicates(compute_signatures(texts)) == [0, 1, 2, 1, 1, 1, 1, 1]


def test_clustering_no_texts_returns_empty_list():
    assert cluster_near_duplicates(compute_signatures([])) == []
