"""The projects list, a project's overview and its settings."""

import json
from io import BytesIO

import lxml.html
import pytest

from tests.markup import parse_markup, save_markup
from webapp.domain.assignments import AssignmentFilter
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.formats.common.read_context import ReadOptions
from webapp.services.annotation import assignments
from webapp.services.corpus import corpus
from webapp.services.import_export import imports, uploads
from webapp.services.jobs import jobs
from webapp.services.projects import guidelines, projects
from webapp.services.projects.context import list_project_contexts
from webapp.services.review import requeue


def get_texts(response, path):
    assert response.status_code == 200
    return [node.text_content().strip() for node in lxml.html.fromstring(response.text).xpath(path)]


@pytest.mark.parametrize(
    ("records", "step"),
    [
        ([], "This project has no text yet."),
        ([Record("ก")], "Start annotating"),
        ([Record("ก"), Record("ข", status="done")], "Go on annotating"),
        ([Record("ก", status="partial", flagged=True), Record("ข", status="done")], "Look at the flagged sentences"),
        ([Record("ก", status="done"), Record("ข", status="excluded")], "Export the corpus"),
    ],
)
def test_overview_shows_next_step(client, add_sentences, records, step):
    if records:
        add_sentences(*records)
    assert get_texts(client.get("/projects/default/"), "//main//h2")[0] == step


def test_overview_reports_sentences_awaiting_second_annotator(client, context, add_sentences, add_member):
    add_member("ฝน")
    assignments.set_double_annotation_percent(context, 100)
    save_markup(context.reload(), add_sentences("ไปน่าน")[0], "ไป[น่าน/L]")
    overview = client.get("/projects/default/")
    assert get_texts(overview, "//main//h2") == ["Wait for a second annotator"]
    assert "Yours that wait for a second annotator: 1." in overview.text
    assert "0 of 1 done · Yours that wait for a second annotator: 1" in client.get("/").text


def test_overview_shows_requeued_work_and_its_reason_until_it_is_saved(context, add_sentences, add_member, make_client):
    annotator = add_member("ฝน")
    sentence_ids = add_sentences("ไปน่าน", "รักน่าน")
    save_markup(annotator, sentence_ids[0], "ไป[น่าน/L]")
    save_markup(annotator, sentence_ids[1], "รัก[น่าน/L]")
    guidelines.save_guidelines(context, "# ใหม่", "", 0)
    requeue.requeue_sentences(context.reload(), requeue.RequeueFilter(1, "น่าน"), "<b>ทีม</b> is LO")

    def get_next_step():
        return get_texts(
            make_client(annotator).get("/projects/default/"), "//main//section[h2]//*[self::h2 or self::li]"
        )

    assert get_next_step() == ["Look at these sentences again", "Queued again (2): <b>ทีม</b> is LO"]
    save_markup(annotator, sentence_ids[0], "ไป[น่าน/L]")
    assert get_next_step()[1].startswith("Queued again (1)")
    requeue.cancel_requeue(context)
    assert get_next_step() == ["Nothing is left to annotate"]


def test_overview_offers_no_work_that_is_assigned_to_someone_else(
    client, context, add_sentences, add_member, make_client
):
    assignee = add_member("ฝน")
    add_sentences("ไปน่าน")
    assignments.assign_documents(context, assignments.find_document_ids(context, AssignmentFilter()), assignee.user.id)
    steps = [get_texts(user.get("/projects/default/"), "//main//h2") for user in (client, make_client(assignee))]
    assert steps == [["Nothing is left to annotate"], ["Start annotating"]]


def test_overview_translates_label_of_running_job(client, context):
    def read_heading(*_):
        return {"seen": get_texts(client.get("/projects/default/?lang=th"), "//main//h2")[0]}

    assert jobs.run_job(context, "retrain", read_heading, {}, ignore_progress)["seen"].endswith("ฝึกใหม่")


def test_create_project_rejects_duplicate_name(client):
    assert client.post("/", data={"name": "ข่าว"}).status_code == 302
    response = client.post("/", data={"name": "ข่าว "})
    assert (response.status_code, "There is already a project ข่าว." in response.text) == (422, True)


def test_remove_type_keeps_built_in_and_used_types(client, context, add_sentences):
    client.post("/projects/default/settings/types", data={"code": " MONEY "})
    assert context.reload().project.types[5:] == ("MONEY",)
    add_sentences(Record("วันนี้", [Span(0, 6, "DATE")], "done"))
    for entity_type in ("MONEY", "DATE", "P"):
        client.post("/projects/default/settings/types/remove", data={"code": entity_type})
    assert context.reload().project.types == ("P", "O", "L", "LO", "OL", "DATE")


@pytest.mark.parametrize(
    ("entity_type", "message"),
    [("P", "P is one of the five built-in types"), ("DATE", "Names that still have the type DATE: 2.")],
)
def test_remove_type_names_the_one_cause_of_refusal(client, add_sentences, entity_type, message):
    add_sentences(parse_markup("[วันนี้/DATE]หรือ[พรุ่งนี้/DATE]"))
    response = client.post("/projects/default/settings/types/remove", data={"code": entity_type}, follow_redirects=True)
    assert message in response.text


@pytest.mark.parametrize("name", ["p", "P", "\uff30"])
def test_add_type_rejects_another_spelling_of_a_type(client, context, name):
    response = client.post("/projects/default/settings/types", data={"code": name}, follow_redirects=True)
    assert ("already has the type P." in response.text, context.reload().project.types[5:]) == (True, ())


def test_import_maps_labels_to_the_projects_spelling(client, context):
    projects.add_entity_type(context, "DATE")
    lines = [{"text": f"วัน {label}", "label": [[0, 3, label]]} for label in ("date", "Money", "MONEY", "p")]
    upload = uploads.save_upload(context, [("a.jsonl", BytesIO("\n".join(map(json.dumps, lines)).encode()))])
    preview = client.get(f"/projects/default/import/files/{upload}")
    assert get_texts(preview, "//select[@name='type']/option[@selected]")[0] == "DATE"
    assert imports.start_import(context, upload, ReadOptions()).result["new_types"] == ["Money"]
    assert [record.spans[0].type for record in corpus.iter_records(context)] == ["DATE", "Money", "Money", "P"]


def test_project_that_has_both_spellings_keeps_them_apart(context, add_sentences):
    with context.write() as connection:
        projects.add_entity_types(connection, context.project.id, ["p", "date", "DATE"])
    projects.add_entity_type(context, "MONEY")
    add_sentences(*(Record(f"วัน {name}", [Span(0, 3, name)], "done") for name in ("DATE", "date", "p")))
    assert [record.spans[0].type for record in corpus.iter_records(context)] == ["DATE", "date", "p"]


def test_delete_project_requires_exact_name(client, context):
    client.post("/projects/default/settings/delete", data={"name": "Default"})
    assert len(list_project_contexts(context.workspace, context.user)) == 1
    client.post("/projects/default/settings/delete", data={"name": "default"})
    assert list_project_contexts(context.workspace, context.user) == []


def test_role_menu_is_submitted_only_by_its_button(client, add_member):
    add_member("ฝน")
    response = client.get("/projects/default/people")
    assert get_texts(response, "//td/form[select[@name='role']][not(@data-autosubmit)]/button") == ["Change"]
