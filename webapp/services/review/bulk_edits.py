"""Previewing and applying one edit to every line of a concordance result."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from webapp.domain.scheme import METONYMY_FLIP
from webapp.domain.spans import Span
from webapp.domain.states import ChangeKind, Role
from webapp.errors import ConflictError, InvalidError
from webapp.services.projects.context import ProjectContext
from webapp.services.review import corrections
from webapp.services.review.corrections import Correction
from webapp.services.search import concordance
from webapp.services.search.concordance import ConcordanceQuery
from webapp.services.search.concordance_lines import ConcordanceLine, are_whole_words
from webapp.services.search.line_selection import select_lines
from webapp.text.normalization import normalize_text

MAX_CANONICAL_LENGTH = 200
MAX_LOGGED_FORMS = 3  # surface forms stored in a change's details


class BulkAction(StrEnum):
    """The values are stored in `changes.details`."""

    RETYPE = "retype"
    FLIP_METONYMY = "flip"
    TAG = "tag"
    DELETE = "delete"
    SET_CANONICAL = "canonical"


class BulkOperation(NamedTuple):
    action: BulkAction
    value: str = ""  # the entity type, or the canonical form
    line_ids: frozenset[str] = frozenset()  # the selected lines; empty selects all

    def to_correction(self, line: ConcordanceLine, query: ConcordanceQuery) -> Correction | None:
        """Return the correction for `line`, or None if the operation would not change it."""
        old, sentence_id = line.mention, line.sentence.id
        if self.action == BulkAction.TAG:
            # A match for ที extends over the combining mark of ที่, which is another word.
            is_taggable = line.is_untagged and normalize_text(line.keyword) == query.normalized_text
            return Correction(sentence_id, (), (Span(line.start, line.end, self.value),)) if is_taggable else None
        if old is None:
            return None
        match self.action:
            case BulkAction.DELETE:
                return Correction(sentence_id, (old,), ())
            case BulkAction.SET_CANONICAL:
                new = old._replace(canonical=self.value)
            case BulkAction.RETYPE:
                new = old._replace(type=self.value)
            case BulkAction.FLIP_METONYMY:
                new = old._replace(type=METONYMY_FLIP.get(old.type, old.type))
        return None if new == old else Correction(sentence_id, (old,), (new,))


@dataclass(slots=True)
class CorrectionGroup:
    """Lines with the same surface form and entity type."""

    is_partial_word: bool  # the keyword is only part of a word, so it is rarely an entity
    lines: list[ConcordanceLine] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)  # one for each line

    @property
    def surface_form(self) -> str:
        return self.lines[0].surface_form


@dataclass(frozen=True, slots=True)
class BulkEditPreview:
    groups: list[CorrectionGroup]
    locked_count: int  # lines skipped because `corrections.is_correctable` is false
    has_more: bool  # the concordance result has another part

    @property
    def checksum(self) -> str:
        """A digest of the planned corrections, which detects a stale preview."""
        plan = [(group.is_partial_word, group.corrections) for group in self.groups]
        return hashlib.sha256(repr(plan).encode()).hexdigest()


def preview_bulk_edit(context: ProjectContext, query: ConcordanceQuery, operation: BulkOperation) -> BulkEditPreview:
    context.require_role(Role.REVIEWER)
    if operation.action in (BulkAction.RETYPE, BulkAction.TAG) and operation.value not in context.project.types:
        raise InvalidError(
            "This project has no type %(type)r. Choose one of: %(types)s.",
            type=operation.value[:100],
            types=", ".join(context.project.types),
        )
    if len(operation.value) > MAX_CANONICAL_LENGTH:
        raise InvalidError(
            "The canonical form has %(length)s characters, and the limit is %(limit)s.",
            length=len(operation.value),
            limit=MAX_CANONICAL_LENGTH,
        )
    result = concordance.search_concordance(context, query)
    selected_lines = select_lines(context, result.lines, operation.line_ids)
    planned = {correction: line for line in selected_lines if (correction := operation.to_correction(line, query))}
    allowed = {
        correction: line for correction, line in planned.items() if corrections.is_correctable(context, line.sentence)
    }
    whole_word_flags = _check_whole_words(context, list(allowed.values()), operation)
    groups: dict[tuple[str, str, bool], CorrectionGroup] = {}
    for (correction, line), is_whole in zip(allowed.items(), whole_word_flags, strict=True):
        key = (normalize_text(line.surface_form), line.mention.type if line.mention else "", is_whole)
        group = groups.setdefault(key, CorrectionGroup(not is_whole))
        group.lines.append(line)
        group.corrections.append(correction)
    sorted_groups = sorted(groups.values(), key=lambda group: (group.is_partial_word, -len(group.corrections)))
    return BulkEditPreview(sorted_groups, len(planned) - len(allowed), result.next_cursor is not None)


def _check_whole_words(
    context: ProjectContext, lines: Sequence[ConcordanceLine], operation: BulkOperation
) -> list[bool]:
    if operation.action != BulkAction.TAG:
        return [True] * len(lines)
    with context.read() as connection:
        return are_whole_words(connection, lines)


def apply_bulk_edit(
    context: ProjectContext,
    query: ConcordanceQuery,
    operation: BulkOperation,
    checksum: str,
    is_selected: Callable[[int], bool],
) -> int:
    """Apply the groups of the preview with `checksum` whose index satisfies `is_selected`. Return the change id."""
    context.require_role(Role.REVIEWER)
    preview = preview_bulk_edit(context, query, operation)
    if preview.checksum != checksum:
        raise ConflictError("The corpus has changed since this preview. Nothing was changed. Look at the new preview.")
    groups = [group for index, group in enumerate(preview.groups) if is_selected(index)]
    if not groups:
        raise InvalidError("Tick at least one row. Nothing was changed.")
    surface_forms = list(dict.fromkeys(group.surface_form for group in groups))
    details = {
        "action": operation.action,
        "value": operation.value,
        "strings": surface_forms[:MAX_LOGGED_FORMS],
        "more": len(surface_forms) > MAX_LOGGED_FORMS,
    }
    selected_corrections = [correction for group in groups for correction in group.corrections]
    return corrections.apply_corrections(context, selected_corrections, ChangeKind.BULK_EDIT, **details)
