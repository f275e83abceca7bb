from dataclasses import asdict

import pytest

from webapp.errors import InvalidError
from webapp.text.boilerplate_rules import BoilerplateRule


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        ("sky:is:x", "'sky' is not one of line, prefix"),
        ("line:resembles:x", "'resembles' is not one of is, starts"),
        ("prefix:contains:x", "cannot be found by 'contains'"),
        ("line:is: \u200b", "is empty"),
        ("line:is:" + "ก" * 2001, "has 2001 characters"),
        ("line:regex:[", r"“\[” is not a regular expression"),
        ("line:regex:(a{999}){999}", r"“\(a\{999\}\)\{999\}” is too long or too complex"),
    ],
    ids=["target", "match", "prefix", "empty", "long", "syntax", "expansion"],
)
def test_parse_rejects_invalid_rule_and_quotes_the_value(specification, message):
    with pytest.raises(InvalidError, match=message):
        BoilerplateRule.parse(specification)


def test_regex_prefix_matches_only_at_start_of_line():
    rule = BoilerplateRule.parse(r"prefix:regex:ข่าว \d+:")
    assert rule.get_prefix_length("ข่าว 12: ฝนตก") == 8
    assert rule.get_prefix_length("อ่าน ข่าว 12: ฝนตก") == 0


def test_rule_field_names_are_stable():
    assert asdict(BoilerplateRule.parse("line:is:พิมพ์")) == {"target": "line", "match": "is", "pattern": "พิมพ์"}
