"""Tag raw text with the encoder, as training data for the pretrained model (distillation).

    python scripts/tag_silver.py TRAIN.jsonl TEXT... -o SILVER.jsonl --cache DIR [--characters N] [--weights FILE]

Each TEXT is a UTF-8 file, or a directory of them. The encoder is slow, so sentences are ordered by the CRF's
uncertainty, and any prefix of the output is usable. A second run reads the embeddings from the cache.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.learning.crf import training
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.crf.uncertainty import compute_utilities
from webapp.learning.embeddings.cache import EmbeddingCache
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER, PRETRAINED_ADAPTER_PATH
from webapp.learning.embeddings.transformer import TransformerEncoder
from webapp.text.segmentation import sentences
from webapp.text.segmentation.words import iter_batch_slices

MIN_SENTENCE_LENGTH = 20  # characters
SHINGLE_SIZE = 16  # characters
MIN_NOVELTY = 0.6  # a sentence with a lower fraction of unseen shingles is skipped as a near-duplicate
_BOILERPLATE = re.compile("^(?:รัฐบาลไทย-ข่าวทำเนียบรัฐบาล-|ที่มา : http.*)", re.MULTILINE)
_THAI_CHARACTER = re.compile("[ก-๎]")


def read_thai_sentences(paths: Sequence[Path]) -> list[str]:
    files = [file for path in paths for file in (sorted(path.rglob("*.txt")) if path.is_dir() else [path])]
    texts = (_BOILERPLATE.sub("", file.read_text("utf-8")) for file in files)
    unique_texts = {
        text[start:end]
        for text in texts
        for start, end in sentences.segment_sentences(text)
        if end - start >= MIN_SENTENCE_LENGTH
    }
    return sorted(
        (text for text in unique_texts if 2 * len(_THAI_CHARACTER.findall(text)) > len(text)),
        key=lambda text: (len(text), text),
    )


def select_informative_texts(tagger: CrfTagger, texts: list[str], character_budget: int) -> Iterator[str]:
    utilities = [utility for batch in iter_batch_slices(texts) for utility in compute_utilities(tagger, texts[batch])]
    seen: set[int] = set()
    for _, text in sorted(zip(utilities, texts, strict=True), reverse=True):
        normalized = re.sub(r"\d", "", text)  # datelines and daily reports differ only in their numbers
        shingles = {
            hash(normalized[start : start + SHINGLE_SIZE]) for start in range(max(1, len(normalized) - SHINGLE_SIZE))
        }
        if len(shingles - seen) >= MIN_NOVELTY * len(shingles):
            if (character_budget := character_budget - len(text)) < 0:
                return
            seen |= shingles
            yield text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("text", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    # Distillation adds 3 points of F1 with 2 million characters, and no more with 3.5 million.
    parser.add_argument("--characters", type=int, default=10**9)
    parser.add_argument("--weights", type=Path, default=PRETRAINED_ADAPTER_PATH, help="from tune_encoder.py")
    options = parser.parse_args()
    lines = map(orjson.loads, options.train.read_bytes().splitlines())
    teacher = training.train_tagger([Record(line["text"], [Span(**span) for span in line["spans"]]) for line in lines])
    texts = list(select_informative_texts(teacher, read_thai_sentences(options.text), options.characters))

    encoder = TransformerEncoder(DEFAULT_ENCODER, use_pretrained=True, adapter_path=options.weights)
    options.cache.mkdir(exist_ok=True)
    cache = EmbeddingCache(options.cache, encoder.encoder_spec)
    teacher.embedding_head = EmbeddingHead.create_initial(encoder.encoder_spec, cache, options.weights)
    with options.output.open("wb") as output:
        for batch in iter_batch_slices(texts):
            cache.add_missing(texts[batch], encoder.encode)
            for text, spans in zip(texts[batch], teacher.predict(texts[batch]), strict=True):
                line = {"text": text, "spans": [span.to_json() for span in spans], "status": "suggested"}
                output.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
            output.flush()


if __name__ == "__main__":
    main()
