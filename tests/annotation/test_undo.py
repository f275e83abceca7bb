"""Undo, and how leases, skips, authors and review states follow the text through splits and joins."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from webapp.db.tables.corpus import changes, names, replaced_states, revisions, sentences
from webapp.db.tables.work import leases, skips
from webapp.domain.clock import utc_now
from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.services.annotation import assignments, sentence_saves
from webapp.services.corpus import corpus
from webapp.services.curation import boilerplate
from webapp.services.projects import team
from webapp.services.review import adjudication, approval
from webapp.text.boilerplate_rules import BoilerplateRule

API = "/api/projects/default"
TEXTS = ("มะลิไปน่าน", "มะนาวไปแพร่", "ฝนตกหนัก")
MALI, NAN, NAN_TEAM = Span(0, 4, "P"), Span(6, 10, "L"), Span(6, 10, "LO")


class Member:
    """A member who calls the API with current versions, as the editor does."""

    def __init__(self, context, client):
        self.context, self.client = context, client

    def get_sentence(self, sentence_id):
        return self.client.get(f"{API}/sentences/{sentence_id}").json

    def lease_next(self, order="document", **body):
        response = self.client.post(f"{API}/next", json={"order": order, **body})
        return response.json["id"] if response.status_code == 200 else None

    def save_spans(self, sentence_id, *spans, **body):
        view = self.get_sentence(sentence_id)
        body = {"version": view["version"], "based_on": view["based_on"], "shown": []} | body
        return self.client.put(f"{API}/sentences/{sentence_id}", json=body | {"spans": [s.to_json() for s in spans]})

    def split_sentence(self, sentence_id, offset=4):
        body = {"version": self.get_sentence(sentence_id)["version"], "at": offset}
        return self.client.post(f"{API}/sentences/{sentence_id}/split", json=body)

    def join_sentence(self, sentence_id):
        body = {"version": self.get_sentence(sentence_id)["version"]}
        return self.client.post(f"{API}/sentences/{sentence_id}/join", json=body)

    def undo_change(self, response):
        return self.client.post(f"{API}/changes/{response.json['change']}/undo")

    def review_all(self, comment=""):
        items = approval.list_unapproved(self.context)
        approval.approve_or_return(self.context, {item.revision_id: comment for item in items})


@pytest.fixture
def members(add_member, make_client):
    """Return two annotators and a reviewer."""
    contexts = add_member("ฝน"), add_member("เมฆ"), add_member("ดาว", "reviewer")
    return [Member(context, make_client(context)) for context in contexts]


@pytest.fixture
def ids(add_sentences):
    return add_sentences(*TEXTS)


def list_ids(response):
    assert response.status_code == 200, response.json
    return [sentence["id"] for sentence in response.json["sentences"]]


def list_review_states(context):
    query = sa.select(sentences.c.review, sentences.c.status).filter_by(retired_by=None).order_by(sentences.c.start)
    with context.read() as connection:
        return list(map(tuple, connection.execute(query)))


def dump_state(context):
    """Return all that an undo must restore: the records, and the live sentences with their mentions and queues."""
    is_live = sentences.c.retired_by.is_(None)
    queries = (
        sentences.select().where(is_live),
        sa.select(revisions.c.id).where(revisions.c.accepted),
        names.select(),
        skips.select().join(sentences).where(is_live),
        sa.select(*leases.c["user_id", "sentence_id", "asked", "served"]),
    )
    with context.read() as connection:
        tables = [sorted(map(repr, connection.execute(query))) for query in queries]
    return list(corpus.iter_records(context, ALL_SENTENCES)), tables


@pytest.mark.parametrize(
    "options",
    [{"status": "done"}, {"status": "excluded"}, {"status": "partial", "flagged": True, "note": "ดู"}],
    ids=["done", "excluded", "flagged"],
)
def test_undo_of_join_restores_both_sentences_and_the_lease(context, members, ids, options):
    first = members[0]
    first.save_spans(ids[0], MALI, next="document", **options)
    before = dump_state(context)
    joined = first.join_sentence(ids[0])
    assert dump_state(context) != before
    assert list_ids(first.undo_change(joined)) == list_ids(first.undo_change(joined)) == ids[:2]
    assert dump_state(context) == before


def test_undo_of_split_lets_earlier_saves_be_undone_in_turn(context, members, add_sentences):
    first = members[0]
    (sentence_id,) = add_sentences(Record(TEXTS[0], [NAN_TEAM], "partial", annotator="ลม"))
    first.lease_next("random")
    states, responses = [dump_state(context)], []
    for spans in ([MALI], [MALI, NAN]):
        responses.append(first.save_spans(sentence_id, *spans))
        states.append(dump_state(context))
    split = first.split_sentence(sentence_id)
    child_save = first.save_spans(list_ids(split)[0])
    refused = first.undo_change(split)
    assert (refused.status_code, "ฝน has changed" in refused.json["message"]) == (409, True)
    assert first.undo_change(responses[1]).status_code == 409
    first.undo_change(child_save)
    for response, (records, _) in zip([split, *responses[::-1]], states[::-1], strict=True):
        assert list_ids(first.undo_change(response)) == [sentence_id]
        assert dump_state(context)[0] == records
    assert dump_state(context) == states[0]


@pytest.mark.parametrize("is_skipped", [False, True])
def test_undo_of_unfinished_save_restores_queue_position(context, members, add_sentences, is_skipped):
    (sentence_id,) = add_sentences(TEXTS[0])
    first = members[0]
    first.lease_next(skip=sentence_id if is_skipped else None)
    before = dump_state(context)
    first.undo_change(first.save_spans(sentence_id, MALI, status="partial", next="document"))
    assert dump_state(context) == before


def test_undo_of_reviewers_save_restores_author_and_approval(context, members, ids):
    first, _, reviewer = members
    first.save_spans(ids[0], NAN)
    reviewer.review_all()
    records, _ = dump_state(context)
    reviewer.undo_change(reviewer.save_spans(ids[0], NAN_TEAM))
    assert (dump_state(context)[0], list_review_states(context)[0]) == (records, ("approved", "done"))


def test_undo_makes_other_tabs_stale(members, ids):
    first = members[0]
    first.undo_change(first.save_spans(ids[0], MALI))
    assert first.save_spans(ids[0], NAN, version=1, based_on=None).status_code == 409
    assert first.save_spans(ids[0], NAN).json["version"] == 3


def test_undo_names_later_work_and_succeeds_once_it_is_undone(context, members, ids):
    first, _, reviewer = members
    saved, overruled = first.save_spans(ids[0], NAN), reviewer.save_spans(ids[0], NAN_TEAM)
    before, refused = dump_state(context), first.undo_change(saved)
    assert (refused.status_code, "ดาว" in refused.json["message"], dump_state(context)) == (409, True, before)
    reviewer.undo_change(overruled)
    assert "someone else has the sentence open" in first.undo_change(saved).json["message"]
    reviewer.lease_next()
    assert first.undo_change(saved).json["sentences"][0]["status"] == "todo"


def test_undo_is_refused_after_approval(members, ids):
    first, _, reviewer = members
    saved = first.save_spans(ids[0], NAN)
    reviewer.review_all()
    assert "ดาว has approved" in first.undo_change(saved).json["message"]


def test_refused_undo_does_not_name_blind_annotator(context, members, ids):
    assignments.set_double_annotation_percent(context, 100)
    saved = members[0].save_spans(ids[0], NAN)
    members[1].save_spans(ids[0], NAN_TEAM)
    assert "someone else has worked" in members[0].undo_change(saved).json["message"]


def test_undo_rejects_other_users_change_and_import(members, ids):
    assert members[2].undo_change(members[0].save_spans(ids[0], NAN)).status_code == 403
    assert members[2].client.post(f"{API}/changes/1/undo").status_code == 404


def test_undo_does_not_return_sentence_to_removed_member(context, members, ids):
    first, _, reviewer = members
    first.save_spans(ids[0], NAN)
    reviewer.review_all("ลืมชื่อคน")
    saved = reviewer.save_spans(ids[0], MALI, NAN)
    team.remove_member(context, first.context.user.id)
    reviewer.undo_change(saved)
    assert list_review_states(context)[0] == ("again", "partial")


@pytest.mark.parametrize("double_percent", [0, 100])
def test_saves_from_before_replaced_states_were_logged_can_be_undone(context, members, ids, double_percent):
    assignments.set_double_annotation_percent(context, double_percent)
    states, responses = [], []
    for member, span in ((members[0], MALI), (members[0], NAN), (members[1], NAN_TEAM)):
        states.append((dump_state(context)[0], list_review_states(context)))
        responses.append((member, member.save_spans(ids[0], span)))
    with context.write() as connection:
        connection.execute(replaced_states.delete())
        connection.execute(changes.update().where(changes.c.how != "imported").values(details=None))
    for (member, response), expected in zip(responses[::-1], states[::-1], strict=True):
        assert list_ids(member.undo_change(response)) == ids[:1]
        assert (dump_state(context)[0], list_review_states(context)) == expected
        with context.write() as connection:
            connection.execute(leases.delete())


def test_restored_revision_keeps_provenance_and_can_be_undone(context, members, add_sentences):
    (sentence_id,) = add_sentences(Record(TEXTS[0], [NAN], "done"))
    first, imported = members[0], dump_state(context)[0]
    first.save_spans(sentence_id, MALI)
    typed, view = dump_state(context)[0], first.get_sentence(sentence_id)
    with context.read() as connection:
        revision = sentence_saves.load_sentence_state(connection, context.project.id, sentence_id, 0).revisions[0]
    change_id = sentence_saves.restore_revision(first.context, sentence_id, revision, 1, view["based_on"])
    assert [(record.spans, record.how, record.annotator) for record in dump_state(context)[0]] == [
        (record.spans, record.how, record.annotator) for record in imported
    ]
    first.client.post(f"{API}/changes/{change_id}/undo")
    assert dump_state(context)[0] == typed


def test_lease_follows_split_and_undone_save(members, ids):
    first, second, _ = members
    first.undo_change(first.save_spans(first.lease_next(), MALI, next="document"))
    assert second.lease_next() == ids[1]
    _, tail_id = list_ids(first.split_sentence(ids[0]))
    assert second.lease_next() == tail_id


def test_split_and_join_refuse_other_users_sentence(members, ids):
    first, second, _ = members
    assert (first.lease_next(), second.lease_next()) == tuple(ids[:2])
    for response in (first.join_sentence(ids[0]), first.split_sentence(ids[1], 5)):
        assert (response.status_code, "Someone else" in response.json["message"]) == (409, True)


def test_reload_renews_expired_lease(context, members, add_sentences):
    first, second, _ = members
    add_sentences(TEXTS[0])
    sentence_id = first.lease_next("active")
    with context.write() as connection:
        connection.execute(leases.update().values(until=utc_now() - timedelta(minutes=1)))
    assert (first.lease_next("active"), second.lease_next()) == (sentence_id, None)


def test_skip_follows_split(members, ids):
    first, second, _ = members
    assert second.lease_next(skip=ids[0]) == ids[1]
    first.split_sentence(ids[0])
    assert second.lease_next() == ids[1]


@pytest.mark.parametrize(("comment", "expected"), [("", ("approved", "done")), ("ดูอีกที", ("returned", "partial"))])
def test_review_state_follows_split(context, members, ids, comment, expected):
    members[0].save_spans(ids[0], MALI, NAN)
    members[2].review_all(comment)
    members[0].split_sentence(ids[0])
    assert list_review_states(context)[:2] == [expected] * 2


@pytest.mark.parametrize("author_index", [0, 1, 2], ids=["own approved", "other's", "reviewer's"])
def test_annotator_cannot_join_approved_or_other_users_finished_work(context, members, ids, author_index):
    members[author_index].save_spans(ids[0], NAN)
    if author_index == 0:
        members[2].review_all()
    before = dump_state(context)
    assert (members[0].join_sentence(ids[0]).status_code, dump_state(context)) == (409, before)


def test_join_does_not_bypass_double_annotation(context, members, add_sentences):
    imported_id, _ = add_sentences(Record(TEXTS[0], [NAN], "done"), TEXTS[1])
    assignments.set_double_annotation_percent(context, 100)
    assert "annotated twice" in members[0].join_sentence(imported_id).json["message"]


@pytest.mark.parametrize("editor_index", [0, 1])
def test_joined_work_of_two_annotators_cannot_be_replaced_by_either(context, members, ids, editor_index):
    members[0].save_spans(ids[0], NAN)
    members[1].save_spans(ids[1], Span(0, 5, "P"))
    (joined_id,) = list_ids(members[2].join_sentence(ids[0]))
    members[editor_index].save_spans(joined_id)
    assert list_review_states(context)[0] == ("disputed", "partial")


def test_split_keeps_first_annotators_agreement(context, members, ids):
    assignments.set_double_annotation_percent(context, 100)
    for member in members[:2]:
        member.save_spans(ids[0], MALI, NAN)
    members[1].save_spans(list_ids(members[1].split_sentence(ids[0]))[0])
    assert list_review_states(context)[:2] == [("disputed", "partial"), ("", "done")]


@pytest.mark.parametrize("author_index", [1, 2], ids=["annotator", "reviewer"])
def test_unchanged_save_does_not_let_annotator_replace_other_users_work(context, members, ids, author_index):
    members[author_index].save_spans(ids[0], NAN)
    members[0].save_spans(ids[0], NAN)
    members[0].save_spans(ids[0], NAN_TEAM)
    assert list_review_states(context)[0] == ("disputed", "partial")


def test_retries_return_the_same_change(members, ids):
    client = members[0].client
    for method, path, body in (
        (client.put, f"{ids[2]}", {"version": 0, "request_id": "a"}),
        (client.post, f"{ids[1]}/join", {"version": 0}),
        (client.post, f"{ids[0]}/split", {"version": 0, "at": 4}),
    ):
        first, retry = (method(f"{API}/sentences/{path}", json=body) for _ in range(2))
        assert (retry.status_code, retry.json["change"]) == (200, first.json["change"])


def test_retired_sentence_names_its_successors(members, ids):
    first = members[0]
    split = first.split_sentence(ids[0])
    head_id, tail_id = list_ids(split)
    expected = [{"id": head_id, "offset": 0}, {"id": tail_id, "offset": -4}]
    assert first.get_sentence(ids[0])["successors"] == expected
    assert first.client.put(f"{API}/sentences/{ids[0]}", json={"version": 0}).json["successors"] == expected
    first.undo_change(split)
    assert first.get_sentence(tail_id)["successors"] == [{"id": ids[0], "offset": 4}]


def test_reviewers_adjudicating_save_is_final_and_can_be_undone(context, members, ids):
    first, second, reviewer = members
    assignments.set_double_annotation_percent(context, 100)
    first.save_spans(ids[0], NAN)
    second.save_spans(ids[0], NAN_TEAM)
    latest_id = adjudication.get_dispute(reviewer.context, ids[0]).latest_revision_id
    refusals = (
        first.save_spans(ids[0], MALI, adjudicates=latest_id),
        reviewer.save_spans(ids[0], MALI, adjudicates=latest_id - 1),
        reviewer.save_spans(ids[1], adjudicates=latest_id),
        reviewer.save_spans(ids[0], MALI, adjudicates=latest_id, status="partial"),
    )
    assert [response.status_code for response in refusals] == [403, 409, 409, 422]
    decided = reviewer.save_spans(ids[0], MALI, adjudicates=latest_id)
    assert [(record.spans, record.how) for record in corpus.iter_records(context)] == [([MALI], "adjudicated")]
    assert list_review_states(context)[0] == ("approved", "done")
    reviewer.undo_change(decided)
    assert adjudication.get_dispute(reviewer.context, ids[0]).latest_revision_id == latest_id


def test_save_records_the_displayed_guideline_version_through_a_join(context, members, ids):
    first = members[0]
    with context.write() as connection:
        connection.execute(sa.text("UPDATE projects SET guideline_version = 2"))
    assert first.get_sentence(ids[0])["guideline_version"] == 2
    assert first.save_spans(ids[0], guideline_version=3).status_code == 422
    first.save_spans(ids[0])
    first.save_spans(ids[1], guideline_version=1)
    first.join_sentence(ids[0])
    with context.read() as connection:
        assert connection.scalars(sa.select(revisions.c.guideline_version).order_by("id")).all() == [2, 1, 1]


def test_lease_and_approval_survive_boilerplate_rule_and_its_undo(context, members, add_sentences):
    first, second, reviewer = members
    add_sentences(Record(f"ข่าว: {TEXTS[0]}", status="done"), f"ข่าว: {TEXTS[1]}")
    first.lease_next()
    rule_id = boilerplate.add_rule(context, BoilerplateRule("prefix", "is", "ข่าว:"))
    assert second.lease_next() is None
    with context.read() as connection:
        done_id = connection.scalar(sa.select(sentences.c.id).filter_by(status="done"))
    second.save_spans(done_id, NAN)
    reviewer.review_all()
    boilerplate.undo_rule(context, rule_id)
    assert second.lease_next() is None
    assert list_review_states(context) == [("", "done"), ("approved", "done"), ("", "todo")]
