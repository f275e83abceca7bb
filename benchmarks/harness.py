"""Timing, process control, a `naam serve` subprocess with default settings, and an HTTP client for it."""

import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import requests

from webapp.domain.states import Role
from webapp.services.accounts import accounts
from webapp.services.projects import projects, team
from webapp.services.workspace.workspace import Workspace

type Json = dict[str, Any]
NAAM_COMMAND = [sys.executable, "-m", "webapp"]
PROJECT_API = "/api/projects/default"
TIMEOUT_SECONDS = 600


def encode_jsonl(rows: Iterable[Json]) -> bytes:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def measure_ms(function: Callable[..., object], *arguments: object, **options: object) -> float:
    """Call `function` and return the elapsed time in milliseconds."""
    start = time.perf_counter()
    function(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def compute_quantile(samples: Sequence[float], fraction: float) -> float:
    """Return the nearest-rank quantile of `samples`, to one decimal."""
    return round(sorted(samples)[math.ceil(fraction * len(samples)) - 1], 1)


def wait_until(predicate: Callable[[], object], description: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {TIMEOUT_SECONDS} s for {description}")
        time.sleep(0.1)


class HttpClient(requests.Session):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = url
        self.trust_env = False  # ignore proxy settings
        self.sentence: Json = {}  # the sentence that this user has open

    def send_request(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self.request(method, self.url + path, timeout=TIMEOUT_SECONDS, **options)
        if not response.ok:
            message = f"{method} {path}: status {response.status_code}: {response.text[:300]}"
            raise requests.HTTPError(message, response=response)
        return response


class LocalServer:
    """A server on a free loopback port. Each subprocess leads a process group, which includes its workers."""

    def __init__(self, data_directory: Path) -> None:
        self.data_directory = data_directory
        self.log_path = data_directory / "server.log"
        self.processes: list[subprocess.Popen[bytes]] = []
        data_directory.mkdir(exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start_process(self, command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
        with self.log_path.open("ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            self.processes.append(subprocess.Popen(command, process_group=0, **options))
        return self.processes[-1]

    def list_pids(self) -> list[int]:
        """Return the live members of the process groups. Linux only."""
        group_ids, pids = {process.pid for process in self.processes}, []
        for stat_path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, group_id = stat_path.read_text().rpartition(")")[2].split()[:3]
                if int(group_id) in group_ids and state != "Z":
                    pids.append(int(stat_path.parent.name))
        return pids

    def measure_memory_mb(self) -> int:
        """Return the total proportional set size, which counts pages shared by forked workers once."""
        kilobytes = 0
        for pid in self.list_pids():
            with suppress(OSError):
                lines = Path(f"/proc/{pid}/smaps_rollup").read_text("ascii").splitlines()
                kilobytes += sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        return kilobytes // 1024

    def kill(self) -> None:
        """Send SIGKILL to the process groups, and wait until they have exited."""
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        wait_until(lambda: not self.list_pids(), f"the processes of {self.url} to exit")
        self.processes.clear()


class ApiClient(HttpClient):
    def __init__(self, url: str, token: str) -> None:
        super().__init__(url)
        self.token = token
        self.headers["Authorization"] = f"Bearer {token}"

    def lease_next(self) -> None:
        self.sentence = self.send_request("POST", f"{PROJECT_API}/next", json={}).json()

    def save_and_next(self, spans: list[Json]) -> None:
        """Save `spans` and open the next sentence, with the request that the editor sends."""
        sentence = self.sentence
        body = {key: sentence[key] for key in ("version", "based_on", "words", "abbreviations")}
        body |= {"spans": spans, "shown": sentence["suggestions"], "next": "active"}
        self.sentence = self.send_request("PUT", f"{PROJECT_API}/sentences/{sentence['id']}", json=body).json()["next"]

    def count_matches(self, term: str) -> int:
        return self.send_request("GET", f"{PROJECT_API}/search", params={"q": term}).json()["total"]

    def start_import(self, content: bytes, filename: str = "corpus.jsonl") -> Json:
        return self.send_request("POST", f"{PROJECT_API}/import", params={"name": filename}, data=content).json()

    def get_job_state(self, job: Json) -> str:
        job = self.send_request("GET", f"/api/jobs/{job['id']}").json()
        if job["state"] == "failed":
            raise RuntimeError(f"job {job['id']} failed: {job['message']}")
        return job["state"]

    def wait_for_job(self, job: Json) -> None:
        wait_until(lambda: self.get_job_state(job) != "running", f"job {job['id']}")


class NaamServer(LocalServer):
    def __init__(self, data_directory: Path, checkout: Path | None = None) -> None:
        """Serve `data_directory`. `checkout` is another copy of Naam to run, with a .venv and the same schema."""
        super().__init__(data_directory)
        self.checkout = checkout

    def start(self) -> None:
        python = self.checkout / ".venv/bin/python" if self.checkout else sys.executable
        options = ["--no-browser", "--port", str(self.port), "--data", str(self.data_directory)]
        command = [python, "-m", "webapp", "serve", *options]
        with self.start_process(command, stdout=subprocess.PIPE, cwd=self.checkout).stdout as stdout:
            self.sign_in_url = stdout.readline().decode().strip()
        if not self.sign_in_url:
            raise RuntimeError(f"naam serve exited:\n{self.log_path.read_text('utf-8')}")
        HttpClient(self.url).send_request("GET", "/health")

    def create_client(self, annotator_name: str = "") -> ApiClient:
        """Return a client for the owner, or for a new annotator named `annotator_name`."""
        with closing(Workspace(self.data_directory)) as workspace:
            context = projects.open_or_create_project(workspace, accounts.get_or_create_owner(workspace), "default")
            user = team.add_member(context, annotator_name, Role.ANNOTATOR)[0] if annotator_name else context.user
            return ApiClient(self.url, accounts.create_token(workspace, user))
