"""Winnow's features: the paper's, of a candidate's context, and the extended ones, of its own words.

Feature strings are the keys of stored models, so their spelling and numbering must not change.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from webapp.learning.winnow.candidates import EntityCandidate
from webapp.text.answer_patterns import SPACE_TOKEN
from webapp.text.gazetteers import Gazetteers
from webapp.text.normalization import normalize_text

CONTEXT_WINDOW = 10  # words on either side
MAX_AFFIX_LENGTH = 25  # characters of a gazetteer entry that is a prefix or suffix of a candidate
_BOUNDARY_TOKEN = "<edge>"


class CandidateWindow(NamedTuple):
    """A candidate's tokens, with its context in the retagged sentence."""

    before: list[str]  # nearest first, and at least two
    inside: list[str]
    after: list[str]
    tags: tuple[int, int, int, int]  # two before and two after
    inner_tags: tuple[int, int]  # of its first and last words, before retagging

    @classmethod
    def from_candidate(cls, candidate: EntityCandidate) -> CandidateWindow:
        tagging, first, stop = candidate
        tokens = tagging.tokens
        before, after = tokens[max(first - CONTEXT_WINDOW, 0) : first][::-1], tokens[stop : stop + CONTEXT_WINDOW]
        before, after = (side + [_BOUNDARY_TOKEN] * (2 - len(side)) for side in (before, after))
        inner_tags = tagging.tags[first], tagging.tags[stop - 1]
        return cls(before, tokens[first:stop], after, tagging.get_context_tags(first, stop), inner_tags)


def extract_context_words(window: CandidateWindow) -> list[str]:
    return [word for word in dict.fromkeys(window.before[::-1] + window.after) if word != _BOUNDARY_TOKEN]


def extract_collocations(window: CandidateWindow) -> list[str]:
    """Return each pattern of up to two adjacent words or tags, with `_` for the candidate and `/` before a tag."""
    words = window.before[1], window.before[0], window.after[0], window.after[1]
    far_left, left, right, far_right = [(word, f"/{tag}") for word, tag in zip(words, window.tags, strict=True)]
    return [
        *[f"{first} _" for first in left],
        *[f"_ {first}" for first in right],
        *[f"{first} {second} _" for first in far_left for second in left],
        *[f"{first} _ {second}" for first in left for second in right],
        *[f"_ {first} {second}" for first in right for second in far_right],
    ]


def build_gazetteer_index(gazetteers: Gazetteers) -> dict[str, str]:
    """Map each normalised entry, without spaces, to the first two letters of each kind of gazetteer that has it."""
    kinds: defaultdict[str, str] = defaultdict(str)
    for kind, entries in sorted(gazetteers.items()):
        for entry in sorted({normalize_text(entry).replace(" ", "") for entry in entries}):
            kinds[entry] += kind[:2]
    return dict(kinds)


def _find_first_match(gazetteer_index: Mapping[str, str], strings: Iterable[str]) -> str:
    return next(filter(None, map(gazetteer_index.get, strings)), "")


def extract_inner_features(window: CandidateWindow, gazetteer_index: Mapping[str, str]) -> list[str]:
    """Return the candidate's words, affixes, shape and gazetteer matches, alone and conjoined with its context."""
    before, inside, after, (_, left_tag, right_tag, _), inner_tags = window
    name, first, last = "".join(inside).replace(SPACE_TOKEN, ""), inside[0], inside[-1]
    left, right = before[0], after[0]
    left_word, right_word = before[left == SPACE_TOKEN], after[right == SPACE_TOKEN]
    lengths = range(min(len(name) - 1, MAX_AFFIX_LENGTH), 1, -1)
    prefix_kinds = _find_first_match(gazetteer_index, [name[:length] for length in lengths])
    suffix_kinds = _find_first_match(gazetteer_index, [name[-length:] for length in lengths[:-1]])
    exact_kinds = gazetteer_index.get(name, "")
    matches = f"{exact_kinds}.{prefix_kinds}.{suffix_kinds}"
    shape = f"{min(inside.count(SPACE_TOKEN), 2)}{name.endswith('.'):d}{'.' in name[:-1]:d}{name.isascii():d}"
    spacing = f"{left in (SPACE_TOKEN, _BOUNDARY_TOKEN):d}{right in (SPACE_TOKEN, _BOUNDARY_TOKEN):d}"
    tags = f"{left_tag}.{right_tag}"
    values = (
        *(name, first, last, "|".join(inside[:2]), "|".join(inside[-2:])),
        *(name[:2], name[:3], name[:4], name[:6], name[-2:], name[-4:]),
        *(exact_kinds, matches, matches + shape, prefix_kinds + shape, matches + first),
        *(f"{left_word}|{name}", f"{name}|{right_word}", f"{left_tag}|{name}", f"{name}|{right_tag}"),
        *(matches + left_word, matches + right_word, matches + tags),
        *(f"{left}|{first}", f"{last}|{right}", f"{first}|{last}", f"{first}|{right}{shape}"),
        *(
            f"{left}|{first}{shape}{spacing}",
            f"{matches}{first}{shape}{right_tag}",
            matches + name[:3] + shape + spacing,
        ),
        *(matches + shape + spacing, matches + shape + tags, matches + shape + left, matches + shape + right),
        f"{inner_tags}{tags}|{shape}",
    )
    return [f"{number}={value}" for number, value in enumerate(values)]


def extract_type_features(window: CandidateWindow, gazetteer_index: Mapping[str, str]) -> list[str]:
    """Return extra features for type classification: words, character trigrams and conjunctions for metonymy."""
    before, inside, after = ([word for word in side if word != SPACE_TOKEN] for side in window[:3])
    before, after = [*before, _BOUNDARY_TOKEN, _BOUNDARY_TOKEN], [*after, _BOUNDARY_TOKEN]
    name, first, space_count = "".join(inside), "".join(inside[:1]), window.inside.count(SPACE_TOKEN)
    left, right, adjacent = before[0], after[0], (window.before[0], window.after[0])
    left_tag, right_tag = window.tags[adjacent[0] != SPACE_TOKEN], window.tags[2 + (adjacent[1] == SPACE_TOKEN)]
    kinds = gazetteer_index.get(name) or gazetteer_index.get("".join(inside[1:]), "")
    values = (
        *((left,), (right,), (left, right), (before[1], left), (left_tag, right_tag, *window.inner_tags)),
        *((first, left), (first, right), (first, left_tag), (first, right_tag), (first, left_tag, right_tag)),
        *((first, *adjacent), (first, *inside[-1:], len(inside)), (name[:3], left)),
        *((name, left, right), (name, *adjacent), (name, *window.tags[1:3])),
        *((kinds, left), (kinds, right), (kinds, before[1], left), (kinds, *adjacent), (kinds, *window.tags)),
        *((min(len(name) // 4, 8), space_count, name.isascii()), (name.isascii(), space_count, left)),
    )
    padded_name = f"^{name}$"
    bag_features = [
        *(f"word={word}" for word in inside),
        *(f"letters={padded_name[index : index + 3]}" for index in range(len(name))),
        *(f"before={word}|{first}" for word in before[:3]),
        *(f"after={first}|{word}" for word in after[:3]),
    ]
    return [*dict.fromkeys(bag_features), *(f"t{n}={'|'.join(map(str, value))}" for n, value in enumerate(values))]
