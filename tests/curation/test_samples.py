"""Stratified sampling of documents."""

import pytest

from tests.curation.helpers import PRINT, drain_queue, draw_sample
from webapp.domain.records import Record
from webapp.errors import InvalidError
from webapp.services.annotation import queue, sentence_views
from webapp.services.corpus import cached_reports
from webapp.services.curation import boilerplate, samples
from webapp.services.jobs import jobs


@pytest.fixture
def uniform_context(context, add_sentences):
    """Import 60 documents of 10 words, in two sections at a ratio of 3 to 1."""
    sections = ["ก", "ก", "ก", "ข"]
    add_sentences(
        *(Record(f"{'ฝน ' * 9}{n + 100}", document=str(n), fields={"section": sections[n % 4]}) for n in range(60))
    )
    return context


def test_sample_is_stratified_and_within_word_limit(uniform_context):
    for equal, sizes in ((False, [15, 5]), (True, [10, 10])):
        sample, sampled_names = draw_sample(uniform_context, words=205, field="section", equal=equal)
        assert (sample["words"], [row["documents"] for row in sample["strata"]]) == (200, sizes)
        assert sum(int(name) % 4 == 3 for name in sampled_names) == sizes[1]


def test_full_sample_has_corpus_proportions(context, add_sentences):
    add_sentences(Record("ฝน ตก ที่ น่าน", document="1", fields={"section": "ก"}), Record("มหาวิทยาลัย", document="2"))
    strata = draw_sample(context, words=100, field="section")[0]["strata"]
    assert [row["drawn_share"] for row in strata] == [row["share"] for row in strata] == [11 / 25, 14 / 25]


def test_sample_is_deterministic_and_nested_by_size(uniform_context):
    first, other, repeated, larger = (
        draw_sample(uniform_context, words=words, seed=seed, field="section")[1]
        for words, seed in ((80, 1), (80, 2), (80, 1), (200, 1))
    )
    assert other != first == repeated < larger


def test_queue_is_restricted_until_clear_sample(uniform_context):
    _, sampled_names = draw_sample(uniform_context, words=30)
    assert {sentence.document for sentence in drain_queue(uniform_context)} == sampled_names
    assert samples.get_overview(uniform_context).counts_by_status == {"todo": 3}
    samples.clear_sample(uniform_context)
    assert (
        sentence_views.get_sentence_view(
            uniform_context, queue.lease_next_sentence(uniform_context.reload(), "document")
        ).document
        not in sampled_names
    )


def test_sample_omits_near_duplicates_and_excluded_words(site_context):
    before, sampled_names = draw_sample(site_context, words=10**6)
    assert len(sampled_names) == 11
    boilerplate.add_rule(site_context, PRINT)
    assert draw_sample(site_context, words=10**6)[0]["words"] == before["words"] - 11


@pytest.mark.parametrize("plan", [{"words": 0}, {"words": 5}, {"words": 50, "field": "none"}])
def test_invalid_plan_preserves_previous_sample(uniform_context, plan):
    draw_sample(uniform_context, words=30)
    with pytest.raises(InvalidError):
        draw_sample(uniform_context, **plan)
    assert samples.get_overview(uniform_context).counts_by_status == {"todo": 3}


def test_overview_recounts_words_after_a_rule_and_its_undo(site_context):
    drawn_words = draw_sample(site_context, words=10**6)[0]["words"]
    boilerplate.add_rule(site_context, PRINT)
    assert samples.get_overview(site_context).size.result == {"documents": 11, "words": drawn_words - 11}
    (rule,) = boilerplate.list_rules(site_context)
    boilerplate.undo_rule(site_context, rule.id)
    assert samples.get_overview(site_context).size.result["words"] == drawn_words


def test_large_sample_is_recounted_by_one_job_for_each_change(site_context, client, monkeypatch):
    monkeypatch.setattr(cached_reports, "MAX_INLINE_SENTENCES", 0)
    monkeypatch.setattr(jobs, "start_job", jobs.run_job)
    drawn_words = draw_sample(site_context, words=10**6)[0]["words"]
    assert not samples.get_overview(site_context).size.stale
    boilerplate.add_rule(site_context, PRINT)
    assert [samples.get_overview(site_context).size.stale for _ in range(2)] == [True, False]
    page = client.get("/projects/default/sample").text
    assert f"<strong>{drawn_words - 11:,}</strong>" in page
    assert len(jobs.list_recent_jobs(site_context, "sample size")) == 1
