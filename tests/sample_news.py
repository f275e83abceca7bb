"""A small templated corpus with invented people and organisations."""

from webapp.domain.records import Record
from webapp.domain.spans import Span

_GIVEN_NAMES = ["มะลิ", "เมฆา", "ฟ้าใส", "เจนนี", "ขวัญข้าว", "ธารา", "ซูริ"]
_FAMILY_NAMES = ["ใจงาม", "บุญเย็น", "ดอกคูน"]
_LOCATIONS = ["น่าน", "ลำปาง", "ระนอง", "สตูล", "ยโสธร"]
_ORGANIZATIONS = ["มูลนิธิดอยเมฆ", "สมาคมข้าวหอม", "บริษัทฝนพรำ"]


def make_record(*parts, **record_fields):
    """Return a finished Record. Each of `parts` is plain text, or a (mention, entity type) pair."""
    text, spans = "", []
    for part in parts:
        part_text, entity_type = (part, "") if isinstance(part, str) else part
        spans += [Span(len(text), len(text) + len(part_text), entity_type)] if entity_type else []
        text += part_text
    return Record(text, spans, "done", **record_fields)


def make_news(count=60, document_size=6):
    records = []
    for index in range(count):
        person, location, organization = (
            f"นาง{_GIVEN_NAMES[index % 7]} {_FAMILY_NAMES[index % 3]}",
            _LOCATIONS[index % 5],
            _ORGANIZATIONS[index // 3 % 3],
        )
        parts = [
            [(person, "P"), "เดินทางไป", (location, "L"), f"เมื่อวันที่ {index + 1}"],
            ["วันนี้", (organization, "O"), f"ประกาศว่าจะรับคนเพิ่ม {index + 1} คน"],
            ["ฝนตกหนักที่", (location, "L"), f"มา {index + 1} วันแล้ว ", (person, "P"), "กล่าว"],
        ][index % 3]
        records.append(
            make_record(*parts, document=f"news-{index // document_size}", group=f"news-{index // document_size}")
        )
    return records
