"""Input sentences for the benchmarks: read from a JSON Lines file, or generated."""

import json
import random
from pathlib import Path

from benchmarks.harness import Json, encode_jsonl
from webapp.domain.records import Record
from webapp.domain.spans import Span
from webapp.domain.states import SentenceStatus

DOCUMENT_SIZE = 20  # sentences
_SYLLABLES = "มะ ลิ กา นดา สุ รี ชัย วัน ทอง แก้ว พร ศรี บุญ เมฆ ดาว คำ แสง จันทร์ นา ริน"
_PREFIXES_BY_TYPE = {"P": "นาย นาง นางสาว ดร.", "O": "บริษัท มูลนิธิ สมาคม สหกรณ์", "L": "ตำบล อำเภอ ดอย เกาะ"}
# Each clause is the text before an entity, its type (empty for no entity), and the text after it.
_CLAUSES = (
    ("", "P", " กล่าวว่าโครงการจะเริ่มในเดือนหน้า"),
    ("ผู้สื่อข่าวได้สอบถาม", "P", " ถึงความคืบหน้าของงาน"),
    ("", "O", "ประกาศรับสมัครอาสาสมัครเพิ่มเติม"),
    ("โดยได้รับงบประมาณสนับสนุนจาก", "O", ""),
    ("ฝนตกหนักติดต่อกันหลายวันที่", "L", ""),
    ("นักท่องเที่ยวเดินทางไปยัง", "L", "มากกว่าปีก่อน"),
    ("ชาวบ้านช่วยกันซ่อมแซมถนนและสะพานที่เสียหาย", "", ""),
    ("ราคาผลผลิตทางการเกษตรปรับตัวสูงขึ้นเล็กน้อย", "", ""),
    ("ที่ประชุมมีมติให้เลื่อนการพิจารณาออกไปก่อน", "", ""),
)


def generate_sentence(rng: random.Random) -> Json:
    """Return a Thai sentence of one to five clauses, with invented entities."""
    text, spans = "", []
    for before, entity_type, after in rng.sample(_CLAUSES, rng.randint(1, 5)):
        text += before
        if entity_type:
            syllables = rng.choices(_SYLLABLES.split(), k=3)
            mention = "".join([rng.choice(_PREFIXES_BY_TYPE[entity_type].split()), *syllables])
            spans.append({"start": len(text), "end": len(text) + len(mention), "type": entity_type})
            text += mention
        text += after + " "
    return {"text": text.rstrip(), "spans": spans}


def read_rows(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def read_records(path: Path) -> list[Record]:
    return [
        Record(row["text"], [Span(**span) for span in row["spans"]], SentenceStatus.DONE) for row in read_rows(path)
    ]


def load_sentences(path: Path | None, count: int) -> list[Json]:
    """Return `count` sentences from `path`, repeated as needed, or generated ones if `path` is None.

    A numeric suffix makes each text unique.
    """
    rng = random.Random(0)
    rows = read_rows(path) if path else [generate_sentence(rng) for _ in range(count)]
    return [(row := rows[index % len(rows)]) | {"text": f"{row['text']} {index + 1}"} for index in range(count)]


def encode_documents(rows: list[Json], prefix: str = "") -> bytes:
    """Encode `rows` as documents, with every fifth row unannotated. A `prefix` on each text unannotates all."""
    return encode_jsonl(
        ({"text": prefix + row["text"]} if prefix or index % 5 == 0 else row)
        | {"document": f"{prefix}{index // DOCUMENT_SIZE}"}
        for index, row in enumerate(rows)
    )


def select_search_terms(rows: list[Json], count: int = 20) -> list[str]:
    """Return `count` substrings of evenly spaced `rows`, so that each has a match."""
    return [max(row["text"].split(), key=len)[:6] for row in rows[:: len(rows) // count][:count]]
