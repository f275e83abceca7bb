"""No endpoint reveals the first annotation to the second annotator until both are done."""

import re

import pytest

from tests.routes import list_routes
from webapp.services.annotation import assignments

API = "/api/projects/default"
TEXT = "ฉันเห็นกระรอกบินเมื่อวาน"
SPAN = {"start": 7, "end": 16, "type": "OL"}
FIRST_ANNOTATION = {
    "version": 0,
    "spans": [SPAN | {"note": "secret", "canonical": "secret"}],
    "words": [[0, 7], [7, 16], [16, 24]],
    "abbreviations": [[7, 16]],
    "note": "secret",
    "flagged": True,
}


@pytest.mark.parametrize("role", ["annotator", "reviewer"])
def test_first_annotation_is_hidden_from_second_annotator_on_every_endpoint(
    app, context, add_sentences, add_member, make_client, role
):
    first, second = make_client(add_member("ฝน")), make_client(add_member("เมฆ", role))
    assignments.set_double_annotation_percent(context, 100)
    ids = add_sentences(TEXT, TEXT, "กระรอกบินมาแล้ว")

    def fetch_editor_responses():
        return [
            *(second.get(f"{API}/sentences/{id_}").json for id_ in ids),
            second.post(f"{API}/sentences/{ids[0]}/assist", json=SPAN).json,
            [hit["spans"] for hit in second.get(f"{API}/search?q=กระรอกบิน").json["hits"]],
        ]

    before = fetch_editor_responses()
    assert first.post(f"{API}/sentences/{ids[0]}/spread", json=SPAN).json == {"count": None, "change": None}
    assert first.put(f"{API}/sentences/{ids[0]}", json=FIRST_ANNOTATION).status_code == 200
    assert fetch_editor_responses() == before

    def find_leaking_endpoints():
        query = f"q=กระรอกบิน&sentence={ids[0]}&status=all"
        pages = {
            route.endpoint: second.get(f"{route.url}?{query}").data
            for route in list_routes(app)
            if route.method == "GET"
        }
        leak_pattern = re.compile(rb'secret|<mark class="entity type-OL|"type": ?"OL"')
        return {endpoint for endpoint, page in pages.items() if leak_pattern.search(page)}

    assert find_leaking_endpoints() == set()
    assert second.put(f"{API}/sentences/{ids[0]}", json=FIRST_ANNOTATION).status_code == 200
    assert {"sentences.show_page", "search_api.search_sentences"} <= find_leaking_endpoints()
    assert fetch_editor_responses()[2] != before[2]
