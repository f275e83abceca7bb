"""Extracting, editing and filtering by document fields."""

import pytest

from tests.curation.helpers import drain_queue, draw_sample, list_texts
from webapp.domain.progress import ignore_progress
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.errors import ConflictError
from webapp.services.corpus import corpus, metadata
from webapp.services.releases import releases


def test_import_extracts_fields_of_same_named_files_separately(site_context):
    _, actual = metadata.list_documents(site_context, "เกษตร_0", {}, False, 1)
    assert {document.name: document.fields for document in actual} == {
        "site/2023/เกษตร_0.txt": {"section": "เกษตร", "date": "2023-03-01"},
        "site/2024/เกษตร_0.txt": {"section": "เกษตร", "date": "2023-03-02"},
    }


def test_field_filter_restricts_queue_and_records(site_context):
    sport_filter = SentenceFilter((), fields={"section": "กีฬา"})
    assert len({record.document for record in corpus.iter_records(site_context, sport_filter)}) == 4
    assert [sentence.text for sentence in drain_queue(site_context, section="กีฬา")] == list_texts(
        site_context, sport_filter
    )


def test_field_filter_matches_whole_names_and_values(context, add_sentences):
    fields = [{"a": "x"}, {"ba": "x"}, {"a": "xy"}, {"b": '","a":"x'}, {'q"': "\0%"}]
    add_sentences(
        *(Record(f"ข่าว{n}", document=str(n), fields=document_fields) for n, document_fields in enumerate(fields))
    )
    assert [list_texts(context, SentenceFilter((), fields=criteria)) for criteria in fields] == [
        [f"ข่าว{n}"] for n in range(5)
    ]


def test_field_filter_matches_dates_in_year_or_month(context, add_sentences):
    fields = [{"d_": "2023-03-17"}, {"d_": "2023-04-01"}, {"d_": "2023"}, {"d_": "2024-03-17"}]
    fields += [{"d_": "2023-24"}, {"D_": "2023-03-17"}, {"dx": "2023-03-17", "d_": "2023-x"}]
    add_sentences(
        *(
            Record(f"ข่าว{n}", [], "done", document=str(n), fields=document_fields)
            for n, document_fields in enumerate(fields)
        )
    )
    releases.create_release(context, "v1")
    for release in ("", "v1"):
        assert list_texts(context, SentenceFilter(fields={"d_": "2023"}, release=release)) == ["ข่าว0", "ข่าว1", "ข่าว2"]
        assert list_texts(context, SentenceFilter(fields={"d_": "2023-03"}, release=release)) == ["ข่าว0"]
    assert metadata.list_field_values(context)["dx"] == ["2023", "2023-03"]
    assert [row["value"] for row in draw_sample(context, words=99, field="dx")[0]["strata"]] == ["", "2023"]


def test_update_fields_parses_dates_and_rejects_stale_hash(site_context):
    document = metadata.list_documents(site_context, "", {}, False, 1)[1][0]
    expected_hash = metadata.hash_fields(document.fields)
    metadata.update_fields(
        site_context, document.id, [("date", "๑ ม.ค. ๒๕๖๗"), ("section", ""), (" licence ", "CC0")], expected_hash
    )
    with pytest.raises(ConflictError):
        metadata.update_fields(site_context, document.id, [("section", "กีฬา")], expected_hash)
    assert metadata.get_document(site_context, document.id).fields == {"date": "2024-01-01", "licence": "CC0"}


@pytest.mark.parametrize(("overwrite", "sections"), [(False, ["กีฬา", "เกษตร"]), (True, ["2023", "2024"])])
def test_field_extraction_overwrites_only_when_requested(site_context, overwrite, sections):
    result = metadata.run_field_extraction_job(
        site_context, {"rules": ["section=folder", "url=url"], "overwrite": overwrite}, ignore_progress
    )
    assert result == {"documents": 12, "found": {"section": 12, "url": 12}}
    assert metadata.list_field_values(site_context)["section"] == sections
