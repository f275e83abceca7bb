"""Schemas that several API endpoints share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from webapp.domain.jobs import Job
from webapp.domain.limits import MAX_ID
from webapp.domain.sentences import AdjacentSentence
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import SentenceStatus
from webapp.services.annotation.sentence_views import SentenceView
from webapp.web.common.error_handlers import translate_error

NonNegativeInt = Annotated[int, Field(strict=True, ge=0, le=MAX_ID)]
ShortText = Annotated[str, Field(max_length=200)]
LongText = Annotated[str, Field(max_length=20_000)]
OffsetPair = tuple[NonNegativeInt, NonNegativeInt]


class RequestModel(BaseModel):
    """The base of every JSON request body and of its parts. An unknown key is an error, so no input is ignored."""

    model_config = ConfigDict(extra="forbid")


class SpanJson(RequestModel):
    """An entity mention. Offsets are code points from the start of the sentence, half-open."""

    start: NonNegativeInt
    end: NonNegativeInt
    type: ShortText
    note: LongText = ""
    canonical: LongText = ""
    uncertain: bool = False
    mixed: bool = False
    metonymy: ShortText = ""

    def to_span(self) -> Span:
        return Span(**{name: getattr(self, name) for name in Span._fields})


class SuggestionJson(RequestModel):
    start: NonNegativeInt
    end: NonNegativeInt
    type: ShortText
    confidence: float = Field(ge=0, le=1)

    def to_suggestion(self) -> Suggestion:
        return Suggestion(**vars(self))


class SentenceJson(BaseModel):
    id: int
    version: int = Field(description="The version of your own annotation; 0 before your first save.")
    based_on: int = Field(description="The revision shown, or 0. Send it back with a save.")
    text: str
    status: SentenceStatus
    words: list[OffsetPair]
    clusters: list[int] = Field(description="Every offset at which a boundary may go.")
    spans: list[SpanJson]
    suggestions: list[SuggestionJson]
    abbreviations: list[OffsetPair]
    hints: list[OffsetPair] = Field(description="Unknown strings that no span covers.")
    note: str
    flagged: bool
    document: str
    previous: AdjacentSentence | None
    following: AdjacentSentence | None
    repeat: bool = Field(description="The suggestions come from an identical sentence that is done.")
    unassisted: bool = Field(description="The sentence is in the fraction that is served without suggestions.")
    comment: str = Field(description="The reviewer's comment, if the sentence was returned.")
    guideline_version: int = Field(description="The latest version of the guidelines. Send it back with a save.")


def serialize_sentence(sentence: SentenceView) -> dict[str, Any]:
    """Convert `sentence` to the form of `SentenceJson`, omitting each span's empty details."""
    values = {name: getattr(sentence, name) for name in SentenceView.__slots__}
    return values | {name: [span.to_json() for span in values[name]] for name in ("spans", "suggestions")}


class JobJson(BaseModel):
    id: int
    kind: str
    state: str = Field(description="running, done, failed or cancelled")
    progress: float
    message: str
    result: dict[str, Any] | None

    @classmethod
    def from_job(cls, job: Job) -> JobJson:
        message = translate_error(job.error) if job.error else ""
        return cls(id=job.id, kind=job.kind, state=job.state, progress=job.progress, message=message, result=job.result)
