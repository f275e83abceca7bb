"""A project's annotation guidelines: Markdown in each language, in numbered versions."""

import difflib
import re
from collections.abc import Callable
from functools import lru_cache
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

from webapp import resources
from webapp.db.queries import projects as project_queries
from webapp.domain.projects import GuidelineTexts, GuidelineVersion
from webapp.domain.states import Role
from webapp.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from webapp.services.projects.context import ProjectContext

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_TEXT_LENGTH, MAX_SUMMARY_LENGTH = 200_000, 300
_BUNDLED_PATHS = {"en": resources.GUIDELINES, "th": resources.CATALOGUES / "guidelines.th.md"}
_HEADING = re.compile(r"^##[ \t]+(.*)$", re.MULTILINE)
_PREFIX_BY_BLOCK = {"paragraph_open": "", "heading_open": "", "tr_open": "", "list_item_open": "• "}


def _load_texts(context: ProjectContext, version: int) -> GuidelineTexts:
    with context.read() as connection:
        texts = project_queries.find_guideline_texts(connection, context.project.id, version)
    if texts is None and version:
        raise NotFoundError("The guidelines have no version %(number)s.", number=version)
    if texts:
        return texts
    bundled = {language: path.read_text(encoding="utf-8") for language, path in _BUNDLED_PATHS.items()}
    return GuidelineTexts(bundled.pop("en"), bundled)


def get_guidelines_text(context: ProjectContext, version: int | None = None, language: str = "en") -> str:
    """Return the text of `version` in `language`. The default version is the current one."""
    return _load_texts(context, context.project.guideline_version if version is None else version).get_text(language)


def get_published_text(context: ProjectContext) -> str:
    """Return the current text of each language that the project has edited, or else the bundled English text."""
    bundled, current = _load_texts(context, 0), _load_texts(context, context.project.guideline_version)
    edited = dict.fromkeys(
        text for language in _BUNDLED_PATHS if (text := current.get_text(language)) != bundled.get_text(language)
    )
    return "\n---\n\n".join(edited) or current.get_text("en")


def list_guideline_versions(context: ProjectContext) -> list[GuidelineVersion]:
    """Return every version, newest first. The last is the bundled text."""
    with context.read() as connection:
        return [*project_queries.list_guideline_versions(connection, context.project.id), GuidelineVersion(0)]


def diff_guidelines(context: ProjectContext, version: int, language: str = "en") -> list[tuple[bool, str]]:
    """Return the lines that `version` added (True) to the text in `language`, and removed (False) from it."""
    if version == 0:
        return []
    old_lines, new_lines = (
        get_guidelines_text(context, number, language).splitlines() for number in (version - 1, version)
    )
    lines = islice(difflib.unified_diff(old_lines, new_lines, n=0), 2, None)  # after the two file names
    return [(line[0] == "+", line[1:]) for line in lines if line[0] in "+-" and line[1:].strip()]


def save_guidelines(
    context: ProjectContext, new_text: str, summary: str, base_version: int, language: str = "en"
) -> int:
    """Save `new_text` as the `language` text of the successor of `base_version`, and return its number.

    The other languages keep their texts. Unchanged text adds no version.
    """
    context.require_role(Role.OWNER)
    project_id = context.project.id
    new_text, summary = new_text.replace("\r\n", "\n").strip() + "\n", summary.strip()
    if new_text.isspace():
        raise InvalidError("The guidelines cannot be empty.")
    if len(new_text) > MAX_TEXT_LENGTH or len(summary) > MAX_SUMMARY_LENGTH:
        raise TooLargeError(
            "The guidelines may have %(text)s characters, and the note on what changed %(summary)s.",
            text=MAX_TEXT_LENGTH,
            summary=MAX_SUMMARY_LENGTH,
        )
    old_texts = _load_texts(context, base_version)
    if new_text.splitlines() == old_texts.get_text(language).splitlines():
        return base_version
    new_texts = GuidelineTexts(
        new_text, {other: old_texts.get_text(other) for other in _BUNDLED_PATHS if other != language}
    )
    with context.write() as connection:
        if not project_queries.increment_guideline_version(connection, project_id, base_version):
            raise ConflictError(
                "Someone saved the guidelines since you opened them. Your text is still here: "
                "add their changes to it, then save again."
            )
        if base_version == 0:  # a later release may bundle another text
            project_queries.insert_guidelines(connection, project_id, 0, old_texts)
        project_queries.insert_guidelines(connection, project_id, base_version + 1, new_texts, summary, context.user.id)
    return base_version + 1


def get_type_guidelines(context: ProjectContext, language: str = "en") -> dict[str, str]:
    """Return, as plain text, each section whose `##` heading starts with an entity type."""
    return dict(_extract_type_sections(get_guidelines_text(context, None, language), context.project.types))


def render_markdown(markdown: str, render_text: Callable[[str], str] = escape) -> str:
    """Render safe HTML: raw HTML is escaped, and images are disabled. `render_text` must escape its argument."""
    parser = _get_parser()
    tokens = parser.parse(markdown)
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the content security policy forbids
        if token.tag == "h1":
            token.tag = "h2"  # the page has its own <h1>
        for part in token.children or ():
            if part.type == "text":
                part.type, part.content = "html_inline", str(render_text(part.content))
    return str(parser.renderer.render(tokens, parser.options, {}))


@lru_cache(maxsize=16)
def _extract_type_sections(markdown: str, types: tuple[str, ...]) -> dict[str, str]:
    _, *parts = _HEADING.split(markdown)
    bodies = list(zip(parts[::2], parts[1::2], strict=True))
    sections = {}
    for entity_type in types:
        pattern = re.compile(rf"[`*]*{re.escape(entity_type)}[`*]*(?:[\s:(]|$)")
        if body := next((body for heading, body in bodies if pattern.match(heading)), ""):
            sections[entity_type] = _to_plain_text(body)
    return sections


def _to_plain_text(markdown: str) -> str:
    """Return one line for each paragraph, list item or table row."""
    lines = [""]
    for token in _get_parser().parse(markdown):
        if token.type in _PREFIX_BY_BLOCK and lines[-1] != "• ":
            lines.append(_PREFIX_BY_BLOCK[token.type])
        if token.type == "inline" or token.content:
            pieces = (" " if part.type.endswith("break") else part.content for part in token.children or [token])
            lines[-1] += "".join(pieces) + " "
    return "\n".join(filter(None, map(str.strip, lines)))


@lru_cache(maxsize=1)
def _get_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    # This preset escapes HTML and refuses javascript: links.
    return MarkdownIt("js-default").disable("image")
