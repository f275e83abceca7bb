"""A reviewer's corrections to the spans of one or many sentences, each call one change that can be undone."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import corrections as correction_queries
from webapp.db.queries import revision_log
from webapp.db.queries.concordance import ConcordanceSentence
from webapp.db.queries.corrections import CorrectionTarget
from webapp.db.queries.revision_log import NewRevision
from webapp.db.queries.sentences import apply_review_actions
from webapp.domain.annotations import Annotation
from webapp.domain.projects import DOUBLE_ANNOTATION_SETTING, UNASSISTED_SETTING
from webapp.domain.review import Actor, Correct
from webapp.domain.spans import SPAN_DETAIL_FIELDS, Span, spans_overlap, validate_range, validate_spans
from webapp.domain.states import ChangeKind, ReviewState, Role, SentenceStatus
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation import edits
from webapp.services.projects.context import ProjectContext
from webapp.text.span_alignment import align_spans


class Correction(NamedTuple):
    """Replaces the spans `old` of a sentence with the spans `new`."""

    sentence_id: int
    old: tuple[Span, ...]
    new: tuple[Span, ...]

    def apply(self, text: str, spans: Sequence[Span]) -> list[Span] | None:
        """Return the corrected `spans`, or None if one of `old` is missing or one of `new` collides with another span.

        In a one-to-one replacement, the span keeps each detail in which `old` and `new` do not differ.
        """
        remaining = {span.without_details(): span for span in spans}
        if not all(span.without_details() in remaining for span in self.old):
            return None
        old, new = [remaining.pop(span.without_details()) for span in self.old], list(self.new)
        if len(old) == len(new) == 1:
            changed_details = {
                field: value
                for field in SPAN_DETAIL_FIELDS
                if (value := getattr(new[0], field)) != getattr(self.old[0], field)
            }
            new = [old[0]._replace(**new[0].without_details().to_json(), **changed_details)]
        # A new span may overlap only the spans that an old one overlapped.
        unrelated = [span for span in remaining.values() if not any(spans_overlap(span, other) for other in old)]
        if any(spans_overlap(span, other) for span in new for other in unrelated):
            return None
        try:
            return validate_spans(text, [*remaining.values(), *new])
        except InvalidError:
            return None


def is_correctable(context: ProjectContext, sentence: CorrectionTarget | ConcordanceSentence) -> bool:
    """Return whether a correction is allowed: it must not reach a user who is to annotate blind or unassisted."""
    if sentence.status == SentenceStatus.DONE:
        return True
    return not (
        sentence.status == SentenceStatus.EXCLUDED
        or sentence.review != ReviewState.NONE
        or context.project.is_in_fraction(DOUBLE_ANNOTATION_SETTING, sentence.digest)
        or context.project.is_in_fraction(UNASSISTED_SETTING, sentence.digest)
    )


def apply_corrections(
    context: ProjectContext,
    corrections: Sequence[Correction],
    change_kind: ChangeKind = ChangeKind.CORRECTED,
    **details: Any,
) -> int:
    """Apply all `corrections` atomically, as one change that stores `details`. Return the change id."""
    context.require_role(Role.REVIEWER)
    by_sentence: dict[int, list[Correction]] = defaultdict(list)
    for correction in corrections:
        by_sentence[correction.sentence_id].append(correction)
    with context.read() as connection:
        targets = correction_queries.load_targets(connection, context.project.id, by_sentence)
    if len(targets) < len(by_sentence):
        raise _make_conflict_error()
    plan = [(target, _correct_annotation(context, target, by_sentence[target.id])) for target in targets]
    details |= {"names": len(corrections), "sentences": len(targets)}
    with context.write() as connection:
        return _write_revisions(connection, context, plan, change_kind, details)


def _make_conflict_error() -> ConflictError:
    return ConflictError("These names have changed since the page was opened, or another name is in the way.")


def _correct_annotation(
    context: ProjectContext, target: CorrectionTarget, corrections: Sequence[Correction]
) -> Annotation:
    if not is_correctable(context, target):
        raise ConflictError("This sentence is excluded, or waits for a blind or unassisted annotation.")
    old, spans = target.annotation, target.annotation.spans
    for correction in corrections:
        for span in correction.new:
            validate_range(target.text, span.start, span.end)
        if (corrected_spans := correction.apply(target.text, spans)) is None:
            raise _make_conflict_error()
        spans = corrected_spans
    edit = edits.AnnotationEdit(0, spans, SentenceStatus.PARTIAL if old.status == SentenceStatus.TODO else old.status)
    new = edits.apply_edit(edit, target.text, old, old.words or [], context.project.types)
    return new if old.words else replace(new, words=None)


def check_unchanged(connection: Connection, targets: Sequence[CorrectionTarget]) -> None:
    """Raise ConflictError if a plan for `targets`, which was computed outside the write lock, is stale."""
    if not correction_queries.are_unchanged(connection, targets):
        raise _make_conflict_error()


def _write_revisions(
    connection: Connection,
    context: ProjectContext,
    plan: Sequence[tuple[CorrectionTarget, Annotation]],
    change_kind: ChangeKind,
    details: dict[str, Any],
) -> int:
    project, user = context.project, context.user
    check_unchanged(connection, [target for target, _ in plan])
    change_id = revision_log.begin_change(connection, project.id, user.id, change_kind, details=details)
    sentence_ids = [target.id for target, _ in plan]
    revision_log.record_replaced_states(connection, change_id, sentence_ids)
    versions = revision_log.get_next_versions(connection, user.id, sentence_ids)
    # A corrected sentence keeps its annotator, and the guideline version under which they read the rest of it.
    revisions = [
        NewRevision(
            target.id,
            target.text,
            user.id,
            versions[target.id],
            change_kind,
            annotation,
            credit="" if target.credited_name == user.name else target.credited_name,
            guideline_version=target.guideline_version,
        )
        for target, annotation in plan
    ]
    revision_log.insert_revisions(connection, project.id, project.guideline_version, change_id, revisions)
    actions = {target.id: Correct(annotation) for target, annotation in plan}
    apply_review_actions(connection, actions, Actor(user.id, context.role))
    return change_id


def diff_spans(first: Collection[Span], second: Collection[Span]) -> list[tuple[tuple[Span, ...], tuple[Span, ...]]]:
    """Pair, region by region, the spans only in `first` with those only in `second`. Span details are compared too."""
    first_spans, second_spans = ({span.without_details(): span for span in spans} for spans in (first, second))
    pairs = [
        (tuple(first_spans[key] for key in old), tuple(second_spans[key] for key in new))
        for _, _, (old, new) in align_spans([list(first_spans), list(second_spans)]).differences
    ]
    pairs += [
        ((span,), (second_spans[key],)) for key, span in first_spans.items() if second_spans.get(key, span) != span
    ]
    return sorted(pairs, key=lambda pair: (*pair[0], *pair[1])[0].start)
