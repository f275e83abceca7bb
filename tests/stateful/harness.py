"""Running the teamwork machine against a workspace."""

from collections import Counter
from functools import partial
from itertools import count

from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.stateful.client import ProjectClient
from tests.stateful.machine import TeamworkMachine
from tests.stateful.reference_model import DOCUMENTS, ROLES, join_phrases
from webapp.db.queries.projects import insert_member
from webapp.domain.records import Record
from webapp.domain.states import Role
from webapp.services.accounts import accounts
from webapp.services.corpus import ingestion
from webapp.services.projects import projects

MAX_BATCH_COUNT = 15
COUNTED_ACTIONS = (
    *("take", "skip", "save", "flag", "exclude", "draft", "restore", "split", "join", "bulk edit"),
    *("adjudicate", "adjudicate in editor", "return dispute", "approve", "return", "requeue", "cancel requeue"),
    *("undo save", "undo split", "undo join", "undo bulk edit", "undo out of order"),
    *("refused undo", "refused stale save", "blind check"),
    *("outcome ACCEPTED", "outcome AWAITING_SECOND_ANNOTATOR", "outcome DISPUTED"),
)


def build_project_factory(workspace, connect):
    """Return the `create_project` of a TeamworkMachine. `connect(token)` returns a ProjectClient's `send_request`."""
    owner, project_numbers = accounts.get_or_create_owner(workspace), count()
    users = {name: accounts.create_user(workspace, name) for name in ROLES}
    senders = {name: connect(accounts.create_token(workspace, user)) for name, user in users.items()}

    def create_project(check_text):
        context = projects.create_project(workspace, owner, f"project{next(project_numbers)}")
        records = [
            Record(join_phrases(phrases), document=document, after=" ")
            for document, ranges in DOCUMENTS.items()
            for phrases in ranges
        ]
        ingestion.store_records(context, records)
        with context.write() as connection:
            for name, user in users.items():
                insert_member(connection, context.project.id, user.id, Role(ROLES[name]))
        return {name: ProjectClient(senders[name], context.project.name, partial(check_text, name)) for name in users}

    return create_project


def run_teamwork(workspace, connect, min_count, **options):
    """Run batches of examples until each action has succeeded `min_count` times, and return the count of each.

    A fixed number would not do: Hypothesis also draws constants from the source, so any edit changes the examples.
    `options` are Hypothesis settings.
    """
    create_project, counts = build_project_factory(workspace, connect), Counter()
    profile = settings.default
    # Seeded batches are small, as Hypothesis spends most of a larger one on near-copies of its examples.
    options = {"max_examples": profile.max_examples // 4, "stateful_step_count": 30} | options
    for batch_index in range(MAX_BATCH_COUNT):
        create_machine = partial(TeamworkMachine, create_project, counts)
        run_state_machine_as_test(
            seed(batch_index)(create_machine) if profile.derandomize else create_machine,
            settings=settings(suppress_health_check=[HealthCheck.too_slow], **options),
        )
        if all(counts[action] >= min_count for action in COUNTED_ACTIONS):
            break
    return {action: counts[action] for action in COUNTED_ACTIONS}
