"""Criteria that select entities for the entity list."""

from dataclasses import dataclass
from enum import StrEnum

from webapp.domain.sentence_filter import NOT_EXCLUDED, SentenceFilter


class TypeAmbiguity(StrEnum):
    """How the types of an entity's mentions must differ. The values appear in URLs."""

    ANY = ""
    SEVERAL = "several"
    CONFLICTING = "conflicting"  # several types, which metonymy does not explain


@dataclass(frozen=True, slots=True)
class EntityFilter:
    text: str = ""  # a substring of the entity's key
    type: str = ""  # at least one mention has this type
    ambiguity: TypeAmbiguity = TypeAmbiguity.ANY
    sentence_filter: SentenceFilter = NOT_EXCLUDED
