"""Detection of a file's format from its name and its first lines."""

import re

from webapp.errors import InvalidError
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.sources import open_zip

_OFFICE_PARTS = {"word/document.xml": "docx", "word/document2.xml": "docx", "xl/workbook.xml": "xlsx"}
DOCX_TEXT_FORMATS = ("text", "inline", "best", "thainer")  # formats that people type into a Word document
_JSON = re.compile(r'\s*+\[?\s*+\{\s*"')
_TEI = re.compile(r"<(?:\w+:)?(?:TEI(?:\.2)?|teiCorpus)[\s>]")
_CONLLU = re.compile(r"^1\t[^\t\n]+(?:\t[^\t\n]*){4}\t(?:\d+|_)(?:\t[^\t\n]*){3}", re.MULTILINE)
_INLINE = re.compile(
    r"<(?:/?(?i:persName|orgName|placeName|abb|PER|PERSON|ORG|ORGANI[SZ]ATION|LOC|LOCATION)(?:\s[^<>\n]{0,200})?>"
    r"|(?i:name|ne|enamex) (?i:type)=|/(?:O|L|LO|name)>)"
)
_BEST = re.compile(r"</?(?:NE|AB|POEM)>")
_THAINER = re.compile(r"\[/[A-Z][A-Z_]*\]|\[(?:PERSON|ORGANIZATION|LOCATION)\]|\[/(?i:person|organization|location)\]")
_MARKUP = re.compile("|".join(regex.pattern for regex in (_INLINE, _BEST, _THAINER)))


def detect_format(context: ReadContext, requested_format: str | None) -> str:
    """Return the name of the format to read the file in: `requested_format`, if the file can be in it."""
    if context.sample_bytes.startswith((b"\xd0\xcf\x11\xe0", b"%PDF-", b"{\\rtf")):
        raise InvalidError(
            "This is a PDF, an RTF, or an old or locked Word or Excel file. Save it as .docx, .xlsx or plain text."
        )
    if context.sample_bytes.startswith(b"PK\x03\x04"):
        with open_zip(context.source) as archive:
            office_format = next((name for part, name in _OFFICE_PARTS.items() if part in archive.NameToInfo), None)
        allowed_formats = (None, office_format, *(DOCX_TEXT_FORMATS if office_format == "docx" else ()))
        if not office_format or requested_format not in allowed_formats:
            raise InvalidError(
                "This Office file is not in the format %(format)s.", format=requested_format or "docx, xlsx"
            )
        return office_format
    if requested_format:
        return requested_format
    if context.source.annotations or context.source.suffix == ".ann":
        return "brat"
    if context.source.suffix in (".docx", ".xlsx"):
        return context.source.suffix[1:]
    return _detect_by_content(context)


def detect_markup(context: ReadContext) -> str | None:
    """Return the name of the format of the entity tags in running text, or None if there are none."""
    if not context.contains(_MARKUP):
        return None
    return "inline" if context.contains(_INLINE) else "best" if context.contains(_BEST) else "thainer"


def _detect_by_content(context: ReadContext) -> str:
    # Imported here, so that a command that names its format loads no other parser.
    from webapp.formats import conll, csv
    from webapp.formats.common import columns, json_records, markup

    sample, suffix = context.sample_text[:50_000], context.source.suffix
    if sample.lstrip().startswith("#FORMAT=WebAnno"):
        return "webanno"
    if suffix in json_records.SUFFIXES or _JSON.match(sample):
        return json_records.detect_dialect(context)
    if _TEI.search(sample):
        return "tei"
    if suffix == ".conllu" or _CONLLU.search(sample):
        return "conllu"
    if suffix == ".csv":
        return "csv"
    if conll.has_tagged_lines(context.sample_lines):
        return "conll"
    if suffix in (".conll", ".iob", ".iob2", ".bio") or columns.has_tags(context.sample_lines):
        return "crfpp" if columns.detect_layout(context.sample_lines).outside_tag == "X" else "conll"
    # Excel saves a table as "Unicode text" with the suffix .txt.
    if suffix == ".tsv" or csv.starts_with_header(context):
        return "csv"
    if name := detect_markup(context):
        return name
    if suffix in (".xml", ".xmi", ".html", ".htm"):
        raise InvalidError(
            "This markup is not TEI, and has no name tags that Naam knows. Choose its format (--format): "
            "inline reads its tags as labels, and text keeps them as text."
        )
    return "best" if markup.has_word_bars(context.sample_lines) else "text"
