"""The registry of file formats.

To add a format, write its module in this package, list it in `FORMATS`, and describe it in docs/formats.md.
"""

from dataclasses import dataclass
from enum import Flag, auto
from importlib import import_module
from types import ModuleType

from webapp.errors import N_, InvalidError


class FormatCapabilities(Flag):
    """The parts of a record, besides its text, that a format preserves."""

    ENTITIES = auto()
    TYPES = auto()
    NESTING = auto()
    DETAILS = auto()
    ABBREVIATIONS = auto()
    WORDS = auto()
    PARTS_OF_SPEECH = auto()
    SUGGESTIONS = auto()
    STATUS = auto()
    NOTES = auto()
    DOCUMENTS = auto()
    FIELDS = auto()
    SPACING = auto()
    ANNOTATORS = auto()


CAPABILITY_TITLES = {
    FormatCapabilities.ENTITIES: N_("names"),
    FormatCapabilities.TYPES: N_("the types of names"),
    FormatCapabilities.NESTING: N_("names inside names"),
    FormatCapabilities.DETAILS: N_("notes and attributes of names"),
    FormatCapabilities.ABBREVIATIONS: N_("abbreviation marks"),
    FormatCapabilities.WORDS: N_("word boundaries"),
    FormatCapabilities.PARTS_OF_SPEECH: N_("parts of speech"),
    FormatCapabilities.SUGGESTIONS: N_("model suggestions"),
    FormatCapabilities.STATUS: N_("the status of unfinished sentences"),
    FormatCapabilities.NOTES: N_("notes and flags on sentences"),
    FormatCapabilities.DOCUMENTS: N_("the names of documents"),
    FormatCapabilities.FIELDS: N_("document fields"),
    FormatCapabilities.SPACING: N_("the spacing between sentences"),
    FormatCapabilities.ANNOTATORS: N_("who annotated each sentence"),
}


@dataclass(frozen=True, slots=True)
class Format:
    """A file format.

    Its module defines `read_records(context)`. It also defines `write_records(records, context)` if it writes a
    single file, and `write_files(records, context)` if it writes a directory.
    """

    name: str  # public: used by --format and the API, and stored in reports
    module_name: str
    title: str
    suffix: str
    capabilities: FormatCapabilities
    writes_single_file: bool = True
    writes_directory: bool = False

    @property
    def writable(self) -> bool:
        return self.writes_single_file or self.writes_directory

    def load_module(self) -> ModuleType:
        """Import the module on first use: python-docx and openpyxl are slow to load."""
        return import_module(f"webapp.formats.{self.module_name}")

    @property
    def missing_capabilities(self) -> list[str]:
        return [CAPABILITY_TITLES[capability] for capability in ~self.capabilities]


_ALL = ~FormatCapabilities(0)
_TYPED = FormatCapabilities.ENTITIES | FormatCapabilities.TYPES
_NESTED = _TYPED | FormatCapabilities.NESTING
_METADATA = FormatCapabilities.DOCUMENTS | FormatCapabilities.FIELDS
_POS_TAGGED = FormatCapabilities.WORDS | FormatCapabilities.PARTS_OF_SPEECH
_MARKUP = _NESTED | FormatCapabilities.DETAILS | FormatCapabilities.ABBREVIATIONS
_TABLE = _NESTED | _METADATA | FormatCapabilities.DETAILS | FormatCapabilities.STATUS | FormatCapabilities.SUGGESTIONS

FORMATS = {
    file_format.name: file_format
    for file_format in (
        Format("jsonl", "jsonl", N_("Naam JSON Lines"), ".jsonl", _ALL),
        Format("text", "text", N_("Plain text"), ".txt", FormatCapabilities.SPACING, writes_directory=True),
        Format("inline", "inline", N_("Inline markup (2011 paper)"), ".txt", _MARKUP | FormatCapabilities.SUGGESTIONS),
        Format("tei", "tei", N_("TEI P5 XML"), ".xml", ~FormatCapabilities.ANNOTATORS),
        Format(
            "crfpp",
            "crfpp",
            N_("CRF++ columns (2011 paper)"),
            ".data",
            _TYPED | FormatCapabilities.WORDS,
            writes_directory=True,
        ),
        Format("conll", "conll", N_("CoNLL columns"), ".conll", _TYPED | FormatCapabilities.WORDS),
        Format(
            "conllu",
            "conllu",
            N_("CoNLL-U"),
            ".conllu",
            _NESTED | _POS_TAGGED | _METADATA | FormatCapabilities.STATUS | FormatCapabilities.SPACING,
        ),
        Format(
            "best",
            "best",
            N_("BEST word bars"),
            ".txt",
            FormatCapabilities.ENTITIES | FormatCapabilities.ABBREVIATIONS | FormatCapabilities.WORDS,
        ),
        Format("thainer", "thainer", N_("ThaiNER brackets"), ".txt", _NESTED),
        Format(
            "brat",
            "brat",
            N_("brat standoff"),
            ".ann",
            _MARKUP | FormatCapabilities.DOCUMENTS | FormatCapabilities.SPACING,
            writes_single_file=False,
            writes_directory=True,
        ),
        Format(
            "webanno", "webanno", N_("WebAnno TSV 3 (INCEpTION)"), ".tsv", _NESTED | _POS_TAGGED, writes_directory=True
        ),
        Format(
            "doccano", "doccano", N_("doccano JSON Lines"), ".jsonl", _NESTED | _METADATA | FormatCapabilities.STATUS
        ),
        Format(
            "label-studio",
            "label_studio",
            N_("Label Studio JSON"),
            ".json",
            _NESTED | _METADATA | FormatCapabilities.STATUS | FormatCapabilities.SUGGESTIONS,
        ),
        Format(
            "prodigy",
            "prodigy",
            N_("Prodigy JSON Lines"),
            ".jsonl",
            _NESTED | _METADATA | FormatCapabilities.WORDS | FormatCapabilities.STATUS,
        ),
        Format("csv", "csv", N_("CSV table"), ".csv", _TABLE),
        Format("xlsx", "xlsx", N_("Excel workbook"), ".xlsx", _TABLE),
        Format("docx", "docx", N_("Word document"), ".docx", FormatCapabilities(0), writes_single_file=False),
        Format(
            "hf",
            "hf",
            N_("Hugging Face dataset"),
            ".jsonl",
            _NESTED | _METADATA | FormatCapabilities.WORDS,
            writes_single_file=False,
            writes_directory=True,
        ),
    )
}
TAG_SCHEMES = ("iob2", "iob1", "bioes", "bilou")  # of conll
SPLITS = ("train", "dev", "test")  # of hf, and of a release
READABLE_FORMATS = tuple(FORMATS)
WRITABLE_FORMATS = tuple(name for name, file_format in FORMATS.items() if file_format.writable)


def get_format(name: str, allowed_names: tuple[str, ...]) -> Format:
    """Return the format called `name`, which must be one of `allowed_names`."""
    if name not in allowed_names:
        raise InvalidError(
            'The format "%(name)s" cannot be used here. Choose one of: %(names)s.',
            name=name,
            names=", ".join(allowed_names),
        )
    return FORMATS[name]
