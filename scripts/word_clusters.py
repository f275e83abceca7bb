"""Distributional word clustering on raw text, for `build_lexicon.py`."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from webapp.text.segmentation.words import segment_words_batch

CLUSTER_COUNT, EMBEDDING_SIZE, MIN_WORD_COUNT = 200, 80, 4


def cluster_words(text_directory: Path) -> dict[str, int]:
    """Return each word's cluster, numbered from 1, from the `.txt` files under `text_directory`.

    It runs k-means on the truncated SVD of the PPMI matrix of words and their left and right neighbours.
    """
    lines = sorted({line for file in text_directory.rglob("*.txt") for line in file.read_text("utf-8").splitlines()})
    lines = [line for line in lines if len(line) > 20]
    tokens = [
        word
        for line, ranges in zip(lines, segment_words_batch(lines), strict=True)
        for word in (*(re.sub(r"\d+", "0", line[start:end]).strip() or " " for start, end in ranges), "\n")
    ]
    vocabulary = [word for word, count in Counter(tokens).most_common() if count >= MIN_WORD_COUNT]
    word_ids, size = {word: word_id for word_id, word in enumerate(vocabulary)}, len(vocabulary) + 1
    token_ids = np.array([word_ids.get(word, len(vocabulary)) for word in tokens])
    bigram_counts = [
        sparse.coo_matrix((np.ones(len(sequence) - 1, np.float32), (sequence[:-1], sequence[1:])), (size, size)).tocsr()
        for sequence in (token_ids, token_ids[token_ids != word_ids[" "]])
    ]
    matrix = sparse.hstack([side for counts in bigram_counts for side in (counts, counts.T)]).sqrt().tocoo()
    word_totals, context_totals = np.asarray(matrix.sum(1)).ravel(), np.asarray(matrix.sum(0)).ravel() ** 0.75
    matrix.data = np.log(
        matrix.data * context_totals.sum() / word_totals[matrix.row] / context_totals[matrix.col]
    ).clip(0)
    vectors, singular_values, _ = randomized_svd(normalize(matrix.tocsr()), EMBEDDING_SIZE, n_iter=3, random_state=0)
    labels = KMeans(CLUSTER_COUNT, n_init=1, random_state=0).fit_predict(normalize(vectors * singular_values**0.5))
    return dict(zip(vocabulary, (labels + 1).tolist(), strict=False))
