"""Duplicate sentences and near-duplicate documents."""

from collections import defaultdict

import pytest

from tests.curation.helpers import (
    save_spans,
)
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.domain.spans import Span
from webapp.services.annotation import sentence_views
from webapp.services.corpus import cached_reports, corpus
from webapp.services.curation import boilerplate, duplicates
from webapp.services.reports import bias


def test_duplicates_report_ignores_excluded_sentences(site_context):
    for candidate in boilerplate.get_overview(site_context).candidates:
        boilerplate.add_rule(site_context, candidate.rule)
    actual = duplicates.get_duplicates_report(site_context).result
    # Each of 11 headlines occurs twice, and the copied article repeats three more lines.
    assert (actual["repeated_sentences"], actual["sentence_copies"]) == (11 + 3, 11 + 5)
    assert [[name for _, name in group["members"]] for group in actual["documents"]] == [
        ["site/2023/เกษตร_0.txt", "site/2024/กีฬา_5.txt"]
    ]


def test_iter_records_groups_duplicates_together(site_context):
    by_text, by_document = defaultdict(set), defaultdict(set)
    for record in corpus.iter_records(site_context, ALL_SENTENCES, grouped=True):
        by_text[record.text].add(record.group)
        if "story/" in record.text:
            by_document[record.document].add(record.group)
    assert {len(groups) for groups in by_text.values()} == {1}
    assert by_document["site/2023/เกษตร_0.txt"] == by_document["site/2024/กีฬา_5.txt"]
    assert len(set.union(*by_document.values())) == 11


@pytest.mark.parametrize("percent", [0, 100])
def test_duplicate_is_suggested_with_span_details(context, add_sentences, percent):
    bias.set_unassisted_percent(context, percent)
    context, (first, repeat) = context.reload(), add_sentences("น่านชนะอีกแล้ว", "น่านชนะอีกแล้ว")
    name = Span(0, 4, "LO", "ทีม?", "จังหวัดน่าน", uncertain=True)
    save_spans(context, first, name)
    view = sentence_views.get_sentence_view(context, repeat)
    assert view.repeat
    save_spans(context, repeat, *(suggestion.without_details() for suggestion in view.suggestions))
    assert [record.spans for record in corpus.iter_records(context)] == [[name], [name]]


def test_large_corpus_report_runs_as_job_and_is_invalidated_by_import(site_context, add_sentences, monkeypatch):
    monkeypatch.setattr(cached_reports, "MAX_INLINE_SENTENCES", 5)
    monkeypatch.setattr(cached_reports.jobs, "start_job", cached_reports.jobs.run_job)
    assert duplicates.get_duplicates_report(site_context).result is None
    first = duplicates.get_duplicates_report(site_context)
    assert (first.result["repeated_documents"], first.running) == (1, None)
    add_sentences("พิมพ์")
    assert duplicates.get_duplicates_report(site_context).running
    assert (
        duplicates.get_duplicates_report(site_context).result["sentence_copies"] == first.result["sentence_copies"] + 1
    )
