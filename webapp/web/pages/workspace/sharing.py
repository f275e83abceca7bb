"""Starting and stopping sharing on the local network."""

from typing import Annotated

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.services.projects.context import list_project_contexts
from webapp.web.common import forms
from webapp.web.security.access import get_current_user, get_workspace, requires_access
from webapp.web.server.network_sharing import DEFAULT_SHARING_PORT, get_sharing_manager, list_local_addresses

blueprint = Blueprint("sharing", __name__, url_prefix="/sharing")


class SharingForm(BaseModel):
    address: str = ""
    port: Annotated[int, forms.DEFAULT_ON_ERROR] = DEFAULT_SHARING_PORT


@blueprint.get("")
@requires_access("installation")
def show_page() -> str:
    return render_template(
        "accounts/sharing.html",
        sharing=get_sharing_manager().state,
        addresses=list_local_addresses(),
        port=DEFAULT_SHARING_PORT,
        contexts=list_project_contexts(get_workspace(), get_current_user()),
    )


@blueprint.post("/start")
@requires_access("installation")
def start_sharing() -> ResponseReturnValue:
    with forms.flash_errors():
        form = forms.parse_form(SharingForm)
        get_sharing_manager().start(form.address, form.port)
    return redirect(url_for(".show_page"))


@blueprint.post("/stop")
@requires_access("installation")
def stop_sharing() -> ResponseReturnValue:
    get_sharing_manager().stop()
    flash(_("Naam is no longer shared. Everyone's saved work is here."), "success")
    return redirect(url_for(".show_page"))
