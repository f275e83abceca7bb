"""The seven features of Tirasaroj and Aroonmanakun (2011): five Y/N features, and unigram and bigram templates."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from webapp.domain.records import Record
from webapp.domain.spans import Range
from webapp.errors import N_
from webapp.text import abbreviations
from webapp.text.answer_patterns import ANSWER_PATTERNS, OUTSIDE_TAG, SPACE_TOKEN
from webapp.text.gazetteers import GAZETTEER_KINDS, Gazetteers
from webapp.text.normalization import normalize_text
from webapp.text.segmentation.words import segment_words_batch
from webapp.text.word_lists import load_common_words

FEATURE_LABELS = {
    "gazetteers": N_("Gazetteers"),
    "word_list": N_("General word list"),
    "abbreviation": N_("Abbreviation"),
    "context_clues": N_("Context clues"),
    "repeats": N_("Repeated trigrams"),
    "unigrams": N_("Unigram templates"),
    "bigrams": N_("Bigram templates"),
}
# The feature of each column after the word. Each kind of gazetteer has its own column.
COLUMNS = (*["gazetteers"] * len(GAZETTEER_KINDS), "word_list", "abbreviation", "repeats", "context_clues")
CLUE_WINDOW = 3
MIN_REPEAT_COUNT = 4  # "more than three times"
UNIGRAM_OFFSETS = (-2, -1, 0, 1, 2)
BIGRAM_OFFSETS = (-1, 0)  # of the first word of each bigram
COLUMN_OFFSETS = (-1, 0, 1)
# The value of an attribute that most sentences have. At 1, F1 varies by several points between SGD steps.
FREQUENT_ATTRIBUTE_VALUE = 0.3


class FeatureTable(NamedTuple):
    """A sentence as the rows of the paper's Figure 1, without the labels and the context clues derived from them."""

    words: Sequence[Range]
    tokens: list[str]
    cells: list[str]  # for each word, a Y or an N in each column but the last

    def get_cells_with_clues(self, clues: Collection[str]) -> list[str]:
        return [cells + "NY"[token in clues] for token, cells in zip(self.tokens, self.cells, strict=True)]


def _normalize_tokens(text: str, words: Iterable[Range]) -> list[str]:
    return [normalize_text(text[start:end]) or SPACE_TOKEN for start, end in words]


@lru_cache(maxsize=len(GAZETTEER_KINDS))
def _get_entry_parts(entries: frozenset[str]) -> set[str]:
    """Return the gazetteer `entries` and their words: the paper matches a word with "any part" of an entry."""
    keys = [normalize_text(entry) for entry in entries]
    words = {
        token
        for entry, words in zip(keys, segment_words_batch(keys), strict=True)
        for token in _normalize_tokens(entry, words)
    }
    return words.union(keys) - {SPACE_TOKEN, "."}


def _iter_trigrams(tokens: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    return zip(tokens, tokens[1:], tokens[2:], strict=False)


def _flag_abbreviations(text: str, words: Sequence[Range]) -> list[bool]:
    # Detected by rule, because a test sentence's `<abb>` marks are gold labels.
    abbreviation_offsets = {
        offset for abbreviation in abbreviations.find_abbreviations(text, words, {}) for offset in range(*abbreviation)
    }
    return [start in abbreviation_offsets for start, _ in words]


def _dilate_flags(flags: Sequence[bool]) -> list[bool]:
    """Return True for each word that is flagged or adjacent to a flagged word."""
    return [any(flags[max(index - 1, 0) : index + 2]) for index in range(len(flags))]


def build_feature_tables(
    records: Sequence[Record], words: Sequence[Sequence[Range]], gazetteers: Gazetteers
) -> list[FeatureTable]:
    """Build each record's table, without reading labels. Trigrams are counted per group, the paper's "text"."""
    gazetteer_parts, general_vocabulary = (
        [_get_entry_parts(gazetteers.get(kind, frozenset())) for kind in GAZETTEER_KINDS],
        load_common_words(),
    )
    sentences = [_normalize_tokens(record.text, ranges) for record, ranges in zip(records, words, strict=True)]
    lexical_cells = {
        token: "".join("NY"[token in parts] for parts in gazetteer_parts)
        + "NY"[token != SPACE_TOKEN and token not in general_vocabulary]
        for token in {token for tokens in sentences for token in tokens}
    }
    trigram_counts: defaultdict[str, Counter[tuple[str, str, str]]] = defaultdict(Counter)
    for record, tokens in zip(records, sentences, strict=True):
        trigram_counts[record.group].update(_iter_trigrams(tokens))

    tables = []
    for record, ranges, tokens in zip(records, words, sentences, strict=True):
        repeats = [
            False,
            *(trigram_counts[record.group][trigram] >= MIN_REPEAT_COUNT for trigram in _iter_trigrams(tokens)),
            False,
        ]
        flags = zip(
            tokens, _dilate_flags(_flag_abbreviations(record.text, ranges)), _dilate_flags(repeats), strict=False
        )
        tables.append(
            FeatureTable(
                ranges,
                tokens,
                [lexical_cells[token] + "NY"[abbreviated] + "NY"[repeated] for token, abbreviated, repeated in flags],
            )
        )
    return tables


def collect_context_clues(records: Iterable[Record], tables: Iterable[FeatureTable]) -> set[str]:
    """Return the tokens that are within `CLUE_WINDOW` words of an entity."""
    clues: set[str] = set()
    for record, (words, tokens, _) in zip(records, tables, strict=True):
        tags = [*ANSWER_PATTERNS[2].encode(words, record.spans), OUTSIDE_TAG]
        for index, tag in enumerate(tags[:-1]):
            if tag.startswith("B-"):
                clues.update(tokens[max(index - CLUE_WINDOW, 0) : index])
            if tag != OUTSIDE_TAG and not tags[index + 1].startswith("I-"):
                clues.update(tokens[index + 1 : index + 1 + CLUE_WINDOW])
    return clues


def build_feature_columns(
    records: Sequence[Record], words: Sequence[Sequence[Range]], gazetteers: Gazetteers
) -> list[list[str]]:
    """Return each word's Y or N for each of `COLUMNS`, with the context clues collected from `records` themselves."""
    tables = build_feature_tables(records, words, gazetteers)
    clues = collect_context_clues(records, tables)
    return [table.get_cells_with_clues(clues) for table in tables]


def build_crfpp_template() -> str:
    """Return the CRF++ template of the feature columns, equivalent to `FeatureTemplates` for crfsuite."""
    macros = [
        *(f"%x[{offset},0]" for offset in UNIGRAM_OFFSETS),
        *(f"%x[{offset},0]/%x[{offset + 1},0]" for offset in BIGRAM_OFFSETS),
        *(f"%x[{offset},{column}]" for column in range(1, len(COLUMNS) + 1) for offset in COLUMN_OFFSETS),
    ]
    return "".join(f"U{number:02}:{macro}\n" for number, macro in enumerate(macros)) + "B\n"


class FeatureTemplates:
    """Converts table rows to crfsuite attributes, omitting `ablated_feature`."""

    def __init__(self, ablated_feature: str = "") -> None:
        self._unigram_offsets = () if ablated_feature == "unigrams" else UNIGRAM_OFFSETS
        self._bigram_offsets = () if ablated_feature == "bigrams" else BIGRAM_OFFSETS
        self._columns = [column for column, feature in enumerate(COLUMNS) if feature != ablated_feature]
        self._flag_cache: dict[tuple[int, str], dict[str, float]] = {}

    def _get_flag_attributes(self, offset: int, cells: str) -> dict[str, float]:
        # Given a bias attribute, N is redundant, and omitting it halves the training time.
        if (offset, cells) not in self._flag_cache:
            flags = {
                f"c{offset}:{column}": FREQUENT_ATTRIBUTE_VALUE for column in self._columns if cells[column] == "Y"
            }
            self._flag_cache[offset, cells] = flags
        return self._flag_cache[offset, cells]

    def build_attributes(
        self, tokens: list[str], cells: list[str], pos_tags: Sequence[str] = ()
    ) -> list[dict[str, float]]:
        """Return each token's attributes. `pos_tags` adds the feature that the paper proposes as future work."""
        words, padded_tags = ["<b2>", "<b1>", *tokens, "<e1>", "<e2>"], ["<b>", *pos_tags, "<e>"]
        padding = ["N" * len(COLUMNS)] * 2
        rows = [*padding, *cells, *padding]
        items = []
        for index in range(2, len(tokens) + 2):
            item = {"bias": FREQUENT_ATTRIBUTE_VALUE}
            for offset in self._unigram_offsets:
                item[f"u{offset}:{words[index + offset]}"] = 1.0
            for offset in self._bigram_offsets:
                item[f"b{offset}:{words[index + offset]}/{words[index + offset + 1]}"] = 1.0
            for offset in COLUMN_OFFSETS:
                item |= self._get_flag_attributes(offset, rows[index + offset])
                if pos_tags:
                    item[f"p{offset}:{padded_tags[index - 1 + offset]}"] = FREQUENT_ATTRIBUTE_VALUE
            items.append(item)
        return items
