"""Measure the CPU time and peak memory of each command, and of export and import in each format. Linux only.

    python -m benchmarks.commands [--corpus train.jsonl] [--sentences 5000 500000] [--only train check conll ...]

Four sentences in five are annotated, and documents have twenty sentences.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from webapp.formats.registry import FORMATS, WRITABLE_FORMATS

# Commands that read the corpus file come first, before the model is trained on it.
COMMANDS = {
    "token": ["token"],
    "user": ["user add ฝน"],
    "tag": ["tag corpus.jsonl"],
    "evaluate": ["evaluate corpus.jsonl --include-seen"],
    "simulate": ["simulate corpus.jsonl --include-seen"],
    "backup": ["backup backup.naam", "restore backup.naam --data restored"],
    "release": ["release create v1", "export --release v1"],
    "check": ["check"],
    "patterns": ["experiment patterns --folds 2"],
    "winnow": ["experiment winnow"],
    "train": ["train"],
}


def write_corpus(source: Path | None, sentence_count: int, path: Path) -> None:
    # Imported in the subprocess only, to keep the parent's memory low.
    from benchmarks.corpus import encode_documents, load_sentences

    path.write_bytes(encode_documents(load_sentences(source, sentence_count)))


def measure_command(directory: str, command_line: str) -> None:
    command, environment = [sys.executable, "-m", "webapp", *command_line.split()], os.environ | {"NAAM_DATA": "data"}
    with subprocess.Popen(
        command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        stderr_text = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    result = (
        f"failed: {stderr_text!r}"
        if status
        else f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss // 1024} MB"
    )
    print(f"| `naam {command_line}` | {result} |", flush=True)


def measure_round_trip(directory: str, name: str) -> None:
    with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
        filename = name + (FORMATS[name].suffix if FORMATS[name].writes_single_file else ".zip")
        measure_command(temporary_directory, f"export --format {name} --status all -o {filename} --data ../data")
        measure_command(temporary_directory, f"import {filename}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", type=Path, help="annotated sentences as JSON Lines (default: generated sentences)")
    parser.add_argument("--sentences", type=int, nargs="+", default=[5000, 500_000])
    parser.add_argument(
        "--only", nargs="+", default=[*WRITABLE_FORMATS, *COMMANDS], choices=[*WRITABLE_FORMATS, *COMMANDS]
    )
    options = parser.parse_args()
    for sentence_count in options.sentences:
        with tempfile.TemporaryDirectory() as directory:
            # A child inherits its parent's ru_maxrss, so the corpus is built in a subprocess.
            with ProcessPoolExecutor(1) as executor:
                executor.submit(write_corpus, options.corpus, sentence_count, Path(directory, "corpus.jsonl")).result()
            print(f"\n| {sentence_count:,} sentences | |\n|---|---|")
            measure_command(directory, "import corpus.jsonl")
            for name in options.only:
                if name in WRITABLE_FORMATS:
                    measure_round_trip(directory, name)
                for command_line in COMMANDS.get(name, ()):
                    measure_command(directory, command_line)


if __name__ == "__main__":
    main()
