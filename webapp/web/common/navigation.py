"""The navigation menus. A user sees only the links that their role can open."""

from typing import Any, NamedTuple

from flask import g, request, url_for
from flask_babel import gettext as _
from flask_login import current_user

from webapp.domain.states import ROLES
from webapp.errors import N_
from webapp.web.security.access import get_required_access

_PROJECT_MENU = {
    "": {
        "overview.show_page": N_("Overview"),
        "editor.show_page": N_("Annotate"),
        "sentences.show_page": N_("Sentences"),
        "importing.show_page": N_("Import"),
        "exporting.show_page": N_("Export"),
    },
    N_("Models"): {
        "models.show_page": N_("Models"),
        "experiments.show_page": N_("Experiments"),
        "gazetteers.show_page": N_("Gazetteers"),
    },
    N_("Review"): {
        "concordance.show_page": N_("Concordance"),
        "names.show_page": N_("Names"),
        "mistakes.show_page": N_("Likely mistakes"),
        "metonymy.show_page": N_("Metonymy pass"),
        "statistics.show_page": N_("Statistics"),
    },
    N_("Corpus"): {
        "documents.show_page": N_("Documents"),
        "boilerplate.show_page": N_("Boilerplate"),
        "duplicates.show_page": N_("Duplicates"),
        "sampling.show_page": N_("Sample"),
        "bias.show_page": N_("Suggestion bias"),
        "releases.show_page": N_("Releases"),
    },
    N_("Team"): {
        "team.show_page": N_("People"),
        "assignment.show_page": N_("Assignment"),
        "agreement.show_page": N_("Agreement"),
        "adjudication.show_page": N_("Adjudication"),
        "approval.show_page": N_("Approval"),
        "guidelines.show_page": N_("Guidelines"),
        "settings.show_page": N_("Settings"),
    },
}
_ACCOUNT_MENU = {
    "projects.show_page": N_("Projects"),
    "account.show_page": N_("Account"),
    "sharing.show_page": N_("Share on this network"),
}
# A page with no link of its own marks the link of its parent as current.
_PARENT_BLUEPRINTS: dict[str | None, str] = {"requeue": "guidelines"}


class NavigationLink(NamedTuple):
    label: str
    url: str
    current: bool


class NavigationSection(NamedTuple):
    label: str
    links: list[NavigationLink]


def _can_access(endpoint: str) -> bool:
    access = get_required_access(endpoint)
    return bool(g.context.has_role(access) if access in ROLES else access != "installation" or current_user.is_owner)


def _build_links(labels: dict[str, str]) -> list[NavigationLink]:
    blueprint = _PARENT_BLUEPRINTS.get(request.blueprint, request.blueprint)
    return [
        NavigationLink(_(label), url_for(endpoint), endpoint.partition(".")[0] == blueprint)
        for endpoint, label in labels.items()
        if _can_access(endpoint)
    ]


def build_template_context() -> dict[str, Any]:
    """Return the variables that every template gets."""
    variables: dict[str, Any] = {
        "navigation": [],
        "account_links": _build_links(_ACCOUNT_MENU) if current_user.is_authenticated else [],
    }
    if "context" in g:
        sections = [
            NavigationSection(label and _(label), _build_links(labels)) for label, labels in _PROJECT_MENU.items()
        ]
        variables |= {
            "context": g.context,
            "project": g.context.project,
            "navigation": [section for section in sections if section.links],
        }
    return variables
