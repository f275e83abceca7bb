"""Snapshot a small corpus in the current schema, for the test that later releases migrate it without loss.

It writes tests/fixtures/schemas/VERSION.naam, a compressed backup, and VERSION.json, its expected contents.
"""

import json
import lzma
import tempfile
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from webapp.db import schema_migration
from webapp.domain.progress import ignore_progress
from webapp.domain.sentence_filter import ALL_SENTENCES, SentenceFilter
from webapp.domain.states import Role
from webapp.services.accounts import accounts
from webapp.services.annotation import queue, sentence_saves, sentence_views, split_join
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.corpus import corpus
from webapp.services.import_export import demo
from webapp.services.models import gazetteers, model_training, pre_annotation
from webapp.services.models.model_versions import TrainingConfig
from webapp.services.projects import guidelines, team
from webapp.services.projects.context import ProjectContext, open_project
from webapp.services.releases import releases
from webapp.services.workspace import backups
from webapp.services.workspace.workspace import Workspace

SNAPSHOT_DIRECTORY = Path(__file__).parent.parent / "tests" / "fixtures" / "schemas"
RELEASE_NAME = "first"
_EXCLUDED_TABLES = ("alembic_version", "secrets")


def dump_workspace(workspace: Workspace) -> dict[str, Any]:
    """Return the sentences, the release, the model's suggestions, the guidelines and each table's row count."""
    context = open_project(workspace, accounts.get_or_create_owner(workspace), "demo")
    with workspace.read() as connection:
        tables = [name for name in sa.inspect(connection).get_table_names() if name not in _EXCLUDED_TABLES]
        row_counts = {
            name: connection.scalar(sa.select(sa.func.count()).select_from(sa.table(name))) for name in tables
        }
    current, released = (
        corpus.iter_records(context, ALL_SENTENCES),
        corpus.iter_records(context, SentenceFilter(release=RELEASE_NAME)),
    )
    dump = {
        name: [
            [record.document, record.text, record.status, record.spans, record.words, record.abbreviations, record.note]
            for record in records
        ]
        for name, records in (("sentences", current), ("release", released))
    }
    dump["suggested"] = [
        [suggestion[:3] for suggestion in pre_annotation.pre_annotate(context, row[1]).suggestions]
        for row in dump["release"]
    ]
    return json.loads(json.dumps(dump | {"rows": row_counts, "guidelines": guidelines.get_guidelines_text(context)}))


def _accept_next(context: ProjectContext, **edit_fields: Any) -> None:
    sentence = sentence_views.get_sentence_view(context, queue.lease_next_sentence(context, "document"))
    spans = [span.without_details()._replace(uncertain=span.confidence < 0.5) for span in sentence.suggestions]
    sentence_saves.save_annotation(
        context,
        sentence.id,
        AnnotationEdit(sentence.version, spans, abbreviations=sentence.abbreviations, **edit_fields),
    )


def _populate_workspace(workspace: Workspace) -> None:
    demo.create_demo_project(workspace)
    context = open_project(workspace, accounts.get_or_create_owner(workspace), "demo")
    guidelines.save_guidelines(context, "# แนวทาง\n\nคำนำหน้าเป็นส่วนของชื่อ", "", 0)
    gazetteers.update_gazetteer(context, "places", add=["ห้วยหมอก"])
    context = context.reload()
    split_join.split_sentence(context, queue.lease_next_sentence(context, "document"), 0, len("ฝนตกหนักติดต่อกันสามวัน "))
    for _ in range(12):
        _accept_next(context)
    model_training.run_retraining(context, TrainingConfig(use_pretrained=False), ignore_progress)
    releases.create_release(context, RELEASE_NAME)
    _accept_next(open_project(workspace, team.add_member(context, "เมฆ", Role.ANNOTATOR)[0], "demo"), note="ไม่แน่ใจ")


def main() -> None:
    SNAPSHOT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    snapshot_path = SNAPSHOT_DIRECTORY / schema_migration.list_schema_versions()[-1]
    with tempfile.TemporaryDirectory() as directory:
        workspace, backup = Workspace(Path(directory, "data"), ""), Path(directory, "backup")
        _populate_workspace(workspace)
        backups.create_backup(workspace, backup)
        snapshot_path.with_suffix(".naam").write_bytes(lzma.compress(backup.read_bytes()))
        snapshot_path.with_suffix(".json").write_text(
            json.dumps(dump_workspace(workspace), ensure_ascii=False) + "\n", "utf-8"
        )
        workspace.close()


if __name__ == "__main__":
    main()
