"""On real models, which the first run downloads."""

import json

import numpy as np
import pytest

from webapp.domain.spans import Span
from webapp.errors import InvalidError
from webapp.learning.crf import head_training, training
from webapp.learning.crf.embedding_head import EmbeddingHead
from webapp.learning.crf.online_learning import ExampleChange, OnlineLearner
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.embeddings.subwords import DEFAULT_ENCODER
from webapp.learning.embeddings.transformer import MAX_WINDOW_SUBWORDS, TransformerEncoder
from webapp.learning.examples import TrainingExample

transformers = pytest.importorskip("transformers", reason="NO encoder extra, so the encoder is UNTESTED")

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def tuned_encoder():
    return TransformerEncoder(DEFAULT_ENCODER, use_pretrained=True)


def create_encoder_only_tagger(transformer: TransformerEncoder) -> CrfTagger:
    """Return a tagger whose CRF is untrained, so that every prediction comes from the embedding head."""
    return CrfTagger(embedding_head=EmbeddingHead.create_initial(transformer.encoder_spec, transformer.encode))


def predict_entities(tagger: CrfTagger, text):
    return [(text[span.start : span.end], span.type) for span in tagger.predict([text])[0]]


def create_example(text, name, entity_type) -> TrainingExample:
    return TrainingExample(text, (Span(text.index(name), text.index(name) + len(name), entity_type),))


def test_pretrained_weights_predict_invented_entities(tuned_encoder: TransformerEncoder):
    entities = predict_entities(
        create_encoder_only_tagger(tuned_encoder), "นางมะลิ ใจงาม อาจารย์มหาวิทยาลัยดอยเมฆ เดินทางไปจังหวัดน่านเมื่อวานนี้"
    )
    assert entities == [("นางมะลิ ใจงาม", "P"), ("มหาวิทยาลัยดอยเมฆ", "O"), ("จังหวัดน่าน", "L")]


def test_context_distinguishes_literal_from_metonymic_mention(tuned_encoder: TransformerEncoder):
    tagger = create_encoder_only_tagger(tuned_encoder)
    assert predict_entities(tagger, "เขาไปเที่ยวญี่ปุ่นเมื่อปีก่อน") == [("ญี่ปุ่น", "L")]
    assert predict_entities(tagger, "ญี่ปุ่นประกาศคว่ำบาตรและเรียกร้องให้หยุดยิงทันที") == [("ญี่ปุ่น", "LO")]


def test_windows_cover_each_subword_of_a_long_sentence_once(tuned_encoder: TransformerEncoder):
    text = "วันนี้ฝนตกหนัก รถติดมาก " * 80 + "เขาจึงกลับจังหวัดน่าน"
    (embeddings,) = tuned_encoder.encode([text])
    whole = transformers.AutoTokenizer.from_pretrained(DEFAULT_ENCODER)(text, return_offsets_mapping=True)
    assert len(embeddings.hidden_states) > 2 * MAX_WINDOW_SUBWORDS
    assert list(map(tuple, embeddings.subword_ranges.tolist())) == whole["offset_mapping"][1:-1]
    assert predict_entities(create_encoder_only_tagger(tuned_encoder), text) == [("จังหวัดน่าน", "L")]


def test_embeddings_ignore_invisible_characters_and_doubled_vowel(tuned_encoder: TransformerEncoder):
    (clean,), (typed,) = tuned_encoder.encode(["มะลิไปแพร่"]), tuned_encoder.encode(["\ufeffมะลิ\u200bไปเเพร่"])
    assert np.array_equal(clean.hidden_states, typed.hidden_states)
    assert (typed.subword_ranges.min(), typed.subword_ranges.max()) == (1, 13)


def test_blank_sentence_has_no_embeddings(tuned_encoder: TransformerEncoder):
    assert tuned_encoder.encode(["", "\u200b"]) == [None, None]
    assert tuned_encoder.encode([]) == []


@pytest.mark.parametrize("entity_type", ["O", "SHIP"])
def test_one_correction_overrules_the_encoder_and_an_undo_restores_it(tuned_encoder: TransformerEncoder, entity_type):
    learner, later = OnlineLearner(create_encoder_only_tagger(tuned_encoder)), "พรุ่งนี้เขาจะไปเชียงใหม่แต่เช้า"
    first = learner.tagger.embedding_head
    example = create_example("เรานั่งรถไปเชียงใหม่", "เชียงใหม่", entity_type)._replace(shown_spans=(Span(11, 20, "L"),))
    assert predict_entities(learner.tagger, later) == [("เชียงใหม่", "L")]
    learner.apply_change(ExampleChange(1, None, example))
    assert predict_entities(learner.tagger, later) == [("เชียงใหม่", entity_type)]
    assert learner.tagger.embedding_head is not first
    learner.apply_change(ExampleChange(1, example, None))
    assert learner.tagger.embedding_head is first


def test_encoder_without_pretrained_head_learns_from_examples(tuned_encoder: TransformerEncoder):
    base_encoder = TransformerEncoder(DEFAULT_ENCODER, use_pretrained=False)
    assert (
        not base_encoder.encoder_spec.is_tuned
        and base_encoder.encoder_spec.fingerprint != tuned_encoder.encoder_spec.fingerprint
    )
    tagger = create_encoder_only_tagger(base_encoder)
    assert not tagger.embedding_head.weights.any()
    templates = ["เขาไป{}เมื่อวาน", "ฝนตกหนักที่{}", "บ้านของเธออยู่{}", "รถออกจาก{}ตอนเช้า"]
    locations = ["ลำปาง", "ภูเก็ต", "ขอนแก่น", "ระยอง", "สงขลา"]
    examples = [
        create_example(template.format(location), location, "L") for template in templates for location in locations
    ]
    examples += [
        TrainingExample(template.format(word), ()) for template in templates for word in ("ตลาด", "ที่นั่น", "ทะเล")
    ]
    head_training.train_embedding_head(tagger, examples)
    assert predict_entities(tagger, "น้ำท่วมเชียงรายอีกแล้ว") == [("เชียงราย", "L")]
    assert predict_entities(tagger, "น้ำท่วมถนนอีกแล้ว") == []


def test_another_model_works_from_a_directory(tmp_path):
    for part in (transformers.AutoTokenizer, transformers.AutoModel):
        part.from_pretrained(SMALL_ENCODER).save_pretrained(tmp_path)
    local = TransformerEncoder(str(tmp_path), use_pretrained=True)
    assert local.encoder_spec == TransformerEncoder(SMALL_ENCODER, use_pretrained=True).encoder_spec._replace(
        name=str(tmp_path.resolve())
    )
    assert (local.encoder_spec.is_tuned, local.encoder_spec.hidden_size) == (False, 384)
    tagger, examples = (
        create_encoder_only_tagger(local),
        [create_example(f"we met in {city}", city, "L") for city in ("Oslo", "Lima", "Rome")],
    )
    training.update_tagger(tagger, examples)
    head_training.train_embedding_head(tagger, examples)
    assert predict_entities(tagger, "we met in Paris") == [("Paris", "L")]


def test_code_in_a_model_directory_is_never_run(tmp_path):
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config", "AutoModel": "mine.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config), "utf-8")
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()", "utf-8")
    with pytest.raises(InvalidError, match="could not be loaded"):
        TransformerEncoder(str(tmp_path), use_pretrained=False)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("directory", ["", "missing"])
def test_error_names_directory_without_model(tmp_path, directory):
    with pytest.raises(InvalidError, match="could not be loaded") as raised:
        TransformerEncoder(str(tmp_path / directory), use_pretrained=False)
    assert str(tmp_path) in str(raised.value)
