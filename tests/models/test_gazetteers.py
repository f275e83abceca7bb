import re
from io import BytesIO

import pytest
from openpyxl import Workbook

from tests.sample_news import make_news
from webapp.errors import ConflictError, InvalidError
from webapp.services.models import gazetteer_files, gazetteers
from webapp.services.projects import projects
from webapp.services.releases import releases


def test_edits_change_seed_lists_of_one_project_only(context):
    other = projects.create_project(context.workspace, context.user, "other")
    assert gazetteers.update_gazetteer(context, "places", add=["ดอยเมฆ", "น่าน", " "], remove=["ระนอง"]) == (2, 1)
    assert {"ดอยเมฆ", "น่าน", "ระนอง"} & gazetteers.load_gazetteers(context)["places"] == {"ดอยเมฆ", "น่าน"}
    assert {"ดอยเมฆ", "น่าน", "ระนอง"} & gazetteers.load_gazetteers(other)["places"] == {"น่าน", "ระนอง"}
    assert gazetteers.load_added_entries(context) == {"places": {"ดอยเมฆ", "น่าน"}}


def test_spelling_variant_is_same_entry(context):
    assert gazetteers.update_gazetteer(context, "places", add=["ล\u0e4d\u0e32ปาง"]) == (1, 0)
    assert gazetteers.load_added_entries(context) == {"places": {"ลำปาง"}}
    assert gazetteers.update_gazetteer(context, "places", add=["ล\u0e4d\u0e32ปาง", "ลำปาง"]) == (0, 0)


def test_importing_an_export_changes_nothing(context):
    assert import_file(context, "places", "a.txt", gazetteers.export_gazetteer(context, "places")) == (0, 0)


def test_undo_of_added_seed_entry_keeps_it_as_seed(context):
    gazetteers.update_gazetteer(context, "places", add=["น่าน"])
    gazetteers.update_gazetteer(context, "places", remove=["น่าน"])
    assert gazetteers.load_edited_entries(context) == ({}, {"places": {"น่าน"}})
    for edit_id, expected in zip(list_edit_ids(context, "places"), [{"places": {"น่าน"}}, {}], strict=True):
        gazetteers.undo_edit(context, "places", edit_id)
        assert gazetteers.load_edited_entries(context) == (expected, {})


def test_release_keeps_lists_as_of_its_creation(context, add_sentences):
    add_sentences(*make_news(1))
    gazetteers.update_gazetteer(context, "titles", add=["พ่อหลวง"])
    releases.create_release(context, "v1")
    gazetteers.update_gazetteer(context, "titles", remove=["พ่อหลวง", "นาย"])
    assert {"พ่อหลวง", "นาย"} <= gazetteers.load_gazetteers(context, "v1")["titles"]


def import_file(context, kind, name, data, **options):
    table = gazetteer_files.read_entry_table(name, data)
    return gazetteers.apply_edit(
        context, gazetteers.preview_import(context, kind, table, table.detect_layout(), **options)
    )


def build_workbook(*rows):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", "ดอยเมฆ\r\n\r\n บ้านฝน พรำ \r\n".encode("cp874")),
        ("a.txt", "ดอยเมฆ\rบ้านฝน พรำ".encode("utf-16")),
        ("a.txt", "ชื่อ\tจำนวน\r\nดอยเมฆ\t1\r\nบ้านฝน พรำ\t2\r\n".encode("utf-16")),
        ("a.csv", '"ดอยเมฆ",1\r\nบ้านฝน พรำ,2\r\n'.encode("utf-8-sig")),
        ("a.csv", "Name\nดอยเมฆ\nบ้านฝน พรำ\n".encode()),
        ("a.csv", "ดอยเมฆ,จังหวัด\nบ้านฝน พรำ,จังหวัด\n".encode()),
        ("a.csv", "บัญชีปี 2569\nชื่อ\nดอยเมฆ\nบ้านฝน พรำ\n".encode()),
        ("a.csv", "Name,\nดอยเมฆ,\nบ้านฝน พรำ,ตรวจอีกครั้ง\n".encode()),
        ("a.csv", "hill,region\nดอยเมฆ,เหนือ\nบ้านฝน พรำ,ใต้\n".encode()),
        ("a.CSV", 'sep=;\nยอดดอย;ความสูง\nดอยเมฆ;1,5\n"บ้านฝน\nพรำ";2\n'.encode("cp874")),
        ("a.csv", "ลำดับ,คำนำหน้า,ชื่อ,นามสกุล\n1,นาย,ดอยเมฆ,\n2,นาง,บ้านฝน,พรำ\n".encode()),
        ("a.xlsx", build_workbook(["บัญชีปี 2569"], [], ["ที่", "ชื่อสถานที่"], [1, "ดอยเมฆ"], [2, "บ้านฝน พรำ"])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_import_reads_entries_without_header_and_export_writes_utf8(context, name, data):
    import_file(context, "abbreviations", name, data, replace=True)
    assert gazetteers.export_gazetteer(context, "abbreviations") == "ดอยเมฆ\nบ้านฝน พรำ\n".encode("utf-8-sig")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b" \n", "holds no names"),
        ("a.csv", b"", "holds no names"),
        ("a.csv", b"name,type\n", "holds no names"),
        ("a.txt", b"ok\n" + b"x" * 201, "Line 2 is longer"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as one of those"),
        ("a.xlsx", b"not a workbook", "damaged"),
    ],
)
def test_invalid_file_changes_nothing(context, name, data, cause):
    with pytest.raises(InvalidError, match=cause):
        import_file(context, "titles", name, data, replace=True)
    assert gazetteers.load_edited_entries(context) == ({}, {})


def list_edit_ids(context, kind):
    return [logged.id for logged, _ in gazetteers.list_edit_history(context, kind)]


def test_undo_restores_entries_and_their_source_and_is_idempotent(context):
    gazetteers.update_gazetteer(context, "titles", add=["พ่อหลวง"], remove=["นาย"])
    before = gazetteers.load_edited_entries(context)
    assert before == ({"titles": {"พ่อหลวง"}}, {"titles": {"นาย"}})
    added_count, removed_count = import_file(context, "titles", "a.txt", "นาย\nเจ้าสัว".encode(), replace=True)
    latest_id, first_id = list_edit_ids(context, "titles")
    with pytest.raises(ConflictError, match="Undo that change first"):
        gazetteers.undo_edit(context, "titles", first_id)
    assert gazetteers.undo_edit(context, "titles", latest_id) == (removed_count, added_count)
    assert gazetteers.undo_edit(context, "titles", latest_id) == (0, 0)
    assert gazetteers.load_edited_entries(context) == before
    gazetteers.update_gazetteer(context, "titles", add=["แม่หลวง"])
    gazetteers.undo_edit(context, "titles", first_id)
    assert gazetteers.load_edited_entries(context) == ({"titles": {"แม่หลวง"}}, {})


def test_import_page_applies_only_the_previewed_edit(context, client):
    def read_form(page):
        fields = dict(re.findall(r'name="(file_name|content|first_row|digest)" value="([^"]*)"', page))
        return fields | {"columns": 0, "replace": 1}

    url = "/projects/default/gazetteers/{}?kind=titles".format
    upload = {"file": (BytesIO("name\nเจ้าสัว".encode()), "a.csv"), "replace": 1}
    form = read_form(client.post(url("preview"), data=upload).text)
    assert gazetteers.load_edited_entries(context) == ({}, {})
    gazetteers.update_gazetteer(context, "titles", add=["พ่อหลวง"])
    page = client.post(url("import"), data=form).text
    assert "nothing was imported" in page
    assert client.post(url("import"), data=read_form(page)).status_code == 302
    assert gazetteers.load_gazetteers(context)["titles"] == {"เจ้าสัว"}


def test_restore_adds_seed_entries_and_keeps_added_ones(context):
    gazetteers.update_gazetteer(context, "titles", add=["พ่อหลวง"], remove=["นาย"])
    assert gazetteers.restore_seed_entries(context, "titles") == 1
    assert {"พ่อหลวง", "นาย"} <= gazetteers.load_gazetteers(context)["titles"]
    assert gazetteers.load_edited_entries(context) == ({"titles": {"พ่อหลวง"}}, {})
