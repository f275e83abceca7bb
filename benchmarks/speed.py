"""Compare Naam's speed with doccano's, on one machine in one run. Linux only.

    python -m benchmarks.speed --work DIRECTORY [--corpus train.jsonl] [--sentences 5000 50000] [--only save ...]

The first run installs doccano under DIRECTORY. Both tools run on loopback with their default settings.
The exit status is 1 if a ratio is below its target.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import requests

from benchmarks.corpus import load_sentences, select_search_terms
from benchmarks.doccano import DoccanoDriver, install_doccano
from benchmarks.harness import (
    PROJECT_API,
    ApiClient,
    HttpClient,
    Json,
    NaamServer,
    compute_quantile,
    encode_jsonl,
    measure_ms,
)
from benchmarks.keypress import PRESS_COUNT, measure_key_presses

SAVE_COUNT = 100
USER_COUNT, SAVES_PER_USER = 8, 10
# A failed save abandons its sentence, and the owner and each user hold one more open.
UNANNOTATED_COUNT = SAVE_COUNT + PRESS_COUNT + USER_COUNT * (SAVES_PER_USER + 2) + 2
IDLE_SECONDS = 5


class Metric(NamedTuple):
    description: str
    target_ratios: dict[int, float]  # the minimum of doccano's value divided by Naam's, by sentence count


METRICS = {
    "import": Metric("import, s", {5000: 3, 50_000: 5}),
    "save": Metric("save and next, median ms", {5000: 3, 50_000: 10}),
    "search": Metric("search, median ms", {5000: 2, 50_000: 4}),
    "export": Metric("export, s", {5000: 5, 50_000: 5}),
    "concurrent": Metric("eight users at once, p95 ms", {5000: 4, 50_000: 10}),
    "keypress": Metric("key press to the next sentence painted, median ms", {5000: 4}),
    "startup": Metric("start to ready, s", {5000: 1, 50_000: 1}),
    "memory": Metric("idle memory (PSS), MB", {5000: 1, 50_000: 1}),
}


class NaamDriver(NaamServer):
    """Naam, with the same interface as `DoccanoDriver`."""

    name = "Naam"
    text_selector = "#text"
    next_key = "Enter"  # saves, updates the model, selects the next sentence and pre-annotates it

    def set_up(self, entity_types: Collection[str]) -> None:
        """Start the server and create the owner and the project. The import adds any missing `entity_types`."""
        self.start()
        self.owner = self.create_client()

    def add_annotator(self, username: str) -> ApiClient:
        return self.create_client(username)

    def encode_corpus(self, rows: list[Json]) -> bytes:
        return encode_jsonl(rows)

    def import_corpus(self, content: bytes) -> None:
        self.owner.wait_for_job(self.owner.start_import(content))

    def open_next(self, client: ApiClient) -> None:
        client.lease_next()

    def save_and_next(self, client: ApiClient, spans: list[Json]) -> None:
        client.save_and_next(spans)

    def count_matches(self, term: str) -> int:
        return self.owner.count_matches(term)

    def export_corpus(self) -> bytes:
        query = {"format": "jsonl", "status": "all"}
        return self.owner.send_request("GET", f"{PROJECT_API}/export", params=query).content

    def count_spans(self, export: bytes) -> int:
        return sum(len(json.loads(line).get("spans", ())) for line in export.splitlines())

    def get_editor_session(self) -> tuple[list[str], dict[str, str]]:
        return [self.sign_in_url, f"{self.url}/projects/default/annotate"], {}


type Driver = NaamDriver | DoccanoDriver


class Workload:
    """The same operations for either tool. The method `measure_NAME` returns the value of `METRICS[NAME]`."""

    def __init__(self, driver: Driver, rows: list[Json], unannotated_count: int) -> None:
        """Prepare `rows` for import, with the spans removed from `unannotated_count` evenly spaced ones."""
        self.driver = driver
        indices = range(0, len(rows), len(rows) // unannotated_count)[:unannotated_count]
        self.unsaved_spans = {rows[index]["text"]: rows[index]["spans"] for index in indices}
        self.total_span_count = sum(len(row["spans"]) for row in rows)
        self.rows = [{"text": row["text"]} if index in indices else row for index, row in enumerate(rows)]
        driver.set_up(sorted({span["type"] for row in rows for span in row["spans"]}))

    def measure_import(self) -> float:
        return round(measure_ms(self.driver.import_corpus, self.driver.encode_corpus(self.rows)) / 1000, 2)

    def _time_save(self, client: HttpClient) -> float:
        if not client.sentence:
            self.driver.open_next(client)
        text = client.sentence["text"]
        elapsed_ms = measure_ms(self.driver.save_and_next, client, self.unsaved_spans[text])
        del self.unsaved_spans[text]
        return elapsed_ms

    def measure_save(self) -> float:
        return compute_quantile([self._time_save(self.driver.owner) for _ in range(SAVE_COUNT)], 0.5)

    def _search(self, term: str) -> None:
        if not self.driver.count_matches(term):
            raise RuntimeError(f"{self.driver.name} found no match for term={term!r}")

    def measure_search(self) -> float:
        return compute_quantile([measure_ms(self._search, term) for term in select_search_terms(self.rows)], 0.5)

    def measure_export(self) -> float:
        start = time.perf_counter()
        export = self.driver.export_corpus()
        elapsed_seconds = time.perf_counter() - start
        actual = len(export.splitlines()), self.driver.count_spans(export)
        expected = len(self.rows), self.total_span_count - sum(map(len, self.unsaved_spans.values()))
        if actual != expected:
            raise RuntimeError(f"{self.driver.name} exported (sentences, spans)={actual}, expected {expected}")
        return round(elapsed_seconds, 2)

    def _time_user_saves(self, client: HttpClient) -> list[float]:
        """Return the latencies of the saves that succeed, and print each failure."""
        samples = []
        for _ in range(SAVES_PER_USER):
            try:
                samples.append(self._time_save(client))
            except requests.RequestException as error:
                print(f"{self.driver.name}: concurrent save failed: {error}", file=sys.stderr)
                client.sentence = {}
        return samples

    def measure_concurrent(self) -> float:
        clients = [self.driver.add_annotator(f"annotator{index}") for index in range(USER_COUNT)]
        with ThreadPoolExecutor(USER_COUNT) as executor:
            samples = [sample for samples in executor.map(self._time_user_saves, clients) for sample in samples]
        return compute_quantile(samples, 0.95)

    def measure_keypress(self) -> float:
        driver = self.driver
        median_ms, layout_shift = measure_key_presses(
            *driver.get_editor_session(), driver.text_selector, driver.next_key
        )
        print(f"{driver.name}: mean layout shift per key press: {layout_shift:.4f}", file=sys.stderr)
        return median_ms

    def _restart(self) -> float:
        self.driver.kill()
        return measure_ms(self.driver.start)

    def measure_startup(self) -> float:
        return round(self._restart() / 1000, 2)

    def measure_memory(self) -> float:
        self._restart()
        self.driver.open_next(self.driver.owner)  # makes Naam load its model
        time.sleep(IDLE_SECONDS)
        return self.driver.measure_memory_mb()


def measure_tool(
    create_driver: Callable[[Path], Driver], rows: list[Json], metric_names: list[str], work_directory: Path
) -> dict[str, float]:
    """Return the value of each of `metric_names`, and of "import", which the others depend on."""
    with tempfile.TemporaryDirectory(dir=work_directory) as data_directory:
        driver = create_driver(Path(data_directory))
        try:
            workload = Workload(driver, rows, UNANNOTATED_COUNT)
            names = [name for name in METRICS if name == "import" or name in metric_names]
            return {name: getattr(workload, f"measure_{name}")() for name in names}
        finally:
            driver.kill()


def print_comparison(sentence_count: int, naam: dict[str, float], doccano: dict[str, float]) -> bool:
    """Print a Markdown table of both tools' values, and return whether every ratio reaches its target."""
    print(f"\n| {sentence_count:,} sentences | Naam | doccano | Ratio | Target |\n|---|--:|--:|--:|--:|")
    passed = True
    for name, value in naam.items():
        ratio, target = doccano[name] / value, METRICS[name].target_ratios.get(sentence_count, 0)
        passed &= ratio >= target
        print(f"| {METRICS[name].description} | {value} | {doccano[name]} | {ratio:.1f} | {target or ''} |", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, required=True, help="directory for doccano and the temporary databases")
    parser.add_argument("--corpus", type=Path, help="annotated sentences as JSON Lines (default: generated sentences)")
    parser.add_argument("--sentences", type=int, nargs="+", default=[5000, 50_000], help="corpus sizes")
    parser.add_argument("--only", nargs="+", choices=METRICS, default=list(METRICS), help="metrics to measure")
    parser.add_argument("--checkout", type=Path, help="another checkout of Naam to measure, with its own .venv")
    parser.add_argument("--no-doccano", action="store_true", help="measure Naam alone, and print JSON")
    options = parser.parse_args()
    if min(options.sentences) < UNANNOTATED_COUNT:
        parser.error(f"--sentences must be at least {UNANNOTATED_COUNT}, not {min(options.sentences)}")
    (work_directory := options.work.resolve()).mkdir(parents=True, exist_ok=True)
    create_naam = partial(NaamDriver, checkout=options.checkout and options.checkout.resolve())
    passed = True
    for sentence_count in options.sentences:
        rows = load_sentences(options.corpus, sentence_count)
        naam = measure_tool(create_naam, rows, options.only, work_directory)
        if options.no_doccano:
            print(json.dumps({"sentences": sentence_count} | naam), flush=True)
            continue
        create_doccano = partial(DoccanoDriver, venv=install_doccano(work_directory))
        doccano = measure_tool(create_doccano, rows, options.only, work_directory)
        passed &= print_comparison(sentence_count, naam, doccano)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
