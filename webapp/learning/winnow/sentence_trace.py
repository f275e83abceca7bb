"""The intermediate results of Winnow's four steps for one sentence."""

from typing import NamedTuple

from webapp.domain.spans import Range, Suggestion
from webapp.learning.winnow.candidates import EntityCandidate
from webapp.learning.winnow.engine import WinnowEngine
from webapp.learning.winnow.trigram import TaggedSegmentation


class TracedWord(NamedTuple):
    text: str
    tag: str
    is_highlighted: bool  # an unknown string in step 1, the candidate in step 3


class TracedSegmentation(NamedTuple):
    log_probability: float
    words: list[TracedWord]


class TracedCandidate(NamedTuple):
    text: str
    retagged: list[TracedWord]  # the candidate, and the two words on each side that its collocations use
    score: float
    type: str | None
    is_selected: bool


class TracedGroup(NamedTuple):
    segmentation_number: int  # from 1
    is_unknown: bool
    core: str
    candidates: list[TracedCandidate]  # best first


class WinnowTrace(NamedTuple):
    text: str
    segmentations: list[TracedSegmentation]
    groups: list[TracedGroup]
    predictions: list[Suggestion]
    hints: list[Range]


def _trace_words(text: str, tagging: TaggedSegmentation) -> list[TracedWord]:
    return [
        TracedWord(text[word.start : word.end], tagging.model.tags[tag], not word.is_known)
        for word, tag in zip(tagging.words, tagging.tags, strict=True)
    ]


def _trace_context(text: str, text_range: Range, candidate: EntityCandidate) -> list[TracedWord]:
    tagging, first, stop = candidate
    ranges = [*(word[:2] for word in tagging.words[:first]), text_range, *(word[:2] for word in tagging.words[stop:])]
    tags = tagging.retag(first, stop)
    indices = range(max(first - 2, 0), min(first + 3, len(ranges)))
    return [
        TracedWord(text[slice(*ranges[index])], tagging.model.tags[tags[index]], index == first) for index in indices
    ]


def build_trace(engine: WinnowEngine, text: str) -> WinnowTrace:
    analysis = engine.analyse(text)
    candidate_set, scores, predictions = analysis
    selected_ranges = {(span.start, span.end) for span in predictions}
    candidates = {
        text_range: TracedCandidate(
            text[slice(*text_range)],
            _trace_context(text, text_range, candidate),
            scores[text_range],
            engine.predict_type(candidate),
            text_range in selected_ranges,
        )
        for text_range, candidate in candidate_set.candidates.items()
    }
    segmentations = [
        TracedSegmentation(segmentation.log_probability, _trace_words(text, tagging))
        for segmentation, tagging in zip(candidate_set.segmentations, candidate_set.taggings, strict=True)
    ]
    groups = [
        TracedGroup(
            candidate_set.taggings.index(group.tagging) + 1,
            group.is_unknown,
            text[slice(*group.core)],
            sorted((candidates[text_range] for text_range in group.candidates), key=lambda candidate: -candidate.score),
        )
        for group in candidate_set.groups
    ]
    return WinnowTrace(text, segmentations, groups, predictions, analysis.hints)
