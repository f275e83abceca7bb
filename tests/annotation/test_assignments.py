"""Assigning documents to users."""

import lxml.html
import pytest

from webapp.db.queries.accounts import replace_password
from webapp.domain.assignments import AssignmentFilter
from webapp.domain.records import Record
from webapp.domain.states import QueueOrder, Role
from webapp.errors import ForbiddenError, NotFoundError
from webapp.services.annotation import assignments, queue, sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.annotation.queue import QueueRequest
from webapp.services.projects import projects, team

PAGE = "/projects/default/assignment"


def build_documents(**sizes):
    return [Record(f"{name} {index}", document=name) for name, size in sizes.items() for index in range(size)]


@pytest.fixture
def add_joined_member(add_member):
    """Return a function that adds an annotator who has a password, and returns their user id."""

    def add_joined_member(name):
        member = add_member(name)
        with member.write() as connection:
            replace_password(connection, member.user.id, "hash")
        return member.user.id

    return add_joined_member


def finish_queue(context):
    texts = []
    while view := queue.get_next_sentence(context, QueueRequest(QueueOrder.DOCUMENT)):
        texts.append(view.text)
        sentence_saves.save_annotation(context, view.id, AnnotationEdit(0, []))
    return texts


def test_assigned_document_is_served_only_to_its_assignee(context, add_sentences, add_member):
    other, assignee = add_member("ฝน"), add_member("เมฆ")
    add_sentences(*build_documents(news=2, sport=1))
    document_ids = assignments.find_document_ids(context, AssignmentFilter("NEW"))
    assert assignments.assign_documents(context, document_ids, assignee.user.id) == 1
    count, documents = assignments.list_assignments(context, AssignmentFilter(assignee_id=assignee.user.id))
    assert (count, [(document.name, document.queued_count) for document in documents]) == (1, [("news", 2)])
    assert (finish_queue(other), finish_queue(assignee)) == (["sport 0"], ["news 0", "news 1"])


def test_distribution_balances_workloads(context, add_sentences, add_joined_member):
    first_id, second_id = add_joined_member("ฝน"), add_joined_member("เมฆ")
    add_sentences(*build_documents(own=4, a=5, b=3, c=2))
    assignments.assign_documents(context, assignments.find_document_ids(context, AssignmentFilter("own")), first_id)
    assert assignments.distribute_documents(context, [first_id, second_id]) == 3
    assert assignments.get_workloads(context) == {first_id: 7, second_id: 7}


def test_documents_are_not_distributed_to_an_invitee(client, context, add_sentences, add_joined_member):
    joined_id, (invitee, _) = add_joined_member("ฝน"), team.add_member(context, "เมฆ", Role.ANNOTATOR)
    add_sentences(*build_documents(news=1, sport=1))
    page = lxml.html.fromstring(client.get(PAGE).text)
    assert page.xpath("//input[@name='person'][@checked]/@value") == [str(joined_id)]
    assert page.xpath("//input[@name='person'][@disabled]/@value") == [str(invitee.id)]
    response = client.post(f"{PAGE}/deal", data={"person": [joined_id, invitee.id]}, follow_redirects=True)
    assert ("เมฆ has not joined yet" in response.text, assignments.get_workloads(context)) == (True, {})


def test_assignment_is_limited_to_own_project(context, add_sentences, add_member):
    member, other_project = add_member("ฝน"), projects.create_project(context.workspace, context.user, "other")
    add_sentences("มะลิไปน่าน")
    document_ids = assignments.find_document_ids(context, AssignmentFilter())
    assert assignments.assign_documents(other_project, document_ids, context.user.id) == 0
    with pytest.raises(NotFoundError):
        assignments.assign_documents(other_project, document_ids, member.user.id)


def test_assignment_forms_select_documents_and_users(client, context, add_sentences, add_joined_member):
    first_id, second_id = add_joined_member("ฝน"), add_joined_member("เมฆ")
    add_sentences(*build_documents(news=1, sport=2, weather=4))
    news_ids = assignments.find_document_ids(context, AssignmentFilter("news"))
    client.post(f"{PAGE}/documents", data={"document": news_ids, "to": first_id})
    client.post(f"{PAGE}/documents?name=sport", data={"all": "1", "to": second_id})
    assert assignments.get_workloads(context) == {first_id: 1, second_id: 2}
    client.post(f"{PAGE}/deal", data={"person": [first_id, second_id]})
    assert assignments.get_workloads(context) == {first_id: 5, second_id: 2}
    html = client.get(f"{PAGE}?assignee={second_id}&page=x").text
    assert [name in html for name in ("sport", "weather", '<td class="number">2</td>')] == [True, False, True]


@pytest.mark.parametrize(
    ("service", "arguments"),
    [
        (assignments.set_double_annotation_percent, [10]),
        (assignments.list_assignments, [AssignmentFilter()]),
        (assignments.find_document_ids, [AssignmentFilter()]),
        (assignments.assign_documents, [[1], 1]),
        (assignments.distribute_documents, [[]]),
    ],
)
def test_service_requires_owner(add_member, service, arguments):
    with pytest.raises(ForbiddenError):
        service(add_member("ดาว", Role.REVIEWER), *arguments)
