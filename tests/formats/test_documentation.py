"""docs/formats.md agrees with the registry and the readers."""

import re
from pathlib import Path

import pytest

from tests.formats.helpers import read_files
from webapp.formats.registry import FORMATS, WRITABLE_FORMATS, FormatCapabilities

PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
TEXT = "ดร.มะลิ เชียร์น่าน"
COLUMNS = "ENTITIES NESTING DETAILS ABBREVIATIONS WORDS PARTS_OF_SPEECH SUGGESTIONS STATUS DOCUMENTS FIELDS SPACING"
EXAMPLE_WRAPPERS = {
    "tei": "<TEI><text>{}</text></TEI>",
    "webanno": "#FORMAT=WebAnno TSV 3.3\n#T_SP=dkpro.x.dkpro.POS|a|b\n#T_SP=custom|identifier|value\n\n{}",
}


@pytest.mark.parametrize("name", WRITABLE_FORMATS)
def test_capability_table_matches_the_registry(name):
    cells = re.search(rf"^\|[^|]*`{name}`[^|]*\|(.*)\|$", PAGE, re.MULTILINE)[1].split("|")
    ticked = [cell.strip() in ("✓", "no types") for cell in cells]
    assert ticked == [FormatCapabilities[column] in FORMATS[name].capabilities for column in COLUMNS.split()]


@pytest.mark.parametrize(("name", "example"), re.findall(r"### ([\w-]+).*\n\n```\w*\n([^`]+)```", PAGE))
def test_format_example_parses_to_the_documented_sentence(name, example):
    files = (
        {"a.txt": TEXT, "a.ann": example} if name == "brat" else {"a": EXAMPLE_WRAPPERS.get(name, "{}").format(example)}
    )
    [record] = read_files(files, format=name)
    assert (record.text, [span[:2] for span in record.spans]) == (TEXT, [(0, 7), (14, 18)])
