"""The model file: a zip of NumPy arrays and JSON. Loading executes no code, and every member has a checksum.

Member names, JSON keys and the order of values in JSON arrays are part of the stored format.
"""

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from numpy.typing import NDArray

from webapp.errors import StorageError
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.entity_memory import EntityMemory, MemoryEntry
from webapp.learning.crf.features import HASH_BITS
from webapp.learning.crf.gazetteer_matcher import GazetteerMatcher
from webapp.learning.crf.tagger import CrfTagger, hash_sentence
from webapp.learning.crf.tags import TagSet
from webapp.learning.crf.weights import CrfWeights
from webapp.learning.embeddings.subwords import EncoderSpec
from webapp.learning.examples import TrainingExample
from webapp.text.segmentation.pieces import hash_text
from webapp.text.segmentation.words import SegmentationOverride

FORMAT_VERSION = (
    2  # increase it whenever the features or the lexicon change, and keep a reader for the previous version
)
PRETRAINED_MODEL_PATH = Path(__file__).with_name("starter.naam")
EXAMPLE_HASHES_MEMBER = "answers.json"  # only in the pretrained model

_QUANTIZATION_STEP = 1 / 64  # a quantised weight is a multiple of this
_BLOCK_ROW_COUNT = 1 << 15  # rows in one member, so that loading and saving need little more memory than the model


def save_tagger(
    tagger: CrfTagger, file: Path | BinaryIO, *, exact: bool = False, extras: Mapping[str, bytes] = {}
) -> None:
    """Write `tagger` to `file`, with `extras` as further members.

    Unless `exact` is set, weights are quantised, which makes the file a tenth of the size.
    """
    weights = tagger.weights
    metadata = {
        "format": FORMAT_VERSION,
        "types": tagger.types,
        "clock": tagger.memory.update_count,
        "memory": [[name, *entry] for name, entry in tagger.memory.entries.items()],
        "fixes": tagger.segmentation_overrides.cuts,
        "gazetteers": {
            list_name: sorted(entries) for list_name, entries in tagger.gazetteer_matcher.gazetteers.items()
        },
        "abbreviations": tagger.abbreviations,
        "encoder": tagger.embedding_head and list(tagger.embedding_head.encoder_spec),
    }
    arrays: dict[str, NDArray[Any]] = {
        "sparse_seen": weights.emission_accumulators
        if exact
        else np.round(2 * np.log2(weights.emission_accumulators)).astype(np.int8),
        "transitions": weights.transitions,
        "transitions_seen": weights.transition_accumulators,
        "taught": np.array(tagger.training_hashes, np.int64),
    }
    if tagger.embedding_head:
        arrays |= {"dense": tagger.embedding_head.weights, "dense_seen": tagger.embedding_head.accumulators}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED if exact else zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {"model.json": orjson.dumps(metadata), **extras}.items():
            archive.writestr(name, content)
        for name, array in chain(arrays.items(), _iter_weight_blocks(weights, exact=exact)):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array)


def _iter_weight_blocks(weights: CrfWeights, *, exact: bool) -> Iterator[tuple[str, NDArray[Any]]]:
    for start in range(0, 1 << HASH_BITS, _BLOCK_ROW_COUNT):
        block = weights.emissions.get_rows(np.arange(start, start + _BLOCK_ROW_COUNT))
        yield f"sparse{start}", block if exact else np.round(block / _QUANTIZATION_STEP).clip(-127, 127).astype(np.int8)


@contextmanager
def _open_archive(source: Path | bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            yield archive
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise StorageError("%(file)s is damaged, or is not a Naam model.", file=_describe_source(source)) from error


def _describe_source(source: Path | bytes) -> str:
    return "The model" if isinstance(source, bytes) else str(source)


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    # Reading the whole member verifies its checksum before NumPy parses it.
    array: NDArray[Any] = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
    return array


def read_extra_member(source: Path | bytes, name: str) -> bytes | None:
    """Return the member `name` of the model file `source`, or None if it has none."""
    with _open_archive(source) as archive:
        return archive.read(name) if name in archive.namelist() else None


def load_tagger(source: Path | bytes) -> CrfTagger:
    """Load the tagger in `source`, a model file's path or content, with the reader for its format version."""
    with _open_archive(source) as archive:
        metadata = orjson.loads(archive.read("model.json"))
        if (reader := _READER_BY_FORMAT.get(metadata["format"])) is None:
            raise StorageError(
                "%(file)s has model format %(format)r, and this release of Naam reads format %(supported)s. "
                "Upgrade Naam, or retrain the model.",
                file=_describe_source(source),
                format=metadata["format"],
                supported=", ".join(map(str, _READER_BY_FORMAT)),
            )
        return reader(archive, metadata)


def _read_format_2(archive: zipfile.ZipFile, metadata: dict[str, Any]) -> CrfTagger:
    weights = CrfWeights.create_zeros(TagSet(metadata["types"]))
    accumulators = _read_array(archive, "sparse_seen")
    exact = accumulators.dtype == np.float32
    weights.emission_accumulators[:] = accumulators if exact else np.exp2(accumulators / np.float32(2))
    for start in range(0, 1 << HASH_BITS, _BLOCK_ROW_COUNT):
        block = _read_array(archive, f"sparse{start}")
        weights.emissions.set_rows(
            slice(start, start + _BLOCK_ROW_COUNT), block if exact else block * np.float32(_QUANTIZATION_STEP)
        )
    weights.transitions[:] = _read_array(archive, "transitions")
    weights.transition_accumulators[:] = _read_array(archive, "transitions_seen")

    matcher = GazetteerMatcher({list_name: frozenset(entries) for list_name, entries in metadata["gazetteers"].items()})
    tagger = CrfTagger(
        weights,
        EntityMemory({phrase_hash: MemoryEntry(*entry) for phrase_hash, *entry in metadata["memory"]}),
        gazetteer_matcher=matcher,
    )
    tagger.memory.update_count = metadata["clock"]
    tagger.update_segmentation(
        (SegmentationOverride(text, tuple(offsets)) for text, offsets in metadata["fixes"].items()),
        metadata["abbreviations"],
    )
    tagger.training_hashes.frombytes(_read_array(archive, "taught").tobytes())
    if metadata["encoder"]:
        tagger.embedding_head = EmbeddingHead(
            EncoderSpec(*metadata["encoder"]), _read_array(archive, "dense"), _read_array(archive, "dense_seen")
        )
    return tagger


_READER_BY_FORMAT = {2: _read_format_2}


def load_pretrained_tagger() -> CrfTagger:
    """Load a new copy of the bundled pretrained tagger."""
    return load_tagger(PRETRAINED_MODEL_PATH)


@cache
def _load_pretraining_sentence_hashes() -> frozenset[int]:
    with _open_archive(PRETRAINED_MODEL_PATH) as archive:
        return frozenset(_read_array(archive, "taught").tolist())


def hash_example(example: TrainingExample) -> int:
    """Return a hash of the text of `example` together with all its labels."""
    return hash_text(orjson.dumps(example.to_json()).decode()) >> 16


@cache
def _load_pretraining_example_hashes() -> frozenset[int]:
    return frozenset(orjson.loads(read_extra_member(PRETRAINED_MODEL_PATH, EXAMPLE_HASHES_MEMBER) or b"[]"))


def exclude_pretraining_examples(examples: Iterable[TrainingExample]) -> list[TrainingExample]:
    """Return `examples` without those that the pretrained model saw with the same labels, which it would overfit."""
    return [example for example in examples if hash_example(example) not in _load_pretraining_example_hashes()]


def is_pretraining_sentence(text: str) -> bool:
    """Return whether `text` was in the pretrained model's gold data, so that evaluating on it would inflate scores."""
    return hash_sentence(text) in _load_pretraining_sentence_hashes()
