"""Each statement of the data card follows from the release's stored data."""

from dataclasses import replace

import pytest

from tests.curation.helpers import PRINT, draw_sample
from tests.markup import parse_markup, save_markup
from webapp.domain.records import Record
from webapp.services.annotation import split_join
from webapp.services.curation import boilerplate
from webapp.services.projects import guidelines
from webapp.services.releases import data_card, releases
from webapp.services.review import requeue
from webapp.text.boilerplate_rules import BoilerplateRule


def render_card(context, name="v1"):
    return data_card.render_readme(releases.create_release(context, name))


@pytest.fixture
def sampled_ids(context, add_sentences):
    """Sample one document of three sentences and six words, then import a done sentence outside the sample."""
    sentence_ids = add_sentences(*(Record(text, document="a") for text in ("ฝน ตก", "เมฆ มา แล้ว", "พิมพ์")))
    draw_sample(context, words=100)
    add_sentences(parse_markup("[มะลิ/P]ไป", document="b"))
    return sentence_ids


def test_card_without_documents_reports_blocks_and_actual_shares(context, add_sentences):
    add_sentences(*(parse_markup(f"[มะลิ/P]ไป {n}") for n in range(120)))
    card = render_card(context)
    assert "| Sentences | Words | Characters | Names |\n| --- | --- | --- | --- |\n| 120 |" in card
    assert "| train | 100 | 83.3% |\n| dev | 20 | 16.7% |\n| test | 0 | 0.0% |" in card
    assert "blocks of up to 50 consecutive sentences" in card
    assert "The test split is empty" in card
    assert [claim for claim in ("Documents", "tenth", "document's name") if claim in card] == []


def test_card_counts_sentences_without_a_document_among_documents(context, add_sentences):
    add_sentences(parse_markup("[มะลิ/P]ไป", document="a"))
    assert "blocks" not in render_card(context)
    add_sentences(parse_markup("ไป[น่าน/L]"))
    assert "Sentences that came without a document: 1." in render_card(context, "v2")


def test_card_omits_a_sample_with_no_released_sentence(context, sampled_ids):
    card = render_card(context)
    assert ("None of these sentences lies in the project" in card, "seed" in card) == (True, False)


def test_card_recounts_the_sample_and_reports_sentences_outside_it(context, sampled_ids):
    save_markup(context, sampled_ids[0], "")
    card = render_card(context)
    assert "it has 1 whole document and 6 words. Its sentences: 3, of which finished: 1." in card
    assert "The sample is not finished" in card
    assert "lie outside the sample: 1 of 2." in card
    boilerplate.add_rule(context, PRINT)
    save_markup(context, sampled_ids[1], "")
    card = render_card(context, "v2")
    assert "and 5 words. Its sentences: 2, of which finished: 2." in card
    assert "The sample is not finished" not in card


def test_card_of_an_older_release_dates_the_sample_size(context, sampled_ids):
    save_markup(context, sampled_ids[0], "")
    release = releases.create_release(context, "v1")
    about = {key: value for key, value in release.about.items() if key != "requeued"}
    del about["sample"]["drawn"], about["statistics"]["without_document"]
    card = data_card.render_readme(replace(release, about=about))
    assert ("When drawn, it had 1 whole document and 6 words" in card, "Without excluded" in card) == (True, False)


def test_card_counts_the_sentences_that_a_rule_excludes_after_a_split(context, add_sentences):
    excluded_id, _ = add_sentences("พิมพ์ หน้านี้", parse_markup("[มะลิ/P]ไป"))
    boilerplate.add_rule(context, BoilerplateRule("line", "is", "พิมพ์ หน้านี้"))
    split_join.split_sentence(context, excluded_id, 0, len("พิมพ์ "))
    card = render_card(context)
    assert ("and 2 excluded." in card, "| พิมพ์ หน้านี้ | 2 |" in card) == (True, True)


def test_card_counts_finished_sentences_that_are_queued_again(context, add_sentences):
    add_sentences(parse_markup("[มะลิ/P]ไป"), parse_markup("ฝนตก"))
    guidelines.save_guidelines(context, "# ใหม่", "", 0)
    requeue.requeue_sentences(context.reload(), requeue.RequeueFilter(1, "มะลิ"), "")
    assert "queued to be annotated again: 1." in render_card(context)


def test_card_distinguishes_field_values_with_a_long_common_prefix(context, add_sentences):
    add_sentences(*(parse_markup(f"ไป {n}", document=str(n), fields={"url": f"{'x' * 100}{n}"}) for n in range(13)))
    assert "| url | 13 | 13 values, from" in render_card(context)
