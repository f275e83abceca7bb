"""The keyword-in-context (KWIC) concordance of a string or of entity mentions."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from webapp.db.database import Connection
from webapp.db.queries.concordance import CandidateFilter, ConcordanceSentence, find_sentence, iter_candidates
from webapp.db.queries.revision_log import make_entity_key
from webapp.domain.sentence_filter import NOT_EXCLUDED, SentenceFilter
from webapp.domain.spans import Range, Span, validate_range
from webapp.errors import NotFoundError
from webapp.services.projects.context import ProjectContext
from webapp.services.search.concordance_lines import (
    CROSSING_FACET,
    ConcordanceLine,
    are_whole_words,
    filter_by_pos_tag,
    get_context_words,
    get_surrounding_words,
)
from webapp.text.collation import make_collation_key
from webapp.text.normalization import normalize_text
from webapp.text.substring_search import find_matches

# A result is returned in parts of about this many lines, which bounds a request's work. POS tagging is slower.
RESULT_PART_SIZE, POS_RESULT_PART_SIZE = 10_000, 2500


class MatchMode(StrEnum):
    ANYWHERE = "anywhere"
    WHOLE_WORDS = "words"
    WHOLE_MENTION = "name"
    UNTAGGED = "untagged"


class SortOrder(StrEnum):
    CORPUS = "corpus"
    LEFT = "left"
    KEYWORD = "keyword"
    RIGHT = "right"


@dataclass(frozen=True)
class ConcordanceQuery:
    """Selects each occurrence of `text` and each mention with it as canonical form; with no `text`, each mention."""

    text: str = ""
    match: MatchMode = MatchMode.ANYWHERE
    name: str = ""  # the entity's name: a mention's canonical form if it has one, else its text
    entity_type: str = ""
    detail: str = ""  # a field of `Span` that the mention must have set
    detail_text: str = ""  # a substring of that field, or of any text field if `detail` is empty
    word_before: str = ""
    word_after: str = ""
    tag_before: str = ""  # a Universal Dependencies POS tag
    tag_after: str = ""
    selection: SentenceFilter = NOT_EXCLUDED
    cursor: int = 0  # the `next_cursor` of the previous part
    facet: str = ""  # keeps the part's lines with this `ConcordanceLine.facet`, so it matches the part's counts

    @cached_property
    def normalized_text(self) -> str:
        return normalize_text(self.text)

    @cached_property
    def requires_mention(self) -> bool:
        return bool(self.name or self.entity_type or self.detail or self.detail_text or not self.normalized_text)

    @property
    def detail_fields(self) -> tuple[str, ...]:
        return (self.detail,) if self.detail else ("note", "canonical", "metonymy")

    def matches_mention(self, text: str, span: Span) -> bool:
        if self.entity_type not in ("", span.type) or (self.detail and not getattr(span, self.detail)):
            return False
        if self.name and make_entity_key(span.canonical or text[span.start : span.end]) != make_entity_key(self.name):
            return False
        values = (normalize_text(str(getattr(span, detail))) for detail in self.detail_fields)
        return not self.detail_text or any(normalize_text(self.detail_text) in value for value in values)

    def to_candidate_filter(self) -> CandidateFilter:
        return CandidateFilter(
            selection=replace(self.selection, statuses=self.selection.statuses or NOT_EXCLUDED.statuses),
            keyword=self.text if self.normalized_text else "",
            context_words=[word for word in (self.word_before, self.word_after) if normalize_text(word)],
            requires_mention=self.requires_mention,
            entity_name=self.name,
            entity_type=self.entity_type,
            detail_fields=self.detail_fields if self.detail or self.detail_text else (),
            after_id=self.cursor,
        )


@dataclass(frozen=True, slots=True)
class ConcordanceResult:
    lines: list[ConcordanceLine] = field(default_factory=list)
    next_cursor: int | None = None  # None in the last part

    @property
    def by_type(self) -> Counter[str]:
        """The line count by entity type, with untagged lines under the empty string and crossing lines omitted."""
        return Counter(line.mention.type if line.mention else "" for line in self.lines if line.facet != CROSSING_FACET)

    @property
    def crossing_count(self) -> int:
        return sum(line.facet == CROSSING_FACET for line in self.lines)


def _iter_overlaps(matches: Iterable[Range], spans: Iterable[Span]) -> Iterator[tuple[Range, list[Span]]]:
    """Yield each of `matches`, which must ascend, with the `spans` that overlap it, in one pass over both."""
    pending = deque(sorted(spans, key=lambda span: span.start))
    overlapping: list[Span] = []
    for start, end in matches:
        while pending and pending[0].start < end:
            overlapping.append(pending.popleft())
        overlapping = [span for span in overlapping if span.end > start]
        yield (start, end), overlapping.copy()


def _iter_mention_lines(
    sentence: ConcordanceSentence, spans: Iterable[Span], query: ConcordanceQuery
) -> Iterator[ConcordanceLine]:
    return (
        ConcordanceLine(sentence, span.start, span.end, span)
        for span in spans
        if query.matches_mention(sentence.text, span)
    )


def _iter_lines(sentence: ConcordanceSentence, query: ConcordanceQuery) -> Iterator[ConcordanceLine]:
    text, keyword = sentence.text, query.normalized_text
    if not keyword:
        yield from _iter_mention_lines(sentence, sentence.spans, query)
        return
    untagged_only, whole_mention = query.match == MatchMode.UNTAGGED, query.match == MatchMode.WHOLE_MENTION
    # The mentions that have the keyword as canonical form and are spelled differently.
    variants = [
        span
        for span in sentence.spans
        if span.canonical
        and normalize_text(span.canonical) == keyword != normalize_text(text[span.start : span.end])
        and not untagged_only
    ]
    yield from _iter_mention_lines(sentence, variants, query)
    variant_set = set(variants)
    for (start, end), overlapping in _iter_overlaps(find_matches(text, query.text), sentence.spans):
        enclosing = [span for span in overlapping if span.start <= start and end <= span.end]
        if not variant_set.isdisjoint(enclosing) or (untagged_only and overlapping):
            continue
        if whole_mention:
            enclosing = [span for span in enclosing if normalize_text(text[span.start : span.end]) == keyword]
        if query.requires_mention:
            enclosing = [span for span in enclosing if query.matches_mention(text, span)]
        if enclosing or not (query.requires_mention or whole_mention):
            yield ConcordanceLine(sentence, start, end, enclosing[-1] if enclosing else None)


def search_concordance(context: ProjectContext, query: ConcordanceQuery) -> ConcordanceResult:
    """Return the part of the result that starts at `query.cursor`, in corpus order."""
    lines: list[ConcordanceLine] = []
    remaining_count = POS_RESULT_PART_SIZE if query.tag_before or query.tag_after else RESULT_PART_SIZE
    next_cursor = None
    with context.read() as connection:
        with closing(iter_candidates(connection, context.project.id, query.to_candidate_filter())) as sentences:
            for sentence in sentences:
                if remaining_count <= 0:
                    next_cursor = sentence.id - 1
                    break
                sentence_lines = list(_iter_lines(sentence, query))
                lines += sentence_lines
                remaining_count -= max(len(sentence_lines), 1)
        lines = _filter_by_context(connection, lines, query)
    if query.facet:
        lines = [line for line in lines if line.facet == query.facet]
    lines.sort(key=lambda line: (line.sentence.position, line.sentence.start, line.start))
    return ConcordanceResult(lines, next_cursor)


def _filter_by_context(
    connection: Connection, lines: list[ConcordanceLine], query: ConcordanceQuery
) -> list[ConcordanceLine]:
    if query.match == MatchMode.WHOLE_WORDS and (keyword := query.normalized_text):
        # A match for ณ extends over its combining marks, and ณี is another word.
        lines = [
            line
            for line in lines
            if keyword in (normalize_text(line.keyword), line.mention and normalize_text(line.mention.canonical))
        ]
        lines = [line for line, is_whole in zip(lines, are_whole_words(connection, lines), strict=True) if is_whole]
    sides = (True, query.word_before, query.tag_before), (False, query.word_after, query.tag_after)
    for leftwards, word, tag in sides:
        if expected := _normalize_phrase(word):
            texts = {text for text in {line.text for line in lines} if expected in _normalize_phrase(text)}
            lines = [line for line in lines if line.text in texts]
            lines = [
                line
                for line, words in zip(lines, get_context_words(connection, lines, leftwards=leftwards), strict=True)
                if _matches_adjacent_words(words, expected, leftwards)
            ]
        if tag:
            lines = filter_by_pos_tag(connection, lines, tag, leftwards=leftwards)
    return lines


def _normalize_phrase(text: str) -> str:
    return normalize_text(text).replace(" ", "")


def _matches_adjacent_words(words: Sequence[str], expected: str, leftwards: bool) -> bool:
    """Return whether the nearest `words` concatenate to `expected`, which the segmenter may have split."""
    phrase = ""
    for word in words:
        phrase = word + phrase if leftwards else phrase + word
        if _normalize_phrase(phrase) == expected:
            return True
    return False


def sort_lines(context: ProjectContext, lines: Sequence[ConcordanceLine], sort: SortOrder) -> list[ConcordanceLine]:
    """Sort `lines` in Thai dictionary order. A context is compared word by word, outwards from the keyword."""
    if sort == SortOrder.CORPUS:
        return list(lines)
    if sort == SortOrder.KEYWORD:
        return sorted(lines, key=lambda line: make_collation_key(line.surface_form))
    with context.read() as connection:
        words_by_line = get_context_words(connection, lines, leftwards=sort == SortOrder.LEFT)
    keys = [list(map(make_collation_key, words)) for words in words_by_line]
    return [lines[index] for index in sorted(range(len(lines)), key=keys.__getitem__)]


def get_line_words(context: ProjectContext, lines: Sequence[ConcordanceLine]) -> list[list[Range]]:
    """Return, for each line, the words to which its mention's boundaries can move."""
    with context.read() as connection:
        return get_surrounding_words(connection, lines)


def get_line(context: ProjectContext, sentence_id: int, start: int, end: int, mention: Span | None) -> ConcordanceLine:
    """Reload one line. If `mention` was deleted, the line gets the innermost span around the keyword, if any."""
    with context.read() as connection:
        sentence = find_sentence(connection, context.project.id, sentence_id)
    if sentence is None:
        raise NotFoundError("This project has no sentence %(id)s.", id=sentence_id)
    validate_range(sentence.text, start, end)
    enclosing = [span for span in sentence.spans if span.start <= start and end <= span.end]
    identical = [span for span in sentence.spans if span.without_details() == mention]
    return ConcordanceLine(sentence, start, end, next(reversed(identical or enclosing), None))
