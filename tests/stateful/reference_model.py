"""A model of teamwork on a small corpus, written from docs/team.md. It imports nothing from `webapp`.

The corpus is a list of distinct phrases, each of which starts with a name. A sentence is a range of phrases, so that
entities, leases and decisions keep their index through splits and joins.
"""

import json
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

ROLES = {"anong": "annotator", "boon": "annotator", "chai": "annotator"}
ROLES |= {"ratri": "reviewer", "rung": "reviewer", "orn": "owner", "oat": "owner"}
USERS = list(ROLES)
ANNOTATORS = [user for user in USERS if ROLES[user] == "annotator"]
REVIEWERS = [user for user in USERS if ROLES[user] != "annotator"]
OWNERS = [user for user in USERS if ROLES[user] == "owner"]

NAMES = ["มะลิ", "น่าน", "ลมโชย"]
PREDICATES = ["มาแล้ว", "ฝนตก", "เปิดร้าน", "🐘ยิ้ม", "หนาวมาก", "ปิดแล้ว", "กินข้าว", "รถติด"]
PHRASES = [NAMES[index % len(NAMES)] + predicate for index, predicate in enumerate(PREDICATES)]
DOCUMENTS = {"ข่าว": [range(2), range(2, 3), range(3, 5)], "นิทาน": [range(5, 7), range(7, 8)]}


def join_phrases(phrases):
    return " ".join(PHRASES[index] for index in phrases)


class Annotation(NamedTuple):
    types: tuple[str, ...]  # of the name in each phrase; "" if it is not an entity
    status: str = "done"
    flagged: bool = False
    note: str = ""


class Outcome(Enum):
    ACCEPTED = auto()
    AWAITING_SECOND_ANNOTATOR = auto()
    DISPUTED = auto()


class FinishedWork(NamedTuple):
    """The entity type of one phrase, which only `author` or a reviewer may replace."""

    type: str
    author: str


@dataclass(frozen=True)
class Sentence:
    id: int
    document: str
    phrases: range
    line: str = ""  # of the JSONL export
    finished_work: dict[int, FinishedWork] = field(default_factory=dict)  # by phrase index
    held: dict[str, Annotation] = field(default_factory=dict)  # each user's version, while none is accepted
    is_disputed: bool = False
    is_returned: bool = False
    is_requeued: bool = False

    @property
    def text(self):
        return join_phrases(self.phrases)

    @property
    def exported(self):
        return self.parse_annotation(json.loads(self.line))

    def get_offset(self, phrase):
        return self.text.index(PHRASES[phrase])

    def build_spans(self, types):
        return [
            {"start": (start := self.get_offset(phrase)), "end": start + len(NAMES[phrase % len(NAMES)]), "type": type_}
            for phrase, type_ in zip(self.phrases, types, strict=True)
            if type_
        ]

    def parse_annotation(self, value):
        """Convert an exported record or an API sentence, whose spans must each cover one name."""
        type_by_start = {span["start"]: span["type"] for span in value["spans"]}
        types = tuple(type_by_start.get(self.get_offset(phrase), "") for phrase in self.phrases)
        assert value["spans"] == self.build_spans(types), "a span is not on a name"
        return Annotation(types, value["status"], value.get("flagged", False), value.get("note", ""))

    def finish(self, types, author):
        """Return the sentence after `author` has finished it with `types`, which ends any review."""
        finished_work = {phrase: FinishedWork(type_, author) for phrase, type_ in zip(self.phrases, types, strict=True)}
        return Sentence(self.id, self.document, self.phrases, self.line, finished_work)

    def release_work(self, user):
        """Return the sentence without the finished work that `user` may replace."""
        may_replace_all = user in REVIEWERS or self.is_requeued
        kept = {key: work for key, work in self.finished_work.items() if not may_replace_all and work.author != user}
        return replace(self, finished_work=kept)

    def contradicts_finished_work(self, types):
        return any(work.type != types[phrase - self.phrases.start] for phrase, work in self.finished_work.items())


@dataclass(eq=False)
class Change:
    kind: str
    user: str
    before: list[Sentence]
    id: int | None = None  # None if the change has no undo
    leased_phrase: int | None = None  # of `user`, before the change

    @property
    def phrases(self):
        return {phrase for sentence in self.before for phrase in sentence.phrases}


@dataclass
class BlindNote:
    author: str
    phrase: int
    is_disputed: bool = False

    def is_visible_to(self, user):
        return user == self.author or (self.is_disputed and user in REVIEWERS)


@dataclass
class ReferenceModel:
    sentences: list[Sentence]
    is_double_annotated: bool
    leases: dict[str, int] = field(default_factory=dict)  # the first phrase of each user's leased sentence
    changes: list[Change] = field(default_factory=list)  # those that are not undone, oldest first
    blind_notes: dict[str, BlindNote] = field(default_factory=dict)  # by the note's text

    def find_by_id(self, sentence_id):
        return next((sentence for sentence in self.sentences if sentence.id == sentence_id), None)

    def get_by_phrase(self, phrase):
        return next(sentence for sentence in self.sentences if phrase in sentence.phrases)

    def list_holders(self, sentence):
        return [user for user, phrase in self.leases.items() if phrase in sentence.phrases]

    def put_sentences(self, sentences):
        """Replace the sentences that cover the same phrases as `sentences`."""
        phrases = {phrase for sentence in sentences for phrase in sentence.phrases}
        kept = [sentence for sentence in self.sentences if phrases.isdisjoint(sentence.phrases)]
        self.sentences = sorted([*kept, *sentences], key=lambda sentence: sentence.phrases.start)

    def list_later_changes(self, change):
        return [later for later in self.changes[self.changes.index(change) + 1 :] if later.phrases & change.phrases]

    def predict_save(self, sentence, user, annotation):
        """Return the Outcome that the documentation promises, or None where only the invariants apply."""
        exported, is_done = sentence.exported, annotation.status == "done"
        others = [version for author, version in sentence.held.items() if author != user]
        if sentence.is_disputed or sentence.is_returned:
            return None
        if exported.status == "done":
            if not is_done:
                return None
            if user in REVIEWERS or sentence.is_requeued or annotation.types == exported.types:
                return Outcome.ACCEPTED
            is_contradiction = sentence.release_work(user).contradicts_finished_work(annotation.types)
            return Outcome.DISPUTED if is_contradiction else None
        if exported.status == "excluded" or self.was_finished(sentence):
            return None
        if not self.is_double_annotated:
            return None if others else Outcome.ACCEPTED
        if not is_done or any(exported.types):
            return None
        match others:
            case []:
                return Outcome.AWAITING_SECOND_ANNOTATOR
            case [Annotation(types, "done", False, "")]:
                return Outcome.ACCEPTED if types == annotation.types else Outcome.DISPUTED
        return None

    def was_finished(self, sentence):
        return any(
            earlier.exported.status in ("done", "excluded")
            for change in self.changes
            for earlier in change.before
            if set(earlier.phrases) & set(sentence.phrases)
        )
