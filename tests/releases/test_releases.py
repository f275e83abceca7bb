import hashlib
import json
import sys
import time
import zipfile
from collections import defaultdict
from dataclasses import replace
from io import BytesIO

import pytest
import sqlalchemy as sa

from tests.sample_news import make_news
from webapp.db.tables.work import files
from webapp.domain.records import Record
from webapp.domain.sentence_filter import ALL_SENTENCES, SentenceFilter
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import Role
from webapp.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError, StorageError
from webapp.formats.corpus_writer import WriteContext
from webapp.formats.registry import WRITABLE_FORMATS
from webapp.services.annotation import queue, sentence_saves, split_join
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus, metadata
from webapp.services.curation import boilerplate
from webapp.services.experiments import experiments
from webapp.services.import_export import exports as exports_service
from webapp.services.jobs.jobs import CancelledError
from webapp.services.models import gazetteers
from webapp.services.projects import guidelines
from webapp.services.releases import archives, data_card, releases
from webapp.text.boilerplate_rules import BoilerplateRule

MALI, NAN = Span(0, 4, "P"), Span(6, 10, "L")
METADATA = {"title": 'ข่าว "ดอย" | <b>เมฆ', "authors": ["มะลิ ใจงาม"], "licence": "CC-BY-4.0"}


@pytest.fixture
def sentence_ids(add_sentences):
    """30 finished documents that end with the same line, and one unfinished sentence."""
    records = []
    for record in make_news(30, 1):
        record.fields = {"section": "ก" if record.document < "news-2" else "ข"}
        records += [record, Record("ติดตามข่าวต่อ", [], "done", document=record.document, fields=record.fields)]
    return add_sentences(*records, "ยังไม่ได้อ่าน")


def edit_project(context, sentence_ids, add_sentences):
    sentence_saves.save_annotation(context, sentence_ids[0], AnnotationEdit(1, []))
    sentence_saves.save_annotation(context, sentence_ids[-1], AnnotationEdit(0, [Span(0, 3, "P")]))
    split_join.split_sentence(context, sentence_ids[2], 1, len("วันนี้"))
    boilerplate.add_rule(context, BoilerplateRule("line", "is", "ติดตามข่าวต่อ"))
    document = metadata.list_documents(context, "", {}, False, 1)[1][0]
    metadata.update_fields(context, document.id, [("section", "ค")], metadata.hash_fields(document.fields))
    guidelines.save_guidelines(context, "# ใหม่", "", 0)
    gazetteers.update_gazetteer(context, "places", add=["ฝน", "วันนี้", "ประกาศ"], remove=["น่าน", "ลำปาง"])
    add_sentences(Record("มะลิไปน่าน", [MALI, Span(6, 10, "DATE")], "done"))
    return context.reload()


def hash_exports(context, sentence_filter):
    sentence_filter = replace(sentence_filter, include_notes=True, include_annotator_names=True)
    exports = {
        name: exports_service.ExportRequest(context, sentence_filter, WriteContext(name)) for name in WRITABLE_FORMATS
    }
    exports["features"] = exports_service.ExportRequest(context, sentence_filter, WriteContext("crfpp"), features=True)
    exports["suggested"] = exports_service.ExportRequest(
        context, sentence_filter, WriteContext("jsonl", suggestions=True)
    )
    return {
        name: hashlib.sha256(b"".join(exports_service.stream_export(export))).hexdigest()
        for name, export in exports.items()
    }


def build_archive(context, name, formats):
    return b"".join(archives.stream_archive(context, releases.get_release(context, name), formats))


def test_release_exports_are_unchanged_by_later_edits(context, sentence_ids, add_sentences):
    live_hashes = hash_exports(context, SentenceFilter())
    releases.create_release(context, "v1")
    done_filter, all_filter = SentenceFilter(release="v1"), SentenceFilter((), release="v1")
    expected = (
        hash_exports(context, done_filter),
        hash_exports(context, all_filter),
        build_archive(context, "v1", WRITABLE_FORMATS),
    )
    assert expected[0] == live_hashes
    context = edit_project(context, sentence_ids, add_sentences)
    time.sleep(2)  # zip timestamps have a resolution of two seconds
    assert (
        hash_exports(context, done_filter),
        hash_exports(context, all_filter),
        build_archive(context, "v1", WRITABLE_FORMATS),
    ) == expected
    assert not set(hash_exports(context, SentenceFilter()).values()) & set(live_hashes.values())


@pytest.mark.parametrize("experiment", ["patterns", "winnow"])
def test_experiment_on_a_release_is_unchanged_by_later_edits(context, sentence_ids, add_sentences, experiment):
    releases.create_release(context, "v1")
    options = experiments.build_experiment_options("v1", folds=2, workers=1)
    expected = experiments.run_experiment(context, experiment, options)
    assert (
        experiments.run_experiment(edit_project(context, sentence_ids, add_sentences), experiment, options) == expected
    )


def test_release_preserves_every_record_field_and_supports_every_filter(context, add_sentences):
    mention = Span(0, 4, "P", "ใคร?", "นางมะลิ", True, True, "team")
    full_record = Record(
        "มะลิ\0ไป", [mention], "done", [], [(0, 4), (4, 7)], ["PROPN", "VERB"], [(0, 4)], "a", {"x": "1"}
    )
    full_record.note, full_record.flagged, full_record.annotator = "ดู", True, "ฝน"
    add_sentences(full_record, Record("ไปน่าน", [], "done"), Record("ฝนตก", suggestions=[Suggestion(0, 2, "P", 0.5)]))
    releases.create_release(context, "v1")
    unredacted = SentenceFilter((), release="v1", include_notes=True, include_annotator_names=True)
    assert list(corpus.iter_records(context, unredacted)) == list(corpus.iter_records(context, ALL_SENTENCES))
    for criteria in ({"types": ("P",)}, {"documents": ("a",)}, {"annotator": "ฝน"}, {"fields": {"x": "1"}}):
        sentence_filter = SentenceFilter(release="v1", include_notes=True, **criteria)
        assert [record.spans for record in corpus.iter_records(context, sentence_filter)] == [[mention]]
    assert [
        corpus.count_sentences(context, SentenceFilter(statuses, release="v1"))
        for statuses in ((), ("done",), ("partial",))
    ] == [3, 2, 0]


def test_archive_contains_documentation_disjoint_splits_and_checksums(context, sentence_ids):
    releases.create_release(context, "v1", METADATA)
    with zipfile.ZipFile(BytesIO(build_archive(context, "v1", ["jsonl", "hf"]))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    splits = [f"{split}.jsonl" for split in ("train", "dev", "test")]
    assert set(members) == {
        *("README.md", "CHANGES.md", "LICENSE.txt", "CITATION.cff", "guidelines.md", "SHA256SUMS", "corpus.jsonl"),
        *("statistics.json", "agreement.json", "hf/README.md"),
        *(f"{directory}/{split}" for directory in ("jsonl", "hf") for split in splits),
    }
    checksums = dict(line.split("  ")[::-1] for line in members.pop("SHA256SUMS").decode().splitlines())
    assert checksums == {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    assert json.loads(members["statistics.json"])["sentences"] == len(members["corpus.jsonl"].splitlines()) == 60
    assert 'title: "ข่าว \\"ดอย\\" | <b>เมฆ"\nversion: "v1"' in members["CITATION.cff"].decode()
    assert "CC-BY-4.0" in members["LICENSE.txt"].decode()
    assert "| section | 30 | ข (18), ก (12) |" in members["README.md"].decode()

    splits_by_text = defaultdict(set)
    for name in (f"{directory}/{split}" for directory in ("jsonl", "hf") for split in splits):
        for line in members[name].splitlines():
            splits_by_text[json.loads(line)["text"]].add(name.partition("/")[2])
    assert (len(splits_by_text), {len(split_names) for split_names in splits_by_text.values()}) == (31, {1})


def test_archive_bytes_do_not_depend_on_the_platform(context, sentence_ids, monkeypatch):
    releases.create_release(context, "v1")
    expected = build_archive(context, "v1", ["jsonl", "conll"])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")  # ZipInfo reads it for `create_system`
        assert build_archive(context, "v1", ["jsonl", "conll"]) == expected
    with zipfile.ZipFile(BytesIO(expected)) as archive:
        assert {(member.create_system, member.compress_type) for member in archive.infolist()} == {
            (3, zipfile.ZIP_STORED)
        }


def test_citation_without_authors_starts_with_the_title(context, sentence_ids):
    release = releases.create_release(context, "v1", {"title": "ข่าวดอย"})
    assert f"Cite it as: ข่าวดอย, version v1 ({release.created_at.year}). Data set." in data_card.render_readme(release)


def test_data_card_counts_mentions_by_provenance(context, add_sentences):
    suggestions = [Suggestion(0, 4, "P", 0.9), Suggestion(6, 10, "LO", 0.9)]
    _, corrected, accepted = add_sentences(Record("มะลิไปน่าน", [MALI], "done"), "มะลิมาน่าน", "มะลิชมน่าน")
    sentence_saves.save_annotation(context, corrected, AnnotationEdit(0, [MALI, NAN], shown=suggestions))
    sentence_saves.save_annotation(
        context,
        accepted,
        AnnotationEdit(0, [suggestion.without_details() for suggestion in suggestions], shown=suggestions),
    )
    split_join.split_sentence(context, accepted, 1, 4)
    release = releases.create_release(context, "v1")
    assert release.about["origins"] == {"typed": 1, "accepted": 3, "imported": 1, "bulk": 0}
    assert "had suggested | 3 |" in data_card.render_readme(release)


def test_data_card_warns_of_active_selection(context, add_sentences):
    add_sentences(*(f"มะลิไปน่านครั้งที่{n}" for n in range(20)))
    sentence_saves.save_annotation(context, queue.lease_next_sentence(context, "document"), AnnotationEdit(0, [MALI]))
    assert "skewed" not in data_card.render_readme(releases.create_release(context, "v1"))
    sentence_saves.save_annotation(context, queue.lease_next_sentence(context, "active"), AnnotationEdit(0, [MALI]))
    assert "Active learning chose 1 of" in data_card.render_readme(releases.create_release(context, "v2"))


def test_release_records_changes_and_inherits_metadata(context, add_sentences):
    retyped, split, _, new = add_sentences(
        Record("มะลิไปน่าน", [MALI, NAN], "done"),
        Record("มะลิมาน่าน", [MALI, NAN], "done"),
        Record("พิมพ์", [], "done"),
        "มะลิชมน่าน",
    )
    assert "first release" in data_card.render_changelog(releases.create_release(context, "v1", METADATA))
    sentence_saves.save_annotation(context, retyped, AnnotationEdit(1, [MALI, NAN._replace(type="LO")]))
    sentence_saves.save_annotation(context, new, AnnotationEdit(0, [MALI]))
    split_join.split_sentence(context, split, 1, 4)
    boilerplate.add_rule(context, BoilerplateRule("line", "is", "พิมพ์"))
    guidelines.save_guidelines(context, "# ใหม่", "", 0)
    second = releases.create_release(context, "v2")
    assert METADATA.items() <= second.about.items()
    assert second.about["changes"] == {
        "since": "v1",
        "guideline_version": 0,
        "sentences_added": 3,
        "sentences_removed": 2,
        "sentences_changed": 1,
        "names_added": {"LO": 1, "P": 1},
        "names_removed": {"L": 1},
    }
    assert "from version 0 to 1" in data_card.render_changelog(second)
    assert (second.about["guidelines"], second.about["under_earlier_guidelines"]) == ("# ใหม่\n", 4)


def test_create_release_requires_done_sentences_and_a_new_valid_name(context, add_sentences):
    with pytest.raises(InvalidError, match="finished sentence"):
        releases.create_release(context, "v1")
    add_sentences(Record("มะลิไปน่าน", [MALI], "done"))
    releases.create_release(context, "v1")
    for name, overrides, error in (
        ("v1 ", {}, ConflictError),
        ("a/b", {}, InvalidError),
        ("b", {"licence": "x"}, InvalidError),
    ):
        with pytest.raises(error):
            releases.create_release(context, name, overrides)
    with pytest.raises(NotFoundError):
        corpus.count_sentences(context, SentenceFilter(release="b"))


def test_cancelled_release_deletes_its_files_and_frees_its_name(context, sentence_ids):
    def cancel_on_completion(fraction):
        if fraction == 1:
            raise CancelledError("The job was cancelled.")

    with pytest.raises(CancelledError):
        releases.create_release(context, "v1", progress=cancel_on_completion)
    with context.read() as connection:
        assert (releases.list_release_names(context), connection.scalars(sa.select(files.c.id)).all()) == ([], [])
    assert releases.create_release(context, "v1").name == "v1"


def test_damaged_release_is_rejected_without_overwriting_the_output(context, sentence_ids, client, tmp_path):
    release = releases.create_release(context, "v1")
    with context.write() as connection:
        connection.execute(files.update().values(content=b"x"))
    (path := tmp_path / "v1.zip").write_bytes(b"earlier")
    with pytest.raises(StorageError):
        archives.save_archive(context, release, [], path)
    assert path.read_bytes() == b"earlier"
    assert client.get("/projects/default/releases/v1/download").status_code == 507


def test_release_commands_create_list_and_download(context, sentence_ids, run_naam, tmp_path):
    result = run_naam("release", "create", "รุ่น 1", "--author", "มะลิ ใจงาม", "--licence", "cc0-1.0")
    assert "Sentences: 60" in result.stderr
    assert run_naam("release", "list").stdout.startswith("รุ่น 1\t")
    run_naam("release", "download", "รุ่น 1", "--format", "tei", "-o", tmp_path)
    assert (tmp_path / "default-รุ่น 1.zip").read_bytes() == build_archive(context, "รุ่น 1", ["tei"])
    assert releases.get_release(context, "รุ่น 1").about["licence"] == "CC0-1.0"


def test_release_row_keeps_its_stored_keys(context, sentence_ids):
    about = releases.create_release(context, "v1").about
    assert about.keys() == {
        *("name", "title", "authors", "licence", "description", "naam", "types", "by_status", "splits", "disputed"),
        *("statistics", "origins", "gazetteer_edit", "guidelines", "guideline_version", "under_earlier_guidelines"),
        *("exclusions", "sample", "fields", "changes", "agreement", "bias", "requeued"),
    }
    assert about["statistics"].keys() == {
        *("active", "sentences", "characters", "words", "names", "nested", "abbreviations", "without_names"),
        *("documents", "distinct", "metonyms", "types", "details", "metonymy_kinds", "how", "annotators"),
        *("sentences_by_names", "names_by_words", "without_document"),
    }


def test_release_form_keeps_its_values_after_an_error(app, client, context, sentence_ids):
    app.config["WTF_CSRF_ENABLED"] = False
    form = {"name": "v1", "title": "ข่าวดอย", "authors": "มะลิ\r\nเมฆ", "licence": "GPL"}
    page = client.post("/projects/default/releases", data=form).text
    for expected in ("There is no licence", 'value="v1"', 'value="ข่าวดอย"', "มะลิ\nเมฆ"):
        assert expected in page
    assert releases.list_release_names(context) == []


def test_release_services_reject_a_lower_role(context, sentence_ids, add_member, tmp_path):
    release = releases.create_release(context, "v1")
    annotator, reviewer = add_member("ฝน"), add_member("ดาว", Role.REVIEWER)
    for service, *arguments in (
        (releases.create_release, reviewer, "v2"),
        (releases.start_release_job, reviewer, "v2", {}),
        (releases.get_release, annotator, "v1"),
        (releases.list_releases, annotator),
        (releases.list_release_names, annotator),
        (archives.stream_archive, annotator, release, []),
        (archives.save_archive, annotator, release, [], tmp_path / "v1.zip"),
    ):
        with pytest.raises(ForbiddenError):
            service(*arguments)
