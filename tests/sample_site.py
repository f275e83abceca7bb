"""Articles as saved from an invented news site: a site prefix, a dateline, a print link and a source URL."""

import random

PREFIX = "ข่าวดอยเมฆ-หน้าแรก-"
SECTIONS = ("เกษตร", "เกษตร", "กีฬา")
_SUBJECTS = ["นางมะลิ ใจงาม", "นายเมฆา บุญเย็น", "นางสาวฟ้าใส ดอกคูน", "นายธารา สายลม", "มูลนิธิฝนพรำ", "สมาคมข้าวหอม"]
_PREDICATES = ["เปิดตลาดผลไม้", "เยี่ยมสวนลำไย", "ปลูกป่าชายเลน", "แข่งเรือยาว", "มอบเมล็ดพันธุ์", "ซ่อมสะพานไม้", "สอนทอผ้า"]
_LOCATIONS = ["น่าน", "ลำปาง", "ระนอง", "สตูล", "ยโสธร", "ตราด", "พะเยา", "เลย"]


def make_article(number):
    choose = random.Random(number).choice
    headline, *body = (
        f"{choose(_SUBJECTS)}{choose(_PREDICATES)}ที่{choose(_LOCATIONS)}ครั้งที่{10 * number + n}" for n in range(4)
    )
    day = f"{number % 28 + 1}".translate(str.maketrans("0123456789", "๐๑๒๓๔๕๖๗๘๙"))
    source_line = f"ที่มา : https://news.example/story/{number}"
    return "\n".join([PREFIX + headline, "", f"วันที่ {day} มีนาคม ๒๕๖๖", "พิมพ์", headline, *body, "", source_line, ""])


def write_site(directory, count=12):
    """Write `count` articles to two subdirectories with equal file names. The last duplicates the first."""
    for number in range(count):
        text = make_article(number) if number < count - 1 else make_article(0).replace("story/0", "story/99")
        path = directory / f"{2023 + number % 2}" / f"{SECTIONS[number // 2 % 3]}_{number // 2}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return directory
