"""Removing members from a project."""

import pytest

from webapp.domain.assignments import AssignmentFilter
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.errors import InvalidError, NotFoundError
from webapp.services.annotation import assignments, queue, sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.projects import team
from webapp.services.reports import annotator_stats


def test_remove_member_keeps_annotations_and_releases_assignments(context, add_sentences, add_member):
    member, spans = add_member("ฝน"), [Span(0, 4, "P")]
    done_id, leased_id = add_sentences(Record("news 0", document="news"), Record("news 1", document="news"))
    assignments.assign_documents(context, assignments.find_document_ids(context, AssignmentFilter()), member.user.id)
    sentence_saves.save_annotation(member, done_id, AnnotationEdit(0, spans))
    assert queue.lease_next_sentence(member) == leased_id
    team.remove_member(context, member.user.id)
    with pytest.raises(NotFoundError):
        member.reload()
    assert [(record.annotator, record.spans) for record in corpus.iter_records(context)] == [("ฝน", spans)]
    assert queue.lease_next_sentence(context, "document") == leased_id
    assert annotator_stats.get_annotator_stats(context)[member.user.id].member is None


def test_owner_cannot_remove_or_demote_self_or_installation_owner(context, add_member):
    other = add_member("ฝน", "owner")
    for user in (context.user, other.user):
        with pytest.raises(InvalidError):
            team.remove_member(other, user.id)
        with pytest.raises(InvalidError):
            team.change_role(other, user.id, "annotator")
