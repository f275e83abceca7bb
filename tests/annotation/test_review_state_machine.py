"""`resolve_review_transition` for every review state, role and action."""

import pytest

from webapp.domain import review
from webapp.domain.annotations import Annotation
from webapp.domain.review import Actor, ReviewTransition, Save, resolve_review_transition
from webapp.domain.sentences import RevisionRow, SentenceReview
from webapp.domain.spans import Span
from webapp.domain.states import ChangeKind, ReviewState, Role, SentenceStatus

TODO, PARTIAL, DONE, EXCLUDED = SentenceStatus
NONE, AWAITING, DISPUTED, APPROVED, RETURNED, REQUEUED = ReviewState
ACTOR_ID, OTHER_ID, THIRD_ID = 1, 2, 3
LOCATION, TEAM = Span(6, 10, "L"), Span(6, 10, "LO")
SAME, DIFFERENT = Annotation(DONE, [LOCATION]), Annotation(DONE, [TEAM])
DRAFT, FLAGGED_DRAFT = Annotation(PARTIAL, [TEAM]), Annotation(PARTIAL, [TEAM], flagged=True)

STATES = {
    "todo": SentenceReview(),
    "done": SentenceReview(NONE, None, "", DONE),
    "awaiting": SentenceReview(AWAITING, OTHER_ID, "", PARTIAL),
    "disputed": SentenceReview(DISPUTED, None, "", PARTIAL, flagged=True),
    "approved": SentenceReview(APPROVED, None, "", DONE),
    "returned": SentenceReview(RETURNED, OTHER_ID, "old", PARTIAL),
    "requeued": SentenceReview(REQUEUED, None, "old", DONE),
}
# Each action, its lowest role, and its target from each state that allows it.
TRANSITIONS = [
    (review.Adjudicate(SAME), Role.REVIEWER, {"disputed": SentenceReview(APPROVED, None, "", DONE)}),
    (review.Adjudicate(Annotation(EXCLUDED)), Role.REVIEWER, {"disputed": SentenceReview(NONE, None, "", EXCLUDED)}),
    (review.Adjudicate(SAME, replaces_decision=True), Role.REVIEWER, dict.fromkeys(STATES, STATES["approved"])),
    (review.Approve(), Role.REVIEWER, {"done": STATES["approved"]}),
    (
        review.Return(THIRD_ID, "new"),
        Role.REVIEWER,
        dict.fromkeys(("done", "disputed"), SentenceReview(RETURNED, THIRD_ID, "new", PARTIAL)),
    ),
    (
        review.Return(None, "new"),
        Role.REVIEWER,
        dict.fromkeys(("done", "disputed"), SentenceReview(REQUEUED, None, "new", PARTIAL)),
    ),
    (
        review.Requeue("new"),
        Role.OWNER,
        {
            "todo": SentenceReview(REQUEUED, None, "new", TODO),
            "awaiting": SentenceReview(RETURNED, OTHER_ID, "new", PARTIAL),
        }
        | dict.fromkeys(("done", "approved"), SentenceReview(REQUEUED, None, "new", DONE)),
    ),
    (review.CancelRequeue(), Role.OWNER, {"requeued": STATES["done"]}),
    (review.CancelRequeue(STATES["approved"]), Role.OWNER, {"requeued": STATES["approved"]}),
    (
        review.AcceptFirstAnnotation(Annotation(DONE, flagged=True)),
        Role.OWNER,
        {"awaiting": SentenceReview(NONE, None, "", DONE, flagged=True)},
    ),
    (
        review.Correct(FLAGGED_DRAFT),
        Role.REVIEWER,
        {name: SentenceReview(*state[:3], PARTIAL, flagged=True) for name, state in STATES.items()},
    ),
    *(
        (
            review.SplitOrJoin(tuple(STATES[name] for name in parents.split())),
            Role.ANNOTATOR,
            dict.fromkeys(STATES, target),
        )
        for parents, target in {
            "approved": STATES["approved"],
            "returned": STATES["returned"],
            "approved approved": STATES["approved"],
            "approved done": STATES["done"],
            "approved todo": SentenceReview(own_status=PARTIAL),
            "approved requeued": STATES["requeued"],
            "requeued returned": STATES["returned"],
        }.items()
    ),
    (review.RemoveAssignee(True), Role.ANNOTATOR, {"returned": SentenceReview(REQUEUED, None, "old", PARTIAL)}),
    (review.RemoveAssignee(False), Role.ANNOTATOR, {"returned": SentenceReview(DISPUTED, None, "old", PARTIAL)}),
]


def test_tables_cover_every_action_and_review_state():
    assert {type(action) for action, _, _ in TRANSITIONS} | {Save} == set(review.ReviewAction.__value__.__args__)
    assert {state.review for state in STATES.values()} == set(ReviewState)
    assert {state.review for state, *_ in SAVES.values()} == set(ReviewState)


@pytest.mark.parametrize("role", Role)
@pytest.mark.parametrize(("action", "lowest_role", "targets"), TRANSITIONS, ids=[repr(row[0]) for row in TRANSITIONS])
def test_action_has_expected_target_in_every_state(action, lowest_role, targets, role):
    is_permitted = list(Role).index(role) >= list(Role).index(lowest_role)
    expected = {name: ReviewTransition(targets[name]) if is_permitted and name in targets else None for name in STATES}
    actor = Actor(ACTOR_ID, role)
    assert {name: resolve_review_transition(state, action, actor) for name, state in STATES.items()} == expected


def build_revisions(*entries):
    """Build a sentence's log from (user_id, annotation, "accepted" | "replaced" | "held"[, change_kind]) tuples."""
    return [
        RevisionRow(**dict.fromkeys(RevisionRow._fields))._replace(
            id=revision_id,
            user_id=user_id,
            accepted=acceptance == "accepted",
            held=acceptance == "held",
            how=change_kind[0] if change_kind else ChangeKind.TYPED,
            status=annotation.status,
            spans=[span.to_json() for span in annotation.spans],
            note=annotation.note,
            flagged=annotation.flagged,
        )
        for revision_id, (user_id, annotation, acceptance, *change_kind) in enumerate(entries, 1)
    ]


OUTCOMES = {
    "done": ReviewTransition(STATES["done"]),
    "partial": ReviewTransition(SentenceReview(own_status=PARTIAL)),
    "flagged": ReviewTransition(SentenceReview(own_status=PARTIAL, flagged=True)),
    "excluded": ReviewTransition(SentenceReview(own_status=EXCLUDED)),
    "approved": ReviewTransition(STATES["approved"]),
    "held": ReviewTransition(STATES["todo"], is_held=True),
    "awaiting_actor": ReviewTransition(SentenceReview(AWAITING, ACTOR_ID, "", PARTIAL), is_held=True),
    "awaiting_other": ReviewTransition(STATES["awaiting"], is_held=True),
    "disputed": ReviewTransition(SentenceReview(DISPUTED, None, "", PARTIAL), is_held=True),
    "disputed_flagged": ReviewTransition(STATES["disputed"], is_held=True),
    "returned_other": ReviewTransition(STATES["returned"]),
    "returned_other_held": ReviewTransition(STATES["returned"], is_held=True),
    "returned_actor": ReviewTransition(SentenceReview(RETURNED, ACTOR_ID, "old", PARTIAL)),
    "returned_actor_flagged": ReviewTransition(SentenceReview(RETURNED, ACTOR_ID, "old", PARTIAL, flagged=True)),
    "returned_actor_held": ReviewTransition(SentenceReview(RETURNED, ACTOR_ID, "old", PARTIAL), is_held=True),
}
SAVED_ANNOTATIONS = (SAME, DIFFERENT, DRAFT, FLAGGED_DRAFT, Annotation(EXCLUDED))
ACCEPTED = "done done partial flagged excluded"
BLIND = "awaiting_actor awaiting_actor held disputed_flagged excluded"
AGREES_OR_DISPUTES = "done disputed disputed disputed_flagged disputed"
ALWAYS_DISPUTES = "disputed disputed disputed disputed_flagged disputed"
OTHERS_DONE, OTHERS_HELD = (OTHER_ID, SAME, "accepted"), (OTHER_ID, SAME, "held")
OWN_DONE, OWN_HELD = (ACTOR_ID, SAME, "accepted"), (ACTOR_ID, DIFFERENT, "held")
RETURNED_TO_ACTOR = SentenceReview(RETURNED, ACTOR_ID, "old", PARTIAL)
TWICE = {"needs_two_annotators": True}

# The state, the log, the options of `Save`, and the outcome of each of SAVED_ANNOTATIONS: for an annotator, and for a
# reviewer or an owner where that differs.
SAVES = {
    "new": (STATES["todo"], [], {}, ACCEPTED),
    "new, blind": (STATES["todo"], [], TWICE, BLIND),
    "new, blind, with a done duplicate": (STATES["todo"], [], TWICE | {"has_done_duplicate": True}, ACCEPTED),
    "begun before it became blind": (STATES["todo"], [(OTHER_ID, DRAFT, "accepted")], TWICE, ACCEPTED),
    "blind, with another's held draft": (STATES["todo"], [(OTHER_ID, DRAFT, "held")], TWICE, BLIND),
    "done by the actor": (STATES["done"], [OWN_DONE], {}, ACCEPTED),
    "done by another": (STATES["done"], [OTHERS_DONE], {}, AGREES_OR_DISPUTES, ACCEPTED),
    "done by another, unseen": (STATES["done"], [OTHERS_DONE], {"saw_accepted": False}, AGREES_OR_DISPUTES),
    "imported": (STATES["done"], [(*OTHERS_DONE, ChangeKind.IMPORTED)], {}, ACCEPTED),
    "done by the actor in agreement": (
        STATES["done"],
        [OTHERS_HELD, OWN_DONE],
        TWICE,
        "done disputed awaiting_other disputed_flagged disputed",
        "done done awaiting_other disputed_flagged excluded",
    ),
    "awaiting the actor": (
        STATES["awaiting"],
        [OTHERS_HELD],
        TWICE,
        "done disputed awaiting_other disputed_flagged disputed",
    ),
    "awaiting another, no longer in the fraction": (SentenceReview(AWAITING, ACTOR_ID), [OWN_HELD], {}, BLIND),
    **{
        f"awaiting the actor, with {doubt}": (
            STATES["awaiting"],
            [(OTHER_ID, annotation, "held")],
            TWICE,
            "disputed disputed awaiting_other disputed_flagged disputed",
        )
        for doubt, annotation in {
            "a flag": Annotation(DONE, [LOCATION], flagged=True),
            "a note": Annotation(DONE, [LOCATION], note="ทีม?"),
            "a span detail": Annotation(DONE, [LOCATION._replace(uncertain=True)]),
        }.items()
    },
    "disputed by the actor": (
        STATES["disputed"],
        [OTHERS_HELD, OWN_HELD],
        TWICE,
        "done disputed awaiting_other disputed_flagged disputed",
    ),
    "disputed by two others": (STATES["disputed"], [OTHERS_HELD, (THIRD_ID, DIFFERENT, "held")], {}, ALWAYS_DISPUTES),
    "reopened by another's draft": (
        STATES["disputed"],
        [(ACTOR_ID, SAME, "replaced"), (OTHER_ID, DRAFT, "held")],
        {},
        ALWAYS_DISPUTES,
    ),
    "flagged in another's held draft": (STATES["disputed"], [(OTHER_ID, FLAGGED_DRAFT, "held")], {}, ALWAYS_DISPUTES),
    "done by another, then reopened by the actor": (
        STATES["disputed"],
        [(OTHER_ID, SAME, "replaced"), OWN_HELD],
        {},
        AGREES_OR_DISPUTES,
    ),
    "done by the actor, with another's later draft": (
        STATES["done"],
        [OWN_DONE, (OTHER_ID, DRAFT, "held")],
        {},
        ACCEPTED,
    ),
    "approved": (
        STATES["approved"],
        [OTHERS_DONE],
        {},
        "approved disputed disputed disputed_flagged disputed",
        "approved done partial flagged excluded",
    ),
    "adjudicated by the actor": (
        STATES["approved"],
        [OTHERS_HELD, (*OWN_DONE, ChangeKind.ADJUDICATED)],
        TWICE,
        "approved done partial flagged excluded",
    ),
    "returned to the actor": (
        RETURNED_TO_ACTOR,
        [OWN_DONE],
        {},
        "done done returned_actor returned_actor_flagged excluded",
    ),
    "returned to another": (
        STATES["returned"],
        [OTHERS_DONE],
        {},
        "returned_other disputed disputed disputed_flagged disputed",
        ACCEPTED,
    ),
    "dispute returned to the actor": (
        RETURNED_TO_ACTOR,
        [OTHERS_HELD, OWN_HELD],
        TWICE,
        "done disputed returned_actor_held returned_actor_held disputed",
    ),
    "dispute returned to another": (
        STATES["returned"],
        [OTHERS_HELD, OWN_HELD],
        TWICE,
        "done" + " returned_other_held" * 4,
    ),
    "requeued": (STATES["requeued"], [OTHERS_DONE], {}, ACCEPTED),
}


@pytest.mark.parametrize("role", Role)
@pytest.mark.parametrize("case", SAVES)
def test_save_has_expected_transition(case, role):
    state, log, options, *outcomes = SAVES[case]
    expected = [OUTCOMES[name] for name in outcomes[0 if role == Role.ANNOTATOR else -1].split()]
    saves = [Save(annotation, build_revisions(*log), **options) for annotation in SAVED_ANNOTATIONS]
    assert [resolve_review_transition(state, save, Actor(ACTOR_ID, role)) for save in saves] == expected


def test_blind_exclusion_with_spans_is_disputed():
    save = Save(Annotation(EXCLUDED, [LOCATION]), **TWICE)
    assert resolve_review_transition(STATES["todo"], save, Actor(ACTOR_ID, Role.ANNOTATOR)) == OUTCOMES["disputed"]


def test_two_exclusions_agree_whatever_their_spans():
    assert review.annotations_agree(Annotation(EXCLUDED, [LOCATION]), Annotation(EXCLUDED))
