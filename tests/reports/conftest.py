import pytest

from webapp.domain.states import Role
from webapp.services.annotation import assignments


@pytest.fixture
def blind_members(context, add_member):
    """Two annotators and a reviewer, in a project where every sentence is annotated twice."""
    members = add_member("ฝน"), add_member("เมฆ"), add_member("ดาว", Role.REVIEWER)
    assignments.set_double_annotation_percent(context, 100)
    return [member.reload() for member in members]
