"""The list of sentences."""

import lxml.html
import pytest

from webapp.domain.records import Record
from webapp.domain.spans import Span


def list_sentence_texts(client, query):
    response = client.get(f"/projects/default/sentences?{query}")
    assert response.status_code == 200
    return [
        node.text_content().strip() for node in lxml.html.fromstring(response.text).xpath("//span[@class='sentence']")
    ]


def test_sentence_list_filters_by_status_type_document_and_flag(client, add_sentences):
    add_sentences(
        Record("มะลิมา", [Span(0, 4, "P")], "done", document="เช้า"),
        Record("ไปน่าน", [Span(2, 6, "L")], "done"),
        Record("เมฆ<b>", status="partial", flagged=True),
    )
    assert list_sentence_texts(client, "") == ["มะลิมา", "ไปน่าน", "เมฆ<b>"]
    assert list_sentence_texts(client, "status=done") == ["มะลิมา", "ไปน่าน"]
    assert list_sentence_texts(client, "status=done&type=L") == ["ไปน่าน"]
    assert list_sentence_texts(client, "document=เช้า") == ["มะลิมา"]
    assert list_sentence_texts(client, "flagged=1") == ["เมฆ<b>"]


@pytest.mark.parametrize(("page", "first", "count"), [("1", 0, 50), ("2", 50, 10), ("9" * 30, 50, 10), ("x", 0, 50)])
def test_sentence_list_clamps_page_number(client, add_sentences, page, first, count):
    add_sentences(*(f"ข่าว {number}" for number in range(60)))
    assert list_sentence_texts(client, f"page={page}") == [f"ข่าว {number}" for number in range(first, first + count)]
