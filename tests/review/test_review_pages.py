"""The review and search pages, for each role."""

import html
import re

import pytest

from tests.markup import dump_corpus, parse_markup, save_markup
from webapp.domain.progress import ignore_progress
from webapp.services.annotation import assignments
from webapp.services.review import findings

PROJECT_URL, API_URL = "/projects/default", "/api/projects/default"
LIST_PAGES = [
    "concordance?q=",
    "concordance/edits",
    "names",
    "names/uses?name=น่าน",
    "mistakes",
    "metonymy",
    "statistics",
]


def get_page(client, path):
    response = client.get(f"{PROJECT_URL}/{path}", follow_redirects=True)
    assert response.status_code == 200, path
    return response.text


def test_pages_show_empty_state_in_empty_project(client):
    for path in [*LIST_PAGES, "concordance", "concordance/edit?action=flip"]:
        assert 'class="empty-state"' in get_page(client, path), path


def test_pages_escape_corpus_text(context, add_sentences, client):
    tag = "<i a='\">"
    [sentence] = add_sentences(
        parse_markup(f"{tag}[น่าน{tag}/L=น่าน]{tag}", document=tag, fields={tag: tag}, note=tag, annotator=tag)
    )
    findings.run_metonymy_job(context, {}, ignore_progress)
    other_pages = [
        f"sentences/{sentence}/history",
        f"sentences/{sentence}/document",
        f"concordance?q={tag}&field.{tag}={tag}",
    ]
    for path in [*LIST_PAGES, *other_pages, f"concordance/edit?action=canonical&value={tag}", f"names/uses?name={tag}"]:
        assert "<i a" not in get_page(client, path), path
    assert "<i a" not in client.get(f"{PROJECT_URL}/concordance/lines/{sentence}/8-20").json["html"]


@pytest.mark.parametrize("page", ["concordance", "names", "names/uses", "statistics", "mistakes", "concordance/edits"])
def test_pages_tolerate_invalid_query_parameters(add_sentences, client, page):
    add_sentences(parse_markup("[น่าน/L]"))
    keys = "q name type match sort status detail detail_text before after tag_before annotator field. field.x page part"
    for value in ("%00", "-1", "9" * 30, "2147483647", "%E2%80%8B"):
        get_page(client, f"{page}?" + "&".join(f"{key}={value}" for key in keys.split()))


def test_missing_resources_and_invalid_requests_are_rejected(context, add_sentences, client):
    [sentence] = add_sentences(parse_markup("[น่าน/L]"))
    for path in ("sentences/9/history", "sentences/9/document", "documents/9/text", "concordance/lines/9/0-1"):
        assert client.get(f"{PROJECT_URL}/{path}").status_code == 404
    for path in ("concordance/edit", "concordance/edit?action=retype:X", f"concordance/lines/{sentence}/3-99"):
        assert client.get(f"{PROJECT_URL}/{path}").status_code == 422
    span = {"start": 0, "end": 4, "type": "L"}
    for body in ({}, {"old": [span, span | {"note": "x"}]}, {"old": [span], "new": [span | {"end": 99}]}):
        assert client.post(f"{API_URL}/corrections", json={"sentence": sentence, **body}).status_code == 422
    assert client.put(f"{API_URL}/dismissals", json={"kind": "mistakes", "sentence": sentence}).status_code == 422
    assert dump_corpus(context) == ["[น่าน/L]"]


def test_bulk_edit_applies_selected_groups_and_groups_beyond_preview(context, add_sentences, client):
    add_sentences(*(parse_markup(f"[เขต {n}/L]") for n in range(62)))
    page = get_page(client, "concordance/edit?action=flip")
    assert "เขต 60 · เขต 61" in page
    form = {"seal": re.search(r'name="seal" value="(\w+)"', page)[1], "group": [0], "rest": "on"}
    client.post(f"{PROJECT_URL}/concordance/edit?action=flip", data=form)
    assert [line for line in dump_corpus(context) if "LO" in line] == ["[เขต 0/LO]", "[เขต 60/LO]", "[เขต 61/LO]"]


def test_pages_hide_blind_annotation_until_both_annotators_finish(context, add_sentences, add_member, make_client):
    add_sentences(parse_markup("ไป[ลำปาง/L]"))
    members = add_member("ฝน"), add_member("เมฆ"), add_member("ดาว", "reviewer")
    assignments.set_double_annotation_percent(context, 100)
    [sentence] = add_sentences("มะลิไปน่าน")
    first, second, reviewer = (member.reload() for member in members)
    save_markup(first, sentence, "มะลิไป[น่าน/OL=ความลับ]", note="ความลับ", words=[(0, 2), (2, 6), (6, 10)])
    history = f"sentences/{sentence}/history"
    paths = [history, f"sentences/{sentence}/document", "names", "names/uses?name=น่าน", "statistics", "concordance?q="]
    for member in (second, reviewer):
        client = make_client(member)
        for path in [*paths, "concordance?q=น่าน", f"concordance/lines/{sentence}/6-10"]:
            page = html.unescape(get_page(client, path)).replace('\\"', '"')
            assert not re.search(r'ความลับ|data-type="OL"|\[2, ?6\]', page), path
        for query in (
            "q=ความลับ",
            "q=น่าน&type=OL",
            "q=น่าน&annotator=ฝน",
            "detail=canonical",
            "q=น่าน&before=ลิไป&match=name",
        ):
            assert "Nothing found" in get_page(client, f"concordance?{query}"), query
    assert "ความลับ" in get_page(make_client(first), history)
    assert make_client(second).post(f"{PROJECT_URL}/{history}/2").status_code == 404

    save_markup(second, sentence, "มะลิไป[น่าน/L]")
    assert "ความลับ" in get_page(make_client(reviewer), history)
