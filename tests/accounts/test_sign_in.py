"""Invitations, passwords, rate limits, and tokens."""

from datetime import timedelta
from urllib.parse import urlencode, urlsplit

import lxml.html
import pytest
import sqlalchemy as sa

from webapp.db.tables.people import invitations, sessions, tokens, users
from webapp.domain.clock import utc_now
from webapp.domain.states import Role
from webapp.errors import ConflictError, ForbiddenError
from webapp.services.accounts import accounts, passwords
from webapp.services.projects import projects, team
from webapp.services.projects.context import list_project_contexts, open_project
from webapp.web.security import authentication

PASSWORD = "น้ำพริกปลาทู 2 ถ้วย"


class Browser:
    """Keeps cookies, and sends each form with the token of the page that it came from."""

    def __init__(self, app, address="192.0.2.1"):
        self.client = app.test_client()
        self.client.environ_base["REMOTE_ADDR"] = address

    def submit(self, url, **fields):
        page = lxml.html.fromstring(self.client.get("/sign-in", follow_redirects=True).text)
        (token,) = page.xpath("//meta[@name='csrf-token']/@content")
        return self.client.post(url, data=fields | {"csrf_token": token})

    def sign_in(self, name, password=PASSWORD):
        return self.submit("/sign-in", name=name, password=password).status_code

    @property
    def is_signed_in(self):
        return self.client.get("/account").status_code == 200


def get_copyable_text(response):
    (text,) = lxml.html.fromstring(response.text).xpath("//@data-copy")
    return text


@pytest.fixture
def registered_user(context):
    _, key = team.add_member(context, "ฝน", Role.ANNOTATOR)
    return passwords.accept_invitation(context.workspace, key, PASSWORD)


@pytest.fixture
def fast_password_hash(monkeypatch):
    """The real hash is slow on purpose, and these tests guess many times."""
    from werkzeug import security

    real = security.generate_password_hash
    monkeypatch.setattr(security, "generate_password_hash", lambda password, _: real(password, "pbkdf2:sha256:1"))


def test_invitation_survives_preview_and_invalid_password_and_is_single_use(app, client, context):
    link = urlsplit(
        get_copyable_text(
            client.post("/projects/default/people", data={"name": "ฝน", "role": "reviewer"}, follow_redirects=True)
        )
    )
    url, browser, second_browser = f"{link.path}?{link.query}", Browser(app), Browser(app)
    assert "Welcome, ฝน" in app.test_client().get(url).text
    assert browser.submit(url, password=PASSWORD, again=PASSWORD + "ย").status_code == 422
    assert browser.submit(url, password="short", again="short").status_code == 422
    assert browser.submit(url, password=PASSWORD, again=PASSWORD).location == "/projects/default/"
    assert second_browser.submit(url, password="another password", again="another password").location == "/sign-in"
    assert (browser.client.get("/projects/default/agreement").status_code, second_browser.is_signed_in) == (200, False)
    with context.read() as connection:
        stored = connection.scalar(sa.select(users.c.password_hash).filter_by(name="ฝน"))
    assert stored.startswith("scrypt:") and PASSWORD not in stored


def test_invitation_is_invalid_once_expired_or_replaced(app, context):
    user, replaced = team.add_member(context, "ฝน", Role.ANNOTATOR)
    key, anonymous_client = passwords.reissue_invitation(context.workspace, context.user, user), app.test_client()
    assert [anonymous_client.get(f"/join?key={candidate}").status_code for candidate in (replaced, key)] == [302, 200]
    with context.write() as connection:
        connection.execute(invitations.update().values(created_at=utc_now() - timedelta(days=7, minutes=1)))
    assert anonymous_client.get(f"/join?key={key}").status_code == 302


def test_reopening_sign_in_link_keeps_csrf_token_valid(app, context):
    client, link = app.test_client(), f"/sign-in?key={authentication.create_sign_in_key(app, context.user)}"
    assert "out of date" in client.get(link[:-2]).text
    (token,) = lxml.html.fromstring(client.get(link, follow_redirects=True).text).xpath(
        "//input[@name='csrf_token']/@value"
    )[:1]
    client.get(link)
    assert client.post("/api/projects/default/next", headers={"X-CSRFToken": token}).status_code == 204


def test_project_owner_cannot_reissue_invitation_of_registered_user(
    fast_password_hash, registered_user, add_member, make_client
):
    assert (
        make_client(add_member("เมฆ", "owner")).post(f"/projects/default/people/{registered_user.id}/link").status_code
        == 403
    )


def test_password_matches_decomposed_sara_am(fast_password_hash, app, registered_user):
    assert Browser(app).sign_in(" ฝน ", PASSWORD.replace("ำ", "\u0e4d\u0e32")) == 302


def test_rate_limit_blocks_address_after_five_attempts(fast_password_hash, app, registered_user):
    guesser = Browser(app)
    assert [guesser.sign_in("ฝน", f"guess {n}") for n in range(6)] == [401] * 5 + [429]
    assert (guesser.sign_in("ฝน"), guesser.is_signed_in) == (429, False)
    assert Browser(app, "192.0.2.2").sign_in("ฝน") == 302


def test_rate_limits_apply_per_account_and_per_address(fast_password_hash, app, registered_user):
    assert [Browser(app, f"192.0.2.{n}").sign_in("ฝน", "guess") for n in range(31)] == [401] * 30 + [429]
    guesser = Browser(app, "198.51.100.1")
    assert [guesser.sign_in(f"nobody {n}") for n in range(61)] == [401] * 60 + [429]


def test_password_change_requires_current_password_and_ends_other_sessions(fast_password_hash, app, registered_user):
    current_browser, other_browser, new = (
        Browser(app),
        Browser(app),
        {"password": "ข้าวเหนียวมะม่วง", "again": "ข้าวเหนียวมะม่วง"},
    )
    assert [browser.sign_in("ฝน") for browser in (current_browser, other_browser)] == [302, 302]
    current_browser.submit("/account/password", current="wrong", **new)
    assert other_browser.is_signed_in
    current_browser.submit("/account/password", current=PASSWORD, **new)
    assert (current_browser.is_signed_in, other_browser.is_signed_in) == (True, False)
    assert [other_browser.sign_in("ฝน", password) for password in (PASSWORD, new["password"])] == [401, 302]
    current_browser.submit("/sign-out")
    assert (current_browser.is_signed_in, other_browser.is_signed_in) == (False, True)


def test_token_is_shown_once_and_valid_until_its_user_revokes_it(
    fast_password_hash, app, context, registered_user, client
):
    browser = Browser(app)
    browser.sign_in("ฝน")
    token = get_copyable_text(browser.client.get(browser.submit("/account/tokens", label="laptop").location))

    def search():
        headers = {"Authorization": f"Bearer {token}"}
        return app.test_client().get("/api/projects/default/search?q=a", headers=headers).status_code

    (api_token,) = accounts.list_tokens(context.workspace, registered_user)
    with context.read() as connection:
        assert token not in str(connection.execute(sa.select(tokens)).all()) + browser.client.get("/account").text
    assert (client.post(f"/account/tokens/{api_token.id}/revoke").status_code, search()) == (404, 200)
    assert (browser.submit(f"/account/tokens/{api_token.id}/revoke").status_code, search()) == (302, 401)


def test_user_command_invites_and_closes_account(app, run_naam, workspace):
    link = run_naam("user", "add", "ฝน", "--role", "reviewer", "--url", "https://naam.test").stdout.strip()
    browser = Browser(app)
    browser.submit(link.removeprefix("https://naam.test"), password=PASSWORD, again=PASSWORD)
    assert browser.client.get("/projects/default/adjudication").status_code == 200
    run_naam("user", "remove", "ฝน")
    assert (browser.is_signed_in, browser.sign_in("ฝน")) == (False, 401)


def copy_cookies(app, browser):
    name, duplicate = app.config["SESSION_COOKIE_NAME"], Browser(app)
    duplicate.client.set_cookie(name, browser.client.get_cookie(name).value)
    return duplicate


def is_link_valid(app, key):
    return app.test_client().get(f"/join?key={key}").status_code == 200


def test_sign_out_ends_copies_of_the_cookie_and_keeps_other_sessions(fast_password_hash, app, registered_user):
    laptop, phone = Browser(app), Browser(app)
    assert [browser.sign_in("ฝน") for browser in (laptop, phone)] == [302, 302]
    duplicate = copy_cookies(app, laptop)
    assert duplicate.is_signed_in
    laptop.submit("/sign-out")
    assert [browser.is_signed_in for browser in (laptop, duplicate, phone)] == [False, False, True]
    assert duplicate.client.get("/api/projects/default/search?q=a").status_code == 401


def test_signing_in_again_ends_the_replaced_session(fast_password_hash, app, registered_user):
    browser = Browser(app)
    browser.sign_in("ฝน")
    duplicate = copy_cookies(app, browser)
    browser.sign_in("ฝน")
    assert (browser.is_signed_in, duplicate.is_signed_in) == (True, False)


def test_session_lookup_is_one_query_and_expires(fast_password_hash, app, context, registered_user):
    browser, statements = Browser(app), []
    browser.sign_in("ฝน")
    sa.event.listen(
        context.workspace.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    assert browser.client.get("/sign-in").location == "/"
    assert sum(statement.startswith("SELECT") for statement in statements) == 1
    with context.write() as connection:
        connection.execute(sessions.update().values(created_at=utc_now() - timedelta(days=91)))
    assert not browser.is_signed_in


def test_sign_in_returns_to_the_requested_page(fast_password_hash, app, registered_user):
    browser, url = Browser(app), "/projects/default/concordance?q=%E0%B8%99&sort=left"
    page = browser.client.get(url, follow_redirects=True).text
    assert "naam user link owner" in page
    (action,) = lxml.html.fromstring(page).xpath("//main//form/@action")
    assert browser.submit(action, name="ฝน", password=PASSWORD).location == url


@pytest.mark.parametrize("target", ["https://other.test/", "//other.test", "/\\other.test", "/\t/other.test"])
def test_sign_in_ignores_a_next_url_on_another_host(fast_password_hash, app, registered_user, target):
    response = Browser(app).submit(f"/sign-in?{urlencode({'next': target})}", name="ฝน", password=PASSWORD)
    assert response.location == "/projects/default/"


def test_reload_after_a_new_link_keeps_the_link_valid(app, client, context):
    user, _ = team.add_member(context, "ฝน", Role.ANNOTATOR)
    location = client.post(f"/projects/default/people/{user.id}/link").location
    key = get_copyable_text(client.get(location)).partition("key=")[2]
    reloaded = client.get(f"{location}?lang=th")
    assert (reloaded.status_code, key in reloaded.text, is_link_valid(app, key)) == (200, False, True)


def test_inviting_an_existing_name_needs_confirmation(fast_password_hash, client, context, run_naam):
    other = projects.create_project(context.workspace, context.user, "other")
    bua = passwords.accept_invitation(context.workspace, team.add_member(other, "Bua", Role.ANNOTATOR)[1], PASSWORD)

    def get_project_names():
        return [project_context.project.name for project_context in list_project_contexts(context.workspace, bua)]

    page = client.post("/projects/default/people", data={"name": "bua", "role": "reviewer"}, follow_redirects=True).text
    assert "There is already an account Bua" in page
    assert "Pass --existing" in run_naam("user", "add", "bua", check=False, input="").stderr
    assert get_project_names() == ["other"]
    (form,) = lxml.html.fromstring(page).xpath("//form[.//input[@name='existing']]")
    client.post(form.action, data=dict(form.fields))
    assert open_project(context.workspace, bua, "default").role == "reviewer"
    projects.create_project(context.workspace, context.user, "third")
    run_naam("user", "add", "bua", "--existing", "--project", "third")
    assert get_project_names() == ["default", "other", "third"]


def test_link_never_grants_a_project_that_its_inviter_does_not_own(app, context, add_member):
    inviter, other = add_member("เมฆ", "owner"), projects.create_project(context.workspace, context.user, "other")
    user, old_key = team.add_member(inviter, "บัว", Role.ANNOTATOR)
    _, new_key = team.add_member(other, "บัว", Role.OWNER, existing=True)
    assert (is_link_valid(app, old_key), is_link_valid(app, new_key)) == (False, True)
    with pytest.raises(ForbiddenError):
        passwords.reissue_invitation(context.workspace, inviter.user, user)


def test_project_owner_cannot_add_another_owners_pending_invitee(app, context, add_member):
    inviter, other = add_member("เมฆ", "owner"), projects.create_project(context.workspace, context.user, "other")
    other_owner = open_project(context.workspace, team.add_member(other, "ดาว", Role.OWNER)[0], "other")
    user, key = team.add_member(inviter, "บัว", Role.ANNOTATOR)
    with pytest.raises(ConflictError, match="no password yet"):
        team.add_member(other_owner, "บัว", Role.REVIEWER, existing=True)
    assert (len(list_project_contexts(context.workspace, user)), is_link_valid(app, key)) == (1, True)


def test_link_is_invalid_once_its_inviter_is_demoted(app, context, add_member):
    inviter = add_member("เมฆ", "owner")
    _, key = team.add_member(inviter, "บัว", Role.OWNER)
    team.change_role(context, inviter.user.id, Role.ANNOTATOR)
    assert not is_link_valid(app, key)


def test_removed_invitees_link_stays_invalid_when_they_are_added_again(app, add_member):
    inviter = add_member("เมฆ", "owner")
    user, old_key = team.add_member(inviter, "บัว", Role.ANNOTATOR)
    team.remove_member(inviter, user.id)
    assert not is_link_valid(app, old_key)
    _, new_key = team.add_member(inviter, "บัว", Role.ANNOTATOR, existing=True)
    assert (is_link_valid(app, old_key), is_link_valid(app, new_key)) == (False, True)
