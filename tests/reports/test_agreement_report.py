import pytest

from tests.markup import save_markup
from tests.reports.helpers import undo_last_save
from webapp.errors import ForbiddenError
from webapp.services.annotation import split_join
from webapp.services.curation import boilerplate
from webapp.services.jobs import jobs
from webapp.services.reports import agreement
from webapp.services.review import adjudication
from webapp.text.boilerplate_rules import BoilerplateRule

URL = "/projects/default/agreement"
WORDS = [(0, 4), (4, 6), (6, 10)]


@pytest.fixture
def disputed_ids(add_sentences, blind_members):
    """Two duplicates, on which the annotators differ in metonymy."""
    sentence_ids = add_sentences("มะลิไปน่าน", "มะลิไปน่าน")
    for sentence_id in sentence_ids:
        save_markup(blind_members[0], sentence_id, "[มะลิ/P]ไป[น่าน/L]", words=WORDS)
        save_markup(blind_members[1], sentence_id, "[มะลิ/P]ไป[น่าน/LO]", words=WORDS)
    return sentence_ids


def test_compute_agreement_counts_duplicates_once(context, disputed_ids):
    report = agreement.compute_agreement(context)
    assert [report[key] for key in ("sentences", "words", "f1", "boundary_f1")] == [1, 3, 50, 100]
    assert (report["differences"]["metonymy"], report["by_pair"][0]["annotators"]) == (1, ["ฝน", "เมฆ"])


def test_compute_agreement_is_unchanged_by_adjudication_and_splitting(context, blind_members, disputed_ids):
    reviewer, sentence_id, expected = blind_members[2], disputed_ids[0], agreement.compute_agreement(context)
    revision_id = adjudication.get_dispute(reviewer, sentence_id).latest_revision_id
    adjudication.resolve_dispute(reviewer, sentence_id, revision_id, [0], "done")
    split_join.split_sentence(reviewer, sentence_id, 1, 4)
    assert agreement.compute_agreement(context) == expected


def test_compute_agreement_omits_a_sentence_whose_text_is_excluded(context, blind_members, disputed_ids):
    reviewer = blind_members[2]
    for sentence_id, status in zip(disputed_ids, ("excluded", "done"), strict=True):
        revision_id = adjudication.get_dispute(reviewer, sentence_id).latest_revision_id
        adjudication.resolve_dispute(reviewer, sentence_id, revision_id, [0], status)
    split_join.split_sentence(reviewer, disputed_ids[1], 1, 4)
    boilerplate.add_rule(context, BoilerplateRule("line", "is", "มะลิไปน่าน"))
    assert agreement.compute_agreement(context)["sentences"] == 0


def test_compute_agreement_ignores_an_undone_save(context, add_sentences, blind_members):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    save_markup(blind_members[0], sentence_id, "[มะลิ/P]ไป[น่าน/L]")
    save_markup(blind_members[1], sentence_id, "มะลิไปน่าน")
    undo_last_save(blind_members[1], sentence_id)
    assert agreement.compute_agreement(context)["sentences"] == 0
    save_markup(blind_members[1], sentence_id, "[มะลิ/P]ไป[น่าน/L]")
    assert agreement.compute_agreement(context)["f1"] == 100


@pytest.mark.parametrize(("pair", "is_selected"), [("0", True), ("1", False), ("-1", False), ("x", False)])
def test_agreement_page_selects_only_an_existing_pair(client, disputed_ids, pair, is_selected):
    page = client.get(f"{URL}?pair={pair}").text
    assert ("Sentences done twice" in page, "Show everyone" in page) == (True, is_selected)


def test_large_agreement_report_runs_as_a_job(context, client, blind_members, disputed_ids, monkeypatch):
    monkeypatch.setattr(agreement, "MAX_INLINE_SENTENCES", 1)
    monkeypatch.setattr(jobs, "start_job", jobs.run_job)
    assert "too many sentences" in client.get(URL).text
    agreement.start_agreement_job(context)
    assert agreement.get_agreement_state(context).report == agreement.compute_agreement(context)
    assert "Measured on" in client.get(URL).text.partition("notice row")[2]
    assert "has changed since" not in client.get(URL).text.partition("notice row")[2]
    undo_last_save(blind_members[1], disputed_ids[0])
    monkeypatch.setattr(agreement, "MAX_INLINE_SENTENCES", 0)
    assert "has changed since" in client.get(URL).text.partition("notice row")[2]


@pytest.mark.parametrize(
    "service", [agreement.compute_agreement, agreement.get_agreement_state, agreement.start_agreement_job]
)
def test_agreement_requires_a_reviewer(add_member, service):
    with pytest.raises(ForbiddenError):
        service(add_member("ฝน"))
