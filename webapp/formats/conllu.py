"""CoNLL-U: words, parts of speech and spacing, with entity tags in the MISC column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from webapp.domain.records import Record
from webapp.domain.spans import Range
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import columns, tokens
from webapp.formats.common.json_records import parse_status
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext
from webapp.text.parts_of_speech import UNIVERSAL_TAGS

_TOKEN_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")
_ENTITY_KEY = re.compile(r"(?i:ne|ner|name)\d{0,2}")
_ANY_ENTITY = re.compile(r"[\t|](?:(?i:ne|ner|name)=|[BIESLU]-\w+(?:$|\|))", re.MULTILINE)
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_UNESCAPES = {escape: plain for plain, escape in _ESCAPES.items()}
_SPACING_KEYS = {"SpaceAfter", "SpacesAfter", "SpacesBefore"}
_METADATA_PREFIX = "meta::"  # how treebanks such as GUM mark a document's metadata


class _Token(NamedTuple):
    form: str
    part_of_speech: str
    misc: dict[str, str]


def read_records(context: ReadContext) -> Iterator[Record]:
    has_entities = context.contains(_ANY_ENTITY)
    document, fields, document_numbers = None, dict[str, str](), count(1)
    for block in columns.iter_blocks(context):
        pairs = (line[1:].partition("=") for _, line in block if line.startswith("#"))
        comments = {key.strip(): value.strip(" ") for key, _, value in pairs}
        if "newdoc" in comments or "newdoc id" in comments:
            document = (
                tokens.unescape_token(comments.get("newdoc id", ""))
                or f"{context.source.name}#{next(document_numbers)}"
            )
            document = None if comments.get("in_document") == "no" else document
            metadata = (
                (key.removeprefix(_METADATA_PREFIX), value)
                for key, value in comments.items()
                if key.startswith(_METADATA_PREFIX)
            )
            fields = {tokens.unescape_token(key): tokens.unescape_token(value) for key, value in metadata}
        with context:
            if rows := [(number, line) for number, line in block if not line.startswith("#")]:
                record = _parse_sentence(rows, comments, context)
                record.status = parse_status(
                    comments.get("status"), SentenceStatus.DONE if has_entities else SentenceStatus.TODO
                )
                record.document, record.fields = document, fields
                yield record


def _parse_sentence(rows: list[tuple[int, str]], comments: dict[str, str], context: ReadContext) -> Record:
    surface_tokens, syntactic_words = _parse_tokens(rows, context)
    context.line = rows[0][0]
    record, words = None, surface_tokens
    if "text" in comments and not any(word.misc.keys() & {"SpacesAfter", "SpacesBefore"} for word in surface_tokens):
        text = comments["text"]
        for candidate in (surface_tokens, syntactic_words):
            if ranges := _align_tokens(text, candidate):
                record, words = Record(text, words=ranges), candidate
                break
        else:
            context.report.add_notice(N_("sentences whose words differ from their # text, read from the words"))
    record = record or _build_record_from_tokens(surface_tokens)
    if any(word.part_of_speech for word in words):
        record.parts_of_speech = [word.part_of_speech for word in words]
    keys = dict.fromkeys(key for word in words for key in word.misc if key not in _SPACING_KEYS)
    for key in keys:
        tags = [word.misc.get(key, "O") for word in words]
        if _ENTITY_KEY.fullmatch(key) and all(tag == "O" or tokens.TAG.fullmatch(tag) for tag in tags):
            record.spans += tokens.decode_tags(record.words or [], tags)
        elif _ENTITY_KEY.fullmatch(key):
            value = next(tag for tag in tags if tag != "O" and not tokens.TAG.fullmatch(tag))
            raise InvalidError(
                'The values of %(key)s in MISC must be tags such as B-PER, I-PER or O, not "%(value)s".',
                key=key,
                value=value[:80],
            )
        else:
            context.report.add_loss(N_("sentences with another attribute in MISC"), detail=key)
    record.before = _unescape_spaces(comments.get("before", ""))
    record.after = _unescape_spaces(comments.get("after", r"\n"))
    if (record.before + record.after).strip():
        record.before, record.after = "", "\n"  # another tool's comments with the same keys
    return record


def _parse_tokens(rows: list[tuple[int, str]], context: ReadContext) -> tuple[list[_Token], list[_Token]]:
    """Return the surface tokens and the syntactic words, which differ where a token spans several words."""
    surface_tokens: list[_Token] = []
    syntactic_words: list[_Token] = []
    multiword_end, has_syntax = 0, False
    for context.line, line in rows:
        cells = line.rstrip("\t ").split("\t")
        if len(cells) != 10 or not cells[1] or not (match := _TOKEN_ID.fullmatch(cells[0])):
            raise InvalidError(
                'The row "%(row)s" is not CoNLL-U: a number, a word and eight more columns, with tabs between.',
                row=line[:80],
            )
        tag = cells[4] if cells[3] == "_" else cells[3]
        word = _Token(cells[1], "" if tag == "_" else tag, _parse_misc(cells[9]).copy())
        has_syntax = has_syntax or cells[2] != "_" or cells[5] != "_" or cells[6] != "_"
        if match[2] == ".":
            context.report.add_loss(N_("empty nodes"))
        elif match[2] == "-":
            multiword_end = int(match[3])
            surface_tokens.append(word)
        else:
            syntactic_words.append(word)
            if int(match[1]) > multiword_end or not surface_tokens:
                surface_tokens.append(word)
            else:
                for key, value in word.misc.items():
                    if surface_tokens[-1].misc.get(key, "O") == "O" and key not in _SPACING_KEYS:
                        surface_tokens[-1].misc[key] = value
    context.report.add_loss(N_("sentences' lemmas, morphology and dependencies"), has_syntax)
    return surface_tokens, syntactic_words


@lru_cache(maxsize=1024)
def _parse_misc(cell: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in cell.split("|") if item != "_")
    return dict(
        ("NE", key) if not equals and (key == "O" or tokens.TAG.fullmatch(key)) else (key, value)
        for key, equals, value in pairs
    )


def _build_record_from_tokens(words: Sequence[_Token]) -> Record:
    text, ranges = "", []
    for index, word in enumerate(words, 1):
        text += _unescape_spaces(word.misc.get("SpacesBefore", ""))
        ranges.append((len(text), len(text) + len(word.form)))
        has_space_after = word.misc.get("SpaceAfter") != "No" and index < len(words)
        text += word.form + _unescape_spaces(word.misc.get("SpacesAfter", " " * has_space_after))
    return Record(text, words=ranges)


def _align_tokens(text: str, words: Sequence[_Token]) -> list[Range] | None:
    """Return the range of each word in `text`, or None if the words do not spell it."""
    ranges, position = [], 0
    for word in words:
        start = text.find(word.form, position)
        if start < 0 or text[position:start].strip():
            return None
        ranges.append((start, position := start + len(word.form)))
    return None if text[position:].strip() else ranges


def _unescape_spaces(spaces: str) -> str:
    if "\\" not in spaces:
        return spaces
    return re.sub(
        r"\\[strnp\\]|\\u([0-9A-Fa-f]{4})",
        lambda match: tokens.decode_code_point(int(match[1], 16)) if match[1] else _UNESCAPES[match[0]],
        spaces,
    )


def _escape_spaces(spaces: str) -> str:
    return "".join(_ESCAPES.get(character) or f"\\u{ord(character):04X}" for character in spaces)


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    document = None
    for number, (record, words) in enumerate(tokens.tokenize_records(records), 1):
        comments: dict[str, str] = {}
        if record.document != document:
            document = record.document
            comments["newdoc id"] = tokens.escape_line(document or f"sentences-{number}")
            comments |= {} if document else {"in_document": "no"}
            comments |= {
                _METADATA_PREFIX + tokens.escape_token(key, "="): tokens.escape_line(value)
                for key, value in record.fields.items()
            }
        comments |= {"sent_id": str(number), "text": " ".join(record.text.split())}
        comments |= {"status": record.status} if record.status != "done" else {}
        comments |= {"before": _escape_spaces(record.before)} if record.before else {}
        comments |= {"after": _escape_spaces(record.after)} if record.after != "\n" else {}
        yield "".join(f"# {key} = {value}\n" for key, value in comments.items())
        yield "".join(_format_rows(record, tokens.strip_whitespace(record.text, words))) + "\n"


def _format_rows(record: Record, words: list[Range]) -> Iterator[str]:
    text = record.text
    layers = tokens.split_into_layers(record.spans) or [[]] * (record.status == "done")
    tags_by_layer = [tokens.encode_tags(words, layer) for layer in layers]
    next_starts = [*(start for start, _ in words[1:]), len(text)]
    for index, ((start, end), tag) in enumerate(zip(words, tokens.align_parts_of_speech(record, words), strict=True)):
        misc = [f"NE={tags_by_layer[0][index]}"] if tags_by_layer else []
        misc += [f"NE{depth}={tags[index]}" for depth, tags in enumerate(tags_by_layer[1:], 2) if tags[index] != "O"]
        gap = text[end : next_starts[index]]
        if index == len(words) - 1:
            misc += [f"SpacesAfter={_escape_spaces(gap)}"] if gap else []
        elif gap != " ":
            misc.append(f"SpacesAfter={_escape_spaces(gap)}" if gap else "SpaceAfter=No")
        if start and not index:
            misc.append(f"SpacesBefore={_escape_spaces(text[:start])}")
        tags = f"{tag}\t_" if tag in UNIVERSAL_TAGS else f"_\t{tokens.escape_token(tag) or '_'}"
        yield f"{index + 1}\t{text[start:end]}\t_\t{tags}\t_\t_\t_\t_\t{'|'.join(misc) or '_'}\n"
