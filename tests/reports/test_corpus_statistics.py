from tests.markup import parse_markup, save_markup
from tests.reports.helpers import undo_last_save
from webapp.domain.sentence_filter import ALL_SENTENCES, DONE_SENTENCES, SentenceFilter
from webapp.services.annotation import queue, sentence_views, split_join
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.reports import statistics

URL = "/projects/default/statistics"


def test_statistics_count_done_sentences_and_filter_by_field(context, add_sentences, client):
    add_sentences(
        parse_markup("[มะลิ/P]ไป [กทม./L=กรุงเทพ] !", document="a", fields={"section": "north"}),
        parse_markup("[กรุงเทพ/LO]ชนะ", document="b"),
        parse_markup("[น่าน/L]", "excluded", document="b"),
        parse_markup("[น่าน/L]", "partial", document="b"),
    )
    counts = statistics.compute_corpus_statistics(context)
    expected = {"sentences": 2, "documents": 2, "words": 5, "names": 3, "distinct": 2, "metonyms": 1, "unfinished": 1}
    assert {key: counts[key] for key in expected} == expected
    assert counts["types"]["L"] == {"names": 1, "distinct": 1, "top": [["กรุงเทพ", 1]]}
    assert statistics.compute_corpus_statistics(context, SentenceFilter(fields={"section": "north"}))["metonyms"] == 0
    assert "No sentence fits" in client.get(f"{URL}?field.section=south").text


def test_statistics_page_warns_of_active_selection_until_all_is_done(context, add_sentences, client):
    add_sentences(*(f"มะลิไปน่านครั้งที่ {n}" for n in range(12)))
    for remaining_count in range(11, -1, -1):
        save_markup(context, queue.lease_next_sentence(context, "active"), "")
        if remaining_count in (3, 0):
            page = client.get(URL).text
            assert ("Names by type" in page, "actively chosen sample" in page) == (True, bool(remaining_count))
    assert corpus.count_sentences(context) == 12


def test_active_count_follows_a_split_and_omits_an_undone_save(context, add_sentences):
    add_sentences(*(f"มะลิไปน่านครั้งที่ {n}" for n in range(12)))
    save_markup(context, sentence_id := queue.lease_next_sentence(context, "active"), "")
    undo_last_save(context, sentence_id)
    assert statistics.compute_corpus_statistics(context, ALL_SENTENCES)["active"] == 0
    save_markup(context, sentence_id := queue.lease_next_sentence(context, "active"), "")
    split_join.split_sentence(context, sentence_id, sentence_views.get_sentence_view(context, sentence_id).version, 4)
    assert statistics.compute_corpus_statistics(context, ALL_SENTENCES)["active"] == 2


def test_large_corpus_summary_reuses_the_last_job_and_reports_staleness(context, add_sentences, monkeypatch):
    monkeypatch.setattr(statistics, "MAX_INLINE_SENTENCES", 0)
    monkeypatch.setattr(jobs, "start_job", jobs.run_job)
    add_sentences(parse_markup("[มะลิ/P]ไป"))
    statistics.start_statistics_job(context, DONE_SENTENCES)
    job = jobs.get_latest_job(context, "statistics")
    assert job.options.keys() == {"selection", "number", "sample", "size"}
    summary = statistics.get_corpus_summary(context, DONE_SENTENCES)
    assert (summary.counts["sentences"], summary.stale_since) == (1, None)
    add_sentences(parse_markup("ไป[น่าน/L]"))
    summary = statistics.get_corpus_summary(context, DONE_SENTENCES)
    assert (summary.counts["sentences"], summary.stale_since) == (1, job.created_at)
