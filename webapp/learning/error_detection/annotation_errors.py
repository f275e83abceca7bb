"""Combines model-based and rule-based evidence into one list of likely annotation errors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.domain.scheme import METONYM_TYPES, METONYMY_FLIP
from webapp.domain.spans import spans_overlap
from webapp.learning.error_detection import consistency, disagreement
from webapp.learning.error_detection.findings import CorpusReader, Finding
from webapp.text.normalization import normalize_text

MIN_SCORE = 1.0
FALSE_NEGATIVE_WEIGHT = 0.4


def find_annotation_errors(
    corpus: CorpusReader, titles: Iterable[str], *, use_pretrained: bool, progress: ProgressCallback = ignore_progress
) -> Iterator[Finding]:
    """Yield the likely errors in `corpus`. `use_pretrained` applies to the cross-validated models."""
    model_findings = disagreement.find_disagreements(
        corpus, use_pretrained=use_pretrained, progress=scale_progress(progress, 0, 0.85)
    )
    return combine_evidence(corpus, titles, model_findings, scale_progress(progress, 0.85, 1))


def combine_evidence(
    corpus: CorpusReader, titles: Iterable[str], model_findings: Iterable[Finding], progress: ProgressCallback
) -> Iterator[Finding]:
    """Merge `model_findings` with the rules' findings, and yield those of at least `MIN_SCORE` in corpus order."""
    by_sentence: dict[int, list[Finding]] = defaultdict(list)
    for finding in model_findings:
        by_sentence[finding.sentence_id].append(finding._replace(score=finding.score * _get_model_weight(finding)))

    def read_cancellably() -> Iterator[tuple[int, Record]]:
        for sentence in corpus():
            progress(0)
            yield sentence

    statistics, title_keys = consistency.LabelStatistics(read_cancellably), frozenset(map(normalize_text, titles))
    for sentence_id, record, boundaries in consistency.iter_with_boundaries(read_cancellably):
        evidence = chain(
            by_sentence.pop(sentence_id, ()),
            statistics.find_inconsistencies(sentence_id, record, boundaries),
            consistency.find_excluded_titles(sentence_id, record, boundaries, title_keys),
        )
        yield from (finding for finding in _merge_findings(evidence) if finding.score >= MIN_SCORE)


def _get_model_weight(finding: Finding) -> float:
    """Return the weight of a model's finding: lower if it removes an entity or a metonym, as models miss many."""
    literal = [span._replace(type=METONYMY_FLIP[span.type]) for span in finding.marked if span.type in METONYM_TYPES]
    return FALSE_NEGATIVE_WEIGHT if not finding.proposed or list(finding.proposed) == literal else 1


def _merge_findings(evidence: Iterable[Finding]) -> list[Finding]:
    """Sum the scores of identical corrections, then keep the highest-scoring of those that overlap."""
    by_correction: dict[tuple[object, ...], Finding] = {}
    for finding in sorted(evidence, key=lambda finding: -finding.score):
        marked, proposed = (
            tuple(span.without_details() for span in side) for side in (finding.marked, finding.proposed)
        )
        merged = by_correction.get((marked, proposed), Finding(finding.sentence_id, marked, proposed, ()))
        by_correction[marked, proposed] = merged._replace(
            reasons=merged.reasons + finding.reasons, score=merged.score + finding.score
        )
    kept: list[Finding] = []
    for finding in sorted(by_correction.values(), key=lambda finding: -finding.score):
        if not any(spans_overlap(a, b) for other in kept for a in other.spans for b in finding.spans):
            kept.append(finding)
    return kept
