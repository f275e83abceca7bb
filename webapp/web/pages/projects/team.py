"""A project's members: their progress, roles and invitations."""

from urllib.parse import urlsplit

from flask import Blueprint, flash, redirect, render_template, session, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.states import ROLES, Role
from webapp.domain.users import User
from webapp.services.accounts import passwords
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import annotator_stats
from webapp.services.workspace import server_address
from webapp.web.common import forms
from webapp.web.security import middleware
from webapp.web.security.access import requires_access
from webapp.web.server import network_sharing

blueprint = Blueprint("team", __name__, url_prefix="/projects/<project>/people")
# Keys of the session. Each value crosses one redirect, so that a reload does not repeat the POST.
_INVITATION, _CONFIRMATION = "invitation", "member_confirmation"


class RoleForm(BaseModel):
    role: Role


class MemberForm(RoleForm):
    name: str = ""
    existing: bool = False


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext) -> str:
    return render_template(
        "accounts/members.html",
        stats_by_user=annotator_stats.get_annotator_stats(context),
        roles=ROLES,
        recent_days=annotator_stats.RECENT_DAYS,
        invitation=session.pop(_INVITATION, None),
        confirmation=session.pop(_CONFIRMATION, None),
        days=passwords.INVITATION_DAYS,
    )


def _queue_invitation_notice(user: User, key: str) -> None:
    """Have the next page show the link, once. The database stores only the digest of `key`."""
    url = network_sharing.get_external_url()
    is_local = urlsplit(url).hostname in (*middleware.LOOPBACK_HOSTS, "::1")
    session[_INVITATION] = {
        "name": user.name,
        "link": server_address.build_invitation_url(url, key),
        "is_local": is_local,
    }


@blueprint.post("")
@requires_access(Role.OWNER)
def add_member(context: ProjectContext) -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(MemberForm)
        try:
            user, key = team.add_member(context, form.name, form.role, existing=form.existing)
        except team.ExistingAccountError as error:
            session[_CONFIRMATION] = {"name": error.values["name"], "role": form.role.value}
            return redirect(url_for(".show_page"))
        if key:
            _queue_invitation_notice(user, key)
        else:
            flash(_("%(name)s already had an account, and is now in this project.", name=user.name), "success")
    return redirect(url_for(".show_page"))


@blueprint.post("/<int:user_id>/link")
@requires_access(Role.OWNER)
def reissue_invitation(context: ProjectContext, user_id: int) -> ResponseReturnValue:
    _queue_invitation_notice(*team.reissue_invitation(context, user_id))
    return redirect(url_for(".show_page"))


@blueprint.post("/<int:user_id>/role")
@requires_access(Role.OWNER)
def change_role(context: ProjectContext, user_id: int) -> ResponseReturnValue:
    with forms.flash_errors():
        team.change_role(context, user_id, forms.parse_form(RoleForm).role)
        flash(_("The role is changed."), "success")
    return redirect(url_for(".show_page"))


@blueprint.post("/<int:user_id>/remove")
@requires_access(Role.OWNER)
def remove_member(context: ProjectContext, user_id: int) -> ResponseReturnValue:
    with forms.flash_errors():
        name = team.remove_member(context, user_id).name
        flash(_("%(name)s is no longer in this project. Their work stays, under their name.", name=name), "success")
    return redirect(url_for(".show_page"))
