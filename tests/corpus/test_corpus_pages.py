"""The corpus and curation pages with empty projects, invalid input and markup in user text."""

import re

import pytest

from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.services.corpus import metadata
from webapp.services.curation import boilerplate
from webapp.services.jobs import jobs
from webapp.services.releases import releases

PROJECT_URL = "/projects/default"
MARKUP = '<img src=x> "ก" | [a](javascript:b) 100%'


@pytest.fixture(autouse=True)
def _run_jobs_inline(monkeypatch, app):
    app.config["WTF_CSRF_ENABLED"] = False
    monkeypatch.setattr(jobs, "start_job", jobs.run_job)


def get_visible_text(response):
    assert response.status_code == 200
    return " ".join(re.sub("<[^>]*>", " ", response.text).split())


@pytest.mark.parametrize("page", ["documents", "boilerplate", "duplicates", "sample", "bias", "releases"])
def test_empty_project_shows_empty_state(client, page):
    assert 'class="empty-state"' in client.get(f"{PROJECT_URL}/{page}").text


@pytest.mark.parametrize(
    ("page", "form", "expected_message"),
    [
        ("boilerplate", {"rule": "line:regex:("}, "not a regular expression"),
        ("boilerplate", {"rule": "sky"}, "Choose what to exclude"),
        ("boilerplate", {}, "Tick what"),
        ("sample", {"words": "มาก", "seed": "1"}, "whole numbers"),
        ("bias/share", {"percent": "nan"}, "from 0 to 100"),
        ("releases", {"name": "a/b", "title": "ชื่อที่พิมพ์ไว้"}, "will not do as a name"),
        ("documents/fields", {"field_name": "x", "field_source": "after", "field_detail": ""}, "needs a text"),
        ("documents/1/fields", {"name": "x", "value": "ชื่อที่พิมพ์ไว้", "expected_hash": "old"}, "Someone changed"),
    ],
)
def test_invalid_form_shows_error_and_preserves_input(client, add_sentences, page, form, expected_message):
    add_sentences(Record("มะลิไปน่าน", [], "done"))
    response = client.post(f"{PROJECT_URL}/{page}", data=form, follow_redirects=True)
    assert expected_message in get_visible_text(response)
    assert ("ชื่อที่พิมพ์ไว้" in response.text) == ("ชื่อที่พิมพ์ไว้" in form.values())


def test_pages_escape_user_text(client, context, add_sentences):
    add_sentences(*(Record(MARKUP, document=MARKUP + str(n), fields={MARKUP: MARKUP}) for n in range(3)))
    add_sentences(Record("มะลิไปน่าน", [], "done", document="ก", fields={MARKUP: MARKUP}))
    pages = [client.get(f"{PROJECT_URL}/{page}") for page in ("boilerplate", "duplicates", "documents/1/fields")]
    pages.append(client.get(f"{PROJECT_URL}/documents", query_string={"field": f"{MARKUP}={MARKUP}", "name": "100%"}))
    assert "Documents: 3" in get_visible_text(pages[-1])
    for page, form in (
        ("sample", {"words": 99, "seed": 1, "field": MARKUP}),
        ("boilerplate", {"rule": f"line:is:{MARKUP}"}),
        ("releases", {"name": MARKUP, "title": MARKUP, "authors": MARKUP, "description": MARKUP}),
    ):
        pages.append(client.post(f"{PROJECT_URL}/{page}", data=form, follow_redirects=True))
    pages.append(client.get(re.search(f'href="({PROJECT_URL}/releases/[^"]+)"', pages[-1].text)[1]))
    assert releases.list_release_names(context) == [MARKUP]
    for response in pages:
        assert "&lt;img src=x&gt;" in get_visible_text(response)
        assert not re.search('<img src=x|href="javascript', response.text)


def test_fields_are_previewed_extracted_and_edited(client, context, add_sentences):
    add_sentences(Record("๑๗ มี.ค. ๒๕๖๖", document="กีฬา/a.txt"))
    form = {"field_name": ["date", "section", ""], "field_source": ["date", "folder", ""], "field_detail": [""] * 3}
    assert "2023-03-17 กีฬา" in get_visible_text(client.post(f"{PROJECT_URL}/documents/fields", data=form))
    assert metadata.get_document(context, 1).fields == {}
    response = client.post(f"{PROJECT_URL}/documents/fields", data=form | {"start": 1}, follow_redirects=True)
    assert "section was found in 1 of 1" in get_visible_text(response)
    expected_hash = re.search(
        r'name="expected_hash" value="(\d+)"', client.get(f"{PROJECT_URL}/documents/1/fields").text
    )[1]
    client.post(
        f"{PROJECT_URL}/documents/1/fields",
        data={"name": ["date", "licence"], "value": ["", "CC0"], "expected_hash": expected_hash},
    )
    assert metadata.get_document(context, 1).fields == {"licence": "CC0"}


def test_pending_rule_blocks_release_until_applied(client, context, add_sentences):
    add_sentences(Record("มะลิไปน่าน", [], "done"))
    client.post(f"{PROJECT_URL}/boilerplate", data={"rule": "line:marks:"})
    add_sentences(Record("-----", [], "done"))  # as if an import had stopped before the rules
    assert "half done" in get_visible_text(client.post(f"{PROJECT_URL}/releases", data={"name": "v1"}))
    assert "Finish them" in get_visible_text(client.get(f"{PROJECT_URL}/boilerplate"))
    client.post(f"{PROJECT_URL}/boilerplate/finish")
    assert releases.create_release(context, "v1").about["by_status"] == {"done": 1, "excluded": 1}
    client.post(f"{PROJECT_URL}/boilerplate/{boilerplate.list_rules(context)[0].id}/undo")
    assert boilerplate.list_rules(context) == []


def test_get_request_does_not_start_field_extraction(client, context, add_sentences):
    add_sentences(Record("ฝนตก", document="กีฬา/a.txt"))
    query = {"field_name": "section", "field_source": "folder", "field_detail": "", "start": 1}
    assert client.get(f"{PROJECT_URL}/documents/fields", query_string=query).status_code == 200
    assert metadata.get_document(context, 1).fields == {}


def test_document_text_shows_entities_and_adjacent_documents(client, add_sentences):
    add_sentences(*(Record(f"มะลิไปน่าน {name}", [Span(6, 10, "L")], "done", document=name) for name in "abc"))
    response = client.get(f"{PROJECT_URL}/sentences/2/document", follow_redirects=True)
    assert re.findall(r'documents/(\d)/text" title="(\w)"', response.text) == [("1", "a"), ("3", "c")]
    assert ">น่าน</a>" in response.text
