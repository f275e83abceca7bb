"""Enumerate the route table, so that a new route is tested without being listed."""

import re
from typing import NamedTuple
from urllib.parse import quote

from webapp.web.security.access import get_required_access

RULE_VARIABLE = re.compile(r"<(?:(\w+)(?:\((.*?)\))?:)?(\w+)>")  # <converter(arguments):name>


class Route(NamedTuple):
    endpoint: str
    method: str
    url: str
    access: str


def list_routes(app, project="default", number=1, **values):
    """Return a Route for each method of each rule. A URL variable missing from `values` is `number` or sample text."""

    def get_example(converter, choices):
        if converter == "any":
            return min(choice.strip(" \"'") for choice in choices.split(","))
        return number if converter == "int" else "น่าน"

    def format_variable(match):
        converter, choices, name = match.groups()
        return quote(str(values.get(name) or get_example(converter, choices)))

    routes, values = [], values | {"project": project}
    with app.app_context():
        for rule in app.url_map.iter_rules():
            url = RULE_VARIABLE.sub(format_variable, rule.rule)
            methods = sorted(rule.methods - {"HEAD", "OPTIONS"})
            routes += [Route(rule.endpoint, method, url, get_required_access(rule.endpoint)) for method in methods]
    return routes
