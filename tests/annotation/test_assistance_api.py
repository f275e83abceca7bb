import pytest

from webapp.domain.records import Record
from webapp.domain.spans import Span

API = "/api/projects/default"


def test_assist_returns_type_explanations_alternatives_and_previous_labels(client, add_sentences):
    _, second = add_sentences(Record("จังหวัดน่านแถลง", [Span(0, 11, "LO")], "done"), "นายเมฆ ใจงาม ไปเที่ยวจังหวัดน่าน")
    details = client.post(f"{API}/sentences/{second}/assist", json={"start": 0, "end": 12}).json
    assert (details["type"], details["before"]) == ("P", {})
    assert "Its own words look like such a name." in details["why"]
    assert details["alternatives"][0]["type"] == "P"
    assert client.post(f"{API}/sentences/{second}/assist", json={"start": 21, "end": 32}).json["before"] == {"LO": 1}


@pytest.mark.parametrize(("start", "end"), [(0, 1), (4, 5), (3, 7), (0, 11), (9, 10)])
def test_assist_accepts_any_range_of_sentence(client, add_sentences, start, end):
    (sentence_id,) = add_sentences("มะลิ ไปน่าน")
    response = client.post(
        f"{API}/sentences/{sentence_id}/assist", json={"start": start, "end": end, "type": "unknown"}
    )
    assert response.status_code == 200


@pytest.mark.parametrize("endpoint", ["assist", "spread"])
def test_range_outside_sentence_is_rejected(client, add_sentences, endpoint):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    assert (
        client.post(f"{API}/sentences/{sentence_id}/{endpoint}", json={"start": 6, "end": 11, "type": "L"}).status_code
        == 422
    )


def test_retrain_without_done_sentences_is_rejected(client):
    response = client.post(f"{API}/retrain")
    assert (response.status_code, "nothing to train on" in response.json["message"]) == (422, True)
