"""Pages that grant access or publish private data, in a real browser."""

from playwright.sync_api import expect

from webapp.domain.records import Record
from webapp.services.projects import projects, team
from webapp.services.releases import releases


def test_role_changes_only_on_its_button(context, add_member, page):
    member = add_member("ฝน")
    page.goto("/projects/default/people")
    page.get_by_role("combobox", name="The role of ฝน").press("ArrowDown")
    expect(page.get_by_role("combobox", name="The role of ฝน")).to_have_value("reviewer")
    page.wait_for_load_state("networkidle")
    assert member.reload().role == "annotator"
    page.get_by_role("button", name="Change the role of ฝน").click()
    expect(page.get_by_role("status")).to_have_text("The role is changed.")
    assert member.reload().role == "reviewer"


def test_existing_account_is_added_after_confirmation(context, page):
    team.add_member(projects.create_project(context.workspace, context.user, "other"), "Bua", "annotator")
    page.goto("/projects/default/people")
    page.get_by_label("Name", exact=True).fill("bua")
    page.get_by_role("button", name="Make an invitation link").click()
    expect(page.get_by_role("alert")).to_contain_text("Is this the same person?")
    expect(page.get_by_role("row", name="Bua")).to_have_count(0)
    page.get_by_role("button", name="Yes, add Bua as Annotator").click()
    expect(page.get_by_role("row", name="Bua")).to_have_count(1)


def test_release_download_holds_notes_only_when_ticked(context, add_sentences, page):
    add_sentences(Record("มะลิไปน่าน", [], "done", note="PrivateRemark"))
    releases.create_release(context, "v1")
    page.goto("/projects/default/releases/v1")

    def download_archive():
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the archive").click()
        return download.value.path().read_bytes()

    assert b"PrivateRemark" not in download_archive()
    page.get_by_label("Include private notes").check()
    assert b"PrivateRemark" in download_archive()
