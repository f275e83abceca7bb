"""The revision history page of a sentence."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from pydantic import BaseModel

from webapp.domain.states import Role
from webapp.services.projects.context import ProjectContext
from webapp.services.review import revision_history
from webapp.web.common import forms
from webapp.web.security.access import requires_access

blueprint = Blueprint("history", __name__, url_prefix="/projects/<project>/sentences/<int:sentence_id>/history")


class RestoreForm(BaseModel):
    version: forms.OptionalId = None
    based_on: forms.OptionalId = None


@blueprint.get("")
@requires_access(Role.ANNOTATOR)
def show_page(context: ProjectContext, sentence_id: int) -> ResponseReturnValue:
    if (successor_id := revision_history.find_successor(context, sentence_id).id) != sentence_id:
        return redirect(url_for(".show_page", sentence_id=successor_id))
    return render_template("review/history.html", history=revision_history.get_sentence_history(context, sentence_id))


@blueprint.post("/<int:revision_id>")
@requires_access(Role.ANNOTATOR)
def restore_revision(context: ProjectContext, sentence_id: int, revision_id: int) -> ResponseReturnValue:
    form = forms.parse_form(RestoreForm)
    with forms.flash_errors():
        if revision_history.restore_revision(context, sentence_id, revision_id, form.version or 0, form.based_on or 0):
            flash(_("Restored, as a new revision."), "success")
        else:
            flash(_("Saved as your own version. It counts once a second annotator or a reviewer agrees."), "warning")
    return redirect(url_for(".show_page", sentence_id=sentence_id))
