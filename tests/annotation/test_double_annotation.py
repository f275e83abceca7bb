"""Double annotation, disputes and approval of one sentence, through the services."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation import (
    assignments,
    queue,
    review_states,
    sentence_saves,
    sentence_views,
    split_join,
    undo,
)
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.projects import team
from webapp.services.reports import agreement, annotator_stats
from webapp.services.review import adjudication, approval

TEXT = "มะลิไปน่าน"
MALI, NAN, NAN_TEAM = Span(0, 4, "P"), Span(6, 10, "L"), Span(6, 10, "LO")


@pytest.fixture
def members(context, add_member):
    """Return two annotators and a reviewer, in a project without double annotation."""
    return add_member("ฝน"), add_member("เมฆ"), add_member("ดาว", "reviewer")


@pytest.fixture
def blind_members(context, members):
    """Return the same members, with double annotation at 100 percent."""
    assignments.set_double_annotation_percent(context, 100)
    return [member.reload() for member in members]


def save_spans(context, sentence_id, *spans, **options):
    """Save `spans` with the current version, as the editor does."""
    view = sentence_views.get_sentence_view(context, sentence_id)
    sentence_saves.save_annotation(
        context, sentence_id, AnnotationEdit(view.version, list(spans), based_on=view.based_on, **options)
    )


def undo_save(context, sentence_id):
    undo.undo_last_save(context, sentence_id, sentence_views.get_sentence_view(context, sentence_id).version)


def load_state(context, sentence_id):
    with context.read() as connection:
        return load_sentence_state(connection, context.project.id, sentence_id, context.user.id)


def get_review_state(context, sentence_id):
    return load_state(context, sentence_id).sentence.review


def list_done_spans(context):
    return [record.spans for record in corpus.iter_records(context)]


def adjudicate(context, sentence_id, *choices, status="done"):
    adjudication.resolve_dispute(
        context, sentence_id, adjudication.get_dispute(context, sentence_id).latest_revision_id, choices, status
    )


@pytest.fixture
def disputed_id(add_sentences, blind_members):
    (sentence_id,) = add_sentences(TEXT)
    save_spans(blind_members[0], sentence_id, MALI, NAN)
    save_spans(blind_members[1], sentence_id, MALI, NAN_TEAM)
    return sentence_id


def test_double_annotation_serves_sentence_to_second_annotator_only(context, add_sentences, blind_members):
    first, second, _ = blind_members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, queue.lease_next_sentence(first, "document"), MALI)
    assert (list_done_spans(context), review_states.count_unresolved(context)) == ([], 1)
    assert [queue.lease_next_sentence(member, "document") for member in (first, second)] == [None, sentence_id]
    save_spans(second, sentence_id, MALI)
    assert (list_done_spans(context), review_states.count_unresolved(context)) == ([[MALI]], 0)
    assert [queue.lease_next_sentence(member, "document") for member in blind_members] == [None] * 3


def test_double_annotation_fraction_approximates_setting(context, add_sentences, members):
    assignments.set_double_annotation_percent(context, 25)
    first = members[0].reload()
    for sentence_id in add_sentences(*(f"{TEXT} {n}" for n in range(80))):
        save_spans(first, sentence_id, MALI)
    awaiting_count = review_states.count_by_review_state(context)["second"]
    assert 12 <= awaiting_count <= 28 and corpus.count_sentences(context) == 80 - awaiting_count


def test_double_annotation_requires_two_members(context):
    with pytest.raises(InvalidError, match="two people"):
        assignments.set_double_annotation_percent(context, 10)


@pytest.mark.parametrize("percent", [None, -1, 101, float("nan")])
def test_double_annotation_percent_rejects_invalid_value(context, members, percent):
    with pytest.raises(InvalidError, match="0 to 100"):
        assignments.set_double_annotation_percent(context, percent)


def test_disputed_sentence_is_done_only_after_adjudication(context, blind_members, disputed_id):
    reviewer = blind_members[2]
    assert (list_done_spans(context), adjudication.find_next_dispute(reviewer)) == ([], disputed_id)
    dispute = adjudication.get_dispute(reviewer, disputed_id)
    assert [version.annotator for version in dispute.versions] == ["ฝน", "เมฆ"]
    assert (dispute.alignment.agreed, dispute.alignment.differences) == ([MALI], [(6, 10, [[NAN], [NAN_TEAM]])])
    adjudicate(reviewer, disputed_id, 1)
    assert (list_done_spans(context), adjudication.find_next_dispute(reviewer)) == ([[MALI, NAN_TEAM]], None)


def test_adjudication_can_be_replaced_by_reviewer_who_annotated(context, add_sentences, blind_members):
    first, _, reviewer = blind_members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, NAN)
    save_spans(reviewer, sentence_id, NAN_TEAM)
    for choice, spans in ((0, [NAN]), (1, [NAN_TEAM]), (None, [])):
        adjudicate(reviewer, sentence_id, choice)
        assert list_done_spans(context) == [spans]


def test_stale_adjudication_is_rejected(context, blind_members, disputed_id):
    first, _, reviewer = blind_members
    latest = adjudication.get_dispute(reviewer, disputed_id).latest_revision_id
    save_spans(first, disputed_id, MALI)
    with pytest.raises(ConflictError, match="changed this sentence"):
        adjudication.resolve_dispute(reviewer, disputed_id, latest, [0])
    assert list_done_spans(context) == []


@pytest.mark.parametrize("choices", [[], [2], [-1], [0, 0]])
def test_adjudication_requires_one_choice_per_difference(blind_members, disputed_id, choices):
    with pytest.raises(InvalidError, match="each difference"):
        adjudicate(blind_members[2], disputed_id, *choices)


def test_get_dispute_rejects_sentence_awaiting_second_annotator(add_sentences, blind_members):
    (sentence_id,) = add_sentences(TEXT)
    save_spans(blind_members[0], sentence_id, MALI)
    with pytest.raises(ConflictError, match="not in dispute"):
        adjudication.get_dispute(blind_members[2], sentence_id)


def test_edit_after_agreement_opens_dispute(context, add_sentences, blind_members):
    first, second, reviewer = blind_members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, NAN)
    save_spans(second, sentence_id, NAN)
    save_spans(second, sentence_id, NAN_TEAM)
    assert list_done_spans(context) == []
    assert adjudication.get_dispute(reviewer, sentence_id).alignment.differences == [(6, 10, [[NAN], [NAN_TEAM]])]


@pytest.mark.parametrize("member_index", [1, 2], ids=["annotator", "reviewer"])
@pytest.mark.parametrize("spans", [[NAN], [NAN_TEAM]], ids=["agreeing", "differing"])
def test_undo_of_second_annotation_restores_awaiting_state(context, add_sentences, blind_members, member_index, spans):
    (sentence_id,) = add_sentences(TEXT)
    save_spans(blind_members[0], sentence_id, NAN)
    save_spans(blind_members[member_index], sentence_id, *spans)
    undo_save(blind_members[member_index], sentence_id)
    assert (
        get_review_state(context, sentence_id),
        list_done_spans(context),
        agreement.compute_agreement(context)["sentences"],
    ) == (
        "second",
        [],
        0,
    )
    assert (
        queue.lease_next_sentence(blind_members[member_index]),
        sentence_views.get_sentence_view(blind_members[member_index], sentence_id).spans,
    ) == (
        sentence_id,
        [],
    )
    save_spans(blind_members[member_index], sentence_id, NAN)
    assert (list_done_spans(context), agreement.compute_agreement(context)["f1"]) == ([[NAN]], 100)


def test_undo_of_first_annotation_requeues_sentence(context, add_sentences, blind_members):
    (sentence_id,) = add_sentences(TEXT)
    save_spans(blind_members[0], sentence_id, NAN)
    undo_save(blind_members[0], sentence_id)
    assert (review_states.count_unresolved(context), queue.lease_next_sentence(blind_members[0], "document")) == (
        0,
        sentence_id,
    )


@pytest.mark.parametrize(
    "spans, options",
    [([NAN], {"flagged": True}), ([NAN], {"note": "ทีมหรือเปล่า"}), ([NAN._replace(uncertain=True)], {})],
)
def test_first_annotators_flag_note_or_detail_opens_dispute_despite_agreement(
    context, add_sentences, blind_members, spans, options
):
    first, second, reviewer = blind_members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, *spans, **options)
    assert queue.lease_next_sentence(second) == sentence_id
    save_spans(second, sentence_id, NAN)
    adjudicate(reviewer, sentence_id)
    (record,) = corpus.iter_records(context)
    assert (record.spans, record.note, record.flagged) == (spans, options.get("note", ""), False)


def test_flagged_blind_draft_opens_dispute(add_sentences, blind_members):
    first, _, reviewer = blind_members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, MALI, status="partial", flagged=True, note="อ่านไม่ออก")
    assert queue.lease_next_sentence(first) is None
    assert adjudication.get_dispute(reviewer, sentence_id).versions[0].annotation.note == "อ่านไม่ออก"


def test_exclusion_of_done_sentence_opens_dispute(context, add_sentences, blind_members):
    (sentence_id,) = add_sentences(TEXT)
    save_spans(blind_members[0], sentence_id, MALI)
    save_spans(blind_members[1], sentence_id, status="excluded")
    adjudicate(blind_members[2], sentence_id, None, status="excluded")
    assert [record.status for record in corpus.iter_records(context, ALL_SENTENCES)] == ["excluded"]


def test_duplicate_of_done_sentence_needs_one_annotator(context, add_sentences, blind_members):
    original, repeat = add_sentences(TEXT, TEXT)
    save_spans(blind_members[0], original, NAN)
    save_spans(blind_members[1], original, NAN)
    save_spans(blind_members[0], repeat, NAN)
    assert list_done_spans(context) == [[NAN], [NAN]]


def test_split_is_rejected_while_annotation_is_held(add_sentences, blind_members):
    (sentence_id,) = add_sentences(TEXT)
    save_spans(blind_members[0], sentence_id, MALI)
    with pytest.raises(ConflictError):
        split_join.split_sentence(blind_members[1], sentence_id, 0, 4)


def test_accept_first_annotations_keeps_spans_and_annotators(context, add_sentences, blind_members):
    one, other = add_sentences(TEXT, f"{TEXT}นะ")
    save_spans(blind_members[0], one, NAN)
    save_spans(blind_members[0], one, MALI)
    save_spans(blind_members[1], other, NAN)
    assert adjudication.accept_first_annotations(context) == 2
    assert [(record.spans, record.annotator) for record in corpus.iter_records(context)] == [
        ([MALI], "ฝน"),
        ([NAN], "เมฆ"),
    ]
    assert [annotator_stats.get_annotator_stats(context)[member.user.id].finished for member in blind_members] == [
        1,
        1,
        0,
    ]
    assert queue.lease_next_sentence(blind_members[2]) is None


def test_edit_of_other_annotators_sentence_opens_dispute_until_undone(context, add_sentences, members):
    first, second, _ = members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, NAN)
    save_spans(second, sentence_id, NAN_TEAM)
    assert (get_review_state(context, sentence_id), agreement.compute_agreement(context)["sentences"]) == (
        "disputed",
        0,
    )
    undo_save(second, sentence_id)
    assert (get_review_state(context, sentence_id), list_done_spans(context)) == ("", [[NAN]])


def test_reviewer_overrules_annotator_and_annotator_overrules_import(context, add_sentences, members):
    first, _, reviewer = members
    typed, imported = add_sentences(TEXT, Record(f"{TEXT}นะ", [NAN], "done"))
    save_spans(first, typed, NAN)
    save_spans(reviewer, typed, NAN_TEAM)
    save_spans(first, imported, MALI)
    assert list_done_spans(context) == [[NAN_TEAM], [MALI]]


def test_annotator_edit_after_adjudication_opens_dispute(context, blind_members, disputed_id):
    first, _, reviewer = blind_members
    adjudicate(reviewer, disputed_id, 1)
    save_spans(first, disputed_id, MALI, NAN)
    assert [version.annotator for version in adjudication.get_dispute(reviewer, disputed_id).versions] == ["ดาว", "ฝน"]


def test_returned_sentence_is_done_only_after_its_annotator_finishes(context, add_sentences, members):
    first, second, reviewer = members
    good, bad, _ = add_sentences(TEXT, f"{TEXT}นะ", "ฝนตก")
    save_spans(first, good, MALI)
    save_spans(first, bad, NAN)
    items = approval.list_unapproved(reviewer)
    assert approval.approve_or_return(reviewer, {items[0].revision_id: "", items[1].revision_id: "ลืมชื่อคน"}) == (1, 1)
    assert (list_done_spans(context), approval.count_unapproved_by_user(reviewer)) == ([[MALI]], {})
    save_spans(second, bad, NAN)  # an unchanged save by another annotator does not resolve it
    save_spans(first, bad, NAN, status="partial")
    assert (list_done_spans(context), annotator_stats.get_annotator_stats(context)[first.user.id].returned) == (
        [[MALI]],
        1,
    )
    assert (queue.lease_next_sentence(first, "document"), sentence_views.get_sentence_view(first, bad).comment) == (
        bad,
        "ลืมชื่อคน",
    )
    save_spans(first, bad, MALI, NAN)
    assert (list_done_spans(context), approval.count_unapproved_by_user(reviewer)) == (
        [[MALI], [MALI, NAN]],
        {first.user.id: 1},
    )


def test_approval_applies_only_to_displayed_revision(context, add_sentences, members):
    first, _, reviewer = members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, MALI)
    (seen,) = approval.list_unapproved(reviewer)
    save_spans(first, sentence_id, NAN)
    assert approval.approve_or_return(reviewer, {seen.revision_id: ""}) == (0, 0)
    assert approval.approve_or_return(reviewer, {approval.list_unapproved(reviewer)[0].revision_id: ""}) == (1, 0)
    save_spans(first, sentence_id, MALI, NAN)
    assert get_review_state(context, sentence_id) == ""


def test_returned_dispute_ends_in_agreement_without_raising_f1(context, blind_members, disputed_id):
    _, second, reviewer = blind_members
    approval.return_to_annotator(
        reviewer,
        disputed_id,
        adjudication.get_dispute(reviewer, disputed_id).latest_revision_id,
        second.user.id,
        "ดูน่านอีกที",
    )
    assert (queue.lease_next_sentence(second), sentence_views.get_sentence_view(second, disputed_id).spans) == (
        disputed_id,
        [MALI, NAN_TEAM],
    )
    save_spans(second, disputed_id, MALI, NAN)
    assert (list_done_spans(context), agreement.compute_agreement(context)["f1"]) == ([[MALI, NAN]], 50)


def test_sentence_returned_to_removed_member_is_requeued(context, add_sentences, members):
    first, second, reviewer = members
    (sentence_id,) = add_sentences(TEXT)
    save_spans(first, sentence_id, NAN)
    approval.approve_or_return(reviewer, {approval.list_unapproved(reviewer)[0].revision_id: "ลืมชื่อคน"})
    team.remove_member(context, first.user.id)
    assert queue.lease_next_sentence(second) == sentence_id
    save_spans(second, sentence_id, MALI, NAN)
    assert list_done_spans(context) == [[MALI, NAN]]


ACTIONS = st.tuples(
    st.integers(0, 2), st.sampled_from(["done", "done", "partial", "undo"]), st.sampled_from([NAN, NAN_TEAM])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ACTIONS, min_size=1, max_size=7))
def test_random_saves_and_undos_keep_review_invariants(context, add_sentences, blind_members, actions):
    members = [
        blind_members[0],
        blind_members[1],
        type(context)(context.workspace, blind_members[2].project, blind_members[2].user, "annotator"),
    ]
    (sentence_id,) = add_sentences(f"{TEXT} {corpus.count_sentences(context, ALL_SENTENCES)}")
    for member_index, action, span in actions:
        try:
            undo_save(members[member_index], sentence_id) if action == "undo" else save_spans(
                members[member_index], sentence_id, span, status=action
            )
        except ConflictError:
            assert action == "undo"
    state = load_state(context, sentence_id)
    finishers = {row.user_id for row in state.revisions if row.status == "done"}
    if state.accepted:
        assert len(finishers) > 1 and state.sentence.review == ""
    elif state.sentence.review == "second":
        assert state.latest_by_user[state.sentence.review_user_id].status == "done"
    elif state.sentence.review == "disputed":
        assert len(adjudication.get_dispute(blind_members[2], sentence_id).versions) > 1
    else:
        assert (state.sentence.review, state.sentence.own_status, state.sentence.flagged) == ("", "todo", False)
