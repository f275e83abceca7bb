"""Every count that is a link opens that many concordance lines."""

import html
import re
from urllib.parse import urljoin

import pytest

from tests.markup import parse_markup
from webapp.services.jobs import jobs
from webapp.services.reports import statistics
from webapp.services.search import concordance
from webapp.services.search.concordance import ConcordanceQuery

PROJECT_URL = "/projects/default"
COUNT_LINK = re.compile(r'<a[^>]* href="([^"]*)"[^>]*>(?:<span class="type-badge[^>]*>\w+</span> |[\w ]+: )?(\d+)</a>')
CHART_LINK = re.compile(r'<a href="([^"]*)">[^<]*</a></th>.*?<td class="number">(\d+)', re.DOTALL)


@pytest.fixture(autouse=True)
def _sentences(add_sentences):
    markups = ["ไป[โรงเรียน[ตาก/L]/O]", "[โรงเรียนตาก/O]", "[ตาก/LO]ชนะ", "[ตา/P]กลับ", "เขา ตาก ผ้า", "หน้าตากลม"]
    add_sentences(*map(parse_markup, markups), parse_markup("ที่[ตาก/L]", "partial"), parse_markup("[ตาก/L]", "excluded"))


def test_untagged_count_omits_a_match_that_crosses_an_entity_boundary(context):
    result = concordance.search_concordance(context, ConcordanceQuery(text="ตาก"))
    untagged = concordance.search_concordance(context, ConcordanceQuery(text="ตาก", match="untagged"))
    assert (result.by_type[""], len(untagged.lines), result.crossing_count) == (2, 2, 1)


@pytest.mark.parametrize(
    ("path", "pattern", "link_count"),
    [
        ("names", COUNT_LINK, 4),
        ("names/uses?name=ตาก", COUNT_LINK, 2),
        ("concordance?q=ตาก", COUNT_LINK, 5),
        ("concordance?q=ตาก&match=words", COUNT_LINK, 4),
        ("statistics", CHART_LINK, 8),
    ],
)
def test_count_link_opens_as_many_lines(client, path, pattern, link_count):
    url = f"{PROJECT_URL}/{path}"
    links = pattern.findall(client.get(url).text)
    assert len(links) == link_count
    for target, count in links:
        assert client.get(urljoin(url, html.unescape(target))).text.count('class="line-cells"') == int(count), target


def test_stale_statistics_have_no_links(context, client, add_sentences, monkeypatch):
    monkeypatch.setattr(statistics, "MAX_INLINE_SENTENCES", 0)
    monkeypatch.setattr(jobs, "start_job", jobs.run_job)
    client.get(f"{PROJECT_URL}/statistics")
    assert CHART_LINK.search(client.get(f"{PROJECT_URL}/statistics").text)
    add_sentences(parse_markup("ไป[น่าน/L]"))
    assert not CHART_LINK.search(client.get(f"{PROJECT_URL}/statistics").text)
