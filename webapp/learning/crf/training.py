"""Batch training of the CRF tagger."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.errors import InvalidError
from webapp.learning.crf.crfsuite_files import create_model_path
from webapp.learning.crf.features import FEATURE_NAMES
from webapp.learning.crf.gazetteer_matcher import GazetteerMatcher
from webapp.learning.crf.tagger import (
    CrfTagger,
    GoldLabels,
    build_feature_batch,
    hash_sentence,
    iter_segmentation_updates,
)
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.crf.weights import CrfWeights, FeatureBatch
from webapp.learning.examples import TrainingExample
from webapp.text.gazetteers import Gazetteers
from webapp.text.segmentation.pieces import Indices
from webapp.text.segmentation.words import iter_batch_slices

EncodedExample = tuple[FeatureBatch, Indices]  # one sentence's features and gold tags

EPOCH_COUNT = 3
MAX_BATCH_SIZE = 16
SHARD_SIZE = 6000  # sentences whose features are held in memory, at about 16 kB each
CRFSUITE_FEATURES = [FEATURE_NAMES.index(name) for name in ("u", "w,at", "w-1,opens", "w+1,closes", "c_first,c_at")]
CRFSUITE_MAX_TOKENS = 15_000
CRFSUITE_ITERATIONS = 20
CRFSUITE_WEIGHT = 0.05  # a larger weight, on top of the pretrained model, lowered F1


def train_tagger(
    records: Sequence[Record],
    *,
    gazetteers: Gazetteers | None = None,
    progress: ProgressCallback = ignore_progress,
) -> CrfTagger:
    """Return a tagger trained on the finished `records`. Training is deterministic.

    `gazetteers` holds the project's own entries, without the seed gazetteers.
    """
    tagger = CrfTagger()
    tagger.gazetteer_matcher = GazetteerMatcher(gazetteers or {})
    fit_tagger(tagger, [TrainingExample.from_record(record) for record in records], progress)
    return tagger


def create_no_training_data_error() -> InvalidError:
    return InvalidError("There is nothing to train on yet. Finish some sentences, or import annotated ones.")


def fit_tagger(
    tagger: CrfTagger, examples: Sequence[TrainingExample], progress: ProgressCallback = ignore_progress
) -> None:
    """Initialise `tagger` with crfsuite, then train it on `examples` with AdaGrad."""
    if not any(example.text for example in examples):
        raise create_no_training_data_error()
    update_tagger(tagger, examples, progress=progress, with_crfsuite=True)


def update_tagger(
    tagger: CrfTagger,
    examples: Sequence[TrainingExample],
    replay_examples: Sequence[TrainingExample] = (),
    *,
    epoch_count: int = EPOCH_COUNT,
    with_crfsuite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Train `tagger` on `examples`, mixed with `replay_examples`, which its entity memory has already counted."""
    tagger.add_types(span.type for example in examples for span in example.spans)
    rng = np.random.default_rng(0)
    windows = [(example, True) for example in examples] + [(example, False) for example in replay_examples]
    windows = [(window, is_new) for example, is_new in windows for window in example.split_windows()]
    tagger.training_hashes.extend(hash_sentence(example.text) for example in examples)
    shard_count = -(-len(windows) // SHARD_SIZE)
    for shard in range(shard_count):
        shard_progress = scale_progress(progress, shard / shard_count, (shard + 1) / shard_count)
        new, old = (
            [example for example, is_new in windows[shard::shard_count] if is_new == expected]
            for expected in (True, False)
        )
        encoded_examples = list(
            chain(_encode_and_count(tagger, new, scale_progress(shard_progress, 0, 0.2)), encode_examples(tagger, old))
        )
        if with_crfsuite and shard == 0:
            _add_crfsuite_weights(tagger.weights, encoded_examples)
        run_adagrad(tagger.weights, encoded_examples, epoch_count, rng, scale_progress(shard_progress, 0.3, 1))


def _iter_labelled_batches(
    tagger: CrfTagger, examples: Sequence[TrainingExample]
) -> Iterator[tuple[Sequence[TrainingExample], TokenBatch, GoldLabels]]:
    texts = [example.text for example in examples]
    for batch in iter_batch_slices(texts):
        tokens = TokenBatch.from_texts(texts[batch], tagger.segmentation_overrides)
        yield examples[batch], tokens, GoldLabels.from_spans(tokens, [example.spans for example in examples[batch]])


def _split_examples(tagger: CrfTagger, tokens: TokenBatch, labels: GoldLabels) -> Iterator[EncodedExample]:
    features, gold_tags = build_feature_batch(tokens), labels.to_tag_indices(tokens, tagger.weights.tags)
    for index in range(len(tokens.texts)):
        rows = slice(*tokens.sentence_bounds[index : index + 2])
        lengths = features.lengths[index : index + 1]
        yield FeatureBatch(features.feature_rows[:, rows], features.is_space[rows], lengths), gold_tags[rows]


def encode_examples(tagger: CrfTagger, examples: Sequence[TrainingExample]) -> Iterator[EncodedExample]:
    """Yield the features and gold tags of `examples`, without changing `tagger`."""
    for _, tokens, labels in _iter_labelled_batches(tagger, examples):
        yield from _split_examples(tagger, tokens, labels)


def _encode_and_count(
    tagger: CrfTagger, examples: Sequence[TrainingExample], progress: ProgressCallback
) -> Iterator[EncodedExample]:
    """Yield encoded `examples`, adding their entities, word boundaries and abbreviations to `tagger`."""
    labelled_batches, done_count = [], 0
    for batch, tokens, labels in _iter_labelled_batches(tagger, examples):
        for update in iter_segmentation_updates(batch, tokens, tagger.segmentation_overrides, tagger.abbreviations):
            tagger.update_segmentation(*update)
        tagger.memory.count_labels(phrase_labels := labels.get_phrase_labels(tokens, len(tokens)))
        tagger.gazetteer_matcher.override_removals(phrase_labels, tagger.memory)
        labelled_batches.append((tokens, labels))
        yield from _split_examples(tagger, tokens, labels)
        done_count += len(batch)
        progress(done_count / len(examples))
    for tokens, labels in labelled_batches:
        tagger.memory.count_labels(labels.find_unlabelled_matches(tokens, tagger.memory, len(tokens)))


def run_adagrad(
    weights: CrfWeights,
    examples: Sequence[EncodedExample],
    epoch_count: int,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> None:
    """Update `weights` by `epoch_count` epochs of minibatch AdaGrad over `examples`."""
    batch_size = min(MAX_BATCH_SIZE, 1 + len(examples) // 100)
    for epoch in range(epoch_count):
        # A step takes as long as its longest sentence, so minibatches are bucketed by length.
        order = rng.permutation(len(examples)).tolist()
        buckets = (
            sorted(order[offset : offset + 8 * batch_size], key=lambda offset: len(examples[offset][1]))
            for offset in range(0, len(order), 8 * batch_size)
        )
        minibatches = [
            bucket[offset : offset + batch_size] for bucket in buckets for offset in range(0, len(bucket), batch_size)
        ]
        for step_number, batch_index in enumerate(rng.permutation(len(minibatches))):
            features, gold_tags = zip(*(examples[index] for index in minibatches[batch_index]), strict=True)
            joined = FeatureBatch(*(np.concatenate(column, -1) for column in zip(*features, strict=True)))
            weights.apply_gradient_step(joined, np.concatenate(gold_tags))
            progress((epoch + step_number / len(minibatches)) / epoch_count)


def _add_crfsuite_weights(weights: CrfWeights, examples: Sequence[EncodedExample]) -> None:
    """Fit the most frequent features by L-BFGS, on a bounded sample of `examples`, and add the result to `weights`."""
    import pycrfsuite

    trainer = pycrfsuite.Trainer("lbfgs", {"c2": 1.0, "max_iterations": CRFSUITE_ITERATIONS}, verbose=False)
    # Features and tags are passed as indices, since crfsuite's model dump cannot round-trip every string.
    for features, gold_tags in examples[:: 1 + sum(len(gold_tags) for _, gold_tags in examples) // CRFSUITE_MAX_TOKENS]:
        attributes = [list(map(str, token)) for token in features.feature_rows[CRFSUITE_FEATURES].T.tolist()]
        trainer.append(attributes, list(map(str, gold_tags.tolist())))
    crfsuite_tagger = pycrfsuite.Tagger()
    with create_model_path() as path:
        trainer.train(path)
        with crfsuite_tagger.open(path):
            fitted = crfsuite_tagger.info()
    rows = np.unique(np.array([int(row) for row, _ in fitted.state_features], np.intp))
    values, index_by_row = weights.emissions.get_rows(rows), {row: index for index, row in enumerate(rows.tolist())}
    for (row, tag), weight in fitted.state_features.items():
        values[index_by_row[int(row)], int(tag)] += CRFSUITE_WEIGHT * weight
    weights.emissions.set_rows(rows, values)
    for (tag, next_tag), weight in fitted.transitions.items():
        weights.transitions[int(tag), int(next_tag)] += CRFSUITE_WEIGHT * weight
