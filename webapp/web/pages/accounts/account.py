"""A user's own password, sessions and API tokens."""

from flask import Blueprint, flash, redirect, render_template, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.resource_names import validate_resource_name
from webapp.services.accounts import accounts, passwords, sessions
from webapp.web.common import forms
from webapp.web.pages.accounts.sign_in import NewPasswordForm
from webapp.web.security import authentication, rate_limits
from webapp.web.security.access import get_current_user, get_workspace, requires_access

blueprint = Blueprint("account", __name__, url_prefix="/account")
_NEW_TOKEN = "new_token"  # a key of the session


class PasswordChangeForm(NewPasswordForm):
    current: str = ""


class TokenForm(BaseModel):
    label: str = ""


@blueprint.get("")
@requires_access("user")
def show_page() -> str:
    return render_template(
        "accounts/account.html",
        has_password=passwords.has_password(get_workspace(), get_current_user()),
        min_password_length=passwords.MIN_PASSWORD_LENGTH,
        tokens=accounts.list_tokens(get_workspace(), get_current_user()),
        token=session.pop(_NEW_TOKEN, None),
    )


@blueprint.post("/password")
@requires_access("user")
def change_password() -> ResponseReturnValue:
    form = forms.parse_form(PasswordChangeForm)
    with forms.flash_errors():
        new_password = form.get_confirmed_password()
        authentication.sign_in(
            rate_limits.run_rate_limited(
                get_current_user().name,
                lambda: passwords.change_password(get_workspace(), get_current_user(), form.current, new_password),
            )
        )
        flash(_("Your password is set, and your other browsers are signed out."), "success")
    return redirect(url_for(".show_page"))


@blueprint.post("/sessions/end")
@requires_access("user")
def end_other_sessions() -> ResponseReturnValue:
    authentication.sign_in(sessions.sign_out_everywhere(get_workspace(), get_current_user()))
    flash(_("Your other browsers are signed out."), "success")
    return redirect(url_for(".show_page"))


@blueprint.post("/tokens")
@requires_access("user")
def create_token() -> ResponseReturnValue:
    # The cookie carries the token across one redirect, so that a reload does not make another.
    with forms.flash_errors():
        session[_NEW_TOKEN] = accounts.create_token(
            get_workspace(), get_current_user(), validate_resource_name(forms.parse_form(TokenForm).label)
        )
    return redirect(url_for(".show_page"))


@blueprint.post("/tokens/<int:token_id>/revoke")
@requires_access("user")
def revoke_token(token_id: int) -> ResponseReturnValue:
    accounts.revoke_token(get_workspace(), get_current_user(), token_id)
    flash(_("The token is revoked."), "success")
    return redirect(url_for(".show_page"))
