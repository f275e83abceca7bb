"""The bundled guidelines, and a project's versions of them."""

import re

import pytest

from webapp import resources
from webapp.db.queries.projects import increment_guideline_version
from webapp.db.tables import team as tables
from webapp.errors import ConflictError
from webapp.services.projects import guidelines

PAGE = "/projects/default/guidelines"


def test_bundled_guidelines_have_section_for_each_type(context):
    sections = guidelines.get_type_guidelines(context)
    assert list(sections) == ["P", "O", "L", "LO", "OL"]
    assert sections["LO"].startswith("A place name that stands for")


def test_thai_guidelines_match_english_examples_and_can_be_edited(context):
    english, thai = (guidelines.get_guidelines_text(context, 0, language) for language in ("en", "th"))
    find_examples_and_numbers = re.compile(r"\[[^][]+\][A-Z]+|\d+").findall
    assert (find_examples_and_numbers(thai), list(guidelines.get_type_guidelines(context, "th"))) == (
        find_examples_and_numbers(english),
        ["P", "O", "L", "LO", "OL"],
    )
    guidelines.save_guidelines(context, thai + "กฎใหม่", "", 0, "th")
    assert guidelines.diff_guidelines(context.reload(), 1, "th") == [(True, "กฎใหม่")]


def get_texts_by_language(context, version=None):
    return [guidelines.get_guidelines_text(context.reload(), version, language) for language in ("en", "th")]


def test_editing_one_language_keeps_the_other(context, client):
    english, thai = get_texts_by_language(context)
    assert guidelines.get_published_text(context) == english
    client.post(f"{PAGE}/edit?lang=th", data={"text": "# ไทย", "version": 0})
    assert get_texts_by_language(context) == [english, "# ไทย\n"]
    assert guidelines.get_published_text(context.reload()) == "# ไทย\n"
    assert "Version 1 changed only the Thai text." in client.get(f"{PAGE}?lang=en").text
    # The form names its language, as another tab may have switched the interface.
    client.post(f"{PAGE}/edit?lang=th", data={"text": "# English", "version": 1, "language": "en"})
    assert get_texts_by_language(context) == ["# English\n", "# ไทย\n"]
    assert "changed only" not in client.get(f"{PAGE}?lang=en").text
    assert get_texts_by_language(context, 0) == [english, thai]
    assert guidelines.get_published_text(context.reload()) == "# English\n\n---\n\n# ไทย\n"


def test_version_stored_without_translations_is_shown_in_every_language(context):
    with context.write() as connection:
        rows = [{"project_id": context.project.id, "version": number, "text": f"กฎ {number}\n"} for number in (0, 1)]
        connection.execute(tables.guidelines.insert(), rows)
        increment_guideline_version(connection, context.project.id, 0)
    assert get_texts_by_language(context) == ["กฎ 1\n", "กฎ 1\n"]
    assert guidelines.get_published_text(context.reload()) == "กฎ 1\n"
    guidelines.save_guidelines(context, "Rule 1", "", 1, "en")
    assert get_texts_by_language(context) == ["Rule 1\n", "กฎ 1\n"]


def test_save_guidelines_keeps_versions_and_rejects_stale_base(context):
    assert guidelines.save_guidelines(context, "## LO: ทีม\r\nใช้กับ **ทีม**\r\nกีฬา\r\n\r\n- `น่าน`ชนะ\r\n", "teams", 0) == 1
    with pytest.raises(ConflictError):
        guidelines.save_guidelines(context, "อื่น", "", 0)
    context = context.reload()
    assert guidelines.save_guidelines(context, guidelines.get_guidelines_text(context), "nothing", 1) == 1
    assert guidelines.get_type_guidelines(context) == {"LO": "ใช้กับ ทีม กีฬา\n• น่านชนะ"}
    assert guidelines.save_guidelines(context, guidelines.get_guidelines_text(context).replace("ชนะ", "แพ้"), "", 1) == 2
    assert guidelines.diff_guidelines(context, 2) == [(False, "- `น่าน`ชนะ"), (True, "- `น่าน`แพ้")]
    assert guidelines.get_guidelines_text(context, 0) == resources.GUIDELINES.read_text(encoding="utf-8")
    assert [(version.number, version.author) for version in guidelines.list_guideline_versions(context)] == [
        (2, "owner"),
        (1, "owner"),
        (0, None),
    ]


def test_render_markdown_escapes_html_and_drops_unsafe_links():
    rendered = guidelines.render_markdown(
        "<persName>มะลิ</persName> [a](javascript:alert(1)) ![b](/b.png)\n\n|x|\n|-:|\n|1|"
    )
    assert "&lt;persName&gt;มะลิ" in rendered and "<td>1</td>" in rendered
    assert not any(markup in rendered for markup in ("<persName", 'href="javascript', "<img", "style="))
