"""Transformer inference. Only jobs and commands run it: the server never imports PyTorch."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from webapp.errors import InvalidError
from webapp.learning.embeddings.subwords import (
    PRETRAINED_ADAPTER_PATH,
    QUANTIZATION_STEP,
    EncoderSpec,
    SentenceEmbeddings,
)

MAX_WINDOW_SUBWORDS = 256  # subwords
WINDOW_MARGIN = 24  # subwords at each end of a window that serve only as context
BATCH_SUBWORDS = 1024  # subwords
LAYER_FRACTION = 5 / 6  # the last layers specialise in the pretraining task
_INVISIBLE_CHARACTERS = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
# Ordinary text, from which the mean and deviation of the hidden states are estimated.
_CALIBRATION_TEXTS = (
    "เมื่อวันที่ 12 มกราคม นายสมชาย ใจงาม ผู้อำนวยการโรงเรียนบ้านดอยเมฆ อำเภอปัว จังหวัดน่าน พานักเรียน 40 คนไปดูงาน",
    "กระทรวงเกษตรและสหกรณ์คาดว่าราคาข้าวปีนี้จะสูงขึ้นร้อยละ 5 เพราะฝนมาช้า และจีนกับอินเดียส่งออกได้น้อยลง",
    "ร้านนี้อร่อยมาก แต่ต้องรอคิวนานหน่อย ใครจะไปแนะนำให้โทรจองก่อนนะคะ",
    "ดร.มะลิ ทองสุข จากมหาวิทยาลัยลำน้ำ (มลน.) กล่าวว่า ผลการศึกษายังต้องตรวจสอบอีกครั้งก่อนเสนอต่อที่ประชุม",
    "บริษัท Mekha Foods จำกัด เปิดโรงงานแห่งใหม่ริมแม่น้ำโขง ด้วยเงินลงทุนกว่า 300 ล้านบาท",
    "ทีมชาติไทยเสมอญี่ปุ่น 1-1 ในนัดสุดท้าย ทำให้แฟนบอลที่กรุงเทพฯ ออกมาฉลองกันทั้งคืน",
    "ตำรวจพบรถคันดังกล่าวจอดอยู่หน้าวัด แต่ไม่พบคนขับ จึงขอให้ผู้เห็นเหตุการณ์ติดต่อเจ้าหน้าที่",
    "ภาษาเป็นสิ่งที่เปลี่ยนแปลงอยู่เสมอ คำที่คนรุ่นหนึ่งใช้ทุกวันอาจไม่มีใครรู้จักในอีกร้อยปี",
)


def require_encoder_libraries() -> None:
    """Raise `InvalidError` with the install command if PyTorch or Transformers is missing."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise InvalidError(
            "The encoder needs PyTorch and Transformers. Stop Naam, run “%(command)s” in its directory, and start it "
            "again. If you installed Naam with pip, run “%(pip_command)s” instead.",
            command="uv run tasks.py install encoder",
            pip_command='pip install ".[encoder]"',
        )


def load_transformer(name: str, **options: Any) -> tuple[Any, Any]:
    """Return the tokenizer and the lower layers of the model `name`, downloading them only if they are not cached."""
    require_encoder_libraries()
    from transformers import AutoConfig, AutoModel, AutoTokenizer, logging

    def fetch(local: bool) -> tuple[Any, Any]:
        load_options = {"local_files_only": local, "trust_remote_code": False}
        config = AutoConfig.from_pretrained(name, **load_options)
        config.num_hidden_layers = round(config.num_hidden_layers * LAYER_FRACTION)
        network = AutoModel.from_pretrained(name, config=config, **load_options, **options)
        return AutoTokenizer.from_pretrained(name, padding_side="right", **load_options), network

    # Leaving layers out is deliberate, and Transformers would report each.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        return fetch(local=True)
    except Exception:
        try:
            return fetch(local=Path(name).is_dir())
        except Exception as error:  # each kind of bad model fails with a class of its own
            raise _create_load_error(name, error) from error


def _create_load_error(name: str, error: Exception) -> InvalidError:
    return InvalidError(
        "The encoder %(name)s could not be loaded: %(cause)s Give a folder that holds a text encoder such as "
        "XLM-RoBERTa or BERT, or its name on the Hugging Face hub. The first use of a name needs the internet.",
        name=name,
        cause=str(error).strip().partition("\n")[0],
    )


def hash_network(network: Any) -> str:
    """Hash the first rows of each weight matrix of `network`, in bfloat16 so that the load dtype does not matter."""
    digest = blake2b(digest_size=8)
    for name, weights in sorted(network.named_parameters()):
        if weights.ndim == 2 and "pooler" not in name:  # a checkpoint without a pooler gets a random one
            digest.update(weights.detach()[:8].bfloat16().float().numpy().tobytes())
    return digest.hexdigest()


def select_device_and_dtype() -> tuple[str, Any]:
    import torch

    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    # Four times faster where the processor has it, and far slower where it has not.
    # No 8-bit weights: they are 1.5 times as fast, but cost a point of F1.
    return "cpu", torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def _normalize_with_offsets(text: str) -> tuple[str, NDArray[np.intp]]:
    """Return `text` without invisible characters or doubled vowels, and each boundary's offset in the original."""
    normalized = text.replace("เเ", "แ\u200b")
    removed_offsets = [match.start() for match in _INVISIBLE_CHARACTERS.finditer(normalized)]
    return _INVISIBLE_CHARACTERS.sub("", normalized), np.delete(np.arange(len(text) + 1), removed_offsets)


class TransformerEncoder:
    """A frozen encoder. With `use_pretrained`, the adapter at `adapter_path` is merged if it fits these weights."""

    def __init__(self, name: str, *, use_pretrained: bool, adapter_path: Path = PRETRAINED_ADAPTER_PATH) -> None:
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self._tokenizer, self._network = load_transformer(name, dtype="float32")
        network_hash = hash_network(self._network)
        with np.load(adapter_path) as adapter:
            is_tuned = use_pretrained and str(adapter["fingerprint"]) == network_hash
            if is_tuned:
                network_hash += f"+{zlib.crc32(adapter_path.read_bytes()):x}"
                self._merge_adapter(adapter)
                self._mean, self._deviation = adapter["mean"], adapter["deviation"]
        self._network.to(*select_device_and_dtype())
        try:
            sample = np.concatenate([states for _, _, states in self.iter_hidden_states(_CALIBRATION_TEXTS)])
        except Exception as error:  # it loads, but is no text encoder with offsets
            raise _create_load_error(name, error) from error
        if not is_tuned:
            self._mean, self._deviation = sample.mean(0), sample.std(0) + 1e-6
        self.encoder_spec = EncoderSpec(name, network_hash, is_tuned, sample.shape[1])

    def _merge_adapter(self, adapter: Mapping[str, NDArray[np.floating]]) -> None:
        import torch

        for layer in (name.removesuffix(".up") for name in adapter if name.endswith(".up")):
            up, down = (torch.from_numpy(adapter[f"{layer}.{part}"]).float() for part in ("up", "down"))
            linear = self._network.get_submodule(layer)
            linear.weight.data = torch.addmm(linear.weight.data, up, down)

    def release_one_core(self) -> None:
        """Use one thread fewer, for a job that runs while users annotate."""
        import torch

        torch.set_num_threads(max(1, torch.get_num_threads() - 1))

    def encode(self, texts: Sequence[str]) -> list[SentenceEmbeddings | None]:
        """Return the embeddings of each of `texts`, or None for a text with no subwords."""
        normalized = [_normalize_with_offsets(text) for text in texts]
        windows: list[list[tuple[NDArray[np.intp], NDArray[np.int8]]]] = [[] for _ in texts]
        for index, ranges, states in self.iter_hidden_states([text for text, _ in normalized]):
            quantized = ((states - self._mean) / (self._deviation * QUANTIZATION_STEP)).round().clip(-127, 127)
            windows[index].append((normalized[index][1][ranges], quantized.astype(np.int8)))
        return [_concatenate_windows(parts) if parts else None for parts in windows]

    def iter_hidden_states(self, texts: Sequence[str]) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.float32]]]:
        """Yield (text index, subword ranges, raw hidden states) for each window of `texts`, in no particular order."""
        import torch

        if not texts:
            return
        max_length = min(
            MAX_WINDOW_SUBWORDS, self._tokenizer.model_max_length, self._network.config.max_position_embeddings - 2
        )
        margin = min(WINDOW_MARGIN, max_length // 8)
        tokenized = self._tokenizer(
            list(texts),
            truncation=True,
            max_length=max_length,
            stride=2 * margin,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_special_tokens_mask=True,
        )
        ids, text_indices = tokenized["input_ids"], [*tokenized["overflow_to_sample_mapping"], -1]
        pending = sorted(range(len(ids)), key=lambda window: len(ids[window]))
        while pending:
            batch_size = max(1, BATCH_SUBWORDS // max(1, len(ids[pending[-1]])))
            pending, batch = pending[:-batch_size], pending[-batch_size:]
            padded = self._tokenizer.pad({"input_ids": [ids[window] for window in batch]}, return_tensors="pt")
            with torch.inference_mode():
                output = self._network(**padded.to(self._network.device)).last_hidden_state.float().cpu().numpy()
            for window, states in zip(batch, output, strict=True):
                kept = np.flatnonzero(np.equal(tokenized["special_tokens_mask"][window], 0))
                has_previous, has_next = (text_indices[window + side] == text_indices[window] for side in (-1, 1))
                kept = kept[margin * has_previous : len(kept) - margin * has_next]
                if len(kept):
                    yield text_indices[window], np.array(tokenized["offset_mapping"][window])[kept], states[kept]


def _concatenate_windows(windows: list[tuple[NDArray[np.intp], NDArray[np.int8]]]) -> SentenceEmbeddings:
    ranges, states = zip(*sorted(windows, key=lambda window: int(window[0][0, 0])), strict=True)
    return SentenceEmbeddings(np.concatenate(ranges).astype(np.int32), np.concatenate(states))
