import re

import pytest

from tests.markup import parse_markup
from webapp.domain.entity_filter import EntityFilter, TypeAmbiguity
from webapp.domain.sentence_filter import SentenceFilter
from webapp.services.reports import entity_list

BANGKOK, LAMPANG = ("กรุงเทพ", {"L": 2, "LO": 1}), ("ล\u0e4d\u0e32ปาง", {"L": 2})


def list_type_counts(context, **criteria):
    entities, _ = entity_list.list_entities(context, EntityFilter(**criteria), 1)
    return [(entity.form, dict(entity.by_type)) for entity in entities]


@pytest.fixture
def _sentences(add_sentences):
    markups = ["ไป[กทม./L=กรุงเทพ]", "[กรุงเทพ/LO]แถลง", "[กรุงเทพฯ/L=กรุงเทพ]"]
    add_sentences(
        *map(parse_markup, markups),
        parse_markup("[ล\u0e4d\u0e32ปาง/L] [ลำปาง/L]", document="north"),
        parse_markup("[น่าน/L]", "excluded"),
    )


@pytest.mark.usefixtures("_sentences")
def test_list_entities_groups_canonical_forms_and_spelling_variants(context):
    assert list_type_counts(context) == [BANGKOK, LAMPANG]


@pytest.mark.usefixtures("_sentences")
def test_list_entities_applies_each_criterion(context):
    for criteria in ({"ambiguity": TypeAmbiguity.SEVERAL}, {"type": "LO"}, {"text": "เทพ"}):
        assert list_type_counts(context, **criteria) == [BANGKOK]
    assert list_type_counts(context, sentence_filter=SentenceFilter(documents=("north",))) == [LAMPANG]


@pytest.mark.usefixtures("_sentences")
def test_list_entities_paginates(context, monkeypatch):
    monkeypatch.setattr(entity_list, "PAGE_SIZE", 1)
    assert entity_list.list_entities(context, EntityFilter(), 2) == ([LAMPANG], 2)


def test_conflicting_types_exclude_metonymy(context, add_sentences, client):
    add_sentences(parse_markup("[น่าน/L] [น่าน/LO] [อียู/O] [อียู/LO] [มะลิ/P]"))
    assert list_type_counts(context, ambiguity=TypeAmbiguity.CONFLICTING) == [("อียู", {"O": 1, "LO": 1})]
    page = client.get("/projects/default/names?ways=conflicting").text
    assert (">อียู</a>" in page, ">น่าน</a>" in page) == (True, False)


@pytest.mark.usefixtures("_sentences")
def test_entity_page_separates_literal_and_metonymic_mentions(client):
    page = client.get("/projects/default/names/uses?name=กรุงเทพ&sort=right").text
    assert re.findall(r"<h2>(\w+) <span[^>]*>(\d+)<", page) == [("Literal", "2"), ("Metonymic", "1")]
    assert "Sort by left context" in page
