"""Importing and exporting through the pages and the API."""

import io
import json
import re
import time
import zipfile

import pytest

from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.services.annotation import assignments, queue, sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.curation import boilerplate
from webapp.services.import_export import imports
from webapp.services.releases import releases
from webapp.text.boilerplate_rules import BoilerplateRule

API, PROJECT_URL = "/api/projects/default", "/projects/default"
INLINE_TEXT = "<PER>มะลิ</PER>ไป<GPE>น่าน</GPE><DATE>วันนี้</DATE>\n"
DONE_RECORD = Record("มะลิไปน่าน", [Span(0, 4, "P"), Span(6, 10, "LO", note="ทีม", canonical="น่าน")], "done")


def list_all_records(context):
    return list(corpus.iter_records(context, ALL_SENTENCES))


def build_upload_form(files):
    return {"files": [(io.BytesIO(text.encode()), name) for name, text in files.items()]}


def import_files(client, files, **options):
    response = client.post(f"{API}/import", query_string=options, data=build_upload_form(files))
    assert response.status_code == 202, response.text
    job = response.json
    while job["state"] == "running":
        time.sleep(0.1)
        job = client.get(f"/api/jobs/{job['id']}").json
    return job


def export_corpus(client, **options):
    response = client.get(f"{API}/export", query_string=options)
    assert response.status_code == 200, response.text
    return response.data


def test_pasted_text_redirects_to_editor_and_is_not_duplicated(client, context):
    first, second = (client.post(f"{PROJECT_URL}/import", data={"text": "มะลิไปน่าน\r\nฝนตก"}) for _ in range(2))
    assert "/import" not in first.location and second.location.endswith("/import")
    assert export_corpus(client, format="text", status="all").decode() == "มะลิไปน่าน\nฝนตก"


def test_preview_stores_nothing_and_import_applies_its_options(client, context):
    preview = client.post(f"{PROJECT_URL}/import", data=build_upload_form({"ข่าว.TXT": INLINE_TEXT})).location
    assert "New type: GPE" in client.get(preview).text
    assert list_all_records(context) == []
    form = {"label": ["GPE", "DATE"], "type": ["L", ""], "start": "1"}
    assert "names with a label that you dropped" in client.post(preview, data=form, follow_redirects=True).text
    assert list_all_records(context)[0].spans == [Span(0, 4, "P"), Span(6, 10, "L")]
    assert client.get(preview).status_code == 404


def test_invalid_line_aborts_import_unless_skipped(client, context):
    files = {"a.txt": INLINE_TEXT, "b.txt": INLINE_TEXT + "<PER>เมฆ"}
    job = import_files(client, files)
    assert (job["state"], list_all_records(context)) == ("failed", [])
    assert "b.txt, line 2" in client.get(f"{PROJECT_URL}/import/{job['id']}").text
    result = import_files(client, files, skip_bad=True)["result"]
    assert (result["sentences"], result["skipped"], result["new_types"]) == (2, 1, ["GPE", "DATE"])


def test_duplicate_file_is_skipped_alone_or_in_batch(client, context):
    files = {name: "".join(f"<PER>มะลิ</PER> {name} {n}\n" for n in range(70)) for name in ("a.txt", "b.txt", "c.txt")}
    import_files(client, {"b.txt": files["b.txt"]})
    assert import_files(client, files)["result"]["repeated_sentences"] == 70
    assert import_files(client, {"renamed.txt": files["c.txt"]})["result"]["sentences"] == 0
    assert {record.document for record in list_all_records(context)} == {None, "a.txt", "a.txt #2", "c.txt", "c.txt #2"}


def test_extracted_fields_filter_export(client, context):
    files = {"ข่าว/กีฬา/1.txt": "๑๗ มีนาคม ๒๕๖๖\nมะลิชนะ\n", "ข่าว/อากาศ/1.txt": "ฝนตก\n"}
    assert import_files(client, files, fields="section=folder\ndate=date")["state"] == "done"
    rows = [json.loads(line) for line in export_corpus(client, status="all", field="section=กีฬา").splitlines()]
    assert [(row["document"], row["fields"]) for row in rows] == [
        ("ข่าว/กีฬา/1.txt", {"section": "กีฬา", "date": "2023-03-17"})
    ] * 2


def test_excluded_lines_are_omitted_from_formats_without_status(client, context, add_sentences):
    add_sentences(Record("พิมพ์", document="1"), Record("มะลิไปน่าน", document="1"))
    boilerplate.add_rule(context, BoilerplateRule("line", "is", "พิมพ์"))
    assert import_files(client, {"2.txt": "พิมพ์\nฝนตก\n"})["result"]["excluded"] == 1
    assert export_corpus(client, format="text", status="all").decode() == "มะลิไปน่าน\nฝนตก\n"
    assert export_corpus(client, status="all").count(b'"excluded"') == 2
    assert "Excluded sentences left out: 2" in client.get(f"{PROJECT_URL}/export?format=text&status=all").text


def test_jsonl_request_body_round_trips(client):
    line = {
        "text": "ดร.มะลิไปน่าน",
        "spans": [{"start": 9, "end": 13, "type": "LO", "note": "ทีม", "canonical": "น่าน", "uncertain": True}],
        "status": "partial",
        "suggestions": [{"start": 0, "end": 7, "type": "P", "confidence": 0.5}],
        "abbreviations": [[0, 3]],
        "words": [[0, 3], [3, 7], [7, 9], [9, 13]],
        "parts_of_speech": ["NOUN", "PROPN", "VERB", "PROPN"],
        "document": "ข่าว",
        "fields": {"date": "17/03/2566"},
        "before": " ",
        "after": "\r\n",
        "note": "ดู",
        "flagged": True,
        "annotator": "เมฆ",
        "how": "imported",
    }
    assert client.post(f"{API}/import?name=a.jsonl", data=json.dumps(line)).json["state"] == "done"
    assert json.loads(export_corpus(client, status="all")) == line


def test_export_defaults_to_done_and_reports_omissions(client, add_sentences):
    add_sentences(DONE_RECORD, "เมฆอยู่บ้าน")
    assert export_corpus(client, format="conll", fold=True).decode() == "มะลิ\tB-PER\nไป\tO\nน่าน\tB-ORG\n\n"
    assert export_corpus(client, type="OL") == b""
    page = client.get(f"{PROJECT_URL}/export?format=conll").text
    assert "Unfinished sentences left out: 1" in page
    assert re.search(r"notes and attributes of names</td><td class=\"number\">1<", page)


def test_export_marks_suggestions_as_predictions(client, add_sentences):
    add_sentences("นายมะลิ ใจงาม เดินทางไปจังหวัดน่าน")
    row = json.loads(export_corpus(client, status="all", suggestions=True))
    assert row["status"] == "suggested" and row["spans"] and all("confidence" in span for span in row["spans"])


def test_hf_export_keeps_duplicates_in_one_split(client, add_sentences):
    add_sentences(*(Record("ฝนตกที่น่าน", status="done", document=f"ข่าว#{n}") for n in range(10)))
    assert zipfile.ZipFile(io.BytesIO(export_corpus(client, format="hf"))).namelist() == ["train.jsonl", "README.md"]


@pytest.mark.parametrize("name", ["jsonl", "xlsx", "brat", "hf"])
def test_release_export_is_unchanged_by_later_edits(client, context, add_sentences, name):
    add_sentences(DONE_RECORD)
    releases.create_release(context, "v1")
    before = export_corpus(client, format=name, release="v1")
    add_sentences(Record("ฝนตก", status="done"))
    assert export_corpus(client, format=name, release="v1") == before != export_corpus(client, format=name)
    if before.startswith(b"PK"):
        assert {member.date_time[0] for member in zipfile.ZipFile(io.BytesIO(before)).infolist()} == {1980}


@pytest.mark.parametrize(
    ("query", "status"), [("format=docx", 422), ("pattern=6", 422), ("split=dev", 422), ("release=none", 404)]
)
def test_export_rejects_invalid_query(client, query, status):
    assert client.get(f"{API}/export?{query}").status_code == status


def test_annotator_cannot_import_or_export(make_client, add_member):
    client = make_client(add_member("เมฆ"))
    assert client.post(f"{API}/import", data="มะลิ").status_code == client.get(f"{API}/export").status_code == 403


def test_upload_is_deleted_after_import(client, context):
    import_files(client, {imports.PASTED_FILE_NAME: "มะลิ"})
    assert list(context.workspace.ensure_subdirectory("uploads").iterdir()) == []


def test_export_omits_and_counts_disputed_sentences(client, context, add_sentences, add_member):
    annotators = add_member("ฝน"), add_member("เมฆ")
    assignments.set_double_annotation_percent(context, 100)
    [sentence] = add_sentences(DONE_RECORD.text)
    for annotator, name in zip((member.reload() for member in annotators), DONE_RECORD.spans, strict=True):
        assert queue.lease_next_sentence(annotator, "document") == sentence
        sentence_saves.save_annotation(annotator, sentence, AnnotationEdit(0, [name]))
    response = client.get(f"{API}/export")
    assert (response.data, response.headers["Naam-Disputed-Sentences"]) == (b"", "1")
    assert json.loads(export_corpus(client, status="all"))["status"] != "done"
    assert "in dispute or still under review: 1" in client.get(f"{PROJECT_URL}/export").text


def test_get_request_does_not_start_import(client, context):
    preview_url = client.post(f"{PROJECT_URL}/import", data=build_upload_form({"a.txt": INLINE_TEXT})).location
    assert client.get(preview_url, query_string={"start": 1}).status_code == 200
    assert list_all_records(context) == []
