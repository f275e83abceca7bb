"""Batch training of the embedding head."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.tagger import CrfTagger, GoldLabels
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.embeddings.subwords import SentenceEmbeddings
from webapp.learning.examples import TrainingExample
from webapp.text.segmentation.pieces import Indices

EPOCH_COUNT = 3
# Adds 11 points of LO F1 on an untuned encoder; a separate metonymy classifier adds nothing on the tuned one.
METONYMY_LOSS_WEIGHT = 3.0  # batch training only: in online updates its variance cost corrections
BATCH_SIZE = 8
_ENCODE_BATCH_SIZE = 200


def train_embedding_head(
    tagger: CrfTagger, examples: Sequence[TrainingExample], progress: ProgressCallback = ignore_progress
) -> None:
    """Train the embedding head of `tagger` on `examples`, after the CRF has learned their types and word boundaries.

    Their embeddings are held in memory, at about 40 kB a sentence.
    """
    windows = [window for example in examples for window in example.split_windows()]
    if not (tagger.embedding_head and windows):
        return
    texts = sorted({example.text for example in windows}, key=len)
    embeddings: dict[str, SentenceEmbeddings | None] = {}
    for start in range(0, len(texts), _ENCODE_BATCH_SIZE):
        batch = texts[start : start + _ENCODE_BATCH_SIZE]
        embeddings.update(zip(batch, tagger.embedding_head.source(batch), strict=True))
        progress(0.9 * len(embeddings) / len(texts))
    head = tagger.embedding_head.with_source(lambda texts: [embeddings[text] for text in texts])
    tagger.embedding_head = _run_adagrad(head, tagger, windows, scale_progress(progress, 0.9, 1)).with_source(
        tagger.embedding_head.source
    )


def _run_adagrad(
    head: EmbeddingHead, tagger: CrfTagger, examples: Sequence[TrainingExample], progress: ProgressCallback
) -> EmbeddingHead:
    """Return `head` trained on `examples`, with its weights averaged over the last epoch to reduce variance."""
    rng, tags = np.random.default_rng(0), tagger.weights.tags
    minibatches: list[tuple[TokenBatch, Indices]] = []
    for indices in np.array_split(rng.permutation(len(examples)), -(-len(examples) // BATCH_SIZE)):
        batch = [examples[index] for index in indices.tolist()]
        tokens = TokenBatch.from_texts([example.text for example in batch], tagger.segmentation_overrides)
        minibatches.append(
            (tokens, GoldLabels.from_spans(tokens, [example.spans for example in batch]).to_tag_indices(tokens, tags))
        )
    for epoch in range(EPOCH_COUNT):
        weight_sum = np.zeros((), np.float32)
        for step_number, batch_index in enumerate(rng.permutation(len(minibatches))):
            tokens, gold_tags = minibatches[int(batch_index)]
            head = head.with_gradient_step(tokens, gold_tags, tags, METONYMY_LOSS_WEIGHT)
            weight_sum = weight_sum + head.get_padded_weights(tags)
            progress((epoch + step_number / len(minibatches)) / EPOCH_COUNT)
    return replace(head, weights=(weight_sum / len(minibatches)).astype(np.float32))
