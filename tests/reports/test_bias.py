import re

import pytest

from tests.markup import save_markup
from tests.reports.helpers import undo_last_save
from webapp.db.queries import revision_log
from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.annotations import Annotation
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import Role
from webapp.errors import ForbiddenError
from webapp.services.annotation import queue, sentence_saves, sentence_views, split_join
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.curation import boilerplate
from webapp.services.releases import releases
from webapp.services.reports import bias
from webapp.text.boilerplate_rules import BoilerplateRule

PROJECT_URL = "/projects/default"
SUGGESTIONS = [Suggestion(0, 4, "P", 0.9), Suggestion(6, 10, "L", 0.9)]


@pytest.fixture(autouse=True)
def _disable_csrf(app):
    app.config["WTF_CSRF_ENABLED"] = False


def get_page_text(response):
    assert response.status_code == 200
    return " ".join(re.sub("<[^>]*>", " ", response.text).split())


def test_bias_report_compares_both_conditions_without_duplicates(context, add_sentences, blind_members):
    bias.set_unassisted_percent(context, 50)
    first, second, third = (member.reload() for member in blind_members)
    sentence_ids = add_sentences(*(Record(f"มะลิไปน่านครั้งที่{n}", suggestions=SUGGESTIONS) for n in range(10, 22)))
    views = {sentence_id: sentence_views.get_sentence_view(first, sentence_id) for sentence_id in sentence_ids}
    unassisted_ids = [sentence_id for sentence_id, view in views.items() if not view.suggestions]
    assisted_ids = [sentence_id for sentence_id in sentence_ids if sentence_id not in unassisted_ids]
    assert unassisted_ids and assisted_ids
    assert unassisted_ids == [sentence_id for sentence_id, view in views.items() if view.unassisted]

    for sentence_id in unassisted_ids:
        save_markup(first, sentence_id, "[มะลิ/P]ไป[น่าน/L]", seconds=9)
        save_markup(second, sentence_id, "มะลิไป[น่าน/L]", seconds=9)
    for sentence_id in assisted_ids:
        save_markup(first, sentence_id, "[มะลิ/P]ไป[น่าน/L]", seconds=2)
        save_markup(second, sentence_id, "[มะลิ/P]ไป[น่าน/L]", seconds=2)
    (duplicate_id,) = add_sentences(views[assisted_ids[0]].text)
    save_markup(third, duplicate_id, "[มะลิ/P]ไป[น่าน/L]", seconds=0.1)

    report = bias.compute_bias_report(context, {}, ignore_progress)
    assert {name: (stats["sentences"], stats["names"], stats["seconds"]) for name, stats in report.items()} == {
        "assisted": (2 * len(assisted_ids), 4 * len(assisted_ids), 2),
        "unassisted": (2 * len(unassisted_ids), 3 * len(unassisted_ids), 9),
    }
    assert report["assisted"]["rate"] == pytest.approx(100)  # two mentions in 20 characters
    assert [stats["agreement"]["f1"] for stats in report.values()] == [100, pytest.approx(200 / 3, abs=0.1)]


def test_bias_page_and_data_card_show_both_conditions(client, context, add_sentences):
    client.post(f"{PROJECT_URL}/bias/share", data={"percent": "100"})
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    sentence_saves.save_annotation(context.reload(), sentence_id, AnnotationEdit(0, [Span(0, 4, "P")], seconds=7))
    expected = "Sentences finished 0 1 Seconds a sentence, median – 7.0 Names 0 1"
    assert expected in get_page_text(client.get(f"{PROJECT_URL}/bias"))
    releases.create_release(context, "v1")
    assert "Without 1 100.00 7.00" in get_page_text(client.get(f"{PROJECT_URL}/releases/v1"))


@pytest.mark.parametrize(
    ("percent", "expected"), [("101", "not 101"), ("nan", "not nan"), ("ten", "percent cannot be")]
)
def test_invalid_unassisted_percent_is_rejected(client, context, percent, expected):
    response = client.post(f"{PROJECT_URL}/bias/share", data={"percent": percent}, follow_redirects=True)
    assert expected in get_page_text(response)
    assert not bias.is_bias_measured(context.reload())


@pytest.mark.parametrize(
    ("role", "service", "arguments"),
    [
        (Role.REVIEWER, bias.set_unassisted_percent, [10]),
        (Role.ANNOTATOR, bias.get_bias_state, []),
        (Role.ANNOTATOR, bias.start_bias_job, []),
        (Role.ANNOTATOR, bias.compute_bias_report, [{}, ignore_progress]),
    ],
)
def test_bias_services_reject_a_lower_role(add_member, role, service, arguments):
    with pytest.raises(ForbiddenError):
        service(add_member("ฝน", role), *arguments)


def count_conditions(context):
    """Return the sentence count and the mention count of the assisted and the unassisted condition."""
    report = bias.compute_bias_report(context, {}, ignore_progress)
    return [(stats["sentences"], stats["names"]) for stats in report.values()]


def set_percent(context, percent):
    bias.set_unassisted_percent(context, percent)
    return context.reload()


def test_bias_report_counts_the_save_that_follows_an_undo(context, add_sentences):
    context, (sentence_id,) = set_percent(context, 100), add_sentences("มะลิไปน่าน")
    save_markup(context, sentence_id, "")
    undo_last_save(context, sentence_id)
    assert count_conditions(context) == [(0, 0), (0, 0)]
    save_markup(context, sentence_id, "[มะลิ/P]")
    assert count_conditions(context) == [(0, 0), (1, 1)]


def test_bias_report_omits_excluded_sentences(context, add_sentences):
    context, sentence_ids = set_percent(context, 100), add_sentences("มะลิไปน่าน", "มะลิ มาแล้ว", "มะลิกลับบ้าน")
    for sentence_id in sentence_ids:
        save_markup(context, sentence_id, "[มะลิ/P]")
    save_markup(context, sentence_ids[0], "", status="excluded")
    split_join.split_sentence(context, sentence_ids[1], 1, 5)
    assert count_conditions(context) == [(0, 0), (2, 2)]
    boilerplate.add_rule(context, BoilerplateRule("line", "is", "มะลิ มาแล้ว"))
    assert count_conditions(context) == [(0, 0), (1, 1)]


def test_bias_report_omits_the_pieces_of_a_split_sentence(context, add_sentences):
    (sentence_id,) = add_sentences(Record("มะลิไปน่าน", suggestions=SUGGESTIONS))
    assert sentence_views.get_sentence_view(context, sentence_id).suggestions
    split_join.split_sentence(context, sentence_id, 0, 4)
    context = set_percent(context, 100)
    save_markup(context, queue.lease_next_sentence(context, "document"), "[มะลิ/P]")
    assert count_conditions(context) == [(0, 0), (0, 0)]


@pytest.mark.parametrize(("first_percent", "second_percent"), [(0, 100), (100, 0)])
@pytest.mark.parametrize("is_undone", [False, True])
def test_bias_report_omits_a_sentence_seen_in_both_conditions(
    context, add_sentences, first_percent, second_percent, is_undone
):
    unassisted_id, sentence_id = add_sentences("ฝนตก", Record("มะลิไปน่าน", suggestions=SUGGESTIONS))
    save_markup(set_percent(context, 100), unassisted_id, "")
    save_markup(set_percent(context, first_percent), sentence_id, "", status="done" if is_undone else "partial")
    if is_undone:
        undo_last_save(context, sentence_id)
    save_markup(set_percent(context, second_percent), sentence_id, "[มะลิ/P]")
    assert count_conditions(context) == [(0, 0), (1, 0)]


def test_bias_report_omits_a_sentence_that_opened_with_imported_spans(context, add_sentences):
    context, (sentence_id,) = set_percent(context, 100), add_sentences(Record("มะลิไปน่าน", [Span(0, 4, "P")], "partial"))
    save_markup(context, sentence_id, "[มะลิ/P]")
    assert count_conditions(context) == [(0, 0), (0, 0)]


def test_bias_report_omits_a_save_that_an_earlier_release_undid(context, add_sentences):
    context, (sentence_id,) = set_percent(context, 100), add_sentences("มะลิไปน่าน")
    save_markup(context, sentence_id, "")
    with context.write() as connection:  # 0.1.0 appended a revision, and left the undone save unmarked
        project_id, user_id = context.project.id, context.user.id
        saved = load_sentence_state(connection, project_id, sentence_id, user_id).own_revision
        change_id = revision_log.begin_change(connection, project_id, user_id, "undo", undoes_id=saved.change_id)
        revision = revision_log.NewRevision(sentence_id, "มะลิไปน่าน", user_id, 2, "undo", Annotation())
        revision_log.insert_revisions(connection, project_id, 0, change_id, [revision])
    save_markup(context, sentence_id, "[มะลิ/P]")
    assert count_conditions(context) == [(0, 0), (1, 1)]
