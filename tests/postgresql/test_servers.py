"""Several servers on one PostgreSQL database. `make test-postgresql` runs these."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import sqlalchemy as sa

from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.errors import StorageError
from webapp.services.accounts import accounts
from webapp.services.annotation import sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus, ingestion
from webapp.services.projects import projects
from webapp.services.projects.authentication import authenticate_token
from webapp.services.workspace import backups
from webapp.services.workspace.workspace import Workspace

SPANS = [{"start": 0, "end": 4, "type": "P"}, {"start": 6, "end": 10, "type": "L"}]


def create_api_client(server, context):
    headers = {"Authorization": f"Bearer {accounts.create_token(context.workspace, context.user)}"}

    def send_request(method, path, **body):
        url = server.url + (path if path.startswith("/") else f"/api/projects/default/{path}")
        response = requests.request(method, url, json=body, headers=headers)
        response.raise_for_status()
        return response.json() if response.content else None

    return send_request


def test_two_servers_share_one_queue(context, add_sentences, add_member, start_server, tmp_path):
    ids = add_sentences(*(f"มะลิไปน่านครั้งที่ {n}" for n in range(40)))
    servers = [start_server(), start_server("--data", tmp_path / "another machine")]

    def annotate(send_request):
        saved, sentence = [], send_request("POST", "next", order="document")
        while sentence:
            saved.append(sentence["id"])
            sentence = send_request("PUT", f"sentences/{sentence['id']}", version=0, spans=SPANS, next="document")[
                "next"
            ]
        return saved

    with ThreadPoolExecutor() as pool:
        done = pool.map(annotate, [create_api_client(servers[n % 2], add_member(f"ผู้ช่วย {n}")) for n in range(4)])
        assert sorted(sentence for saved in done for sentence in saved) == ids
    assert corpus.count_sentences(context) == 40


def test_two_servers_share_one_model(context, add_sentences, start_server, tmp_path):
    *training_ids, test_id = add_sentences(*(f"พรุ่งนี้ไปซื้อข้าวที่ลมโชยเย็นรอบที่ {n}" for n in range(13)), "ลมโชยเย็นปิดแล้ว")
    first, second = (
        create_api_client(start_server(), context),
        create_api_client(start_server("--data", tmp_path / "another machine"), context),
    )

    def get_suggestions(send_request):
        return send_request("GET", f"sentences/{test_id}")["suggestions"]

    before = get_suggestions(second)
    for sentence in training_ids:
        first("PUT", f"sentences/{sentence}", version=0, spans=[{"start": 21, "end": 30, "type": "O"}])
    learned = get_suggestions(second)
    assert [(span["start"], span["end"], span["type"]) for span in learned] == [(0, 9, "O")]
    assert before != learned == get_suggestions(first)

    job = first("POST", "retrain")
    while (state := second("GET", f"/api/jobs/{job['id']}")["state"]) == "running":
        time.sleep(0.1)
    assert state == "done"
    assert learned != get_suggestions(second) == get_suggestions(first)


def test_sqlite_backup_restores_to_postgresql_and_accepts_saves(create_postgresql_database, tmp_path):
    source = Workspace(tmp_path / "source", "")
    context = projects.create_project(source, accounts.get_or_create_owner(source), "ข่าว")
    ingestion.store_records(
        context, [Record("มะลิไปน่าน\0", [Span(0, 4, "P")], "done", document="ก", fields={"ปี": "2570"})]
    )
    token = accounts.create_token(source, context.user)
    backups.create_backup(source, tmp_path / "moving.naam")

    server = Workspace(tmp_path / "server", create_postgresql_database(), migrate=False)
    backups.restore_backup(server, tmp_path / "moving.naam")
    restored = authenticate_token(server, token, "ข่าว").context
    assert list(corpus.iter_records(restored)) == list(corpus.iter_records(context))
    ingestion.store_records(restored, [Record("ฝนตก")])
    assert sentence_saves.save_annotation(restored, 1, AnnotationEdit(1, [Span(6, 10, "L")])) == 2
    assert [record.spans for record in corpus.iter_records(restored, ALL_SENTENCES)] == [[Span(6, 10, "L")], []]
    server.close()


def test_database_role_without_create_privilege_raises_storage_error(create_postgresql_database, monkeypatch, tmp_path):
    url = sa.make_url(create_postgresql_database()).update_query_dict({"options": "-c role=pg_read_all_data"})
    monkeypatch.setenv("NAAM_DATABASE_URL", url.render_as_string(hide_password=False))
    with pytest.raises(StorageError, match="permission denied"):
        Workspace(tmp_path / "data")
