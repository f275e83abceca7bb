"""The sentence record that file formats, releases and training share."""

from dataclasses import dataclass, field
from typing import NamedTuple

from webapp.domain.spans import Range, Span, Suggestion
from webapp.domain.states import SentenceStatus


@dataclass(slots=True)
class Record:
    """A sentence with its annotation layers. The field names are stored in releases.

    A document's text is the concatenation of `before + text + after` over its records.
    """

    text: str
    spans: list[Span] = field(default_factory=list)
    status: SentenceStatus = SentenceStatus.TODO
    suggestions: list[Suggestion] = field(default_factory=list)  # model predictions
    words: list[Range] | None = None  # manual or imported tokens; imported ones may omit whitespace
    parts_of_speech: list[str] | None = None  # one for each of `words`
    abbreviations: list[Range] = field(default_factory=list)
    document: str | None = None  # None where the source has no documents
    fields: dict[str, str] = field(default_factory=dict)  # the document's metadata
    before: str = ""  # leading whitespace of the document
    after: str = "\n"  # whitespace that follows the sentence
    note: str = ""
    flagged: bool = False
    annotator: str = ""
    how: str = ""  # the change kind: typed, accepted, imported, bulk, ...
    # Records with the same group are never separated by a train/test split or a cross-validation fold.
    group: str = field(default="", compare=False)


class ReleaseRecord(NamedTuple):
    record: Record
    document: str  # the name of the document or block
    start: int  # in the document
    sampled: bool
    split: str  # train, dev or test
