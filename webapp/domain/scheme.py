"""The annotation scheme of Tirasaroj and Aroonmanakun (2011)."""

ENTITY_TYPES = ("P", "O", "L", "LO", "OL")
# The type of a span that has boundaries but no label yet. It is valid only in unfinished sentences.
UNTYPED = "?"
METONYM_TYPES = ("LO", "OL")
METONYMY_FLIP = {"L": "LO", "LO": "L", "O": "OL", "OL": "O"}
_REFERENT_TYPES = {"P": "PER", "O": "ORG", "L": "LOC", "LO": "ORG", "OL": "LOC"}


def to_referent_type(entity_type: str) -> str:
    """Map `entity_type` to its referent's type: `PER`, `ORG` or `LOC`. Custom types are returned unchanged."""
    return _REFERENT_TYPES.get(entity_type, entity_type)
