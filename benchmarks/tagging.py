"""Compare the speed of `naam tag` and Retrain with the baseline tagger's. Linux and macOS only.

    python -m benchmarks.tagging TRAIN.jsonl TEXT_DIRECTORY [--jobs 1 2]

Naam's times are of whole commands: start-up, database, features and files included. The baseline's are of its calls
alone.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.baseline import BaselineTagger, encode_example
from benchmarks.corpus import read_records
from benchmarks.harness import NAAM_COMMAND

SAMPLE_INTERVAL = 5  # the baseline tags every fifth line


def print_timing(label: str, function: Callable[[], object], character_count: int = 0) -> None:
    wall_start, cpu_start = time.perf_counter(), sum(os.times()[:4])
    function()
    durations = time.perf_counter() - wall_start, sum(os.times()[:4]) - cpu_start
    values = (
        f"{character_count / seconds:,.0f} characters a second" if character_count else f"{seconds:.1f} s"
        for seconds in durations
    )
    print("{:<42}{:>32}{:>32}".format(label, *values), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("text", type=Path, help="a directory of UTF-8 .txt files")
    parser.add_argument("--jobs", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    files, train = sorted(options.text.rglob("*.txt")), read_records(options.train)
    lines = [line for file in files for line in file.read_text("utf-8").splitlines() if line.strip()]
    print(f"{'':<42}{'wall time':>32}{'CPU time':>32}")

    encode_example(train[0])  # loads PyThaiNLP's dictionary and tagger
    examples, baselines = [], []
    print_timing("baseline, features", lambda: examples.extend(map(encode_example, train)))
    print_timing("baseline, fit", lambda: baselines.append(BaselineTagger(examples)))
    print_timing(
        "baseline, tag", lambda: baselines[0].predict(lines[::SAMPLE_INTERVAL]), sum(map(len, lines[::SAMPLE_INTERVAL]))
    )
    with tempfile.TemporaryDirectory() as data_directory:

        def bind_command(*arguments: object) -> Callable[[], object]:
            command, env = (
                [*NAAM_COMMAND, *map(str, arguments), "--data", data_directory],
                os.environ | {"NAAM_DATABASE_URL": ""},
            )
            return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=env)

        (text_path := Path(data_directory, "raw.txt")).write_text("\n".join(lines), encoding="utf-8")
        bind_command("import", options.train)()
        print_timing("naam train --no-starter", bind_command("train", "--no-starter"))
        print_timing("naam train", bind_command("train"))
        for job_count in options.jobs:
            print_timing(
                f"naam tag --jobs {job_count}",
                bind_command("tag", text_path, "--jobs", job_count),
                sum(map(len, lines)),
            )


if __name__ == "__main__":
    main()
