"""The forms of the adjudication, approval, history, worklist and bulk edit pages."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.markup import dump_corpus, parse_markup, save_markup
from webapp.domain.progress import ignore_progress
from webapp.services.annotation import assignments, queue, sentence_views
from webapp.services.review import approval, findings

PROJECT_URL, API_URL = "/projects/default", "/api/projects/default"


def get_input_values(page, name):
    return re.findall(rf'name="{name}" value="(\w+)"', page)


@pytest.fixture
def annotators(context, add_member):
    members = add_member("ฝน"), add_member("เมฆ")
    assignments.set_double_annotation_percent(context, 100)
    return [member.reload() for member in members]


@pytest.fixture
def disputed_id(add_sentences, annotators):
    [sentence_id] = add_sentences("มะลิไปน่าน")
    save_markup(annotators[0], sentence_id, "มะลิไป[น่าน/L]")
    save_markup(annotators[1], sentence_id, "มะลิไป[น่าน/LO]")
    return sentence_id


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"choice-0": 2}, ("มะลิไป[น่าน/LO]", "done")),
        ({"choice-0": 0}, ("มะลิไปน่าน", "done")),
        ({"then": "exclude"}, ("มะลิไปน่าน", "excluded")),
    ],
)
def test_adjudication_form_accepts_chosen_version(context, client, disputed_id, fields, expected):
    page = client.get(f"{PROJECT_URL}/adjudication").text
    assert page.count('class="diff-segment"') == 2
    form = {name: get_input_values(page, name) for name in ("latest", "difference")}
    client.post(f"{PROJECT_URL}/adjudication/{disputed_id}", data=form | fields)
    assert (*dump_corpus(context), sentence_views.get_sentence_view(context, disputed_id).status) == expected
    assert "Nothing is in dispute" in client.get(f"{PROJECT_URL}/adjudication").text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({}, "Choose a version"), ({"choice-0": 3}, "Choose a version"), ({"choice-0": 1, "latest": 1}, "since you")],
)
def test_adjudication_form_rejects_missing_choice_or_stale_revision(client, disputed_id, fields, expected):
    page = client.get(f"{PROJECT_URL}/adjudication").text
    form = {name: get_input_values(page, name) for name in ("latest", "difference")}
    page = client.post(f"{PROJECT_URL}/adjudication/{disputed_id}", data=form | fields, follow_redirects=True).text
    assert expected in page and "In dispute: 1." in page


@pytest.mark.parametrize(("fields", "expected_types"), [({"choice-0": 2}, ["LO"]), ({}, [])])
def test_adjudication_form_opens_editor_with_choices_and_writes_nothing(client, disputed_id, fields, expected_types):
    page = client.get(f"{PROJECT_URL}/adjudication").text
    form = {name: get_input_values(page, name) for name in ("latest", "difference")} | fields | {"then": "edit"}
    query = parse_qs(urlsplit(client.post(f"{PROJECT_URL}/adjudication/{disputed_id}", data=form).location).query)
    assert (query["sentence"], query["adjudicate"]) == ([str(disputed_id)], ["1"])
    merged = client.get(f"{API_URL}/sentences/{disputed_id}/dispute", query_string=query).json
    assert [span["type"] for span in merged["spans"]] == expected_types
    assert str(merged["latest_revision_id"]) == form["latest"][0]
    assert "In dispute: 1." in client.get(f"{PROJECT_URL}/adjudication").text


def test_dispute_endpoint_rejects_invalid_choices_annotators_and_blind_sentences(
    client, make_client, add_sentences, annotators, disputed_id
):
    url = f"{API_URL}/sentences/{disputed_id}/dispute"
    assert [client.get(f"{url}?choices={choices}").status_code for choices in ("2", "0,0", "-1", "x")] == [422] * 4
    assert make_client(annotators[0]).get(url).status_code == 403
    [blind_id] = add_sentences("ฝนตกที่น่าน")
    save_markup(annotators[0], blind_id, "ฝนตกที่[น่าน/L]")
    assert client.get(f"{API_URL}/sentences/{blind_id}/dispute").status_code == 409


def test_return_form_requires_comment_and_shows_it_to_annotator(client, annotators, disputed_id):
    url, annotator = f"{PROJECT_URL}/adjudication/{disputed_id}/send-back", annotators[1]
    form = {
        "latest": get_input_values(client.get(f"{PROJECT_URL}/adjudication").text, "latest"),
        "to": annotator.user.id,
    }
    assert "has 0 characters" in client.post(url, data=form | {"comment": " "}, follow_redirects=True).text
    assert "Sent back: 1." in client.post(url, data=form | {"comment": "ดูน่าน"}, follow_redirects=True).text
    assert sentence_views.get_sentence_view(annotator, disputed_id).comment == "ดูน่าน"


def test_approval_form_approves_returns_or_skips_each_sentence(context, client, add_sentences, add_member):
    annotator, sentence_ids = add_member("ฝน"), add_sentences("หนึ่ง", "สอง", "สาม", "สี่")
    for user, sentence_id in zip((annotator, annotator, annotator, context), sentence_ids, strict=True):
        save_markup(user, sentence_id, "")
    approved, returned, skipped = shown = get_input_values(client.get(f"{PROJECT_URL}/approval").text, "shown")
    form = {"shown": shown, "approve": [approved, returned], f"comment-{returned}": "ลืมชื่อคน"}
    assert "Approved: 1. Sent back: 1." in client.post(f"{PROJECT_URL}/approval", data=form, follow_redirects=True).text
    assert [item.revision_id for item in approval.list_unapproved(context)] == [int(skipped)]
    assert sentence_views.get_sentence_view(annotator, sentence_ids[1]).comment == "ลืมชื่อคน"


def test_history_form_restores_revision(context, client, add_sentences):
    [sentence_id] = add_sentences(parse_markup("ไป[น่าน/L]"))
    save_markup(context, sentence_id, "ไป[น่าน/LO]")
    page = client.get(f"{PROJECT_URL}/sentences/{sentence_id}/history").text
    assert "Imported" in page
    [url] = re.findall(r'action="([^"]+/history/\d+)"', page)
    client.post(url, data={name: get_input_values(page, name) for name in ("version", "based_on")})
    assert dump_corpus(context) == ["ไป[น่าน/L]"]


def test_worklist_omits_dismissed_and_corrected_findings(context, client, add_sentences):
    first_id, second_id, _ = add_sentences(*(parse_markup(f"[ไทย/L]ชนะ {index}") for index in range(3)))
    findings.run_metonymy_job(context, {}, ignore_progress)
    change = {"old": [{"start": 0, "end": 3, "type": "L"}], "new": [{"start": 0, "end": 3, "type": "LO"}]}
    client.put(f"{API_URL}/dismissals", json=change | {"sentence": first_id, "kind": "metonymy"})
    change_id = client.post(f"{API_URL}/corrections", json=change | {"sentence": second_id}).json["change"]
    page = client.get(f"{PROJECT_URL}/metonymy").text
    assert "Left to decide: 1" in page and "Kept as they are: 1" in page
    assert client.post(f"{API_URL}/corrections/{change_id}/undo").json == {"names": 1, "left": 0}
    assert "Left to decide: 2" in client.get(f"{PROJECT_URL}/metonymy").text


def test_bulk_edit_form_redirects_to_search_with_undo_button(context, client, add_sentences):
    add_sentences(parse_markup("ไป[น่าน/L] [ตาก/L]"))
    url = f"{PROJECT_URL}/concordance/edit?q=น่าน&action=retype:O"
    form = {name: get_input_values(client.get(url).text, name) for name in ("seal", "group")}
    page = client.post(url, data=form, follow_redirects=True).text
    assert dump_corpus(context) == ["ไป[น่าน/O] [ตาก/L]"]
    assert "Change the type to O" in client.get(f"{PROJECT_URL}/concordance/edits").text
    [undo_url] = re.findall(r'action="([^"]+/undo)\?', page)
    assert "Names put back: 1." in client.post(undo_url, follow_redirects=True).text
    assert dump_corpus(context) == ["ไป[น่าน/L] [ตาก/L]"]


def test_returned_sentence_is_served_first_even_if_annotator_skipped_it(context, add_sentences, add_member):
    annotator, [sentence_id, _] = add_member("ฝน"), add_sentences("มะลิไปน่าน", "ฝนตก")
    save_markup(annotator, sentence_id, "")
    queue.skip_sentence(annotator, sentence_id)
    approval.approve_or_return(context, {approval.list_unapproved(context)[0].revision_id: "ลืมชื่อคน"})
    assert queue.lease_next_sentence(annotator) == sentence_id
