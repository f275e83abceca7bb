"""Kill the server with SIGKILL at random moments, and check that nothing acknowledged is lost. Linux only.

    python -m benchmarks.crash_recovery [--kills 200] [--seed 0]

Saves, bulk edits, imports and Retrains all run at once. It stops with an error at the first loss.
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import lxml.html
import requests

from benchmarks.harness import PROJECT_API, ApiClient, Json, NaamServer, encode_jsonl

IMPORT_SIZE = 2500  # sentences; more than one batch
BULK_EDIT_SIZE = 300  # sentences
LOCATION_MENTION = "ดอยเมฆ"
SAVED_SPANS = [{"start": 0, "end": 4, "type": "P"}, {"start": 6, "end": 10, "type": "L"}]
_DISCONNECT_ERRORS = (requests.ConnectionError, requests.exceptions.ChunkedEncodingError)


class DataLossError(Exception):
    pass


def require(condition: bool, message: str) -> None:
    if not condition:
        raise DataLossError(message)


class CrashTrial:
    """Concurrent clients of one server, and a record of the writes that it has acknowledged."""

    def __init__(self, server: NaamServer) -> None:
        self.server, self.token = server, server.create_client().token
        self.saves: list[tuple[int, int, str]] = []  # the sentence ID, version and note of each acknowledged save
        self.imports: dict[int, bool] = {}  # by batch number, whether the import was acknowledged
        self.location_type = "L"
        self.pending: dict[str, Json | None] = {}  # the operations in progress, each with its job
        self.counts: Counter[str] = Counter()
        self.saved, self.nearly_retrained = threading.Event(), threading.Event()
        self._sequence = count(1)
        client = self.create_client()
        location_spans = [{"start": 0, "end": len(LOCATION_MENTION), "type": "L"}]
        rows = [
            {"text": f"{LOCATION_MENTION}ประกาศข่าวที่ {index}", "spans": location_spans}
            for index in range(BULK_EDIT_SIZE)
        ]
        client.wait_for_job(client.start_import(encode_jsonl(rows)))
        self.import_batch(client)
        self.save_sentence(client)

    def create_client(self) -> ApiClient:
        return ApiClient(self.server.url, self.token)

    def save_sentence(self, client: ApiClient) -> None:
        sentence = client.sentence or client.send_request("POST", f"{PROJECT_API}/next", json={}).json()
        body = {
            "version": sentence["version"],
            "spans": SAVED_SPANS,
            "note": str(next(self._sequence)),
            "next": "active",
        }
        self.pending["a save"] = None
        response = client.send_request("PUT", f"{PROJECT_API}/sentences/{sentence['id']}", json=body).json()
        del self.pending["a save"]
        self.saves.append((sentence["id"], response["version"], body["note"]))
        client.sentence = response["next"]
        self.saved.set()
        time.sleep(0.02)

    def toggle_metonymy(self, client: ApiClient) -> None:
        url, query = "/projects/default/concordance/edit", {"name": LOCATION_MENTION, "action": "flip"}
        preview = lxml.html.fromstring(client.send_request("GET", url, params=query).text)
        form = {"seal": preview.xpath("//input[@name='seal']/@value")[0], "group": 0}
        self.pending["a bulk edit"] = None
        response = client.send_request("POST", url, params=query, data=form, allow_redirects=False)
        del self.pending["a bulk edit"]
        require("done=" in response.headers["Location"], "a bulk edit was refused")
        self.location_type = "LO" if self.location_type == "L" else "L"
        self.counts["bulk edits acknowledged"] += 1
        time.sleep(0.2)

    def import_batch(self, client: ApiClient) -> None:
        self.imports[batch := next(self._sequence)] = False
        rows = ({"text": f"มะลิไปน่าน ชุด {batch} ครั้งที่ {index}"} for index in range(IMPORT_SIZE))
        name, content = "corpus.jsonl", encode_jsonl(rows)
        if len(self.imports) % 2:  # a small file is imported within the request, and a zip by a child process
            with ZipFile(buffer := BytesIO(), "w") as archive:
                archive.writestr(name, content)
            name, content = "corpus.zip", buffer.getvalue()
        self.pending["an import"] = None
        self.pending["an import"] = job = client.start_import(content, name)
        client.wait_for_job(job)
        del self.pending["an import"]
        self.imports[batch] = True
        self.counts["imports acknowledged"] += 1

    def retrain_model(self, client: ApiClient) -> None:
        self.pending["a Retrain"] = job = client.send_request("POST", f"{PROJECT_API}/retrain", json={}).json()
        while (job := client.send_request("GET", f"/api/jobs/{job['id']}").json())["state"] == "running":
            if job["progress"] > 0.8:
                self.nearly_retrained.set()
            time.sleep(0.05)
        del self.pending["a Retrain"]
        require(job["state"] == "done", f"a Retrain failed: {job['message']}")
        self.nearly_retrained.set()
        self.counts["Retrains acknowledged"] += 1

    def kill_server(self, rng: random.Random) -> None:
        """Kill the server under load: usually after a save, else while it loads a model or Retrain stores one."""

        def run_repeatedly(operation: Callable[[ApiClient], None]) -> None:
            with suppress(*_DISCONNECT_ERRORS), self.create_client() as client:
                while True:
                    operation(client)

        self.saved.clear()
        self.nearly_retrained.clear()
        with ThreadPoolExecutor() as executor:
            futures = [
                executor.submit(run_repeatedly, operation)
                for operation in (self.save_sentence, self.toggle_metonymy, self.import_batch, self.retrain_model)
            ]
            triggers = [(self.saved, 2.0), (self.nearly_retrained, 0.5), (None, 0.5)]
            event, max_delay_seconds = rng.choices(triggers, weights=(8, 1, 1))[0]
            if event:
                event.wait(60)
            time.sleep(rng.uniform(0, max_delay_seconds))
            self.server.kill()
        for future in futures:
            future.result()
        self.counts.update(["kills", *(f"kills during {operation}" for operation in self.pending)])

    def verify_durability(self, first_save_index: int = 0) -> None:
        client = self.create_client()

        def search_text(text: str) -> Json:
            return client.send_request(
                "GET", f"{PROJECT_API}/search", params={"q": text, "limit": BULK_EDIT_SIZE}
            ).json()

        for sentence_id, version, note in self.saves[first_save_index:]:
            stored = client.send_request("GET", f"{PROJECT_API}/sentences/{sentence_id}").json()
            require(
                (stored["version"], stored["note"], stored["spans"]) == (version, note, SAVED_SPANS),
                f"save {note} is lost",
            )
        for batch in list(self.imports)[-3 if first_save_index else 0 :]:
            total = search_text(f"ชุด {batch} ครั้ง")["total"]
            require(total == IMPORT_SIZE or not (total or self.imports[batch]), f"import {batch} has {total} sentences")
        types = Counter(span["type"] for hit in search_text(LOCATION_MENTION)["hits"] for span in hit["spans"])
        require(list(types.values()) == [BULK_EDIT_SIZE], f"a bulk edit is partially applied: {types}")
        require(
            self.location_type in types or "a bulk edit" in self.pending,
            f"the bulk edit to {self.location_type} is lost",
        )
        (self.location_type,) = types
        for job in filter(None, self.pending.values()):
            require(
                client.send_request("GET", f"/api/jobs/{job['id']}").json()["state"] != "running",
                f"job {job['id']} is still running after the restart",
            )
        self.pending.clear()
        require(
            bool(client.send_request("POST", f"{PROJECT_API}/next", json={}).json()["suggestions"]),
            "the model suggests nothing",
        )


def run_trial(data_directory: Path, kill_count: int, seed: int = 0) -> Counter[str]:
    rng, server = random.Random(seed), NaamServer(data_directory)
    server.start()
    try:
        trial = CrashTrial(server)
        for _ in range(kill_count):
            verified_count = len(trial.saves)
            trial.kill_server(rng)
            server.start()
            trial.verify_durability(verified_count)
        trial.verify_durability()
    finally:
        server.kill()
    return trial.counts + Counter({"saves acknowledged": len(trial.saves)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_directory:
        for name, number in sorted(run_trial(Path(data_directory), options.kills, options.seed).items()):
            print(f"| {name} | {number:,} |")
    print("Nothing acknowledged was lost, and no write was partial.")


if __name__ == "__main__":
    main()
