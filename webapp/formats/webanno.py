"""WebAnno TSV 3, as INCEpTION reads and writes it. Its offsets count UTF-16 units from the start of the document."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Range, Span, trim_range
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import columns, documents, tokens
from webapp.formats.common.labels import CONLL_LABELS
from webapp.formats.common.offsets import OffsetConvention, build_quote_error, count_utf16_units
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import OutputFiles, WriteContext

_ENTITY_LAYER = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
_POS_LAYER = "de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS"
_HEADER = (
    f"#FORMAT=WebAnno TSV 3.3\n#T_SP={_POS_LAYER}|PosValue|coarseValue\n#T_SP={_ENTITY_LAYER}|identifier|value\n\n"
)
_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,10})-(\d{1,10})\t([^\t]*)\t?(.*)", re.DOTALL)
_STACKED_VALUE = re.compile(r"(?:\\.|[^|\\])+", re.DOTALL)
_DISAMBIGUATION_ID = re.compile(r"(?<!\\)((?:\\\\)*)\[(\d+)\]$")
_ESCAPE_LETTERS = {"\t": "t", "\n": "n", "\f": "f", "\r": "r", "\b": "b"}
_CONTROL_CHARACTERS = {letter: control for control, letter in _ESCAPE_LETTERS.items()}
_UNSAFE_IN_TEXT = re.compile(r"[\x00-\x0a\x0c-\x1f\\]")
_UNSAFE_IN_VALUE = re.compile(r"[\\\[\]|_;\t\n*]|-(?=>)")
_MAX_GAP_LENGTH = 10_000
_BUFFERED_SENTENCES = 200  # enough to tell words from phrases


@dataclass(slots=True)
class _Layer:
    """A kind of annotation, and the column of its label."""

    name: str
    column: int
    is_span: bool
    identifier_column: int  # the column of its link to a knowledge base, or -1


@dataclass(slots=True)
class _Passage:
    """Consecutive sentences that no entity extends beyond."""

    pieces: list[str] = field(default_factory=list)
    length: int = 0  # in code points
    sentences: list[Range] = field(default_factory=list)
    words: list[Range] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    entities: dict[tuple[str, str] | int, Span] = field(default_factory=dict)  # by layer and number, if it has one

    def ends_before(self, block: list[tuple[int, str]]) -> bool:
        """Return whether no entity continues into the rows of `block`."""
        numbers = {key[1] for key in self.entities if isinstance(key, tuple)}
        return not any(numbers.intersection(re.findall(r"\[(\d+)\]", line)) for _, line in block)


def read_records(context: ReadContext) -> Iterator[Record]:
    if not context.sample_text.lstrip().startswith("#FORMAT=WebAnno TSV 3"):
        raise InvalidError("A WebAnno TSV 3 file starts with #FORMAT=WebAnno TSV 3.")
    reader = _WebAnnoParser(context)
    for block in columns.iter_blocks(context):
        if len(reader.passage.sentences) >= _BUFFERED_SENTENCES and reader.passage.ends_before(block):
            yield from reader.flush_records()
        with context:
            reader.add_block(block)
    yield from reader.flush_records()


def _parse_layers(lines: Iterable[str]) -> Iterator[_Layer]:
    column = 0
    for line in lines:
        if line.startswith(("#T_SP=", "#T_CH=", "#T_RL=")):
            name, *features = line[6:].rstrip("\t").split("|")
            features = features or [""]
            # A link takes two columns: its role, and its target.
            pairs = zip(features, ["", *features], strict=False)
            label_features = [
                feature
                for feature, previous in pairs
                if "ROLE_" not in (feature[:5], previous[:5]) and feature != "identifier"
            ]
            label = next(
                (feature for feature in ("value", "label", "PosValue", *label_features) if feature in features),
                features[0],
            )
            identifier_column = column + features.index("identifier") if "identifier" in features else -1
            yield _Layer(name, column + features.index(label), line[3:5] == "SP", identifier_column)
            column += len(features)


class _WebAnnoParser:
    def __init__(self, context: ReadContext) -> None:
        self.context, self.passage = context, _Passage()
        self.utf16_offset = 0  # of the document so far
        self.layers = list(_parse_layers(context.sample_lines))
        custom = [layer for layer in self.layers if layer.is_span and ".dkpro." not in layer.name]
        self.entity_layers = [layer for layer in self.layers if layer.name == _ENTITY_LAYER] or custom
        self.empty_cells = "_\t" * max((layer.column + 1 for layer in self.layers), default=0)  # as most rows are
        self.reported_ids: set[tuple[str, str]] = set()

    def flush_records(self) -> Iterator[Record]:
        """Yield the records of the sentences added since the last call."""
        passage, self.passage = self.passage, _Passage()
        document = Record(
            "".join(passage.pieces),
            list(passage.entities.values()),
            SentenceStatus.DONE if self.entity_layers else SentenceStatus.TODO,
        )
        if any(passage.tags) or not tokens.are_phrases(document.text, passage.words):
            document.words, document.parts_of_speech = passage.words, passage.tags if any(passage.tags) else None
        document.document, self.context.line = self.context.source.name, 0
        for record in documents.split_at_ranges(document, passage.sentences):
            # The file tells only how wide the gaps between its sentences are.
            record.before, record.after = "", "\n"
            yield record

    def add_block(self, block: list[tuple[int, str]]) -> None:
        text = "\n".join(_unescape(line[6:]) for _, line in block if line.startswith("#Text="))
        convention: OffsetConvention | None = None
        passage, origin, offset, covered_end = self.passage, 0, 0, 0
        for self.context.line, line in block:
            if line.startswith("#"):
                continue
            if not (row := _ROW.fullmatch(line)) or not text:
                raise InvalidError(
                    'The row "%(row)s" is not WebAnno TSV: after #Text= come rows of a number, offsets and a word.',
                    row=line[:80],
                )
            if convention is None:
                origin = int(row[2]) - (len(text) - len(text.lstrip()))
                convention, offset = OffsetConvention(text, utf16=True), self._start_sentence(text, origin)
            start, end = convention.convert_range(int(row[2]) - origin, int(row[3]) - origin) or (-1, -1)
            if start < 0 or text[start:end] not in (row[4], _unescape(row[4])):
                raise build_quote_error(text, int(row[2]) - origin, int(row[3]) - origin, row[4])
            if is_word := not row[1] and start < end and (not passage.words or passage.words[-1][1] <= offset + start):
                passage.words.append((offset + start, offset + end))
                passage.tags.append("")
            if not row[5].startswith(self.empty_cells):
                self._add_annotations(row[5].split("\t"), offset + start, offset + end, is_word)
            covered_end = max(covered_end, end)
        if any(map(str.isalnum, text[covered_end:])):
            raise InvalidError('The rows of this sentence stop before "%(text)s".', text=text[covered_end:][:40])

    def _start_sentence(self, text: str, origin: int) -> int:
        """Append a sentence's `text`, which starts at UTF-16 offset `origin`, and return its offset in the passage."""
        passage = self.passage
        gap = " " * min(max(origin - self.utf16_offset, 0), _MAX_GAP_LENGTH)
        offset = passage.length + len(gap)
        passage.pieces += [gap, text]
        passage.length, self.utf16_offset = offset + len(text), origin + count_utf16_units(text)
        start, end = trim_range(text, 0, len(text))
        passage.sentences += [(offset + start, offset + end)] * (start < end)
        return offset

    def _add_annotations(self, cells: list[str], start: int, end: int, is_word: bool) -> None:
        for layer in self.layers:
            if layer.column >= len(cells):
                raise InvalidError("The row has no column for the layer %(layer)s.", layer=layer.name)
            for index, (label, number) in enumerate(_parse_stacked_values(cells[layer.column])):
                if layer in self.entity_layers:
                    links = (
                        _parse_stacked_values(cells[layer.identifier_column])
                        if 0 <= layer.identifier_column < len(cells)
                        else []
                    )
                    span = Span(start, end, label or UNTYPED, canonical=links[index][0] if index < len(links) else "")
                    self._add_entity((layer.name, number) if number else len(self.passage.entities), span)
                elif layer.name == _POS_LAYER and is_word:
                    self.passage.tags[-1] = label
                elif not number or (layer.name, number) not in self.reported_ids:
                    self.reported_ids.add((layer.name, number))
                    message = N_("annotations on other layers") if layer.is_span else N_("relations")
                    self.context.report.add_loss(message, detail=layer.name.rpartition(".")[2])

    def _add_entity(self, key: tuple[str, str] | int, span: Span) -> None:
        entities = self.passage.entities
        if key in entities and entities[key].start < span.end:
            entities[key] = entities[key]._replace(end=span.end)
        elif span.start < span.end:
            entities[key] = span
        else:
            self.context.report.add_loss(N_("empty names"))


def _parse_stacked_values(cell: str) -> list[tuple[str, str]]:
    """Return the labels stacked in `cell`, each with the id that links it to other rows."""
    if cell == "_":
        return []
    values = []
    for value in _STACKED_VALUE.findall(cell):
        match = _DISAMBIGUATION_ID.search(value) if value.endswith("]") else None
        label = value[: match.end(1)] if match else value
        values.append(("" if label == "*" else _unescape(label), match[2] if match else ""))
    return values


def _unescape(text: str) -> str:
    return (
        re.sub(r"(?s)\\(.)", lambda match: _CONTROL_CHARACTERS.get(match[1], match[1]), text) if "\\" in text else text
    )


def _escape(text: str, unsafe: re.Pattern[str]) -> str:
    return unsafe.sub(lambda match: "\\" + _ESCAPE_LETTERS.get(match[0], match[0]), text)


def write_files(records: Iterable[Record], context: WriteContext) -> OutputFiles:
    for path, document in documents.group_by_file(records):
        yield path + ".tsv", write_records(document, context)


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    yield _HEADER
    utf16_offset, numbers = 0, count(1)
    for number, (record, all_words) in enumerate(tokens.tokenize_records(records), 1):
        text, words = record.text, tokens.strip_whitespace(record.text, all_words)
        context.report.add_loss(N_("spaces at the edges of sentences"), text != text.strip())
        lines = ["", *(f"#Text={_escape(line, _UNSAFE_IN_TEXT)}" for line in text.strip().split("\n"))]
        position = words[0][0]
        rows = zip(
            words,
            tokens.align_parts_of_speech(record, words),
            _format_entity_cells(record, words, numbers),
            strict=True,
        )
        for index, ((start, end), tag, entity_cells) in enumerate(rows, 1):
            utf16_start = utf16_offset + start - position
            utf16_offset, position = utf16_start + count_utf16_units(word := text[start:end]), end
            pos_cells = f"{_escape(tag, _UNSAFE_IN_VALUE)}\t*" if tag else "_\t_"
            offsets, token = f"{utf16_start}-{utf16_offset}", _escape(word, _UNSAFE_IN_TEXT)
            lines.append(f"{number}-{index}\t{offsets}\t{token}\t{pos_cells}\t{entity_cells}\t")
        utf16_offset += 1
        yield "\n".join(lines) + "\n"


def _format_entity_cells(record: Record, words: list[Range], numbers: Iterator[int]) -> list[str]:
    stacks: list[list[tuple[str, str]]] = [[] for _ in words]
    for span in record.spans:
        label = "*" if span.type == UNTYPED else _escape(CONLL_LABELS.get(span.type, span.type), _UNSAFE_IN_VALUE)
        number = next(numbers)
        for stack in stacks[tokens.get_word_slice(words, span)]:
            stack.append((f"*[{number}]", f"{label}[{number}]"))
    return ["\t".join(map("|".join, zip(*stack, strict=True))) if stack else "_\t_" for stack in stacks]
