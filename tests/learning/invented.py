"""A small corpus of invented people and places, for tests that train."""

from itertools import islice, product

from webapp.domain.records import Record
from webapp.domain.spans import Span

PEOPLE = ["นายเมฆ ใจงาม", "นางมะลิ ดอยงาม", "นายหมอก ทองดี", "นางฝน แสงฟ้า", "นายดิน คำแก้ว", "นางดาว ศรีเมฆ"]
PLACES = ["จังหวัดน่าน", "จังหวัดแพร่", "อำเภอปัว", "จังหวัดตาก", "อำเภอปาย"]
VERBS = ["เดินทางไป", "ย้ายไปอยู่", "กลับมาจาก", "ไปเที่ยว", "ทำงานอยู่ที่", "ไปเยี่ยมญาติที่", "ส่งของไป", "ปลูกข้าวที่"]


def create_invented_records(count):
    """Up to 240 different finished sentences."""
    return [
        Record(
            text := f"{person} {verb}{place}",
            [Span(0, len(person), "P"), Span(text.index(place), len(text), "L")],
            "done",
        )
        for verb, place, person in islice(product(VERBS, PLACES, PEOPLE), count)
    ]
