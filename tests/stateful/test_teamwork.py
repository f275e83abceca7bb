"""The teamwork machine on one application. `uv run tasks.py test-stateful` runs it for longer."""

from collections import Counter

import pytest

from tests.stateful.harness import build_project_factory, run_teamwork
from tests.stateful.machine import TeamworkMachine

MIN_COUNT = 3  # successes of each action, without which an invariant could hold vacuously


def build_save(user, index=0, types=("O", "O"), has_note=False):
    return "save", user, index, types, has_note, False


def build_bulk_edit(action):
    return "edit_in_bulk", "ratri", "มะลิ", action, False


AGREE, DISAGREE = ("save_in_agreement", "boon", 0, False), ("save_in_disagreement", "boon", 0, False)
FIRST_DISAGREES = ("save_in_disagreement", "anong", 0, False)
ADJUDICATE, SPLIT = ("adjudicate", "ratri", 0, 0, False), ("split", "boon", 0, 0, False)
JOIN = ("join", "ratri", 0, True, False)
REQUEUE, CANCEL_REQUEUE = ("requeue", "orn", 0, False), ("cancel_requeue", "orn")
# Sequences that a short random run may miss: whether the project is double-annotated, then rules with arguments.
SEQUENCES = {
    "join and undo": (False, build_save("anong"), ("join", "anong", 0, True, True)),
    "join to a leased sentence": (False, ("take", "boon"), JOIN, ("split", "boon", 0, 0, False), ("take", "chai")),
    "older bulk edit undone first": (
        *(False, build_bulk_edit("tag:O"), build_bulk_edit("retype:P")),
        *(("undo", 1), ("undo", 0), ("undo", 0)),
    ),
    "decision in the editor": (
        *(True, build_save("anong"), DISAGREE),
        *(("adjudicate_in_editor", "ratri", 0, ("P", ""), False), ("take", "chai")),
    ),
    "agree, then disagree": (False, build_save("anong"), AGREE, DISAGREE),
    "agree with a decision, then disagree": (True, build_save("anong"), DISAGREE, ADJUDICATE, AGREE, DISAGREE),
    "split a decision, then disagree": (True, build_save("anong"), DISAGREE, ADJUDICATE, AGREE, SPLIT, DISAGREE),
    "disagree with a bulk edit": (False, build_save("anong"), build_bulk_edit("retype:P"), FIRST_DISAGREES),
    "disagree after a join of two authors": (
        *(False, build_save("anong"), build_save("boon", 1), JOIN),
        build_save("anong", types=("O", "O", "P")),
    ),
    "split a requeued sentence, then cancel": (False, build_save("anong"), REQUEUE, SPLIT, CANCEL_REQUEUE, DISAGREE),
    "undo under a requeue": (
        *(False, build_save("anong"), REQUEUE, build_save("boon", types=("L",))),
        *(CANCEL_REQUEUE, ("undo", 0), DISAGREE),
    ),
    "undo a blind version": (
        *(True, build_save("anong", has_note=True), ("undo", 0)),
        *(build_save("boon", has_note=True), ("restore", "ratri", 0, 0)),
    ),
}


def test_random_teamwork_keeps_the_invariants(workspace, connect):
    counts = run_teamwork(workspace, connect, MIN_COUNT)
    assert min(counts.values()) >= MIN_COUNT, counts


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequence_keeps_the_invariants(workspace, connect, name):
    is_double_annotated, *steps = SEQUENCES[name]
    machine = TeamworkMachine(build_project_factory(workspace, connect), Counter())
    machine.configure_project(is_double_annotated)
    for rule_name, *arguments in steps:
        getattr(machine, rule_name)(*arguments)
        machine.run_invariants()
    assert machine.counts
