"""Inject annotation errors into a corpus, and count those among the top findings of `naam check --no-starter`.

python -m benchmarks.error_detection CORPUS.jsonl [--seeds 1 2 3]
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import read_records
from benchmarks.harness import NAAM_COMMAND, Json
from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import Span, spans_overlap
from webapp.text.segmentation.words import segment_words

ERROR_RATE = 0.05
ERROR_KINDS = ("wrong type", "wrong boundary", "missing")


class InjectedError(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _list_boundary_shifts(record: Record, span: Span) -> list[Span]:
    """Return each copy of `span` with one boundary moved by a word that overlaps no other span of `record`."""
    words = [word for word in segment_words(record.text) if record.text[word[0] : word[1]].strip()]
    starts, ends = [start for start, _ in words], [end for _, end in words]

    def find_neighbours(boundaries: list[int], offset: int) -> list[int]:
        return [boundary for boundary in boundaries if boundary < offset][-1:] + [
            boundary for boundary in boundaries if boundary > offset
        ][:1]

    candidates = [span._replace(start=start) for start in find_neighbours(starts, span.start)]
    candidates += [span._replace(end=end) for end in find_neighbours(ends, span.end)]
    others = [other for other in record.spans if other != span]
    return [
        candidate
        for candidate in candidates
        if candidate.start < candidate.end and not any(spans_overlap(candidate, other) for other in others)
    ]


def inject_errors(records: list[Record], seed: int) -> tuple[list[Record], list[InjectedError]]:
    rng, records, errors = random.Random(seed), list(records), []
    indexed_spans = [(index, span) for index, record in enumerate(records) for span in record.spans]
    for error_index, (index, span) in enumerate(rng.sample(indexed_spans, round(ERROR_RATE * len(indexed_spans)))):
        record, kind = records[index], ERROR_KINDS[error_index % len(ERROR_KINDS)]
        retyped = [span._replace(type=entity_type) for entity_type in ENTITY_TYPES if entity_type != span.type]
        candidates = {"wrong type": retyped, "wrong boundary": _list_boundary_shifts(record, span), "missing": []}[kind]
        replacements = [rng.choice(candidates)] if candidates else []
        records[index] = replace(
            record, spans=sorted([other for other in record.spans if other != span] + replacements)
        )
        errors.append(InjectedError(kind if replacements else "missing", record.text, span.start, span.end))
    return records, errors


def run_check(records: list[Record]) -> list[Json]:
    with tempfile.TemporaryDirectory() as directory:
        lines = (
            json.dumps({"text": record.text, "spans": [span.to_json() for span in record.spans]}) for record in records
        )
        (path := Path(directory) / "corrupted.jsonl").write_text("\n".join(lines), encoding="utf-8")
        for arguments in (["import", str(path)], ["check", "--no-starter", "--json"]):
            command = [*NAAM_COMMAND, *arguments, "--data", str(Path(directory) / "data")]
            process = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return json.loads(process.stdout)


def match_errors(findings: list[Json], errors: list[InjectedError]) -> set[InjectedError]:
    """Return the `errors` that overlap one of `findings`. A finding matches at most one error."""
    matched: set[InjectedError] = set()
    for finding in findings:
        unmatched = (error for error in errors if error.text == finding["text"] and error not in matched)
        matched.update(
            [error for error in unmatched if error.start < finding["end"] and finding["start"] < error.end][:1]
        )
    return matched


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    for seed in options.seeds:
        records, errors = inject_errors(read_records(options.corpus), seed)
        findings = run_check(records)
        counts_at_rank = ", ".join(
            f"{len(match_errors(findings[:rank], errors))} in the top {rank}" for rank in (100, 500, 1000)
        )
        detected_counts, total_counts = (
            Counter(error.kind for error in subset) for subset in (match_errors(findings[:1000], errors), errors)
        )
        by_kind = ", ".join(f"{kind} {detected_counts[kind]} of {total_counts[kind]}" for kind in ERROR_KINDS)
        print(f"seed {seed}: of {len(errors)} injected errors, {counts_at_rank} ({by_kind})")


if __name__ == "__main__":
    main()
