"""Build the encoder's pretrained weights: a low-rank adapter for XLM-RoBERTa, and a tagging layer on top of it.

    python scripts/tune_encoder.py TRAIN.jsonl [--held-out-checkpoint FILE]

It fine-tunes on nine tenths of the sentences, then for one short epoch that includes the held-out tenth.
"""

import argparse
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson
import torch
from torch import nn

from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES, METONYM_TYPES, to_referent_type
from webapp.domain.spans import Span
from webapp.learning.crf.tags import TagSet, expand_token_ranges, get_tag_index
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.embeddings import transformer
from webapp.learning.embeddings.subwords import (
    DEFAULT_ENCODER,
    PRETRAINED_ADAPTER_PATH,
    QUANTIZATION_STEP,
    SubwordAlignment,
    align_subwords,
)
from webapp.text.segmentation.words import SegmentationOverrides, split_words_at

LORA_RANK, EPOCH_COUNT, LEARNING_RATE, FINAL_LEARNING_RATE = 32, 3, 7e-4, 2e-4
BATCH_SIZE = 380  # subwords
SWAP_RATE, MASK_RATE = 0.2, 0.04  # fractions of mentions and of subwords; both force the model to use context
TAGS = TagSet(ENTITY_TYPES)


class LoraLinear(nn.Module):
    """A frozen linear layer plus a trainable low-rank update (LoRA)."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter((torch.rand(LORA_RANK, base.in_features) * 2 - 1) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, LORA_RANK))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        flat = states.flatten(0, -2)
        output = self.base(flat).addmm_(flat @ self.down.to(flat.dtype).T, self.up.to(flat.dtype).T)
        return output.unflatten(0, states.shape[:-1])


def build_factor_matrix() -> torch.Tensor:
    """Return the factor-by-tag indicator matrix. A tag's weights sum its factors', so `LO` shares with `L` and `O`."""
    tags = [("O", ""), *((position, entity_type) for entity_type in ENTITY_TYPES for position in "BIES")]
    factors_by_tag = [
        {
            ("tag", position, entity_type),
            ("place", position),
            ("type", entity_type),
            ("form", entity_type[:1]),
            ("referent", to_referent_type(entity_type)),
        }
        | {("literal", entity_type in METONYM_TYPES, bool(entity_type))}
        for position, entity_type in tags
    ]
    return torch.tensor(
        [
            [float(factor in tag_factors) for tag_factors in factors_by_tag]
            for factor in sorted(set().union(*factors_by_tag), key=str)
        ]
    )


class TeacherModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # On a CPU, eager attention has the faster backward pass.
        _, dtype = transformer.select_device_and_dtype()
        self.tokenizer, network = transformer.load_transformer(
            DEFAULT_ENCODER, dtype=dtype, attn_implementation="eager"
        )
        self.fingerprint = transformer.hash_network(network)
        network.pooler = None
        self.network = network.requires_grad_(False)
        for module_name, layer in list(network.named_modules()):
            if isinstance(layer, nn.Linear):
                network.set_submodule(module_name, LoraLinear(layer))
        self.factors = build_factor_matrix()
        self.shared = nn.Parameter(torch.zeros(network.config.hidden_size, 1, len(self.factors)))
        self.by_alignment = nn.Parameter(
            torch.zeros(network.config.hidden_size, len(SubwordAlignment), len(self.factors))
        )
        self.trainable = [weights for weights in self.parameters() if weights.requires_grad]
        self.optimizer = torch.optim.AdamW(self.trainable, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    def compute_head(self) -> torch.Tensor:
        return 0.2 * (self.shared + self.by_alignment) @ self.factors

    def compute_loss(self, batch: Sequence[Record]) -> torch.Tensor:
        encoding = self.tokenizer(
            [record.text for record in batch],
            padding=True,
            truncation=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        ids, mask = encoding["input_ids"], encoding["attention_mask"]
        is_regular = ~torch.isin(ids, torch.tensor(self.tokenizer.all_special_ids))
        ids = ids.masked_fill((torch.rand(ids.shape) < MASK_RATE) & is_regular, self.tokenizer.mask_token_id)
        states = nn.functional.dropout(self.network(ids, attention_mask=mask).last_hidden_state.float(), 0.1)
        scores = (states @ self.compute_head().flatten(1)).view(len(batch), -1, TAGS.size)
        loss = torch.zeros(())
        for record, logits, subwords, count in zip(batch, scores, encoding["offset_mapping"], mask.sum(1), strict=True):
            starts, ends = np.array(record.words).T
            aligned_rows = align_subwords(subwords[1 : count - 1].numpy(), starts, ends) + len(
                SubwordAlignment
            )  # skips the BOS token
            gold = torch.from_numpy(encode_gold_tags(record.spans, starts))
            loss += nn.functional.cross_entropy(
                logits[aligned_rows].sum(0), gold, reduction="sum", label_smoothing=0.002
            )
        return loss / 400

    def fit(self, records: Sequence[Record], learning_rate: float, epoch_count: int, rng: random.Random) -> None:
        batches = [
            batch for _ in range(epoch_count) for batch in self.create_batches(augment_records(records, rng), rng)
        ]
        for step, batch in enumerate(batches, 1):
            self.optimizer.param_groups[0]["lr"] = learning_rate * min(
                step / 60, 1, 1.3 * (1 - step / (len(batches) + 1))
            )
            self.compute_loss(batch).backward()
            nn.utils.clip_grad_norm_(self.trainable, 1.0)
            self.optimizer.step()
            self.optimizer.zero_grad()
            print(f"step {step} of {len(batches)}", end="\r", file=sys.stderr)

    def create_batches(self, records: list[Record], rng: random.Random) -> list[list[Record]]:
        """Return shuffled batches of records of similar length, which minimizes padding."""
        lengths = map(len, self.tokenizer([record.text for record in records])["input_ids"])
        batches: list[list[Record]] = [[]]
        for length, record in sorted(zip(lengths, records, strict=True), key=lambda pair: pair[0] + 2 * rng.random()):
            if batches[-1] and length * (len(batches[-1]) + 1) > BATCH_SIZE:
                batches.append([])
            batches[-1].append(record)
        rng.shuffle(batches)
        return batches

    def save(self, path: Path, texts: Sequence[str]) -> None:
        """Write the weights to `path`, with the head rescaled for hidden states standardized on `texts`."""
        width = self.network.config.hidden_size
        parameters = self.network.named_parameters()
        arrays = {key: weights.detach().half().numpy() for key, weights in parameters if weights.requires_grad}
        arrays |= {"fingerprint": np.array(self.fingerprint), "mean": np.zeros(width), "deviation": np.ones(width)}
        np.savez(path, **arrays)
        merged = transformer.TransformerEncoder(DEFAULT_ENCODER, use_pretrained=True, adapter_path=path)
        states = np.concatenate([states for _, _, states in merged.iter_hidden_states(texts)])
        mean = states.mean(0)
        # Wide enough that a rare tag's strong signal is not clipped.
        deviation = np.maximum(states.std(0), np.abs(states - mean).max(0) / (127 * QUANTIZATION_STEP))
        head = self.compute_head().detach().numpy()
        head = np.concatenate([head * deviation[:, None, None], np.tensordot(mean, head, 1)[None]])
        np.savez_compressed(path, **arrays | {"mean": mean, "deviation": deviation, "head": head})


def encode_gold_tags(spans: Sequence[Span], starts: np.ndarray) -> np.ndarray:
    gold = np.zeros(len(starts), np.int64)
    rows, span_indices, position = expand_token_ranges(
        *starts.searchsorted(np.array([span[:2] for span in spans]).reshape(-1, 2).T)
    )
    gold[rows] = get_tag_index(
        np.array([ENTITY_TYPES.index(span.type) for span in spans], np.intp)[span_indices], position
    )
    return gold


def augment_records(records: Sequence[Record], rng: random.Random) -> list[Record]:
    """Return one epoch's tokenized records: negatives undersampled, metonyms oversampled, some mentions swapped."""
    mentions = {
        entity_type: [
            record.text[span.start : span.end]
            for record in records
            for span in record.spans
            if span.type == entity_type
        ]
        for entity_type in ENTITY_TYPES
    }
    sampled = [record for record in records if record.spans or rng.random() < 0.6]
    sampled += [record for record in records if any(span.type in METONYM_TYPES for span in record.spans)]
    augmented = []
    for record in sampled:
        text, spans, offset = "", [], 0
        for span in record.spans:
            text += record.text[offset : span.start]
            mention = (
                rng.choice(mentions[span.type]) if rng.random() < SWAP_RATE else record.text[span.start : span.end]
            )
            spans.append(Span(len(text), len(text) + len(mention), span.type))
            text, offset = text + mention, span.end
        augmented.append(Record(text + record.text[offset:], spans))
    for record, token_ranges in zip(
        augmented,
        TokenBatch.from_texts([record.text for record in augmented], SegmentationOverrides()).get_token_ranges(),
        strict=True,
    ):
        record.words = split_words_at(token_ranges, [boundary for span in record.spans for boundary in span[:2]])
    return augmented


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("--held-out-checkpoint", type=Path, help="also save the weights before the last epoch")
    options = parser.parse_args()
    lines = map(orjson.loads, options.train.read_bytes().splitlines())
    records = [Record(line["text"], [Span(**span) for span in line["spans"]]) for line in lines]
    held_out = [record for index, record in enumerate(records) if index // 50 % 10 == 5]
    train = [record for index, record in enumerate(records) if index // 50 % 10 != 5]
    sample = [record.text for record in train[::10]]

    torch.manual_seed(0)
    rng, teacher = random.Random(0), TeacherModel()
    teacher.fit(train, LEARNING_RATE, EPOCH_COUNT, rng)
    if options.held_out_checkpoint:
        teacher.save(options.held_out_checkpoint, sample)
    teacher.fit(2 * held_out + rng.sample(train, 2 * len(held_out)), FINAL_LEARNING_RATE, 1, rng)
    teacher.save(PRETRAINED_ADAPTER_PATH, sample)


if __name__ == "__main__":
    main()
