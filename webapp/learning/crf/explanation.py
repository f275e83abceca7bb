"""Explanations of why a tagger predicts a span."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from webapp.domain.spans import Span
from webapp.errors import N_
from webapp.learning.crf.entity_memory import OUTSIDE_LABEL
from webapp.learning.crf.features import FEATURE_GROUP_INDICES
from webapp.learning.crf.gazetteer_matcher import PINNED_LIST_PREFIX
from webapp.learning.crf.prediction import Prediction
from webapp.learning.crf.tagger import CrfTagger
from webapp.learning.crf.tags import expand_token_ranges, get_tag_index
from webapp.text.segmentation.pieces import hash_phrases

# One for each of `features.FEATURE_GROUPS`, in its order.
_FEATURE_GROUP_MESSAGES = {
    "own": N_("Its own words look like such a name."),
    "before": N_("It follows “%(before)s”."),
    "after": N_("“%(after)s” follows it."),
    "phrase": N_("It stands between spaces as such names do."),
    "lists": N_("It matches a list of known names."),
}
_MIN_EVIDENCE_FRACTION = 0.2  # of a feature group, in the total evidence for the span


class Explanation(NamedTuple):
    message: str  # to translate, with `%(name)s` slots
    values: dict[str, Any]


def explain_prediction(tagger: CrfTagger, prediction: Prediction, span: Span) -> list[Explanation]:
    """Return up to three explanations of `span`, strongest first. `prediction` must hold exactly one sentence."""
    from_matches = list(_explain_matches(tagger, prediction.tokens.texts[0][span.start : span.end], span.type))
    return from_matches + list(_explain_features(tagger, prediction, span))[: 3 - len(from_matches)]


def _explain_matches(tagger: CrfTagger, text: str, entity_type: str) -> Iterator[Explanation]:
    """Yield explanations from the gazetteers and the entity memory."""
    phrase_hash = int(hash_phrases([text])[0])
    if list_name := tagger.gazetteer_matcher.list_name_by_hash.get(phrase_hash):
        is_pinned = list_name.startswith(PINNED_LIST_PREFIX)
        yield Explanation(
            N_("Someone asked for it everywhere.") if is_pinned else N_("It is in this project's gazetteers."), {}
        )
    if (entry := tagger.memory.entries.get(phrase_hash)) and entity_type in entry.label_counts:
        counts = {
            "type": entity_type,
            "count": entry.label_counts[entity_type],
            "total": sum(entry.label_counts.values()),
        }
        if entry.corrected_label == entity_type != OUTSIDE_LABEL:
            yield Explanation(N_("It was last corrected to %(type)s."), counts)
        else:
            yield Explanation(N_("The model has seen it marked %(type)s: %(count)s of %(total)s."), counts)


def _explain_features(tagger: CrfTagger, prediction: Prediction, span: Span) -> Iterator[Explanation]:
    """Yield explanations from the feature groups that raise the tags of `span` most above the outside tag."""
    if span.type not in tagger.types:
        return
    first_row, last_row = prediction.get_token_rows(0, span.start, span.end)
    rows, _, positions = expand_token_ranges(np.array([first_row]), np.array([last_row + 1]))
    weights = tagger.weights.emissions.get_rows(prediction.tokens.features[:, rows])
    gains = weights[:, np.arange(len(rows)), get_tag_index(tagger.types.index(span.type), positions)] - weights[:, :, 0]
    evidence = np.bincount(FEATURE_GROUP_INDICES, gains.sum(1)).clip(0)
    text = prediction.tokens.texts[0]
    before, after = (
        [side[slice(*word)] for word in tagger.segment_words([side])[0]] for side in _split_context(text, span)
    )
    neighbours = {"before": before[-1] if before else "", "after": after[0] if after else ""}
    neighbours = {side: word if word[:1].isalnum() else "" for side, word in neighbours.items()}
    for group_index in (-evidence).argsort().tolist():
        group = list(_FEATURE_GROUP_MESSAGES)[group_index]
        if neighbours.get(group) != "" and evidence[group_index] > _MIN_EVIDENCE_FRACTION * evidence.sum():
            yield Explanation(_FEATURE_GROUP_MESSAGES[group], neighbours)


def _split_context(text: str, span: Span) -> tuple[str, str]:
    return text[: span.start].strip(), text[span.end :].strip()
