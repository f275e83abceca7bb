"""Forms respond while the page's modules are still loading, and are submitted once."""

import pytest
from playwright.sync_api import expect

from webapp.services.accounts import accounts


@pytest.fixture
def loading_page(page):
    """Return a page whose request for its main module stays pending."""
    page.route("**/static/js/common/main.js*", lambda route: None)
    return page


def test_choice_is_submitted_before_modules_load(loading_page, add_sentences):
    add_sentences("มะลิไปน่าน")
    loading_page.goto("/projects/default/export", wait_until="commit")
    loading_page.locator("select[name=format]").select_option("conll")
    expect(loading_page.get_by_label("Tag scheme")).to_be_visible()


def test_confirmation_is_requested_before_modules_load(loading_page, context):
    accounts.create_token(context.workspace, context.user)
    loading_page.goto("/account", wait_until="commit")
    loading_page.once("dialog", lambda dialog: dialog.dismiss())
    with loading_page.expect_event("dialog") as dialog:
        loading_page.get_by_role("button", name="Revoke").click()
    assert "Revoke it?" in dialog.value.message


def test_post_form_is_submitted_once(page):
    page.goto("/account")
    prevented_flags = page.get_by_role("button", name="Make a token").evaluate("""({form}) => {
        const flags = [];
        addEventListener("submit", event => flags.push(event.defaultPrevented));
        form.noValidate = true;
        form.requestSubmit();
        form.requestSubmit();
        return flags;
    }""")
    assert prevented_flags == [False, True]
