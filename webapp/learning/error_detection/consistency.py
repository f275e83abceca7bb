"""Rule-based error detection: inconsistent labels for one string, and titles outside a person's span."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import batched, pairwise
from math import log

from webapp.domain.records import Record
from webapp.domain.spans import Range, Span, collect_boundaries, filter_outermost
from webapp.errors import N_
from webapp.learning.error_detection.findings import CorpusReader, Finding, FindingReason
from webapp.text.normalization import normalize_text
from webapp.text.segmentation.words import segment_words_batch

NO_ENTITY = ""
CONTEXT_LENGTH = 6  # characters on each side
MAX_ENTITY_LENGTH = 80
MAX_TITLE_LENGTH = 30
BATCH_SIZE = 500
EXCLUDED_TITLE_SCORE = 3

INCONSISTENT_TYPE_MESSAGE = N_("In the same context, “%(name)s” is %(other)s elsewhere (%(count)s×).")
UNLABELLED_ELSEWHERE_MESSAGE = N_("In the same context, “%(name)s” is left unmarked elsewhere (%(count)s×).")
KNOWN_ENTITY_MESSAGE = N_("“%(name)s” is marked as a name %(count)s times in %(total)s.")
EXCLUDED_TITLE_MESSAGE = N_("The title “%(title)s” is left outside the name.")
# These reasons count occurrences in other sentences, so a change elsewhere in the corpus can falsify them.
CONTEXT_MESSAGES = (INCONSISTENT_TYPE_MESSAGE, UNLABELLED_ELSEWHERE_MESSAGE)
COUNT_MESSAGES = (*CONTEXT_MESSAGES, KNOWN_ENTITY_MESSAGE)

_normalize_cached = lru_cache(maxsize=50_000)(normalize_text)  # nearly every lookup is of a common word

MentionContext = tuple[str, str, str]  # normalised left context, mention and right context


def get_mention_context(text: str, start: int, end: int) -> MentionContext:
    left, right = text[max(start - CONTEXT_LENGTH, 0) : start], text[end : end + CONTEXT_LENGTH]
    return normalize_text(left), normalize_text(text[start:end]), normalize_text(right)


class LabelStatistics:
    """The label counts, over a whole corpus, of each string that is annotated as an entity at least once."""

    def __init__(self, corpus: CorpusReader) -> None:
        self._label_counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._context_counts: Counter[tuple[int, str]] = Counter()  # by the context's hash, to save memory
        for _, record in corpus():
            for span in filter_outermost(record.spans):
                self._add_occurrence(get_mention_context(record.text, span.start, span.end), span.type)
        self._prefixes = {
            mention[:n] for mention in self._label_counts for n in range(1, min(len(mention), MAX_ENTITY_LENGTH) + 1)
        }
        for _, record, boundaries in iter_with_boundaries(corpus):
            for start, end in self._find_unlabelled_mentions(record, boundaries):
                self._add_occurrence(get_mention_context(record.text, start, end), NO_ENTITY)

    def _add_occurrence(self, context: MentionContext, label: str) -> None:
        self._label_counts[context[1]][label] += 1
        self._context_counts[hash(context), label] += 1

    def _find_unlabelled_mentions(self, record: Record, boundaries: list[int]) -> Iterator[Range]:
        """Yield the longest matches of known entities that lie outside every span and on word `boundaries`."""
        text, match_end = record.text, 0
        labelled = {offset for span in record.spans for offset in range(span.start, span.end)}
        for index, start in enumerate(boundaries[:-1]):
            if start < match_end or _normalize_cached(text[start : boundaries[index + 1]]) not in self._prefixes:
                continue
            for word_start, end in pairwise(boundaries[index : index + MAX_ENTITY_LENGTH]):
                if word_start in labelled or (mention := _normalize_cached(text[start:end])) not in self._prefixes:
                    break
                if mention in self._label_counts and not text[word_start:end].isspace():
                    match_end = end
            if match_end > start:
                yield start, match_end

    def find_inconsistencies(self, sentence_id: int, record: Record, boundaries: list[int]) -> Iterator[Finding]:
        for span in filter_outermost(record.spans):
            yield from self._check_context_consistency(sentence_id, record.text, span)
        for start, end in self._find_unlabelled_mentions(record, boundaries):
            yield from self._check_context_consistency(sentence_id, record.text, Span(start, end, NO_ENTITY))
            yield from self._check_known_entity(sentence_id, record.text, start, end)

    def _check_context_consistency(self, sentence_id: int, text: str, span: Span) -> Iterator[Finding]:
        """Yield a finding if another label is at least as frequent as `span.type` for this mention and context."""
        context = get_mention_context(text, span.start, span.end)
        counts = {label: self._context_counts[hash(context), label] for label in self._label_counts[context[1]]}
        own_count = counts.pop(span.type)
        other = max(counts, key=counts.__getitem__, default=None)
        if other is not None and counts[other] >= own_count:
            message = INCONSISTENT_TYPE_MESSAGE if other else UNLABELLED_ELSEWHERE_MESSAGE
            marked, proposed = ((span._replace(type=label),) if label else () for label in (span.type, other))
            reason = FindingReason(
                message, {"name": text[span.start : span.end], "other": other, "count": counts[other]}
            )
            yield Finding(sentence_id, marked, proposed, (reason,), 1 + log(counts[other] / own_count))

    def _check_known_entity(self, sentence_id: int, text: str, start: int, end: int) -> Iterator[Finding]:
        """Yield a finding if the unlabelled `text[start:end]` is an entity in at least half of its occurrences."""
        label_counts = self._label_counts.get(normalize_text(text[start:end]), Counter())
        entity_count = label_counts.total() - label_counts[NO_ENTITY]
        if entity_count >= label_counts[NO_ENTITY]:
            label = next(label for label, _ in label_counts.most_common() if label)
            reason = FindingReason(
                KNOWN_ENTITY_MESSAGE, {"name": text[start:end], "count": entity_count, "total": label_counts.total()}
            )
            yield Finding(
                sentence_id, (), (Span(start, end, label),), (reason,), 1 + log(entity_count / label_counts[NO_ENTITY])
            )


def find_excluded_titles(
    sentence_id: int, record: Record, boundaries: list[int], titles: Collection[str]
) -> Iterator[Finding]:
    """Yield a finding for each person's span that follows one or more of the normalised `titles`."""
    text = record.text
    for span in filter_outermost(record.spans):
        if span.type != "P":
            continue
        min_start, start = max((other.end for other in record.spans if other.end <= span.start), default=0), span.start
        while title_starts := [
            offset
            for offset in boundaries
            if max(min_start, start - MAX_TITLE_LENGTH) <= offset < start
            and not text[offset].isspace()
            and normalize_text(text[offset:start]) in titles
        ]:
            start = title_starts[0]
        if start < span.start:
            reason = FindingReason(EXCLUDED_TITLE_MESSAGE, {"title": text[start : span.start].strip()})
            yield Finding(sentence_id, (span,), (span._replace(start=start),), (reason,), EXCLUDED_TITLE_SCORE)


def iter_with_boundaries(corpus: CorpusReader) -> Iterator[tuple[int, Record, list[int]]]:
    """Yield each sentence's id and record, with the sorted offsets of its word and span boundaries."""
    for batch in batched(corpus(), BATCH_SIZE, strict=False):
        for (sentence_id, record), words in zip(
            batch, segment_words_batch([record.text for _, record in batch]), strict=True
        ):
            yield sentence_id, record, sorted(collect_boundaries(words, record.spans))
