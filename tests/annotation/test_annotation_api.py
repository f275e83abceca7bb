import pytest

from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span, Suggestion
from webapp.services.corpus import corpus

API = "/api/projects/default"
MALI = {"start": 0, "end": 4, "type": "P"}
NAN = {"start": 6, "end": 10, "type": "L"}


def put_sentence(client, sentence_id, version=0, **body):
    return client.put(f"{API}/sentences/{sentence_id}", json={"version": version, **body})


def get_sentence(client, sentence_id):
    return client.get(f"{API}/sentences/{sentence_id}").json


def post_next(client, **body):
    return client.post(f"{API}/next", json=body)


def test_save_and_next_follows_document_order_until_queue_is_empty(client, add_sentences):
    first, second = add_sentences("มะลิไปน่าน", "เมฆอยู่บ้าน")
    assert post_next(client, order="document").json["id"] == first
    saved = put_sentence(client, first, spans=[MALI, NAN], next="document").json
    assert (saved["version"], saved["next"]["id"], saved["next"]["previous"]["id"]) == (1, second, first)
    assert put_sentence(client, second, spans=[], next="document").json == {"version": 1, "change": 3, "next": None}
    assert post_next(client).status_code == 204
    assert get_sentence(client, first)["spans"] == [MALI, NAN]


@pytest.mark.parametrize("order", ["document", "random", "active"])
def test_every_order_serves_each_sentence_once(client, add_sentences, order):
    ids = add_sentences(*(f"มะลิไปน่านครั้งที่ {n}" for n in range(12)))
    sentence, served_ids = post_next(client, order=order).json, []
    while sentence:
        served_ids.append(sentence["id"])
        sentence = put_sentence(client, sentence["id"], spans=[], next=order).json["next"]
    assert sorted(served_ids) == ids


def test_next_accepts_empty_body(client, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    assert client.post(f"{API}/next").json["id"] == sentence_id


def test_save_with_stale_version_is_rejected(client, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    put_sentence(client, sentence_id, spans=[MALI])
    assert put_sentence(client, sentence_id, spans=[NAN]).status_code == 409
    assert get_sentence(client, sentence_id)["spans"] == [MALI]


def test_retried_save_is_idempotent(client, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    assert [put_sentence(client, sentence_id, spans=[MALI], request_id="a").json["version"] for _ in range(2)] == [1, 1]
    put_sentence(client, sentence_id, 1, spans=[NAN])
    assert put_sentence(client, sentence_id, spans=[MALI], request_id="a").json["version"] == 1
    assert get_sentence(client, sentence_id)["spans"] == [NAN]


def test_reused_request_id_with_different_edit_is_rejected(client, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    put_sentence(client, sentence_id, spans=[MALI], request_id="a")
    assert put_sentence(client, sentence_id, spans=[NAN], request_id="a").status_code == 409


def test_save_keeps_omitted_fields(client, add_sentences):
    (sentence_id,) = add_sentences("ดร.มะลิไปน่าน")
    words = [[0, 3], [3, 5], [5, 7], [7, 13]]
    put_sentence(
        client, sentence_id, spans=[MALI | {"end": 7, "uncertain": True}], words=words, abbreviations=[[0, 3]], note="ดู"
    )
    put_sentence(client, sentence_id, 1, flagged=True)
    view = get_sentence(client, sentence_id)
    assert (view["words"], view["abbreviations"], view["note"], view["flagged"]) == (words, [[0, 3]], "ดู", True)
    assert view["spans"] == [MALI | {"end": 7, "uncertain": True}]


def test_save_trims_whitespace_from_spans(client, add_sentences):
    (sentence_id,) = add_sentences("พบ มะลิ ที่น่าน")
    put_sentence(client, sentence_id, spans=[{"start": 2, "end": 8, "type": "P"}])
    assert get_sentence(client, sentence_id)["spans"] == [{"start": 3, "end": 7, "type": "P"}]


def test_span_inside_word_splits_the_word(client, add_sentences, context):
    (sentence_id,) = add_sentences(Record("เขาเป็นคนไทย", words=[(0, 3), (3, 7), (7, 12)]))
    put_sentence(client, sentence_id, spans=[{"start": 9, "end": 12, "type": "L"}])
    assert next(corpus.iter_records(context)).words == [(0, 3), (3, 7), (7, 9), (9, 12)]


@pytest.mark.parametrize(
    "body",
    [
        {"words": [[0, 4], [4, 5], [5, 7], [7, 8], [8, 11]]},
        {"words": [[0, 0], [0, 4], [4, 5], [5, 11]]},
        {"words": [[0, 4], [4, 5], [5, 11], [11, 11]]},
        {"words": [[0, 7], [7, 11]]},
        {"words": [[5, 11], [0, 4]]},
        {"spans": [{"start": 8, "end": 11, "type": "L"}]},
        {"spans": [{"start": 7, "end": 12, "type": "L"}]},
        {"spans": [{"start": 4, "end": 5, "type": "L"}]},
        {"spans": [{"start": 7, "end": 11, "type": "PLANET"}]},
        {"spans": [{"start": 7, "end": 11, "type": "?"}]},
        {"spans": [{"start": 0, "end": 7, "type": "P"}, {"start": 5, "end": 11, "type": "L"}]},
        {"spans": [{"start": "0", "end": 4, "type": "P"}]},
        {"status": "finished"},
    ],
)
def test_invalid_save_is_rejected_and_changes_nothing(client, add_sentences, body):
    (sentence_id,) = add_sentences("มะลิ\nไปน่าน")
    response = put_sentence(client, sentence_id, **body)
    assert (response.status_code, bool(response.json["message"])) == (422, True)
    assert get_sentence(client, sentence_id)["version"] == 0


def test_undo_reverts_one_save_per_call(client, add_sentences):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    put_sentence(client, sentence_id, spans=[MALI])
    put_sentence(client, sentence_id, 1, spans=[MALI, NAN])
    undone = [client.post(f"{API}/sentences/{sentence_id}/undo", json={"version": n}) for n in (2, 3, 4)]
    assert [(response.json["status"], response.json["spans"]) for response in undone[:2]] == [
        ("done", [MALI]),
        ("todo", []),
    ]
    assert undone[2].status_code == 409
    assert post_next(client).json["id"] == sentence_id


def test_queue_serves_skipped_and_partial_sentences_last_and_omits_flagged(client, add_sentences):
    skipped, unfinished, flagged, plain = add_sentences("หนึ่ง", "สอง", "สาม", "สี่")
    assert post_next(client, order="document", skip=skipped).json["id"] == unfinished
    assert put_sentence(client, unfinished, status="partial", next="document").json["next"]["id"] == flagged
    assert put_sentence(client, flagged, status="partial", flagged=True, next="document").json["next"]["id"] == plain
    assert put_sentence(client, plain, next="document").json["next"]["id"] == skipped
    assert put_sentence(client, skipped, next="document").json["next"]["id"] == unfinished
    assert put_sentence(client, unfinished, 1, next="document").json["next"] is None


def test_leased_sentence_is_not_served_to_other_users(client, make_client, add_member, add_sentences):
    first, second = add_sentences("หนึ่ง", "สอง")
    others = [make_client(add_member(name)) for name in ("เมฆ", "ฝน")]
    assert [post_next(each_client, order="document").json["id"] for each_client in (client, others[0], client)] == [
        first,
        second,
        first,
    ]
    assert post_next(others[1]).status_code == 204


def test_imported_suggestions_are_separate_from_spans(client, add_sentences):
    (sentence_id,) = add_sentences(Record("มะลิไปน่าน", suggestions=[Suggestion(6, 10, "LO", 0.5)]))
    view = get_sentence(client, sentence_id)
    assert (view["spans"], view["suggestions"]) == ([], [NAN | {"type": "LO", "confidence": 0.5}])


def test_duplicate_is_pre_annotated_from_done_sentence(client, add_sentences):
    first, second = add_sentences("มะลิไปน่าน", "มะลิไปน่าน")
    repeat = put_sentence(client, first, spans=[NAN | {"type": "OL"}], next="document").json["next"]
    assert (repeat["id"], repeat["repeat"]) == (second, True)
    assert repeat["suggestions"] == [NAN | {"type": "OL", "confidence": 1}]


def test_split_and_join_keep_text_and_spans(client, add_sentences, context):
    spans = [Span(0, 4, "P"), Span(8, 12, "L")]
    whole, _ = add_sentences(Record("มะลิ  ไปน่าน", spans, "done", before=" ", after="\r\n"), Record("ฝนตก", after=""))
    left, right = client.post(f"{API}/sentences/{whole}/split", json={"version": 1, "at": 5}).json["sentences"]
    assert (left["text"], left["spans"], right["spans"]) == ("มะลิ", [MALI], [{"start": 2, "end": 6, "type": "L"}])
    assert put_sentence(client, whole, 1).status_code == 409

    (joined,) = client.post(f"{API}/sentences/{right['id']}/join", json={"version": 1}).json["sentences"]
    assert (joined["text"], joined["status"], joined["spans"]) == ("ไปน่าน\r\nฝนตก", "partial", right["spans"])
    records = list(corpus.iter_records(context, ALL_SENTENCES))
    assert "".join(record.before + record.text + record.after for record in records) == " มะลิ  ไปน่าน\r\nฝนตก"
    assert [record.status for record in records] == ["done", "partial"]


@pytest.mark.parametrize("at", [0, 2, 7, 10, 99])
def test_split_rejects_offset_inside_span_or_grapheme_or_at_ends(client, add_sentences, at):
    (sentence_id,) = add_sentences(Record("มะลิไปน่าน", [Span(0, 4, "P")], "done"))
    assert client.post(f"{API}/sentences/{sentence_id}/split", json={"version": 1, "at": at}).status_code == 422


def test_words_cover_every_character_of_long_sentence(client, add_sentences):
    text = "กรรม" * 50000 + "ที่น่าน"
    (sentence_id,) = add_sentences(text)
    assert "".join(text[start:end] for start, end in get_sentence(client, sentence_id)["words"]) == text
    assert put_sentence(client, sentence_id, spans=[{"start": 200003, "end": 200007, "type": "L"}]).status_code == 200
