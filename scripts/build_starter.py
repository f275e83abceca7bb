"""Build the pretrained model, webapp/learning/starter.naam.

    python scripts/build_starter.py thainer/train.jsonl [--silver silver.jsonl]

The silver file is raw text labelled by a teacher model; see docs/models.md. The model holds hashes and no text.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np

from webapp.domain.progress import ignore_progress
from webapp.domain.spans import Span, filter_outermost
from webapp.learning import serialization
from webapp.learning.crf import training
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.crf.training import EncodedExample
from webapp.learning.crf.weight_table import FEATURE_ROW_COUNT
from webapp.learning.crf.weights import CrfWeights
from webapp.learning.examples import TrainingExample
from webapp.text.segmentation.words import SegmentationOverrides

RUN_COUNT, EPOCH_COUNT, SNAPSHOT_COUNT = 3, 2, 12
# Capping the AdaGrad accumulators keeps the learning rate high in a new project. The caps save a quarter of the
# corrections in a project with other boundary conventions, and cost none elsewhere.
MAX_EMISSION_ACCUMULATOR, MAX_TRANSITION_ACCUMULATOR = 15.0, 300.0
# The fractions of eligible gold and silver sentences to augment.
# This augmentation adds 8 points of LO F1; swapping entities between sentences adds nothing.
AUGMENTATION_RATES = 0.35, 0.1
_AGENT_LEFT_CONTEXT = re.compile("(^| |ของ|กับ|ให้|ว่า|และ|ทาง|โดย|หาก|เมื่อ|เพราะ|ซึ่ง|แต่|ระหว่าง|ระบุ|เผย)$")
_ALL_ROWS = np.arange(FEATURE_ROW_COUNT)
_AGENT_RIGHT_CONTEXT = re.compile(" ?[ก-ไ]")


def read_examples(path: Path) -> list[TrainingExample]:
    with path.open(encoding="utf-8") as lines:
        return [
            TrainingExample(
                line["text"],
                tuple(filter_outermost(Span(span["start"], span["end"], span["type"]) for span in line["spans"])),
            )
            for line in map(json.loads, lines)
        ]


def augment_metonymy(examples: list[TrainingExample], locations: list[str], rate: float) -> Iterator[TrainingExample]:
    """Yield copies of a `rate` of `examples`, with an agent of type O replaced by one of `locations`, as type LO."""
    rng = Random(0)
    for text, spans, *_ in examples:
        agents = [
            span
            for span in spans
            if span.type == "O"
            and _AGENT_LEFT_CONTEXT.search(text[: span.start])
            and _AGENT_RIGHT_CONTEXT.match(text, span.end)
            and not any(0 <= span.start - other.end <= 1 or 0 <= other.start - span.end <= 1 for other in spans)
        ]
        if agents and rng.random() < rate:
            agent, location = rng.choice(agents), rng.choice(locations)
            metonym, agent_index = Span(agent.start, agent.start + len(location), "LO"), spans.index(agent)
            following = (span.shift(metonym.end - agent.end) for span in spans[agent_index + 1 :])
            yield TrainingExample(
                text[: agent.start] + location + text[agent.end :], (*spans[:agent_index], metonym, *following)
            )


def train_weights(gold: list[EncodedExample], silver: list[EncodedExample], rng: np.random.Generator) -> CrfWeights:
    weights = CrfTagger().weights
    training.run_adagrad(weights, gold + silver, EPOCH_COUNT, rng, ignore_progress)
    # Gold sentences count twice in the last epoch, and the weights are averaged over it.
    # Averaging over the last epoch and over the runs saves 1% of corrections.
    last_epoch, total = 2 * gold + silver, np.zeros_like(weights.emissions.get_rows(_ALL_ROWS))
    for chunk in np.array_split(rng.permutation(len(last_epoch)), SNAPSHOT_COUNT):
        training.run_adagrad(weights, [last_epoch[index] for index in chunk], 1, rng, ignore_progress)
        total += weights.emissions.get_rows(_ALL_ROWS)
    weights.emissions.set_rows(_ALL_ROWS, total / SNAPSHOT_COUNT)
    return weights


def build_tagger(gold: list[TrainingExample], silver: list[TrainingExample]) -> CrfTagger:
    tagger, rng = CrfTagger(), np.random.default_rng(0)
    training.update_tagger(tagger, gold, epoch_count=0)  # records the mentions and text hashes
    tagger.segmentation_overrides, tagger.abbreviations = SegmentationOverrides(), {}  # these would contain corpus text
    locations = [text[span.start : span.end] for text, spans, *_ in gold for span in spans if span.type == "LO"]
    sources = zip((gold, silver), AUGMENTATION_RATES, strict=True) if locations else ()
    silver = silver + [example for examples, rate in sources for example in augment_metonymy(examples, locations, rate)]
    encoded_gold, encoded_silver = (list(training.encode_examples(tagger, examples)) for examples in (gold, silver))
    # F1 varies by a few tenths with the order of the examples, so several runs are averaged.
    runs = [train_weights(encoded_gold, encoded_silver, rng) for _ in range(RUN_COUNT)]
    weights = tagger.weights = runs[0]
    weights.emissions.set_rows(_ALL_ROWS, np.mean([run.emissions.get_rows(_ALL_ROWS) for run in runs], 0))
    weights.transitions = np.mean([run.transitions for run in runs], 0)
    np.minimum(weights.transition_accumulators, MAX_TRANSITION_ACCUMULATOR, out=weights.transition_accumulators)
    np.minimum(weights.emission_accumulators, MAX_EMISSION_ACCUMULATOR, out=weights.emission_accumulators)
    return tagger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gold", type=Path)
    parser.add_argument("--silver", type=Path)
    parser.add_argument("--output", type=Path, default=serialization.PRETRAINED_MODEL_PATH)
    options = parser.parse_args()
    gold = read_examples(options.gold)
    tagger = build_tagger(gold, read_examples(options.silver) if options.silver else [])
    example_hashes = json.dumps(sorted(map(serialization.hash_example, gold))).encode()
    serialization.save_tagger(tagger, options.output, extras={serialization.EXAMPLE_HASHES_MEMBER: example_hashes})
    print(f"{options.output}: {options.output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
