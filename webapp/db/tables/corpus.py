"""Projects, documents, sentences, and the revision log."""

import secrets

import sqlalchemy as sa

from webapp.db.tables import people  # noqa: F401  (foreign keys name its tables)
from webapp.db.tables.base import (
    Json,
    Text,
    boolean_column,
    created_at_column,
    id_column,
    metadata,
    parent_column,
    partial_index,
    text_column,
    user_column,
)

projects = sa.Table(
    "projects",
    metadata,
    id_column(),
    sa.Column("name", Text, nullable=False, unique=True),
    sa.Column("types", Json, nullable=False),
    sa.Column("settings", Json, nullable=False),
    sa.Column("guideline_version", sa.Integer, nullable=False, server_default="0"),
    created_at_column(),
    # The HMAC key of the annotators' pseudonyms. Never null, but SQLite cannot add a NOT NULL column with no default.
    sa.Column("pseudonym_key", Text, default=lambda: secrets.token_hex(32)),
    sqlite_autoincrement=True,
)

# One row for each operation on a corpus: a save, an import, a bulk edit, a split.
changes = sa.Table(
    "changes",
    metadata,
    id_column(),
    parent_column("project_id", "projects"),
    sa.Column("number", sa.Integer),  # commit order within the project; null while an import is still hidden
    user_column(),
    sa.Column("how", Text, nullable=False),  # a ChangeKind
    sa.Column("details", Json),
    sa.Column("undoes_id", sa.Integer),
    created_at_column(),
    sa.UniqueConstraint("project_id", "number"),
    sqlite_autoincrement=True,
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    parent_column("project_id", "projects"),
    parent_column("change_id", "changes", index=True),
    sa.Column("name", Text, nullable=False),
    boolean_column("is_block"),  # a run of sentences from a source that has no documents
    sa.Column("fields", Json, nullable=False),
    sa.Column("digest", sa.BigInteger, nullable=False),  # of the imported content, to detect a repeated import
    boolean_column("sampled"),
    user_column("assignee_id", nullable=True),
    sa.UniqueConstraint("project_id", "name"),
)

_LIVE = "retired_by IS NULL AND exclusion_id IS NULL"
_IS_QUEUED = sa.column("queued") == sa.true()

# Live sentences tile their document: its text is `before + text + after` of each, in order.
sentences = sa.Table(
    "sentences",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    parent_column("project_id", "projects"),
    parent_column("document_id", "documents"),
    sa.Column("change_id", sa.Integer, nullable=False),  # the import, split or join that made it
    sa.Column("position", sa.Integer, nullable=False),  # with `start`, the order of import
    sa.Column("start", sa.Integer, nullable=False),
    sa.Column("end", sa.Integer, nullable=False),
    sa.Column("digest", sa.BigInteger, nullable=False),
    sa.Column("shuffle", sa.Integer, nullable=False),  # the sort key of the random order
    sa.Column("own_status", Text, nullable=False, server_default="todo"),  # of the accepted revision
    boolean_column("flagged"),
    sa.Column("retired_by", sa.Integer),  # the change that split or joined it, or undid its creation
    sa.Column("exclusion_id", sa.Integer),  # the rule that excludes it
    # A ReviewState. The state machine in `webapp.domain.review` decides it, `review_user_id` and `own_status`.
    text_column("review"),
    sa.Column("review_user_id", sa.Integer),  # the first annotator, or the user to whom it was returned
    text_column("comment"),
    sa.Column(
        "status",
        Text,
        sa.Computed(
            f"CASE WHEN {_LIVE} THEN own_status WHEN retired_by IS NULL THEN 'excluded' ELSE 'retired' END",
            persisted=True,
        ),
    ),
    sa.Column(
        "queued",
        sa.Boolean,
        sa.Computed(f"{_LIVE} AND own_status IN ('todo', 'partial') AND NOT flagged AND review = ''", persisted=True),
    ),
    sa.Column("before", Text, nullable=False),
    sa.Column("after", Text, nullable=False),
    sa.Column("text", Text, nullable=False),
    sa.Column("parents", Json),
    # From the imported file.
    sa.Column("words", Json),
    sa.Column("parts_of_speech", Json),
    sa.Column("suggestions", Json),
    sa.CheckConstraint('start <= "end"', name="range"),
    sa.Index(None, "project_id", "position", "start"),
    sa.Index("ix_sentences_status", "project_id", "status", "position", "start", "change_id"),
    sa.Index(None, "document_id", "start"),
    sa.Index(None, "digest"),
    partial_index("ix_sentences_queue", "project_id", "queued", "position", "start", where=_IS_QUEUED),
    partial_index("ix_sentences_shuffle", "project_id", "queued", "shuffle", where=_IS_QUEUED),
    partial_index(
        "ix_sentences_review", "project_id", "review", "review_user_id", where=sa.column("review") != sa.text("''")
    ),
    partial_index("ix_sentences_flagged", "project_id", "flagged", where=sa.column("flagged") == sa.true()),
)

# A separate, narrow table, so that a search reads few pages.
search_keys = sa.Table(
    "search_keys",
    metadata,
    parent_column("sentence_id", "sentences", primary_key=True, autoincrement=False),
    sa.Column("project_id", sa.Integer, nullable=False),
    sa.Column("key", sa.LargeBinary, nullable=False),
)

# Append-only, but for `accepted` and `undone_by`. An annotator's annotation is their latest revision that stands.
revisions = sa.Table(
    "revisions",
    metadata,
    id_column(),
    parent_column("change_id", "changes", index=True),
    parent_column("sentence_id", "sentences"),
    user_column(),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("accepted", sa.Boolean, nullable=False),  # false while another revision replaces it
    boolean_column("held"),  # never accepted: blind or disputed work, which is never trained on
    sa.Column("how", Text, nullable=False),  # a ChangeKind
    sa.Column("status", Text, nullable=False),
    sa.Column("spans", Json, nullable=False),
    sa.Column("words", Json),
    sa.Column("abbreviations", Json),
    text_column("note"),
    boolean_column("flagged"),
    text_column("credit"),  # the annotator that an imported file names
    sa.Column("guideline_version", sa.Integer, nullable=False),
    sa.Column("replaces_id", sa.Integer),  # the revision that a save started from: 0 for none, null if not a save
    sa.Column("shown", Json),  # the suggestions displayed; null unless this is a first, assisted annotation
    boolean_column("unassisted"),  # served without suggestions, on purpose
    sa.Column("served", Text),  # the order that chose the sentence: document, random or active
    sa.Column("seconds", sa.Float),
    sa.Column("request_id", Text),
    sa.Column("undone_by", sa.Integer),  # the change that undid it; null while the revision stands
    sa.UniqueConstraint("sentence_id", "user_id", "version"),
    partial_index("ix_revisions_accepted", "sentence_id", where=sa.column("accepted") == sa.true(), unique=True),
)

# The state of a sentence just before a change, which an undo of that change restores.
replaced_states = sa.Table(
    "replaced_states",
    metadata,
    parent_column("sentence_id", "sentences", primary_key=True),
    parent_column("change_id", "changes", primary_key=True, index=True),
    sa.Column("revision_id", sa.Integer),  # the accepted revision, if there was one
    sa.Column("review", Text, nullable=False),
    sa.Column("review_user_id", sa.Integer),
    sa.Column("comment", Text, nullable=False),
    sa.Column("own_status", Text, nullable=False),
    sa.Column("flagged", sa.Boolean, nullable=False),
    sa.Column("undone_by", sa.Integer),  # the change that restored this state
    sqlite_with_rowid=False,
)

# The entity mentions of each accepted revision, for counts and searches.
names = sa.Table(
    "names",
    metadata,
    parent_column("sentence_id", "sentences", primary_key=True),
    sa.Column("ordinal", sa.Integer, primary_key=True),
    sa.Column("project_id", sa.Integer, nullable=False),
    sa.Column("start", sa.Integer, nullable=False),
    sa.Column("end", sa.Integer, nullable=False),
    sa.Column("type", Text, nullable=False),
    sa.Column("key", Text, nullable=False),  # of the canonical form where there is one, else of the text
    sa.CheckConstraint('start < "end"', name="range"),
    sa.Index(None, "project_id", "key", "type"),
    sqlite_with_rowid=False,
)
