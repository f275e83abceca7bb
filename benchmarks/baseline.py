"""The baseline tagger: PyThaiNLP's ThaiNER features over newmm words, in sklearn-crfsuite."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from pythainlp.corpus import thai_stopwords
from pythainlp.tag import pos_tag
from pythainlp.tokenize import word_tokenize
from pythainlp.util import is_thai
from sklearn_crfsuite import CRF

from webapp.domain.records import Record
from webapp.domain.spans import Range, Suggestion, filter_outermost

type Features = list[dict[str, str | bool]]


def extract_features(tagged: Sequence[tuple[str, str]], index: int) -> dict[str, str | bool]:
    """Return ThaiNER's features of the word at `index`. PyThaiNLP has no public function for them."""
    features: dict[str, str | bool] = {}
    for offset in (0, -1, 1):
        if not 0 <= index + offset < len(tagged):
            features["BOS" if offset < 0 else "EOS"] = True
            continue
        word, tag = tagged[index + offset]
        features |= {
            f"{offset}:word": word,
            f"{offset}:tag": tag,
            f"{offset}:is_stopword": word in thai_stopwords(),
            f"{offset}:is_thai": is_thai(word),
            f"{offset}:is_space": word.isspace(),
            f"{offset}:is_digit": word.isdigit(),
        }
    word = tagged[index][0]
    if word.isdigit() and len(word) == 5:
        features["is_postcode"] = True
    return features


def featurize_text(text: str) -> tuple[list[Range], Features]:
    words = word_tokenize(text, engine="newmm")
    tagged = pos_tag(words, engine="perceptron", corpus="orchid_ud")
    ranges = list(pairwise(accumulate(map(len, words), initial=0)))
    return ranges, [extract_features(tagged, index) for index in range(len(words))]


def encode_example(record: Record) -> tuple[Features, list[str]]:
    """Return the features and BIO tags of `record`. A word takes the tag of any entity that overlaps it."""
    words, features = featurize_text(record.text)
    tags = ["O"] * len(words)
    for span in filter_outermost(record.spans):
        indices = [index for index, (start, end) in enumerate(words) if start < span.end and span.start < end]
        for index in indices:
            tags[index] = f"{'B' if index == indices[0] else 'I'}-{span.type}"
    return features, tags


class BaselineTagger:
    def __init__(self, examples: Sequence[tuple[Features, list[str]]]) -> None:
        self.crf = CRF(algorithm="lbfgs", c1=0.1, c2=0.1, max_iterations=100)
        self.crf.fit(*zip(*examples, strict=True))

    def predict(self, texts: Sequence[str]) -> list[list[Suggestion]]:
        return [self._predict_sentence(*featurize_text(text)) for text in texts]

    def _predict_sentence(self, words: list[Range], features: Features) -> list[Suggestion]:
        suggestions: list[Suggestion] = []
        for (start, end), tag in zip(words, self.crf.predict_single(features), strict=True):
            if tag.startswith("I-") and suggestions and (suggestions[-1].end, suggestions[-1].type) == (start, tag[2:]):
                suggestions[-1] = suggestions[-1]._replace(end=end)
            elif tag != "O":
                suggestions.append(Suggestion(start, end, tag[2:], 1.0))
        return suggestions
