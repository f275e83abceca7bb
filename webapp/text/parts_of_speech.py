"""Part-of-speech tagging with PyThaiNLP's ORCHID tagger."""

from collections.abc import Sequence

from webapp.domain.spans import Range
from webapp.text.normalization import normalize_text

UNIVERSAL_TAGS = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())  # noqa: SIM905


def tag_parts_of_speech(text: str, words: Sequence[Range], *, universal: bool = False) -> list[str]:
    """Return one tag per word: ORCHID (`VACT`), or Universal Dependencies (`VERB`) if `universal` is set."""
    from pythainlp.tag import pos_tag

    # The tagger recognizes only U+0020 as whitespace, and fails on an empty token.
    tokens = [normalize_text(text[start:end]) or " " for start, end in words]
    return [tag for _, tag in pos_tag(tokens, engine="perceptron", corpus="orchid_ud" if universal else "orchid")]
