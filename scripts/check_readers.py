"""Check that third-party readers find the same entities in Naam's exports.

    python scripts/check_readers.py [--corpus FILE.jsonl] [--tei-schema tei_all.rng] [--doccano DIRECTORY]

With --doccano, a doccano server installed under DIRECTORY imports them too, and Naam reads its export back.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.doccano import DoccanoDriver, install_doccano

Mentions = list[list[tuple[str, str]]]  # of each sentence: the text and the type
TYPES = {"PER": "P", "ORG": "O", "LOC": "L"}
SAMPLE = """\
<persName n="ชื่อเล่น" key="มะลิ" cert="low"><abb>ดร.</abb>มะลิ ใจงาม</persName>ไป<placeName>น่าน</placeName>
🐘 <placeName ref="org" ana="#mixed">น่าน</placeName>ชนะ<placeName ref="org">แพร่</placeName> 2-0 🎉
ฝนตกที่<orgName ref="loc">มหาวิทยาลัย<placeName>ดอยเมฆ</placeName></orgName>
<orgName>ร้านเมฆ&amp;หมอก</orgName> &lt;ใหม่&gt; #เปิดแล้ว&#10;ที่<placeName>น่าน</placeName><placeName>แพร่</placeName>
=1+1 ไม่มีชื่อ "ใคร" &#124; _ &#9; \\ เลย
<persName>Mali Jaingam</persName> left on <name type="DATE">5 May</name>.
"""


class Project:
    def __init__(self, directory: Path, *paths: Path) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=directory))
        self._run_command("import", *paths)
        self.rows = [json.loads(line) for line in self.export("jsonl").read_bytes().splitlines()]

    def _run_command(self, *arguments: object) -> None:
        command = [sys.executable, "-m", "webapp", *map(str, arguments), "--data", str(self.directory / "data")]
        if (process := subprocess.run(command, capture_output=True, encoding="utf-8")).returncode:
            sys.exit(process.stderr)

    def export(self, name: str, *options: str) -> Path:
        if not (path := self.directory / f"corpus.{'.'.join((*options[1:], name))}").exists():
            self._run_command("export", "--format", name, *options, "-o", path)
        return path

    def get_mentions(self, nested: bool = False) -> Mentions:
        def filter_spans(spans: list[dict[str, Any]]) -> Iterable[dict[str, Any]]:
            return (
                span
                for index, span in enumerate(spans)
                if nested or all(span["start"] >= other["end"] for other in spans[:index])
            )

        return [
            [(row["text"][span["start"] : span["end"]], span["type"]) for span in filter_spans(row["spans"])]
            for row in self.rows
        ]


def normalize_mentions(mentions: Mentions) -> Mentions:
    """Remove spaces, which token formats represent differently, and map labels to entity types."""
    return [
        sorted(("".join(text.replace("<s>", "").split()), TYPES.get(label, label)) for text, label in sentence)
        for sentence in mentions
    ]


def decode_tags(words: list[str], tags: list[str], scheme: str = "IOB2") -> list[tuple[str, str]]:
    from seqeval import scheme as schemes

    tokens = schemes.Tokens(tags, getattr(schemes, scheme))
    return [("".join(words[entity.start : entity.end]), entity.tag) for entity in tokens.entities]


def read_with_seqeval(scheme: str, project: Project) -> Mentions:
    blocks = project.export("conll", "--scheme", scheme).read_text(encoding="utf-8").split("\n\n")[:-1]
    columns = (zip(*(row.split("\t") for row in block.split("\n")), strict=True) for block in blocks)
    return [decode_tags(list(words), list(tags), scheme.upper().replace("BIOES", "IOBES")) for words, tags in columns]


def read_with_conllu(project: Project) -> Mentions:
    import conllu

    sentences = conllu.parse(project.export("conllu").read_text(encoding="utf-8"))
    return [
        decode_tags([word["form"] for word in sentence], [word["misc"]["NE"] for word in sentence])
        for sentence in sentences
    ]


def read_with_spacy(name: str, project: Project) -> Mentions:
    import spacy
    from spacy.cli.convert import convert
    from spacy.tokens import DocBin

    converter = {"conll": "ner", "conllu": "conllu"}[name]
    convert(project.export(name), project.directory, file_type="spacy", converter=converter, n_sents=1, silent=True)
    documents = DocBin().from_disk(project.directory / "corpus.spacy").get_docs(spacy.blank("xx").vocab)
    return [[(entity.text, entity.label_) for entity in document.ents] for document in documents]


def read_with_datasets(project: Project) -> Mentions:
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(project.directory / "cache")}
    import datasets

    datasets.disable_progress_bars()
    rows = [row for split in datasets.load_dataset(str(project.export("hf"))).values() for row in split]
    assert len(rows) == len(project.rows) and all("".join(row["tokens"]) == row["text"] for row in rows)
    mentions_by_text = {(row["text"], str(row["spans"])): decode_tags(row["tokens"], row["ner_tags"]) for row in rows}
    bare = ([{key: span[key] for key in ("start", "end", "type")} for span in row["spans"]] for row in project.rows)
    return [mentions_by_text[row["text"], str(spans)] for row, spans in zip(project.rows, bare, strict=True)]


def read_with_tei_schema(schema: Path, project: Project) -> Mentions:
    from lxml import etree

    tree = etree.parse(project.export("tei"))
    etree.RelaxNG(etree.parse(schema)).assertValid(tree)
    types = {"persName": "P", "orgName": "O", "placeName": "L", "placeNameorg": "LO", "orgNameloc": "OL"}
    return [
        [
            ("".join(name.itertext()), name.get("type") or types[etree.QName(name).localname + name.get("ref", "")])
            for name in sentence.iter("{*}persName", "{*}orgName", "{*}placeName", "{*}name")
        ]
        for sentence in tree.iter("{*}s")
    ]


def read_through_doccano(work_directory: Path, project: Project) -> Mentions:
    """Import `project` into doccano, import doccano's export into Naam, and return its mentions."""
    doccano = DoccanoDriver(project.directory / "doccano", install_doccano(work_directory))
    path = project.directory / "from-doccano.jsonl"
    try:
        doccano.set_up((), allow_overlapping=True)
        doccano.import_corpus(project.export("doccano").read_bytes())
        path.write_bytes(doccano.export_corpus())
    finally:
        doccano.kill()
    return Project(project.directory, path).get_mentions(nested=True)


def check_reader(title: str, reader: Callable[[Project], Mentions], project: Project, nested: bool = False) -> None:
    actual, expected = normalize_mentions(reader(project)), normalize_mentions(project.get_mentions(nested))
    assert len(actual) == len(expected), f"{title} read {len(actual)} sentences of {len(expected)}"
    for actual_mentions, expected_mentions in zip(actual, expected, strict=True):
        assert actual_mentions == expected_mentions, f"{title} read {actual_mentions} for {expected_mentions}"
    print(f"{title}: {len(actual):,} sentences and {sum(map(len, actual)):,} entities match", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", type=Path, help="annotated sentences to add to the built-in edge cases")
    parser.add_argument("--tei-schema", type=Path, help="the TEI Consortium's tei_all.rng")
    parser.add_argument("--doccano", type=Path, help="directory to install doccano in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (sample := Path(name, "sample.txt")).write_text(SAMPLE, encoding="utf-8")
        project = Project(Path(name), sample, *filter(None, [options.corpus]))
        for scheme in ("iob2", "iob1", "bioes", "bilou"):
            check_reader(f"seqeval, {scheme}", partial(read_with_seqeval, scheme), project)
        check_reader("conllu", read_with_conllu, project)
        check_reader("datasets", read_with_datasets, project)
        for format_name in ("conll", "conllu"):
            check_reader(f"spaCy, {format_name}", partial(read_with_spacy, format_name), project)
        if options.tei_schema:
            check_reader("TEI schema", partial(read_with_tei_schema, options.tei_schema), project, nested=True)
        if options.doccano:
            check_reader("doccano", partial(read_through_doccano, options.doccano), project, nested=True)


if __name__ == "__main__":
    main()
