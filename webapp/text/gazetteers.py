"""The five gazetteers of Tirasaroj and Aroonmanakun (2011), and their seed entries."""

import re
from collections.abc import Mapping
from functools import cache

from webapp.errors import N_

# Entries by gazetteer kind, as entered. Normalize them before matching.
Gazetteers = Mapping[str, frozenset[str]]

GAZETTEER_KINDS = {
    "people": N_("People"),
    "organisations": N_("Organisations"),
    "places": N_("Places"),
    "abbreviations": N_("Abbreviated organisations"),
    "titles": N_("Titles"),
}

# PyThaiNLP has no list of organisations or of most places, so its Wikipedia titles are classified by their first word.
_ORGANISATION = re.compile(
    "(?:กระทรวง|กรม(?!ขุน|หมื่น|หลวง|พระ|สมเด็จ)|มหาวิทยาลัย|ธนาคาร|พรรค|สำนักงาน|บริษัท|องค์การ|สมาคม|มูลนิธิ|สถาบัน"
    "|สภา(?![พว])|กองทัพ|กองบัญชาการ|คณะกรรมการ|โรงพยาบาล|สหภาพ|ศาล(?!า|เจ้า)).{3,}"
)
_PLACE = re.compile("(?:ประเทศ|ทวีป|แขวง|ถนน|แม่น้ำ|เกาะ|อ่าว|ทะเล|ท่าอากาศยาน|อุทยานแห่งชาติ).{3,}")
_ABBREVIATION = re.compile(r"[ก-ฮ]{3,6}\.|(?:[ก-ฮ]\.){3,}")
# PyThaiNLP has no list of personal titles.
_TITLES = """
นาย นาง นางสาว น.ส. เด็กชาย ด.ช. เด็กหญิง ด.ญ. คุณ คุณหญิง ท่านผู้หญิง ลุง ป้า น้า พี่ น้อง ยาย เสี่ย
ดร. ศ. รศ. ผศ. ศาสตราจารย์ รองศาสตราจารย์ ผู้ช่วยศาสตราจารย์ อาจารย์ ครู
นายแพทย์ แพทย์หญิง นพ. น.พ. พญ. พ.ญ. ทพ. ทพญ. ภก. ภญ. น.สพ. สพ.ญ. หมอ
หม่อมเจ้า หม่อมราชวงศ์ หม่อมหลวง ม.จ. ม.ร.ว. ม.ล. สมเด็จ พระ พระครู พระมหา หลวงพ่อ หลวงปู่
พลเอก พลโท พลตรี พันเอก พันโท พันตรี ร้อยเอก ร้อยโท ร้อยตรี พลตำรวจเอก พลตำรวจโท พลตำรวจตรี
พันตำรวจเอก พันตำรวจโท พันตำรวจตรี ร้อยตำรวจเอก พลเรือเอก พลอากาศเอก
พล.อ. พล.ท. พล.ต. พ.อ. พ.ท. พ.ต. ร.อ. ร.ท. ร.ต. จ.ส.อ. ส.อ. น.อ. น.ท. น.ต.
พล.ต.อ. พล.ต.ท. พล.ต.ต. พ.ต.อ. พ.ต.ท. พ.ต.ต. ร.ต.อ. ร.ต.ท. ร.ต.ต. ด.ต. จ.ส.ต. ส.ต.อ. ส.ต.ท. ส.ต.ต.
พล.ร.อ. พล.ร.ท. พล.ร.ต. พล.อ.อ. พล.อ.ท. พล.อ.ต.
"""


@cache
def load_seed_gazetteers() -> Gazetteers:
    """Return the default gazetteers, before any project's edits."""
    from pythainlp import corpus

    titles = frozenset(_TITLES.split())
    articles = corpus.thai_wikipedia_titles()
    return {
        "people": corpus.thai_male_names() | corpus.thai_female_names() | corpus.thai_family_names(),
        "organisations": frozenset(filter(_ORGANISATION.fullmatch, articles)),
        "places": frozenset([*corpus.countries(), *corpus.provinces(), *filter(_PLACE.fullmatch, articles)]),
        "abbreviations": frozenset(filter(_ABBREVIATION.fullmatch, corpus.thai_words())) - titles,
        "titles": titles,
    }
