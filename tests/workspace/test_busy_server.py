"""Saves while the server runs a large job."""

import time

from benchmarks.harness import PROJECT_API, ApiClient, encode_jsonl
from webapp.services.accounts import accounts

SPANS = [{"start": 0, "end": 4, "type": "P"}, {"start": 6, "end": 10, "type": "L"}]


def test_a_second_user_saves_during_a_large_import_and_during_retrain(context, add_sentences, add_member, server):
    during_import, during_retrain = add_sentences("มะลิไปน่าน", "มะลิไปน่านอีก")
    users = (context.user, add_member("เมฆ").user)
    owner, other = (ApiClient(server.url, accounts.create_token(context.workspace, user)) for user in users)
    other.lease_next()

    def save_during(job, sentence):
        while (polled_job := owner.send_request("GET", f"/api/jobs/{job['id']}").json())["progress"] == 0:
            assert polled_job["state"] == "running", polled_job["message"]
            time.sleep(0.05)
        other.send_request("GET", "/")
        other.send_request("PUT", f"{PROJECT_API}/sentences/{sentence}", json={"version": 0, "spans": SPANS})
        assert owner.get_job_state(job) == "running", "the save waited for the job"
        assert other.send_request("GET", f"{PROJECT_API}/sentences/{sentence}").json()["spans"] == SPANS

    job = owner.start_import(encode_jsonl({"text": f"มะลิไปน่านครั้งที่ {n}", "spans": SPANS} for n in range(1, 40_001)))
    save_during(job, during_import)
    owner.wait_for_job(job)
    assert owner.send_request("GET", f"{PROJECT_API}/search", params={"q": "ครั้งที่"}).json()["total"] == 40_000

    job = owner.send_request("POST", f"{PROJECT_API}/retrain", json={}).json()
    save_during(job, during_retrain)
    owner.send_request("POST", f"/api/jobs/{job['id']}/cancel")
    owner.wait_for_job(job)
    assert owner.get_job_state(job) == "cancelled"
