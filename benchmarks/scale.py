"""Measure saves and every page as the corpus grows, and saves while jobs run. Linux only.

    python -m benchmarks.scale [--corpus train.jsonl] [--sentences 5000 500000] [--only saves pages ...]

Four sentences in five are annotated, and documents have twenty sentences.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.corpus import encode_documents, load_sentences, select_search_terms
from benchmarks.harness import (
    NAAM_COMMAND,
    PROJECT_API,
    ApiClient,
    HttpClient,
    Json,
    NaamServer,
    compute_quantile,
    measure_ms,
)
from webapp.services.accounts import accounts
from webapp.services.jobs import jobs
from webapp.services.projects.context import open_project
from webapp.services.workspace.workspace import Workspace
from webapp.web.app import create_app

type Results = Iterator[tuple[str, object]]  # pairs of a description and a value
SAVE_COUNT, WARMUP_SAVE_COUNT = 120, 5
SAVE_INTERVAL_SECONDS = 0.05


def time_saves(client: ApiClient, count: int, job: Json | None = None) -> list[float]:
    """Accept the suggestions of `count` sentences, or until `job` ends, and return each latency in milliseconds."""
    samples: list[float] = []
    client.lease_next()
    while len(samples) < count and (job is None or client.get_job_state(job) == "running"):
        spans = [{key: span[key] for key in ("start", "end", "type")} for span in client.sentence["suggestions"]]
        samples.append(measure_ms(client.save_and_next, spans))
        time.sleep(SAVE_INTERVAL_SECONDS)
    return samples


def format_quantiles(samples: list[float]) -> str:
    return " / ".join(str(compute_quantile(samples, fraction)) for fraction in (0.5, 0.95, 1))


def measure_saves(server: NaamServer, rows: list[Json]) -> Results:
    client = server.create_client()
    yield "first sentence, ms", round(measure_ms(client.lease_next))
    yield "save and next, ms (median / p95 / maximum)", format_quantiles(time_saves(client, SAVE_COUNT))
    yield "search, ms", format_quantiles([measure_ms(client.count_matches, term) for term in select_search_terms(rows)])
    yield "server's memory, MB", server.measure_memory_mb()


def measure_pages(server: NaamServer, rows: list[Json]) -> Results:
    browser = HttpClient(server.url)
    browser.get(server.sign_in_url)
    rules = create_app(Workspace(server.data_directory)).url_map.iter_rules()
    paths = [rule.rule for rule in rules if "GET" in rule.methods and rule.arguments == {"project"}]
    paths = [path for path in paths if not path.startswith("/api/") and "download" not in path]
    queries = ("concordance?q=ที่", "concordance?type=OL", "sentences?type=OL", "sentences?status=todo&page=20")
    paths += [f"/projects/<project>/{path}" for path in (*queries, "experiments")]
    for path in ["/", *sorted(paths)]:
        responses = [browser.get(server.url + path.replace("<project>", "default")) for _ in range(2)]
        latencies = ", ".join(f"{1000 * response.elapsed.total_seconds():.0f}" for response in responses)
        status = "" if responses[0].ok else f" (status {responses[0].status_code})"
        yield f"page {path.removeprefix('/projects/<project>')}, ms (cold, warm)", latencies + status


def start_experiment(server: NaamServer, client: ApiClient) -> Json:
    """Start an experiment through its page, and read the job's ID from the database, as the response lacks it."""
    client.send_request("POST", "/projects/default/experiments/patterns/start", allow_redirects=False)
    with closing(Workspace(server.data_directory)) as workspace:
        context = open_project(workspace, accounts.get_or_create_owner(workspace), "default")
        return {"id": jobs.list_recent_jobs(context)[0].id}


def measure_saves_during_jobs(server: NaamServer, rows: list[Json]) -> Results:
    client, content = server.create_client(), encode_documents((rows * 20)[:100_000], "อีก ")
    job_starters = {
        "an import": lambda: client.start_import(content),
        "Retrain": lambda: client.send_request("POST", f"{PROJECT_API}/retrain", json={}).json(),
        "an experiment": lambda: start_experiment(server, client),
    }
    for description, start_job in job_starters.items():
        time_saves(client, WARMUP_SAVE_COUNT)
        job = start_job()
        samples = time_saves(client, SAVE_COUNT, job)
        client.send_request("POST", f"/api/jobs/{job['id']}/cancel")
        client.wait_for_job(job)
        yield f"save and next during {description}, ms", format_quantiles(samples)


BENCHMARKS = {"saves": measure_saves, "during_jobs": measure_saves_during_jobs, "pages": measure_pages}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", type=Path, help="annotated sentences as JSON Lines (default: generated sentences)")
    parser.add_argument("--sentences", type=int, nargs="+", default=[5000, 500_000])
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    options = parser.parse_args()
    for sentence_count in options.sentences:
        rows = load_sentences(options.corpus, sentence_count)
        with tempfile.TemporaryDirectory() as data_directory:
            server = NaamServer(Path(data_directory))
            (path := server.data_directory / "corpus.jsonl").write_bytes(encode_documents(rows))
            subprocess.run([*NAAM_COMMAND, "import", path, "--data", data_directory], check=True, capture_output=True)
            print(f"\n| {sentence_count:,} sentences | |\n|---|---|")
            try:
                server.start()
                for name in options.only:
                    for description, value in BENCHMARKS[name](server, rows):
                        print(f"| {description} | {value} |", flush=True)
            finally:
                server.kill()


if __name__ == "__main__":
    main()
