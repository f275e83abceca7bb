"""Criteria that select sentences, in a project or in a release."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from webapp.domain.states import SentenceStatus


@dataclass(frozen=True, slots=True)
class SentenceFilter:
    """An empty criterion matches every sentence."""

    statuses: tuple[SentenceStatus, ...] = (SentenceStatus.DONE,)
    types: tuple[str, ...] = ()  # the sentence has a mention of one of these entity types
    documents: tuple[str, ...] = ()
    annotator: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)
    flagged: bool = False
    sampled: bool = False
    release: str = ""  # only `services.corpus.corpus` reads a release; SQL conditions ignore it
    split: str = ""  # of the release
    # A release is redacted unless an owner sets these. The live corpus is never redacted.
    include_notes: bool = False
    include_annotator_names: bool = False


DONE_SENTENCES = SentenceFilter()
ALL_SENTENCES = SentenceFilter(statuses=())
NOT_EXCLUDED = SentenceFilter((SentenceStatus.TODO, SentenceStatus.PARTIAL, SentenceStatus.DONE))
