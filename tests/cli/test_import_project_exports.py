"""Import of other tools' project exports: several annotators, unfinished work and non-corpus files."""

import json

import pytest

from tests.formats.helpers import build_zip, export_bytes
from webapp.domain.records import Record
from webapp.domain.spans import Span

TEXT, EXPECTED_SPANS = "มะลิไปน่าน", [(0, 4, "P"), (6, 10, "L")]
PERSON_RESULT, LOCATION_RESULT = (
    {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]} for start, end, label in EXPECTED_SPANS
)


def to_jsonl(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def make_webanno_tsv(label):
    return export_bytes([Record("น่าน", [Span(0, 4, label)], "done"), Record("ฝนตก", status="done")], "webanno")


def test_inception_project_imports_best_version_of_each_document(import_file):
    annotation_states = [
        ("1.txt", "mali", "FINISHED"),
        ("2.docx", "mali", "IN_PROGRESS"),
        ("2.docx", "mek", "FINISHED"),
    ]
    settings = {
        "source_documents": [{"name": "1.txt", "state": "CURATION_FINISHED"}],
        "annotation_documents": [
            {"name": name, "user": user, "state": state}
            for name, user, state in [*annotation_states, ("3.txt", "mek", "IN_PROGRESS")]
        ],
    }
    files = {
        "exportedproject.json": json.dumps(settings),
        "annotation/1.txt/INITIAL_CAS.tsv": make_webanno_tsv("P"),
        "annotation/1.txt/mali.tsv": make_webanno_tsv("P"),
        "curation/1.txt/CURATION_USER.tsv": make_webanno_tsv("LO"),
        "annotation/2.docx/mali.tsv": make_webanno_tsv("P"),
        "annotation/2.docx/mek.tsv": make_webanno_tsv("L"),
        "annotation/3.txt/mek.tsv": make_webanno_tsv("O"),
        "annotation/4.pdf/INITIAL_CAS.tsv": "#FORMAT=WebAnno TSV 3.3\n\n\n#Text=เมฆ\n1-1\t0-3\tเมฆ\t\n",
        "source/1.txt": "น่าน\nฝนตก",
        "source/4.pdf": "%PDF-",
        "source/5.txt": "หมอก",
        "guideline/คู่มือ.txt": "วิธีกำกับ",
    }
    project = import_file({"download.zip": build_zip({"p.zip": build_zip(files)})})
    actual = [(row["document"][11:], row["status"], [span["type"] for span in row["spans"]]) for row in project.rows]
    assert actual == [
        *(("1.txt", "done", ["LO"]), ("1.txt", "done", [])),
        *(("2.docx", "done", ["L"]), ("2.docx", "done", [])),
        *(("3.txt", "partial", ["O"]), ("3.txt", "todo", [])),
        *(("4.pdf", "todo", []), ("5.txt", "todo", [])),
    ]
    for expected_message in ("the first was read: 2", "read as unfinished: 1", "files that hold no corpus (.txt): 1"):
        assert expected_message in project.stderr


def test_inception_layout_is_detected_without_settings_file(import_file):
    files = {"annotation/1.txt/mali.tsv": make_webanno_tsv("P"), "annotation/1.txt/mek.tsv": make_webanno_tsv("L")}
    assert import_file({"p.zip": build_zip(files)}).sentences == [("น่าน", [(0, 4, "P")]), ("ฝนตก", [])]
    curated = import_file({"p.zip": build_zip({"curation/ข่าว/CURATION_USER.tsv": make_webanno_tsv("L")})})
    assert [(row["document"], row["status"]) for row in curated.rows] == [("p/ข่าว", "done")] * 2


def test_inception_project_without_tsv_is_rejected(import_file):
    xmi = build_zip({"mali.xmi": "<xmi:XMI/>", "TypeSystem.xml": "<typeSystemDescription/>"})
    files = {"exportedproject.json": "{}", "source/1.txt": "น่าน", "annotation/1.txt/mali.zip": xmi}
    assert "secondary format" in import_file({"p.zip": build_zip(files)}, exit_code=1).stderr


def test_webanno_span_continues_into_later_sentences(import_file):
    header = "#FORMAT=WebAnno TSV 3.3\n#T_SP=webanno.custom.Name|value\n\n"
    rows = (f"\n#Text=น่าน\n{n + 1}-1\t{5 * n}-{5 * n + 4}\tน่าน\tLOC[{n // 3}]\t\n" for n in range(450))
    assert import_file({"a.tsv": header + "".join(rows)}).sentences == [("น่าน น่าน น่าน", [(0, 14, "L")])] * 150


def test_doccano_per_member_files_are_deduplicated(import_file):
    def make_member_export(first, second):
        return to_jsonl({"id": 1, "text": TEXT, "label": first}, {"id": 2, "text": "ฝนตก", "label": second})

    files = {
        "admin.jsonl": make_member_export([], []),
        "mali.jsonl": make_member_export(EXPECTED_SPANS, []),
        "mek.jsonl": make_member_export(EXPECTED_SPANS[:1], []),
    }
    project = import_file({"export.zip": build_zip(files | {"nobody.jsonl": "\n"})})
    assert (project.sentences, project.statuses) == ([(TEXT, EXPECTED_SPANS), ("ฝนตก", [])], ["done", "done"])
    assert "the fullest or else the last was read: 4" in project.stderr
    assert import_file({"admin.jsonl": files["admin.jsonl"]}).statuses == ["todo", "todo"]


ENTITIES = [
    {"id": n, "start_offset": start, "end_offset": end, "label": label}
    for n, (start, end, label) in enumerate(EXPECTED_SPANS)
]


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [
        ({"text": TEXT, "annotations": ENTITIES, "meta": {}, "annotation_approver": None}, ""),
        ({"text": TEXT, "labels": EXPECTED_SPANS, "meta": {}, "annotation_approver": "mali", "comments": []}, ""),
        ({"data": TEXT, "label": EXPECTED_SPANS}, ""),
        (
            {"text": TEXT, "entities": ENTITIES, "relations": [{"from_id": 0, "to_id": 1}], "Comments": []},
            "Left out: relations: 1\n",
        ),
    ],
)
def test_doccano_export_variants_are_read(import_file, value, expected_message):
    project = import_file({"all.jsonl": to_jsonl({"id": 7} | value)})
    assert (project.sentences, project.statuses, project.stderr) == (
        [(TEXT, EXPECTED_SPANS)],
        ["done"],
        expected_message,
    )


def test_prodigy_answers_for_one_text_are_merged(import_file):
    def make_prodigy_task(entities, answer, view="ner"):
        spans = [{"start": start, "end": end, "label": label} for start, end, label in entities]
        return {"text": TEXT, "spans": spans, "answer": answer, "_view_id": view, "_input_hash": -5}

    binary_tasks = [
        make_prodigy_task(EXPECTED_SPANS[:1], "accept"),
        make_prodigy_task([(4, 6, "O")], "reject"),
        make_prodigy_task(EXPECTED_SPANS[1:], "accept"),
    ]
    project = import_file({"a.jsonl": to_jsonl(*binary_tasks)})
    assert (project.sentences, project.statuses) == ([(TEXT, EXPECTED_SPANS)], ["partial"])
    project = import_file(
        {
            "a.jsonl": to_jsonl(
                make_prodigy_task([], "accept", "ner_manual"),
                make_prodigy_task(EXPECTED_SPANS[1:], "accept", "review"),
                *binary_tasks,
            )
        }
    )
    assert (project.sentences, project.statuses) == ([(TEXT, EXPECTED_SPANS[1:])], ["done"])
    assert "the last was read: 4" in project.stderr


def test_label_studio_json_min_imports_latest_annotation(import_file):
    tasks = [
        {
            "text": TEXT,
            "id": 1,
            "label": [PERSON_RESULT, LOCATION_RESULT],
            "annotation_id": 2,
            "updated_at": "2026-02-02",
        },
        {"text": TEXT, "id": 1, "label": [PERSON_RESULT], "annotation_id": 1, "updated_at": "2026-01-01"},
        {"text": "ฝนตก", "id": 2, "annotation_id": 3},
        {"text": "หมอก", "id": 3, "annotation_id": None},
    ]
    project = import_file({"a.json": json.dumps(tasks)})
    assert (project.sentences[0], project.statuses) == ((TEXT, EXPECTED_SPANS), ["done", "done", "todo"])


def make_label_studio_task(*results, **annotation_fields):
    return {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": list(results)} | annotation_fields]}


@pytest.mark.parametrize(
    ("name", "text", "expected_message"),
    [
        (
            "a.json",
            to_jsonl(make_label_studio_task({"type": "labels", "value": LOCATION_RESULT}, last_action="rejected")),
            "rejected answers: 1",
        ),
        (
            "a.json",
            to_jsonl(make_label_studio_task({"type": "choices", "value": {"choices": ["ดี"]}})),
            "marks no names",
        ),
        (
            "a.json",
            to_jsonl(make_label_studio_task({"type": "hypertextlabels", "value": {"start": "/p[1]"}})),
            "marks no names",
        ),
        ("a.json", to_jsonl({"text": TEXT, "id": 1, "mood": "ดี", "annotation_id": 1}), "marks no names"),
        ("a.csv", f"annotation_id,id,lead_time,mood,text\n1,1,2.5,ดี,{TEXT}\n", "marks no names"),
    ],
)
def test_label_studio_rejected_or_non_ner_task_is_todo(import_file, name, text, expected_message):
    project = import_file({name: text})
    assert (project.sentences, project.statuses) == ([(TEXT, [])], ["todo"])
    assert expected_message in project.stderr


def test_label_studio_task_without_text_is_rejected(import_file):
    remote_task = {"id": 1, "data": {"text": "/data/upload/3/1a2b-news.txt"}, "annotations": []}
    assert "only the address of its text" in import_file({"a.json": to_jsonl(remote_task)}, exit_code=1).stderr


def test_label_studio_conll_thai_spans_are_partial(import_file):
    text = "-DOCSTART- -X- O\nกรมเมฆไปน่าน -X- _ B-O\nแล้ว -X- _ O\n\nฝนตก -X- _ O\n\nMali -X- _ B-P\n"
    project = import_file({"a.conll": text})
    assert project.sentences[0] == ("กรมเมฆไปน่าน แล้ว", [(0, 12, "O")])
    assert (project.statuses, "words" in project.rows[0]) == (["partial", "todo", "done"], False)
    assert "its JSON does not: 2" in project.stderr


def test_brat_collection_skips_configuration_files(import_file):
    files = {
        "annotation.conf": "[entities]\nPER\n",
        ".stats_cache": b"\x80",
        "ก.txt": TEXT,
        "ข.txt": "ฝนตก",
        "ข.ann": "",
    }
    project = import_file({"data.zip": build_zip(files | {"ก.ann": "T1\tPER 0 4\tมะลิ\nT2\tLOC 6 10\tน่าน\n"})})
    assert (project.sentences, project.statuses) == ([(TEXT, EXPECTED_SPANS), ("ฝนตก", [])], ["done", "todo"])
    assert project.stderr == "Left out: files that hold no corpus (.conf): 1\n"
