"""Fuzzing: a corrupted file gives valid records or an `InvalidError`, and never another exception.

For a longer run: NAAM_FUZZ_RUNS=20000 pytest tests/formats/test_fuzzing.py
"""

import io
import os
import random
import re
import zipfile

import docx
import pytest

from tests.formats.helpers import build_zip, export_bytes, read_files
from webapp.domain.records import Record
from webapp.domain.spans import Span, Suggestion, validate_range, validate_spans
from webapp.errors import InvalidError
from webapp.formats.registry import READABLE_FORMATS

RUN_COUNT = int(os.environ.get("NAAM_FUZZ_RUNS", "120"))
CORPUS = [
    Record(
        "🐘 ดร.มะลิไป\nมหาวิทยาลัยดอยเมฆ",
        [Span(2, 9, "P", note="ใคร", uncertain=True), Span(12, 29, "OL"), Span(23, 29, "L", canonical="ดอย")],
        "done",
        words=[(0, 1), (2, 5), (5, 9), (9, 11), (12, 23), (23, 29)],
        parts_of_speech=["SYM", "NOUN", "PROPN", "VERB", "NOUN", "NPRP"],
        abbreviations=[(2, 5)],
        document="ข่าว",
        fields={"url": "a"},
        note="ดู",
    ),
    Record("น่าน & <เมฆ>", suggestions=[Suggestion(0, 4, "L", 0.5)]),
]
FUZZ_TOKENS = [
    *b'null true [] {} [[]] [{}] [null] "" "x" -1 0 1.5 1e999 99999999999999999999999 \\ud800 &#xD800; &#0;'.split(),
    *b"< > | \\ [ ] [1] * _ ; # = , <s> </s> <w> <note> </note> <p> <NE> </persName> <U+D800> -DOCSTART- B- I-".split(),
    *(b"", b"\n", b"\n\n", b"\t", b" ", b"\r", b"\x00", b"\xff", b'"', b"9" * 5000, "²".encode(), "๓".encode()),
]
ANSWER = '{"text": "น่าน", "spans": [{"start": 0, "end": 4, "label": "L"}], "answer": "accept", "_input_hash": 1, '
TASK = '{"id": 1, "text": "น่าน", "annotation_id": 1, "label": [{"start": 0, "end": 4, "labels": ["L"]}]}\n'
# What only other tools write.
PROJECTS = {
    "inception": {
        "exportedproject.json": '{"annotation_documents": [{"name": "a", "user": "b", "state": "FINISHED"}]}',
        "annotation/a/b.tsv": export_bytes(CORPUS, "webanno"),
    },
    "members": dict.fromkeys(("a.jsonl", "b.jsonl"), '{"id": 1, "text": "น่าน", "label": [[0, 4, "L"]]}\n'),
    "answers": {"a.jsonl": f'{ANSWER}"_view_id": "ner"}}\n{ANSWER}"_view_id": "review"}}\n'},
    "tasks": {"a.json": TASK * 2},
    "words": {"a.csv": "sentence,word,tag\n1,ไป,O\n1,น่าน,B-LOC\n2,ฝน,O\n"},
}


def build_sample(name):
    if name in PROJECTS:
        return build_zip(PROJECTS[name])
    if name != "docx":
        return export_bytes(CORPUS, name, suggestions=True)
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph("มะลิไปน่าน")
    document.save(file)
    return file.getvalue()


def corrupt_bytes(data, rng):
    if data.startswith(b"PK") and rng.random() < 0.7:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
            names = [name for name in archive.namelist() if not re.search("theme|Effects|styles", name)]
            target_name = rng.choice(names)
            for name in archive.namelist():
                copy.writestr(
                    name, corrupt_bytes(archive.read(name), rng) if name == target_name else archive.read(name)
                )
        return file.getvalue()
    pieces = re.findall(rb'(?s)\[[^\[\]]*\]|"[^"\n]*"|[\w\x80-\xff]+|.' if rng.random() < 0.5 else rb"(?s)\w+|.", data)
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(pieces) + 1)
        width = rng.choice([0, 1, 1, 1, 1, 3, 10, len(pieces)])
        pieces[index : index + width] = [rng.choice(FUZZ_TOKENS if rng.random() < 0.7 else pieces or FUZZ_TOKENS)]
    return b"".join(pieces)


@pytest.mark.parametrize("name", [*READABLE_FORMATS, *PROJECTS])
def test_corrupted_file_gives_valid_records_or_a_located_error(name):
    rng, original, outcomes = random.Random(name), build_sample(name), set()
    for _ in range(RUN_COUNT // 10 if name in ("docx", "xlsx") else RUN_COUNT):
        data = corrupt_bytes(original, rng)
        requested_format = rng.choice([name, name, None]) if name in READABLE_FORMATS else None
        try:
            records = read_files({"file": data}, format=requested_format, skip_bad=rng.random() < 0.3)
        except InvalidError as error:
            assert str(error).startswith("file"), data
            outcomes.add("refused")
            continue
        outcomes.add("read")
        for record in records:
            assert record.text.strip() and not (record.before + record.after).strip(), data
            assert validate_spans(record.text, record.spans) == record.spans, data
            for start, end, *_ in [*record.abbreviations, *record.suggestions, *(record.words or ())]:
                validate_range(record.text, start, end)
            assert len(record.parts_of_speech or ()) in (0, len(record.words or ())), data
        export_bytes(records, "jsonl")
    assert outcomes == {"read", "refused"}
