from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.services.annotation import sentence_saves, split_join
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import ingestion
from webapp.services.projects import projects


def search_text(client, q, **parameters):
    response = client.get("/api/projects/default/search", query_string={"q": q, **parameters})
    assert response.status_code == 200, response.text
    return response.json


def test_search_returns_stored_offsets_of_spelling_variant(client, add_sentences):
    text = "มะลิไปล\u0e4d\u0e32ปางและน่าน"
    add_sentences(text, "เมฆอยู่บ้าน")
    result = search_text(client, "ลำปาง")
    assert result["total"] == 1
    assert (result["hits"][0]["text"], result["hits"][0]["matches"]) == (text, [[6, 12]])


def test_search_returns_only_accepted_spans(client, context, add_sentences):
    [sentence] = add_sentences(Record("พบมะลิ ใจงามที่น่าน", [Span(2, 6, "P")], "done"))
    sentence_saves.save_annotation(context, sentence, AnnotationEdit(1, [Span(2, 12, "P")]))
    assert search_text(client, "มะลิ")["hits"][0]["spans"] == [{"start": 2, "end": 12, "type": "P"}]


def test_search_treats_wildcard_characters_literally(client, add_sentences):
    add_sentences("ประชุม ณ ห้อง", "ลด 50% a_b", "ไม่มี\0อะไร🐘")
    totals = {q: search_text(client, q)["total"] for q in ("ณ", "%", "_", "5_%", "🐘", "", " \u200b")}
    assert totals == {"ณ": 1, "%": 1, "_": 1, "5_%": 0, "🐘": 1, "": 0, " \u200b": 0}


def test_total_is_equal_on_every_page(client, add_sentences):
    ids = add_sentences(*(f"ไปน่านครั้งที่ {n}" for n in range(7)), "อยู่บ้าน")
    pages = [search_text(client, "น่าน", limit=3, offset=offset) for offset in (0, 3, 6, 9)]
    assert [page["total"] for page in pages] == [7, 7, 7, 7]
    assert [hit["id"] for page in pages for hit in page["hits"]] == ids[:7]


def test_search_omits_excluded_retired_and_other_project_sentences(client, context, add_sentences):
    _, parent_id = add_sentences(Record("น่าน", status="excluded"), "ไปน่าน ฝนตก")
    _, (first_half_id, _) = split_join.split_sentence(context, parent_id, 0, 6)
    ingestion.store_records(projects.create_project(context.workspace, context.user, "other"), [Record("เที่ยวน่าน")])
    assert [hit["id"] for hit in search_text(client, "น่าน")["hits"]] == [first_half_id]


def test_search_omits_running_import(client, context):
    def iter_records():
        yield from (Record(f"น่าน {n}") for n in range(2100))
        totals_during_import.append(search_text(client, "น่าน")["total"])

    totals_during_import = []
    ingestion.store_records(context, iter_records())
    assert (totals_during_import, search_text(client, "น่าน")["total"]) == ([0], 2100)
