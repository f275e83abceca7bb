"""Names and orders that stored models depend on. A change to one needs a new format version and a migration."""

import io
import json
import zipfile
from hashlib import sha256

import numpy as np
import pytest

from webapp.domain.spans import Span
from webapp.errors import StorageError
from webapp.learning import serialization
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.features import FEATURE_NAMES
from webapp.learning.crf.gazetteer_matcher import GazetteerMatcher
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.crf.tokens import TokenBatch
from webapp.learning.embeddings.subwords import EncoderSpec
from webapp.learning.examples import TrainingExample
from webapp.services.models.model_versions import TrainingConfig
from webapp.text.segmentation.words import SegmentationOverride, SegmentationOverrides


def test_feature_names_are_stable():
    assert sha256(";".join(FEATURE_NAMES).encode()).hexdigest()[:16] == "5d9af08f91b0d385"


def test_feature_hashes_are_stable():
    tokens = TokenBatch.from_texts(
        ["นายเมฆ ใจงาม อธิบดีกรมป่าไม้ ไปจังหวัดน่าน 12 วัน กับ Mekha Foods (มลน.)"], SegmentationOverrides()
    )
    assert sha256(tokens.features.astype("<i4").tobytes()).hexdigest()[:16] == "c22dcf88a2febbea"


def test_model_file_member_names_and_metadata_are_stable():
    tagger = CrfTagger()
    tagger.memory.count_labels([(7, "P")])
    tagger.memory.record_correction(7, "P")
    tagger.update_segmentation([SegmentationOverride("ตากลม", (3,))], {"มลน.": True})
    tagger.gazetteer_matcher = GazetteerMatcher({"places": frozenset({"ดอยเมฆ"})})
    tagger.embedding_head = EmbeddingHead(
        EncoderSpec("name", "0123", False, 4), np.zeros((5, 6, 1), np.float32), np.ones(5, np.float32)
    )
    serialization.save_tagger(tagger, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        metadata, member_names = json.loads(archive.read("model.json")), set(archive.namelist())
    assert metadata == {
        "format": 2,
        "types": ["P", "O", "L", "LO", "OL"],
        "clock": 0,
        "memory": [[7, {"P": 1}, "P", 0, 0]],
        "fixes": {"ตากลม": [3]},
        "gazetteers": {"places": ["ดอยเมฆ"]},
        "abbreviations": {"มลน.": True},
        "encoder": ["name", "0123", False, 4],
    }
    array_names = ["sparse_seen", "transitions", "transitions_seen", "taught", "dense", "dense_seen"]
    array_names += [f"sparse{start}" for start in range(0, 2**19, 2**15)]
    assert member_names == {"model.json", *(f"{name}.npy" for name in array_names)}


@pytest.mark.parametrize("format_version", [0, 99, "2"])
def test_load_refuses_unknown_format_version(format_version):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("model.json", json.dumps({"format": format_version}))
    with pytest.raises(StorageError, match=f"has model format {format_version!r}, and this release of Naam reads"):
        serialization.load_tagger(file.getvalue())


def test_training_example_json_is_stable():
    example = TrainingExample("มะลิไป", (Span(0, 4, "P"),), (0, 4, 6), ((4, 6),), (Span(0, 2, "L"),))
    stored = ["มะลิไป", [[0, 4, "P"]], [0, 4, 6], [[4, 6]], [[0, 2, "L"]]]
    assert json.loads(json.dumps(example.to_json())) == stored
    assert TrainingExample.from_json(stored) == example


def test_training_config_json_keys_are_stable():
    config, stored = TrainingConfig(False, "winnow", "name"), {"starter": False, "engine": "winnow", "encoder": "name"}
    assert config.to_json() == stored
    assert TrainingConfig.from_json(stored) == config
