"""Other tools' labels, and the entity types that they map to."""

from unicodedata import normalize

from webapp.domain.scheme import ENTITY_TYPES, UNTYPED

DROP = ""  # a label mapped to this is left out
ABBREVIATION = "abb"  # a label mapped to this marks an abbreviation, not an entity

_ALIASES_BY_TYPE = {
    "P": "per pers person people persname personname psn",
    "O": "org organization organisation organizations orgname",
    "L": "loc location locations place placename",
    "LO": "loc_org loc-org locorg",
    "OL": "org_loc org-loc orgloc",
    UNTYPED: "ne",
    ABBREVIATION: "abb abbr",
}
_TYPE_BY_ALIAS = {alias: entity_type for entity_type, aliases in _ALIASES_BY_TYPE.items() for alias in aliases.split()}
# `B-O` beside the outside tag `O` confuses people and scripts, so tag columns spell these three out.
CONLL_LABELS = {"P": "PER", "O": "ORG", "L": "LOC", UNTYPED: "NE"}


def get_default_type(label: str) -> str:
    """Return the entity type that `label` maps to by default. An unknown label is a type of its own."""
    label = " ".join("".join(character if character.isprintable() else " " for character in label[:1000]).split())
    normalized = normalize("NFKC", label).upper()
    if normalized in ENTITY_TYPES:
        return normalized
    return _TYPE_BY_ALIAS.get(normalized.lower(), normalize("NFC", label) or UNTYPED)
