"""A release holds no notes and no annotators' names, unless an owner includes them."""

import json
import lzma
import re
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from webapp.db.queries.projects import update_settings
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import Span
from webapp.formats.registry import WRITABLE_FORMATS
from webapp.services.accounts import accounts
from webapp.services.annotation import sentence_saves
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus, ingestion
from webapp.services.corpus.redaction import Disclosure
from webapp.services.projects import projects
from webapp.services.projects.context import open_project
from webapp.services.releases import archives, releases
from webapp.services.reports import bias
from webapp.services.workspace.workspace import Workspace

NOTES = ("SentenceRemark", "EntityRemark")
ANNOTATORS = ("Fonthip", "Mekhala", "Importee")
PRIVATE_STRINGS = {*NOTES, *ANNOTATORS}


@pytest.fixture
def release(context, add_sentences, add_member):
    """A release with notes, an imported credit, and a doubly annotated sentence, so that agreement names a pair."""
    entity = Span(0, 4, "P", note=NOTES[1])
    _, sentence_id = add_sentences(
        Record("มะลิไปน่าน", [entity], "done", note=NOTES[0], annotator="Importee"), "มะลิมาน่าน"
    )
    bias.set_unassisted_percent(context, 0)
    with context.write() as connection:
        update_settings(connection, context.project.id, double_share=1)
    for name in ANNOTATORS[:2]:
        sentence_saves.save_annotation(add_member(name), sentence_id, AnnotationEdit(0, [entity.without_details()]))
    return releases.create_release(context, "v1")


def find_private_strings(content):
    """Search `content`, and the members of any zip in it."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(BytesIO(content)) as archive:
            return set().union(*(find_private_strings(archive.read(name)) for name in archive.namelist()))
    return {string for string in PRIVATE_STRINGS if string.encode() in content}


def get_annotators(context, release_name, **filters):
    return [
        record.annotator for record in corpus.iter_records(context, SentenceFilter(release=release_name, **filters))
    ]


@pytest.mark.parametrize(
    ("disclosure", "expected"),
    [(Disclosure(), ()), (Disclosure(notes=True), NOTES), (Disclosure(annotator_names=True), ANNOTATORS)],
)
def test_archive_holds_only_the_disclosed_private_data(context, release, disclosure, expected):
    assert find_private_strings(
        b"".join(archives.stream_archive(context, release, WRITABLE_FORMATS, disclosure))
    ) == set(expected)


def test_export_of_a_release_is_redacted_in_every_format(client, release):
    for format_name in WRITABLE_FORMATS:
        response = client.get(f"/api/projects/default/export?release=v1&status=all&format={format_name}")
        assert (response.status_code, find_private_strings(response.data)) == (200, set()), format_name
    assert find_private_strings(client.get("/api/projects/default/export").data) >= {*NOTES, "Importee"}


@pytest.mark.parametrize("option", ["include_notes", "include_annotator_names"])
@pytest.mark.parametrize("url", ["/projects/default/releases/v1/download?", "/api/projects/default/export?release=v1&"])
def test_only_an_owner_may_include_private_data(client, make_client, add_member, release, url, option):
    reviewer = make_client(add_member("ดาว", "reviewer"))
    assert find_private_strings(reviewer.get(url).data) == set()
    assert reviewer.get(f"{url}{option}=1").status_code == 403
    assert find_private_strings(client.get(f"{url}{option}=1").data)


def test_download_command_includes_private_data_on_request(release, run_naam, tmp_path):
    run_naam("release", "download", "v1", "--include-notes", "--include-annotator-names", "-o", tmp_path / "v1.zip")
    assert find_private_strings((tmp_path / "v1.zip").read_bytes()) == PRIVATE_STRINGS


def test_pseudonyms_are_stable_in_a_project_and_differ_between_projects(context, release):
    pseudonyms = get_annotators(context, "v1")
    assert [bool(re.fullmatch("annotator-[0-9a-f]{10}", name)) for name in set(pseudonyms)] == [True, True]
    releases.create_release(context, "v2")
    assert get_annotators(context, "v2") == pseudonyms
    assert get_annotators(context, "v1", annotator=pseudonyms[0]) == pseudonyms[:1]
    with zipfile.ZipFile(BytesIO(b"".join(archives.stream_archive(context, release, [])))) as archive:
        assert json.loads(archive.read("statistics.json"))["annotators"].keys() == set(pseudonyms)
        assert pseudonyms[1] in json.loads(archive.read("agreement.json"))["by_pair"][0]["annotators"]

    other = projects.create_project(context.workspace, context.user, "other")
    ingestion.store_records(other, [Record("มะลิไปน่าน", [], "done", annotator="Importee")])
    releases.create_release(other, "v1")
    assert get_annotators(other, "v1") != pseudonyms[:1]


def test_release_made_at_schema_0001_is_redacted_alike_after_each_upgrade(tmp_path, request):
    database = lzma.decompress((Path(__file__).parents[1] / "fixtures/released/0.1.0/naam.db.xz").read_bytes())

    def pack_release(directory_name, disclosure):
        (data_directory := tmp_path / directory_name).mkdir()
        (data_directory / "naam.db").write_bytes(database)
        workspace = Workspace(data_directory)
        request.addfinalizer(workspace.close)
        context = open_project(workspace, accounts.get_or_create_owner(workspace), "default")
        return b"".join(
            archives.stream_archive(context, releases.get_release(context, "first"), ["jsonl", "tei"], disclosure)
        )

    private_strings = [string.encode() for string in ("ต้นข้าว", "ใบบัว", "บันทึกส่วนตัว")]
    redacted, unredacted = pack_release("first", Disclosure()), pack_release("second", Disclosure(True, True))
    assert [(string in redacted, string in unredacted) for string in private_strings] == [(False, True)] * 3
    assert pack_release("third", Disclosure()) == redacted
