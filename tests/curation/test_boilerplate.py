"""Suggesting, applying and undoing boilerplate rules."""

import pytest

from tests.curation.helpers import INCLUDED, PRINT, SITE_PREFIX, drain_queue, get_document_texts, list_texts, save_spans
from tests.sample_site import PREFIX, make_article
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import Span
from webapp.formats.common.read_context import ReadOptions
from webapp.services.annotation import queue
from webapp.services.corpus import corpus
from webapp.services.curation import boilerplate
from webapp.services.import_export import imports
from webapp.services.jobs.jobs import CancelledError
from webapp.services.models import pre_annotation
from webapp.services.reports import statistics
from webapp.text.boilerplate_rules import BoilerplateRule


def test_get_overview_suggests_site_prefix_and_repeated_lines(site_context):
    candidates = boilerplate.get_overview(site_context).candidates
    assert {candidate.rule for candidate in candidates if candidate.documents == 12} == {
        SITE_PREFIX,
        PRINT,
        BoilerplateRule("line", "date"),
        BoilerplateRule("line", "starts", "ที่มา : https://news.example/story/"),
    }


def test_prefix_rule_excludes_prefix_and_keeps_headline(site_context):
    documents, before = get_document_texts(site_context), list_texts(site_context)
    preview = boilerplate.preview_rule(site_context, SITE_PREFIX)
    assert (preview.sentence_count, preview.document_count, list_texts(site_context)) == (12, 12, before)
    rule_id = boilerplate.add_rule(site_context, SITE_PREFIX)
    assert list_texts(site_context, SentenceFilter(("excluded",))) == [PREFIX] * 12
    assert [sentence.text for sentence in drain_queue(site_context)] == [text.removeprefix(PREFIX) for text in before]
    assert get_document_texts(site_context) == documents
    boilerplate.undo_rule(site_context, rule_id)
    assert (list_texts(site_context), get_document_texts(site_context), boilerplate.list_rules(site_context)) == (
        before,
        documents,
        [],
    )


def test_prefix_rule_excludes_and_restores_mentions(context, add_sentences):
    record = Record("ดอยเมฆ-มะลิไปน่าน", [Span(0, 6, "O"), Span(7, 11, "P")], "done", document="a")
    add_sentences(record)
    rule_id = boilerplate.add_rule(context, BoilerplateRule("prefix", "is", "ดอยเมฆ-"))
    assert [(item.text, item.spans) for item in corpus.iter_records(context)] == [("มะลิไปน่าน", [Span(0, 4, "P")])]
    assert statistics.compute_corpus_statistics(context)["names"] == 1
    boilerplate.undo_rule(context, rule_id)
    assert [(item.text, item.spans) for item in corpus.iter_records(context)] == [(record.text, record.spans)]


def test_prefix_rule_does_not_split_a_mention(context, add_sentences):
    add_sentences(Record("ดอยเมฆ-น่านชนะ", [Span(0, 11, "O")], "done"))
    boilerplate.add_rule(context, BoilerplateRule("prefix", "is", "ดอยเมฆ-"))
    assert (list_texts(context), boilerplate.list_rules(context)[0].spared) == (["ดอยเมฆ-น่านชนะ"], 1)


def test_undo_rule_preserves_later_annotation(context, add_sentences):
    add_sentences("ดอยเมฆ-มะลิไปน่าน")
    rule_id = boilerplate.add_rule(context, BoilerplateRule("prefix", "is", "ดอยเมฆ-"))
    save_spans(context, queue.lease_next_sentence(context, "document"), Span(0, 4, "P"))
    boilerplate.undo_rule(context, rule_id)
    assert (list_texts(context, SentenceFilter(("todo",))), list_texts(context, SentenceFilter())) == (
        ["ดอยเมฆ-"],
        ["มะลิไปน่าน"],
    )


def test_add_rule_removes_excluded_sentences_from_online_model(context, add_sentences):
    text = "กดปุ่มพิมพ์หน้านี้"
    initial_suggestions = pre_annotation.pre_annotate(context, text).suggestions
    save_spans(context, add_sentences(text)[0], Span(6, 11, "OL"))
    assert Span(6, 11, "OL") in [
        item.without_details() for item in pre_annotation.pre_annotate(context, text).suggestions
    ]
    boilerplate.add_rule(context, BoilerplateRule("line", "contains", "พิมพ์"))
    assert pre_annotation.pre_annotate(context, text).suggestions == initial_suggestions


@pytest.mark.parametrize(
    ("rule", "documents", "is_whole"),
    [
        (BoilerplateRule("line", "regex", r"story/\d$"), 10, False),
        (BoilerplateRule("text", "contains", "story/1"), 2, True),
        (BoilerplateRule("name", "contains", "กีฬา"), 4, True),
        (BoilerplateRule("copies", "is"), 1, True),
    ],
)
def test_preview_rule_counts_match_add_rule(site_context, rule, documents, is_whole):
    preview = boilerplate.preview_rule(site_context, rule)
    boilerplate.add_rule(site_context, rule)
    excluded = list(corpus.iter_records(site_context, SentenceFilter(("excluded",))))
    assert (preview.document_count, preview.sentence_count) == (documents, len(excluded))
    assert len({record.document for record in corpus.iter_records(site_context, INCLUDED)}) == 12 - documents * is_whole


def test_line_matching_two_rules_stays_excluded_until_both_are_undone(site_context):
    first, second = (
        boilerplate.add_rule(site_context, PRINT),
        boilerplate.add_rule(site_context, BoilerplateRule("line", "starts", "พิม")),
    )
    boilerplate.undo_rule(site_context, first)
    assert "พิมพ์" not in list_texts(site_context)
    boilerplate.undo_rule(site_context, second)
    assert list_texts(site_context).count("พิมพ์") == 12


def test_import_applies_existing_rules(site_context, tmp_path):
    for rule in (SITE_PREFIX, PRINT):
        boilerplate.add_rule(site_context, rule)
    (later := tmp_path / "later.txt").write_bytes(make_article(50).encode())
    imports.import_paths(site_context, [later], ReadOptions())
    assert list_texts(site_context, SentenceFilter(("excluded",), documents=("later.txt",))) == [PREFIX, "พิมพ์"]


def test_add_rule_reverts_on_cancellation(site_context):
    def cancel_half_way(fraction):
        if fraction > 0.5:
            raise CancelledError("The job was cancelled.")

    before = list_texts(site_context)
    with pytest.raises(CancelledError):
        boilerplate.add_rule(site_context, SITE_PREFIX, cancel_half_way)
    assert (list_texts(site_context), boilerplate.list_rules(site_context)) == (before, [])
