"""Install doccano, run it on loopback, and send it the requests that its annotation page sends."""

import json
import multiprocessing
import os
import secrets
import subprocess
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import requests

from benchmarks.harness import HttpClient, Json, LocalServer, encode_jsonl, wait_until

PYTHON_VERSION = "3.11"
# doccano does not start with later releases of the last three.
REQUIREMENTS = ("doccano==1.8.4", "numpy==1.26.4", "marshmallow==3.26.2", "setuptools<81")
_LIST_DEFAULTS = {"q": "", "confirmed": "", "ordering": ""}


def install_doccano(work_directory: Path) -> Path:
    """Return doccano's virtual environment under `work_directory`, creating it on first use."""
    venv = work_directory.resolve() / "doccano-venv"
    if not (venv / "bin/doccano").exists():
        subprocess.run(["uv", "venv", "--no-project", "--allow-existing", "--python", PYTHON_VERSION, venv], check=True)
        subprocess.run(["uv", "pip", "install", "--no-config", "--python", venv, *REQUIREMENTS], check=True)
    return venv


class DoccanoDriver(LocalServer):
    """One sequence labelling project, with doccano's default database (SQLite) and worker counts."""

    name = "doccano"
    text_selector = ".annotation-text"
    next_key = "ArrowRight"  # only fetches a sentence: the page saves each span as it is created

    def __init__(self, data_directory: Path, venv: Path) -> None:
        super().__init__(data_directory)
        self.venv = venv
        self.password = secrets.token_hex(16)
        # The settings of the `doccano` command. The caller's environment could name another database.
        self.environment = {
            "PATH": f"{venv / 'bin'}:{os.defpath}",
            "LANG": "C.UTF-8",
            "HOME": str(data_directory),
            "STANDALONE": "True",
            "DJANGO_SETTINGS_MODULE": "config.settings.production",
            "DATABASE_URL": f"sqlite:///{data_directory}/db.sqlite3",
            "MEDIA_ROOT": str(data_directory / "media"),
        }

    def start(self) -> None:
        self.log_path.write_bytes(b"")
        # `doccano webserver` listens on all interfaces, so gunicorn is run directly, with the same worker count.
        gunicorn = [
            *("gunicorn", "config.wsgi", "--preload", f"--bind=127.0.0.1:{self.port}"),
            f"--workers={2 * multiprocessing.cpu_count() + 1}",
            f"--chdir={self.venv}/lib/python{PYTHON_VERSION}/site-packages/backend",
        ]
        for command in (gunicorn, ["doccano", "task"]):
            self.start_process(command, env=self.environment, cwd=self.data_directory)
        wait_until(self._is_ready, "doccano to start")

    def _is_ready(self) -> bool:
        log = self.log_path.read_text("utf-8", "replace")
        if any(process.poll() is not None for process in self.processes):
            raise RuntimeError(f"doccano exited:\n{log}")
        try:
            return " ready." in log and HttpClient(self.url).send_request("GET", "/").ok  # Celery logs "ready."
        except requests.ConnectionError:
            return False

    def _log_in(self, username: str) -> HttpClient:
        client = HttpClient(self.url)
        client.send_request("POST", "/v1/auth/login/", json={"username": username, "password": self.password})
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        return client

    def set_up(self, entity_types: Collection[str], **project_settings: object) -> None:
        """Create the database, start the server, and create the owner and a project with `entity_types`."""
        for arguments in (["init"], ["createuser", "--username=owner", f"--password={self.password}"]):
            subprocess.run(["doccano", *arguments], env=self.environment, check=True, capture_output=True)
        self.start()
        self.owner = self._log_in("owner")
        project_settings |= {
            "name": "benchmark",
            "description": "benchmark",
            "collaborative_annotation": True,
            "project_type": "SequenceLabeling",
            "resourcetype": "SequenceLabelingProject",
        }
        self.project_id = self.owner.send_request("POST", "/v1/projects", json=project_settings).json()["id"]
        self.project_api = f"/v1/projects/{self.project_id}"
        self.label_ids = {label: self._post(self.owner, "span-types", text=label)["id"] for label in entity_types}

    def _get(self, client: HttpClient, path: str, **query: object) -> requests.Response:
        return client.send_request("GET", f"{self.project_api}/{path}", params=query)

    def _post(self, client: HttpClient, path: str, **body: object) -> Json:
        return client.send_request("POST", f"{self.project_api}/{path}", json=body).json()

    def _run_task(self, path: str, **body: object) -> str:
        task_id = self._post(self.owner, path, **body)["task_id"]
        status_path = f"/v1/tasks/status/{task_id}"
        wait_until(lambda: self.owner.send_request("GET", status_path).json()["ready"], f"doccano's {path} task")
        return task_id

    def add_annotator(self, username: str) -> HttpClient:
        account = {"username": username} | dict.fromkeys(("password1", "password2"), self.password)
        user_id = self.owner.send_request("POST", "/v1/users/create", json=account).json()["id"]
        role_ids = {role["name"]: role["id"] for role in self.owner.send_request("GET", "/v1/roles").json()}
        self._post(self.owner, "members", user=user_id, role=role_ids["annotator"])
        return self._log_in(username)

    def encode_corpus(self, rows: list[Json]) -> bytes:
        """Encode `rows` for import, and queue those without a "spans" key for annotation."""
        self.queued_offsets = iter([offset for offset, row in enumerate(rows) if "spans" not in row])
        return encode_jsonl(
            {
                "text": row["text"],
                "label": [[span["start"], span["end"], span["type"]] for span in row.get("spans", ())],
            }
            for row in rows
        )

    def import_corpus(self, content: bytes) -> None:
        upload = self.owner.send_request("POST", "/v1/fp/process/", files={"filepond": ("corpus.jsonl", content)})
        columns = {"column_data": "text", "column_label": "label", "encoding": "utf_8"}
        self._run_task("upload", uploadIds=[upload.text], task="SequenceLabeling", format="JSONL", **columns)

    def _fetch_annotations(self, client: HttpClient) -> None:
        for resource in ("spans", "relations"):
            self._get(client, f"examples/{client.sentence['id']}/{resource}")

    def open_next(self, client: HttpClient) -> None:
        page = self._get(client, "examples", limit=1, offset=next(self.queued_offsets), **_LIST_DEFAULTS).json()
        (client.sentence,) = page["results"]
        self._fetch_annotations(client)

    def save_and_next(self, client: HttpClient, spans: list[Json]) -> None:
        """Create each span with its own request and refetch the annotations after each, as the page does."""
        for span in spans:
            prefixes = (client.sentence["text"][: span[key]] for key in ("start", "end"))
            start, end = (len(prefix.encode("utf-16-le")) // 2 for prefix in prefixes)  # UTF-16 code units
            path, label_id = f"examples/{client.sentence['id']}/spans", self.label_ids[span["type"]]
            self._post(client, path, label=label_id, start_offset=start, end_offset=end)
            self._fetch_annotations(client)
        self.open_next(client)

    def count_matches(self, term: str) -> int:
        return self._get(self.owner, "examples", limit=10, offset=0, **_LIST_DEFAULTS | {"q": term}).json()["count"]

    def export_corpus(self) -> bytes:
        task_id = self._run_task("download", format="JSONL", exportApproved=False)
        with ZipFile(BytesIO(self._get(self.owner, "download", taskId=task_id).content)) as archive:
            return archive.read("all.jsonl")

    def count_spans(self, export: bytes) -> int:
        return sum(len(json.loads(line)["label"]) for line in export.splitlines())

    def get_editor_session(self) -> tuple[list[str], dict[str, str]]:
        """Return the URLs to visit in order to open the editor, and the cookies to send."""
        return [f"{self.url}/projects/{self.project_id}/sequence-labeling?page=1"], dict(self.owner.cookies)
