"""Random teamwork on one project, compared after each step with the reference model."""

import json
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count, pairwise

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.stateful.client import RefusedError
from tests.stateful.reference_model import (
    ANNOTATORS,
    DOCUMENTS,
    NAMES,
    OWNERS,
    PHRASES,
    REVIEWERS,
    USERS,
    Annotation,
    BlindNote,
    Change,
    Outcome,
    ReferenceModel,
    Sentence,
    join_phrases,
)

OBSERVER = OWNERS[0]
users = st.sampled_from([*ANNOTATORS, *USERS])
reviewers, owners, names = st.sampled_from(REVIEWERS), st.sampled_from(OWNERS), st.sampled_from(NAMES)
indexes = st.integers(0, 5)
entity_types = st.sampled_from([("O", "O"), ("L", "O"), ("", "O"), ("O", ""), ("", ""), ("P", "L")])
rarely = st.sampled_from([False, False, False, True])


def select_item(items, index):
    return items[index % len(items)]


def fit_types(sentence, types):
    return tuple(select_item(types, index) for index in range(len(sentence.phrases)))


def requires_sentence(predicate):
    return precondition(lambda machine: any(map(predicate, machine.model.sentences)))


def is_done(sentence):
    return sentence.exported.status == "done"


def is_disputed(sentence):
    return sentence.is_disputed


def is_awaiting_second_annotator(sentence):
    has_done_version = any(version.status == "done" for version in sentence.held.values())
    return has_done_version and not (sentence.is_disputed or sentence.is_returned)


def is_finished_by_anyone(sentence):
    return is_done(sentence) or is_awaiting_second_annotator(sentence)


class TeamworkMachine(RuleBasedStateMachine):
    """`create_project(check_text)` returns a ProjectClient for each user. `counts` tallies the successful actions.

    With `then_undo`, a rule undoes its action at once.
    """

    def __init__(self, create_project, counts):
        super().__init__()
        self.model, self.counts = ReferenceModel([], False), counts
        self.clients = create_project(self.check_blind_notes)
        self.observer = self.clients[OBSERVER]
        self.cached_export = (None, None)
        self.tabs = []  # each (user, view) that was opened, of which most become stale
        self.serial_numbers, self.seen_notes = count(), set()

    @initialize(is_double_annotated=st.booleans(), is_empty=rarely)
    def configure_project(self, is_double_annotated, is_empty=True):
        """Unless `is_empty`, start with a dispute and a done sentence, which the review rules need."""
        self.observer.post_page("assignment/share", percent=100 * is_double_annotated)
        ids = {hit["text"]: hit["id"] for name in NAMES for hit in self.observer.search(name)}
        sentences = [
            Sentence(ids[join_phrases(phrases)], document, phrases)
            for document, ranges in DOCUMENTS.items()
            for phrases in ranges
        ]
        self.model = ReferenceModel(sentences, is_double_annotated)
        self.model.put_sentences([self.attach_line(sentence) for sentence in sentences])
        if not is_empty:
            counts, self.counts = self.counts, Counter()  # only random actions count
            for user, index, type_ in (("anong", 4, "P"), ("boon", 4, "L"), ("anong", 0, "O"), ("boon", 0, "O")):
                self.save(user, index, (type_,), has_note=False, then_undo=False)
            self.counts = counts

    # Observation

    @property
    def export(self):
        """The current export. It is the slowest request, so it is repeated only after a request that may write."""
        write_count = sum(client.write_count for client in self.clients.values())
        if self.cached_export[0] != write_count:
            self.cached_export = (write_count, self.observer.export())
        return self.cached_export[1]

    def check_blind_notes(self, user, response_text):
        for text, note in self.model.blind_notes.items():
            assert note.is_visible_to(user) or text not in response_text, f"{user} sees {note.author}'s blind note"

    def select_sentence(self, index, predicate=lambda _: True):
        return select_item([sentence for sentence in self.model.sentences if predicate(sentence)], index)

    def open_sentence(self, user, sentence):
        self.tabs.append((user, view := self.clients[user].get_sentence(sentence.id)))
        return view

    def attach_line(self, sentence):
        lines = {json.loads(line)["text"]: line for line in self.export.text.splitlines()}
        assert sentence.text in lines, f"the export lacks the sentence {sentence.text}"
        return replace(sentence, line=lines[sentence.text])

    def record_change(self, kind, user, before, after, change_id=None):
        """Store the sentences `after` with their new export lines. Every other line must stay as it is."""
        self.model.put_sentences([self.attach_line(sentence) for sentence in after])
        self.model.changes.append(change := Change(kind, user, before, change_id, self.model.leases.get(user)))
        self.counts[kind] += 1
        return change

    def observe_state(self, user, sentences):
        views = [self.clients[user].get_sentence(sentence.id) for sentence in sentences]
        # An undo advances the version, and background work may change the model's predictions.
        keys = ("id", "text", "spans", "status", "flagged", "note", "comment")
        return self.export, self.observer.list_unapproved(), [[view[key] for key in keys] for view in views]

    @contextmanager
    def expect_refusal(self, kind, user, sentences, status_code=409):
        state, errors = self.observe_state(user, sentences), []
        try:
            yield errors
        except RefusedError as error:
            errors.append(error)
        assert [error.status_code for error in errors] == [status_code], f"{kind} was not refused"
        assert self.observe_state(user, sentences) == state, f"a refused {kind} changed the project"
        self.counts[f"refused {kind}"] += 1

    def perform_action(self, action, user, sentences, then_undo):
        """Call `action`, which returns a Change or None. With `then_undo`, the undo must restore all that shows."""
        state = then_undo and self.observe_state(user, sentences)
        change = action()
        if change and then_undo:
            self.run_invariants()
            self.undo_change(change)
            assert self.observe_state(user, sentences) == state, f"the undo of a {change.kind} is not its inverse"

    # Invariants

    def run_invariants(self):
        self.check_export()
        self.check_leases()
        self.check_finished_work()
        self.check_blind_work()

    @invariant()
    def check_export(self):
        """Check the tiling, and that each line changes only by an action on its sentence: so never by a refusal."""
        records = [json.loads(line) for line in self.export.text.splitlines()]
        for document, ranges in DOCUMENTS.items():
            parts = [
                record.get("before", "") + record["text"] + record.get("after", "\n")
                for record in records
                if record["document"] == document
            ]
            assert "".join(parts) == join_phrases(range(ranges[0].start, ranges[-1].stop)) + " "
        assert self.export.text.splitlines() == [sentence.line for sentence in self.model.sentences]
        unresolved = [
            sentence
            for sentence in self.model.sentences
            if sentence.is_disputed or is_awaiting_second_annotator(sentence)
        ]
        assert self.export.unresolved_count >= len(unresolved), "the export does not report all that it holds back"

    @invariant()
    def check_leases(self):
        for sentence in self.model.sentences:
            assert len(holders := self.model.list_holders(sentence)) <= 1, f"{holders} hold one sentence"

    @invariant()
    def check_finished_work(self):
        for sentence in filter(is_done, self.model.sentences):
            assert not sentence.contradicts_finished_work(sentence.exported.types), (
                f"an annotator replaced {sentence.finished_work} without a dispute"
            )

    @invariant()
    def check_blind_work(self):
        """Look at each sentence with held versions as one other user, who is a different one at each step."""
        for sentence in self.model.sentences:
            if not sentence.held:
                continue
            user = select_item([user for user in USERS if user not in sentence.held] or USERS, len(self.tabs))
            client, own = self.clients[user], sentence.held.get(user)
            if not own and not self.model.was_finished(sentence):
                view, (hit,) = client.get_sentence(sentence.id), client.search(PHRASES[sentence.phrases.start])
                assert view["spans"] == hit["spans"] == [], f"{user} sees a blind version"
                assert not any(sentence.exported.types), "the export shows a blind version"
                self.counts["blind check"] += 1
            if any(version.note in self.model.blind_notes for version in sentence.held.values()):
                client.get_history(sentence.id)

    # The queue

    def record_lease(self, user, view):
        self.model.leases.pop(user, None)
        if view:
            sentence = self.model.find_by_id(view["id"])
            assert sentence, "the queue served a retired sentence"
            assert sentence.is_requeued or not is_done(sentence), "the queue served a done sentence"
            self.model.leases[user] = sentence.phrases.start
            self.tabs.append((user, view))
            self.counts["take"] += 1

    def move_lease(self, user, sentence):
        """Record that the editor of `user` displays `sentence` as the result of a split, a join or an undo."""
        self.model.leases[user] = sentence.phrases.start

    @rule(user=users)
    def take(self, user):
        self.record_lease(user, self.clients[user].take_next())

    @precondition(lambda self: self.model.leases)
    @rule(index=indexes)
    def skip(self, index):
        user, phrase = select_item(list(self.model.leases.items()), index)
        self.record_lease(user, self.clients[user].take_next(skip=self.model.get_by_phrase(phrase).id))
        self.counts["skip"] += 1

    # Saves

    def send_save(self, user, view, annotation, **body):
        spans = self.model.find_by_id(view["id"]).build_spans(annotation.types)
        _, status, flagged, note = annotation
        return self.clients[user].save(view, spans=spans, status=status, flagged=flagged, note=note, **body)

    def record_save(self, kind, user, before, annotation, change_id=None):
        expected, model = self.model.predict_save(before, user, annotation), self.model
        after = self.attach_line(before.release_work(user))
        has_dispute = not is_done(after) and self.export.unresolved_count and self.observer.find_dispute(before.id)
        after = replace(after, is_disputed=bool(has_dispute), is_requeued=False)
        # A held version leaves an export line without entities, which an annotation without entities also matches.
        may_be_held = model.is_double_annotated or after.held or after.is_disputed
        is_accepted = after.exported == annotation and (any(annotation.types) or not may_be_held)
        if is_done(after):
            assert after.exported.types == annotation.types, "the export has neither version"
            assert not after.contradicts_finished_work(annotation.types), f"{user} replaced {after.finished_work}"
            # To confirm a done sentence is not to become its author.
            kept = before.finished_work if annotation.types == before.exported.types and is_done(before) else {}
            kept = after.finished_work | kept
            after = after.finish(annotation.types, user)
            after = replace(after, finished_work=after.finished_work | kept)
        elif is_accepted or after.exported.status == "excluded":
            after = replace(after, held={})
        else:
            after = replace(after, held=after.held | {user: annotation})
        if is_done(before) and annotation.status == "done":
            assert is_done(after) or after.is_disputed, "a done sentence left the export without a dispute"
        match expected:
            case Outcome.ACCEPTED:
                assert after.exported == annotation
            case Outcome.DISPUTED:
                assert after.is_disputed, "the versions differ, and there is no dispute"
            case Outcome.AWAITING_SECOND_ANNOTATOR:
                assert not (is_done(after) or after.is_disputed), "one of two annotators decided the sentence"
                if annotation.note and annotation.note not in self.seen_notes:
                    model.blind_notes[annotation.note] = BlindNote(user, after.phrases.start)
        self.seen_notes.add(annotation.note)
        self.counts[f"outcome {expected and expected.name}"] += 1
        if model.leases.get(user) in before.phrases:
            del model.leases[user]
        return self.record_change(kind, user, [before], [after], change_id)

    @contextmanager
    def suspend_blind_notes(self, sentence):
        """Keep the blind notes of `sentence` only if it is still unresolved after the block, which may reveal them."""
        notes = {text: note for text, note in self.model.blind_notes.items() if note.phrase in sentence.phrases}
        for text in notes:
            del self.model.blind_notes[text]
        try:
            yield
        finally:
            after = self.model.get_by_phrase(sentence.phrases.start)
            for text, note in notes.items() if after.held else ():
                self.model.blind_notes[text] = replace(note, is_disputed=note.is_disputed or after.is_disputed)

    def save_annotation(self, kind, user, sentence, annotation, then_undo=False, take_next=False):
        def save():
            with self.suspend_blind_notes(sentence):
                body = {"next": "document"} if take_next else {}
                reply = self.send_save(user, self.open_sentence(user, sentence), annotation, **body)
                change = self.record_save(kind, user, sentence, annotation, reply["change"])
            if take_next:
                self.record_lease(user, reply["next"])
            return change

        self.perform_action(save, user, [sentence], then_undo)

    def create_note(self):
        return f"note-{next(self.serial_numbers)}."

    @rule(user=users, index=indexes, types=entity_types, has_note=rarely, then_undo=rarely)
    def save(self, user, index, types, has_note, then_undo):
        sentence = self.select_sentence(index)
        annotation = Annotation(fit_types(sentence, types), note=self.create_note() if has_note else "")
        self.save_annotation("save", user, sentence, annotation, then_undo)

    @rule(user=users, types=entity_types, then_undo=rarely)
    def save_and_take_next(self, user, types, then_undo):
        if user not in self.model.leases:
            self.take(user)
        if user in self.model.leases:
            sentence = self.model.get_by_phrase(self.model.leases[user])
            self.save_annotation("save", user, sentence, Annotation(fit_types(sentence, types)), then_undo, True)

    @requires_sentence(is_finished_by_anyone)
    @rule(user=users, index=indexes, then_undo=rarely)
    def save_in_agreement(self, user, index, then_undo):
        sentence = self.select_sentence(index, is_finished_by_anyone)
        types = next(iter(sentence.held.values()), sentence.exported).types
        self.save_annotation("save", user, sentence, Annotation(types), then_undo)

    @requires_sentence(is_finished_by_anyone)
    @rule(user=st.sampled_from(ANNOTATORS), index=indexes, then_undo=rarely)
    def save_in_disagreement(self, user, index, then_undo):
        sentence = self.select_sentence(index, is_finished_by_anyone)
        first, *rest = next(iter(sentence.held.values()), sentence.exported).types
        self.save_annotation("save", user, sentence, Annotation(("" if first else "P", *rest)), then_undo)

    @rule(user=users, index=indexes, kind=st.sampled_from(["flag", "flag", "exclude", "draft"]), then_undo=rarely)
    def save_unfinished(self, user, index, kind, then_undo):
        sentence = self.select_sentence(index)
        shown = sentence.parse_annotation(self.clients[user].get_sentence(sentence.id))
        annotation = shown._replace(status="excluded" if kind == "exclude" else "partial", flagged=kind == "flag")
        self.save_annotation(kind, user, sentence, annotation, then_undo)

    @precondition(lambda self: self.tabs)
    @rule(index=st.integers(0, 30))
    def save_stale_version(self, index):
        user, view = select_item(self.tabs, index)
        sentence = self.model.find_by_id(view["id"])
        current = sentence and self.clients[user].get_sentence(sentence.id)
        if current and (current["version"], current["based_on"]) == (view["version"], view["based_on"]):
            return
        with self.expect_refusal("stale save", user, [sentence] if sentence else []) as errors:
            self.clients[user].save(view, spans=[], note=self.create_note())
        if not sentence:
            phrases = [index for index, phrase in enumerate(PHRASES) if phrase in view["text"]]
            offsets = {
                (successor := self.model.get_by_phrase(phrase)).id: successor.get_offset(phrase)
                - view["text"].index(PHRASES[phrase])
                for phrase in phrases
            }
            assert errors[0].body["successors"] == [{"id": key, "offset": value} for key, value in offsets.items()]

    @precondition(lambda self: self.model.changes)
    @rule(user=users, index=indexes, revision_index=indexes)
    def restore(self, user, index, revision_index):
        sentence = self.model.get_by_phrase(min(select_item(self.model.changes[::-1], index).phrases))
        client = self.clients[user]
        if forms := client.list_restore_forms(sentence.id):
            with suppress(RefusedError), self.suspend_blind_notes(sentence):
                client.submit_form(select_item(forms, revision_index))
                self.record_save("restore", user, sentence, sentence.parse_annotation(client.get_sentence(sentence.id)))

    # Splits and joins

    def replace_sentences(self, kind, user, parents, ranges, send_request):
        """Send a split or a join, whose results must cover the phrase `ranges` with the entities of `parents`."""
        try:
            reply = send_request(self.open_sentence(user, parents[0]))
        except RefusedError as error:
            is_leased = any(set(self.model.list_holders(parent)) - {user} for parent in parents)
            is_reviewed = any(parent.held or parent.finished_work or parent.is_returned for parent in parents)
            is_excluded = any(parent.exported.status == "excluded" for parent in parents)
            is_blind_join = kind == "join" and self.model.is_double_annotated
            was_finished = any(map(self.model.was_finished, parents))
            assert is_leased or is_reviewed or is_excluded or is_blind_join or was_finished, f"{kind}: {error}"
            self.counts[f"refused {kind}"] += 1
            return None
        finished_work = {phrase: work for parent in parents for phrase, work in parent.finished_work.items()}
        children = [
            Sentence(
                view["id"],
                parents[0].document,
                phrases,
                finished_work={phrase: work for phrase, work in finished_work.items() if phrase in phrases},
                is_returned=any(parent.is_returned for parent in parents),
                is_requeued=any(parent.is_requeued for parent in parents),
            )
            for view, phrases in zip(reply["sentences"], ranges, strict=True)
        ]
        change = self.record_change(kind, user, parents, children, reply["change"])
        children = [self.model.find_by_id(child.id) for child in children]
        old_types, new_types = ([t for part in parts for t in part.exported.types] for parts in (parents, children))
        assert new_types == old_types, f"a {kind} changed the entities"
        for child, view in zip(children, reply["sentences"], strict=True):
            # The editor shows the status of a returned sentence's annotation, which the export holds back.
            assert child.is_returned or child.exported.status == view["status"], f"the reply to a {kind} is wrong"
        assert all(map(is_done, children)) == all(map(is_done, parents)), f"a {kind} changed what is done"
        # A join with unfinished text reopens the work that `user` could reopen with a draft, and no other.
        self.model.put_sentences(
            [child.release_work(user) for child in children if kind == "join" and not is_done(child)]
        )
        self.move_lease(user, children[0])
        return change

    @requires_sentence(lambda sentence: len(sentence.phrases) > 1)
    @rule(user=users, index=indexes, phrase_index=indexes, then_undo=st.booleans())
    def split(self, user, index, phrase_index, then_undo):
        parent = self.select_sentence(index, lambda sentence: len(sentence.phrases) > 1)
        phrase = select_item(parent.phrases[1:], phrase_index)
        ranges = [range(parent.phrases.start, phrase), range(phrase, parent.phrases.stop)]
        send_request = partial(self.clients[user].split, offset=parent.get_offset(phrase))
        action = partial(self.replace_sentences, "split", user, [parent], ranges, send_request)
        self.perform_action(action, user, [parent], then_undo)

    @precondition(lambda self: len(self.model.sentences) > len(DOCUMENTS))
    @rule(user=st.one_of(reviewers, users), index=indexes, is_intruder=rarely, then_undo=st.booleans())
    def join(self, user, index, is_intruder, then_undo):
        """Unless `is_intruder`, prefer sentences without held versions, and act as their holder."""
        pairs = [
            [first, second] for first, second in pairwise(self.model.sentences) if first.document == second.document
        ]
        unheld_pairs = [pair for pair in pairs if not (is_intruder or any(parent.held for parent in pair))]
        parents = select_item(unheld_pairs or pairs, index)
        if not is_intruder:
            user = next((holder for parent in parents for holder in self.model.list_holders(parent)), user)
        ranges = [range(parents[0].phrases.start, parents[1].phrases.stop)]
        action = partial(self.replace_sentences, "join", user, parents, ranges, self.clients[user].join)
        self.perform_action(action, user, parents, then_undo)

    # Review

    def record_decision(self, kind, user, sentence, status, change_id=None):
        after = self.attach_line(sentence)
        assert after.exported.status == status, "the reviewer's decision is not in the export"
        after = after.finish(after.exported.types, user)
        after = after if status == "done" else after.release_work(user)
        return self.record_change(kind, user, [sentence], [after], change_id)

    @requires_sentence(is_disputed)
    @rule(user=reviewers, index=indexes, version_index=indexes, exclude=rarely)
    def adjudicate(self, user, index, version_index, exclude):
        sentence, client = self.select_sentence(index, is_disputed), self.clients[user]
        dispute = client.find_dispute(sentence.id)
        with self.suspend_blind_notes(sentence):
            client.resolve_dispute(dispute, version_index % dispute.version_count, "exclude" if exclude else "")
            self.record_decision("adjudicate", user, sentence, "excluded" if exclude else "done")

    @requires_sentence(is_disputed)
    @rule(user=reviewers, index=indexes, types=entity_types, then_undo=rarely)
    def adjudicate_in_editor(self, user, index, types, then_undo):
        sentence, client = self.select_sentence(index, is_disputed), self.clients[user]
        annotation = Annotation(fit_types(sentence, types))

        def decide():
            with self.suspend_blind_notes(sentence):
                body = client.open_dispute_in_editor(client.find_dispute(sentence.id))
                reply = self.send_save(user, self.open_sentence(user, sentence), annotation, **body)
                change = self.record_decision("adjudicate in editor", user, sentence, "done", reply["change"])
            assert self.model.find_by_id(sentence.id).exported == annotation
            if self.model.leases.get(user) in sentence.phrases:
                del self.model.leases[user]
            return change

        self.perform_action(decide, user, [sentence], then_undo)

    @requires_sentence(is_disputed)
    @rule(user=reviewers, index=indexes, version_index=indexes)
    def return_dispute(self, user, index, version_index):
        sentence, client = self.select_sentence(index, is_disputed), self.clients[user]
        dispute = client.find_dispute(sentence.id)
        client.return_dispute(dispute, version_index % dispute.version_count)
        after = replace(sentence.release_work(user), is_disputed=False, is_returned=True)
        self.record_change("return dispute", user, [sentence], [after])

    def approve_or_return(self, user, index, is_returned):
        client = self.clients[user]
        if not (unapproved := client.list_unapproved()):
            return
        sentence = self.select_sentence(index, lambda sentence: sentence.id in unapproved)
        if not is_returned:
            client.approve(unapproved[sentence.id])
            self.record_change("approve", user, [sentence], [sentence])
            assert self.model.find_by_id(sentence.id).line == sentence.line
            assert sentence.id not in client.list_unapproved()
        else:
            client.return_revision(unapproved[sentence.id])
            self.record_change("return", user, [sentence], [replace(sentence.release_work(user), is_returned=True)])
            assert self.model.find_by_id(sentence.id).exported == sentence.exported._replace(status="partial")

    @requires_sentence(is_done)
    @rule(user=reviewers, index=indexes)
    def approve(self, user, index):
        self.approve_or_return(user, index, is_returned=False)

    @requires_sentence(is_done)
    @rule(user=reviewers, index=indexes)
    def return_done_sentence(self, user, index):
        self.approve_or_return(user, index, is_returned=True)

    @requires_sentence(is_done)
    @rule(user=owners, index=indexes, then_undo=st.booleans())
    def requeue(self, user, index, then_undo):
        """A requeue changes no export line, and cancelling it restores the approvals."""
        sentence = self.select_sentence(index, is_done)
        if then_undo:
            self.cancel_requeue(user)
        state = self.observe_state(user, [sentence])
        self.clients[user].requeue(PHRASES[sentence.phrases.start], self.create_note())
        sentence = self.model.find_by_id(sentence.id)
        self.model.put_sentences([replace(sentence, is_requeued=True)])
        self.model.changes.append(Change("requeue", user, [sentence]))
        self.counts["requeue"] += self.observe_state(user, [sentence]) != state
        if then_undo:
            self.cancel_requeue(user)
            assert self.observe_state(user, [sentence]) == state, "cancelling a requeue is not its inverse"

    @requires_sentence(lambda sentence: sentence.is_requeued)
    @rule(user=owners)
    def cancel_requeue(self, user):
        self.clients[user].cancel_requeue()
        for sentence in self.model.sentences:
            if sentence.is_requeued:
                self.model.put_sentences([replace(sentence, is_requeued=False)])
                self.model.changes.append(Change("cancel requeue", user, [sentence]))
                self.counts["cancel requeue"] += 1

    @rule(
        user=reviewers,
        name=names,
        action=st.sampled_from(["tag:O", "tag:L", "retype:L", "retype:P", "delete"]),
        then_undo=st.booleans(),
    )
    def edit_in_bulk(self, user, name, action, then_undo):
        def edit():
            if not (change_id := self.clients[user].edit_in_bulk(name, action)):
                return None
            before, after = self.read_corrections(user)
            assert before, "the bulk edit changed nothing"
            for old, new in zip(before, after, strict=True):
                expected = tuple(
                    action.partition(":")[2]
                    if PHRASES[phrase].startswith(name) and bool(type_) != action.startswith("tag")
                    else type_
                    for phrase, type_ in zip(old.phrases, old.exported.types, strict=True)
                )
                assert new.exported.types == expected
            return self.record_change("bulk edit", user, before, after, change_id)

        self.perform_action(edit, user, [], then_undo)

    def read_corrections(self, user):
        """Return the sentences whose export lines the reviewer `user` has just changed, before and after."""
        before, after = [], []
        for old in self.model.sentences:
            if (new := self.attach_line(old)) != old:
                assert is_done(new) == is_done(old), "a correction changed what is done"
                work = new.finish(new.exported.types, user).finished_work
                kept = {key: value for key, value in old.finished_work.items() if value.type == work[key].type}
                before.append(old)
                after.append(replace(new, finished_work=work | kept if is_done(new) else kept))
        return before, after

    # Undo

    def undo_change(self, change):
        model, client = self.model, self.clients[change.user]
        if change.kind == "bulk edit":
            self.undo_bulk_edit(change)
            return
        current = [sentence for sentence in model.sentences if change.phrases & set(sentence.phrases)]
        later_kinds = {later.kind for later in model.list_later_changes(change)}
        if later_kinds - {"requeue", "cancel requeue"}:
            with self.expect_refusal("undo", change.user, current):
                client.undo(change.id)
            return
        is_leased = any(set(model.list_holders(sentence)) - {change.user} for sentence in current)
        try:
            views = client.undo(change.id)
        except RefusedError as error:
            assert is_leased or later_kinds, f"nothing is in the way of the undo of a {change.kind}: {error}"
            return
        assert [view["id"] for view in views] == [sentence.id for sentence in change.before]
        self.revert_change(change)
        leased = (sentence for sentence in change.before if change.leased_phrase in sentence.phrases)
        if not is_leased:  # a lease from before the change stays with its holder
            self.move_lease(change.user, next(leased, change.before[0]))
        client.undo(change.id)  # a retry must change nothing

    def revert_change(self, change):
        self.counts[f"undo {change.kind}"] += 1
        self.counts["undo out of order"] += change is not self.model.changes[-1]
        is_requeued = any(self.model.get_by_phrase(phrase).is_requeued for phrase in change.phrases)
        self.model.put_sentences([replace(old, is_requeued=old.is_requeued or is_requeued) for old in change.before])
        self.model.changes.remove(change)

    def undo_bulk_edit(self, change):
        """Later work may keep some of the corrections. If it keeps them all, the bulk edit must stay undoable."""
        later_changes = self.model.list_later_changes(change)
        try:
            self.clients[change.user].undo_bulk_edit(change.id)
        except RefusedError as error:
            assert later_changes, f"nothing is in the way of the undo of a bulk edit: {error}"
            self.counts["refused undo"] += 1
            return
        if not later_changes:
            self.revert_change(change)
            return
        before, after = self.read_corrections(change.user)
        if before:
            change.id = None
            self.record_change("undo after later work", change.user, before, after)

    @precondition(lambda self: any(change.id for change in self.model.changes))
    @rule()
    def undo_last(self):
        self.undo(0)

    @precondition(lambda self: sum(bool(change.id) for change in self.model.changes) > 1)
    @rule(age=st.integers(1, 5))
    def undo(self, age):
        self.undo_change(select_item([change for change in self.model.changes[::-1] if change.id], age))
