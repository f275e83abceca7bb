"""Signing in and out, and joining by invitation."""

import re

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_login import current_user
from pydantic import BaseModel

from webapp.domain.users import User
from webapp.errors import InvalidError, NotFoundError
from webapp.services.accounts import passwords
from webapp.services.accounts.accounts import OWNER_NAME
from webapp.services.projects.context import list_project_contexts
from webapp.web.common import forms
from webapp.web.common.error_handlers import translate_error
from webapp.web.security import authentication, rate_limits
from webapp.web.security.access import get_current_user, get_workspace, requires_access

blueprint = Blueprint("signin", __name__)
# A path on this host. Browsers read "//host" and "/\host" as another host, and drop tabs and newlines first.
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")


class SignInQuery(BaseModel):
    key: str = ""  # of a sign-in link or an invitation
    next: str = ""


class SignInForm(BaseModel):
    name: str = ""
    password: str = ""


class NewPasswordForm(BaseModel):
    password: str = ""
    again: str = ""

    def get_confirmed_password(self) -> str:
        if self.password != self.again:
            raise InvalidError("The two passwords differ. Type them again.")
        return self.password


def _get_next_path() -> str | None:
    """Return the `next` parameter, the page requested before sign-in, if it is a local path."""
    path = forms.parse_form(SignInQuery).next
    return path if _LOCAL_PATH.fullmatch(path) else None


@blueprint.get("/sign-in")
@requires_access("anyone")
def show_page() -> ResponseReturnValue:
    key = forms.parse_form(SignInQuery).key
    if account := authentication.verify_sign_in_key(current_app, key):
        # A restart opens this link again, and a new session would strand the save that an open editor is retrying.
        if not (current_user.is_authenticated and get_current_user() == account):
            authentication.sign_in(account)
    elif not current_user.is_authenticated:
        if key:
            flash(_("That link is out of date. Start `naam serve` again for a new one."), "error")
        return render_template("accounts/sign_in.html", owner_name=OWNER_NAME)
    return redirect(_get_next_path() or "/")


@blueprint.post("/sign-in")
@requires_access("anyone")
def sign_in_with_password() -> ResponseReturnValue:
    form = forms.parse_form(SignInForm)
    if account := rate_limits.run_rate_limited(
        form.name, lambda: passwords.authenticate_user(get_workspace(), form.name, form.password)
    ):
        return _sign_in_and_redirect(account)
    flash(_("That name and password do not match. Check which keyboard layout is on."), "error")
    return render_template("accounts/sign_in.html", owner_name=OWNER_NAME), 401


@blueprint.post("/sign-out")
@requires_access("user")
def sign_out() -> ResponseReturnValue:
    authentication.end_session()
    return redirect(url_for(".show_page"))


@blueprint.route("/join", methods=["GET", "POST"])
@requires_access("anyone")
def accept_invitation() -> ResponseReturnValue:
    """Consume the invitation on POST only, because chat programs GET a link to preview it."""
    key, status = forms.parse_form(SignInQuery).key, 200
    try:
        account = passwords.get_invited_user(get_workspace(), key)
        if request.method == "POST":
            with forms.flash_errors():
                password = forms.parse_form(NewPasswordForm).get_confirmed_password()
                return _sign_in_and_redirect(passwords.accept_invitation(get_workspace(), key, password))
            status = 422
    except NotFoundError as error:
        flash(translate_error(error), "warning")
        return redirect(url_for(".show_page"))
    contexts = list_project_contexts(get_workspace(), account)
    return render_template(
        "accounts/join.html", account=account, contexts=contexts, min_password_length=passwords.MIN_PASSWORD_LENGTH
    ), status


def _sign_in_and_redirect(account: User) -> ResponseReturnValue:
    authentication.sign_in(account)
    if next_path := _get_next_path():
        return redirect(next_path)
    contexts = list_project_contexts(get_workspace(), account)
    return redirect(url_for("overview.show_page", project=contexts[0].project.name) if len(contexts) == 1 else "/")
