"""A directory that Hugging Face `datasets` loads: train, dev and test files, and a dataset card."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

import orjson

from webapp.domain.records import Record
from webapp.errors import N_, InvalidError
from webapp.formats import jsonl
from webapp.formats.common import columns, json_records, tokens
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.json_records import APPEND_NEWLINE, TAG_KEYS, get_list, get_value
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import OutputFiles, WriteContext

_SPLIT_NAMES = {"train": "train", "dev": "validation", "test": "test"}  # file name to split name in `datasets`
_WORD_KEYS = ("tokens", "words")
_KNOWN_KEYS = ("id", "text", "spans", "metadata", *json_records.NAAM_KEYS)
_CARD_TEMPLATE = """\
---
language: [th]
task_categories: [token-classification]
task_ids: [named-entity-recognition]
pretty_name: {quoted_title}
configs:
- config_name: default
  data_files:
{files}
dataset_info:
  features:
  - {{name: text, dtype: string}}
  - {{name: tokens, sequence: string}}
  - {{name: ner_tags, sequence: string}}
  - name: spans
    list:
    - {{name: start, dtype: int64}}
    - {{name: end, dtype: int64}}
    - {{name: type, dtype: string}}
  - {{name: status, dtype: string}}
  - {{name: document, dtype: string}}
  - {{name: metadata, dtype: string}}
---

# {title}

A Thai named-entity corpus, exported from Naam.

| Split | Sentences | Names |
|---|---|---|
{sizes}

Names by type: {types}.

Sentences by how they were labelled: {origins}.

- `tokens` join to give `text`, so a space is a token. Words that nobody corrected come from a segmenter, and are cut
  again at the edges of names. They therefore give those edges away: to score a whole system, start from `text`.
- `ner_tags` are IOB2 tags for the outermost names. `PER`, `ORG` and `LOC` are the types `P`, `O` and `L`. `LO` is a
  place name used for an organisation, and `OL` an organisation name used for a place.
- `spans` hold every name, nested ones too. Their offsets are Unicode code points, half-open.
- `metadata` holds the document's fields as a JSON object.
- A document, or a block of neighbouring sentences, lies in one split, and stays there as the corpus grows.
"""


def read_records(context: ReadContext) -> Iterator[Record]:
    """Yield a record for each JSON row of words and tags. Naam's own export also has the text and spans."""
    splitter = ItemSplitter(context)
    for row in json_records.iter_objects(context):
        with context:
            word_key, tag_key = (next((key for key in keys if key in row), keys[0]) for keys in (_WORD_KEYS, TAG_KEYS))
            words, tags = get_list(row, word_key, str), get_value(row, tag_key, list)
            if len(words) != len(tags) or not all(isinstance(tag, str) for tag in tags):
                raise InvalidError(
                    '"%(key)s" must have a tag such as B-PER for each word. Save the tags\' names, not their numbers.',
                    key=tag_key,
                )
            if "text" in row and "spans" in row:
                record = jsonl.parse_record(get_value(row, "text", str), row, context)
                row["fields"] = json_records.parse_json(get_value(row, "metadata", str, "{}"))
            else:
                record = columns.build_tagged_record(words, tags)
            record.document = json_records.get_document_name(row)
            record.fields = json_records.parse_fields(row, {word_key, tag_key, *_KNOWN_KEYS}, context)
            yield splitter.assign_document(record)


def assign_split(record: Record) -> str:
    """Return the split of `record`: a tenth each for dev and test.

    It depends only on `record.group`, so it is stable as the corpus grows.
    """
    source, _, number = record.group.rpartition("#")
    # A file's numbered blocks rotate, so that even a small corpus fills all three splits.
    if source and number.isdecimal():
        bucket = int(number[-1])
    else:
        bucket = int.from_bytes(hashlib.blake2b(record.group.encode(), digest_size=4).digest()) % 10
    return {3: "dev", 8: "test"}.get(bucket, "train")


def write_files(records: Iterable[Record], context: WriteContext) -> OutputFiles:
    sentence_counts, entity_counts, type_counts, origin_counts = (Counter[str]() for _ in range(4))
    with ExitStack() as stack:
        split_files = {split: stack.enter_context(TemporaryFile()) for split in _SPLIT_NAMES}
        for record, words in tokens.tokenize_records(records):
            split = assign_split(record)
            row = {
                "text": record.text,
                "tokens": [record.text[start:end] for start, end in words],
                "ner_tags": tokens.encode_tags(words, record.spans),
                "spans": [span.without_details().to_json() for span in record.spans],
                "status": record.status,
                "document": record.document or "",
                "metadata": orjson.dumps(record.fields).decode(),
            }
            split_files[split].write(orjson.dumps(row, option=APPEND_NEWLINE))
            sentence_counts[split] += 1
            entity_counts[split] += len(record.spans)
            type_counts.update(span.type for span in record.spans)
            origin_counts[record.how or "not labelled"] += 1
        # `datasets` refuses a split with no rows.
        nonempty_splits = [split for split in _SPLIT_NAMES if sentence_counts[split]]
        for split in _SPLIT_NAMES:
            context.report.add_notice(
                N_("splits with no sentences, as there are too few documents"), split not in nonempty_splits, split
            )
        for split in nonempty_splits:
            split_files[split].seek(0)
            yield f"{split}.jsonl", split_files[split]
    card = _CARD_TEMPLATE.format(
        title=context.title,
        quoted_title=json.dumps(context.title),
        files="\n".join(f"  - {{split: {_SPLIT_NAMES[split]}, path: {split}.jsonl}}" for split in nonempty_splits),
        sizes="\n".join(
            f"| {split} | {sentence_counts[split]:,} | {entity_counts[split]:,} |" for split in nonempty_splits
        ),
        types=_format_counts(type_counts),
        origins=_format_counts(origin_counts),
    )
    yield "README.md", [card]


def _format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{key} {count:,}" for key, count in counts.most_common()) or "none"
