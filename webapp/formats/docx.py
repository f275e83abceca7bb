"""Word documents: the text of the body, with its tables and text boxes, a paragraph a line. It may be marked up."""

from collections.abc import Iterator
from typing import Any

from docx import Document
from docx.oxml.ns import qn

from webapp.domain.records import Record
from webapp.errors import N_, InvalidError
from webapp.formats.common import limits, sources
from webapp.formats.common.office import translate_office_errors
from webapp.formats.common.read_context import ReadContext
from webapp.formats.detection import DOCX_TEXT_FORMATS, detect_markup
from webapp.formats.registry import FORMATS

_PARAGRAPH, _RUN = qn("w:p"), qn("w:r")
# A text box is stored twice, once for older versions of Word.
_HIDDEN_TAGS = (qn("w:del"), qn("w:moveFrom"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback")
_LOSS_BY_TAG = {
    qn("w:footnoteReference"): N_("footnotes and endnotes"),
    qn("w:endnoteReference"): N_("footnotes and endnotes"),
    qn("w:commentReference"): N_("comments"),
    qn("w:headerReference"): N_("page headers and footers"),
    qn("w:footerReference"): N_("page headers and footers"),
    qn("w:del"): N_("tracked deletions"),
}


def read_records(context: ReadContext) -> Iterator[Record]:
    with translate_office_errors(), context.open() as stream:
        sources.open_zip(context.source, limits.MAX_IN_MEMORY_SIZE).close()
        root = Document(stream).element
        if root.getroottree().docinfo.doctype:
            raise InvalidError("This file declares XML entities, which Word never does and Naam does not expand.")
        for element in root.iter(*_LOSS_BY_TAG):
            context.report.add_loss(_LOSS_BY_TAG[element.tag])
        lines = [_extract_text(paragraph) + "\n" for paragraph in root.iter(_PARAGRAPH) if _is_visible(paragraph)]
    text_context, requested_format = context.wrap_text("".join(lines)), context.options.format
    format_name = requested_format if requested_format in DOCX_TEXT_FORMATS else detect_markup(text_context) or "text"
    if format_name != "text":
        context.report.formats[format_name] += 1
    yield from FORMATS[format_name].load_module().read_records(text_context)


def _is_visible(element: Any) -> bool:
    return next(element.iterancestors(*_HIDDEN_TAGS), None) is None


def _extract_text(paragraph: Any) -> str:
    """Return the text of `paragraph`. python-docx's own `text` omits tracked insertions and the text of fields."""
    runs = (run for run in paragraph.iter(_RUN) if next(run.iterancestors(_PARAGRAPH)) is paragraph)
    return "".join(run.text for run in runs if _is_visible(run))
