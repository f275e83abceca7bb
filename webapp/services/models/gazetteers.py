"""A project's gazetteers: the seed lists that every project begins with, and its own edits to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

import orjson

from webapp.db.queries import gazetteers
from webapp.db.queries.gazetteers import GazetteerEdit, LoggedEdit
from webapp.domain.states import Role
from webapp.errors import ConflictError, InvalidError, NotFoundError, TooLargeError
from webapp.services.corpus import release_records
from webapp.services.models.gazetteer_files import EntryTable, TableLayout
from webapp.services.projects.context import ProjectContext
from webapp.text.gazetteers import GAZETTEER_KINDS, Gazetteers, load_seed_gazetteers
from webapp.text.normalization import normalize_text

MAX_ENTRY_LENGTH = 200
MAX_ENTRIES = 300_000  # in one list


class EditedEntries(NamedTuple):
    """A project's own entries, and the seed entries that it removed. A kind with none is absent."""

    added: Gazetteers
    removed: Gazetteers


class EditPreview(NamedTuple):
    edit: GazetteerEdit
    unchanged_count: int  # of the entries to add that the list already has
    last_edit_id: int  # of the project, when the preview was computed

    @property
    def digest(self) -> str:
        """Identifies the edit, so that a confirmation applies only what was shown."""
        return sha256(orjson.dumps(list(self.edit))).hexdigest()


def _load_edits(context: ProjectContext, release: str = "") -> list[LoggedEdit]:
    with context.read() as connection:
        max_edit_id = (
            release_records.get_release_row(connection, context.project.id, release).about["gazetteer_edit"]
            if release
            else None
        )
        return gazetteers.list_edits(connection, context.project.id, max_edit_id)


def _combine_edits(edits: Iterable[LoggedEdit]) -> EditedEntries:
    """Return the net effect of `edits`. An edit adds only absent entries and removes only present ones."""
    added, removed, promoted = (defaultdict[str, set[str]](set) for _ in range(3))
    for *_, edit in edits:
        kind = edit.kind
        removed[kind] |= set(edit.removed) - added[kind]
        added[kind].difference_update(edit.removed)
        added[kind] |= set(edit.added) - removed[kind]
        removed[kind].difference_update(edit.added)
        promoted[kind].difference_update(edit.demoted)
        promoted[kind].update(edit.promoted)
    for kind, entries in promoted.items():
        added[kind] |= entries
    return EditedEntries(
        *({kind: frozenset(entries) for kind, entries in lists.items() if entries} for lists in (added, removed))
    )


def _apply_to_seeds(edited: EditedEntries) -> Gazetteers:
    return {
        kind: seeds.difference(edited.removed.get(kind, ())).union(edited.added.get(kind, ()))
        for kind, seeds in load_seed_gazetteers().items()
    }


def load_edited_entries(context: ProjectContext, release: str = "") -> EditedEntries:
    """Return what the project added and removed, by now or by `release`, without loading the seed lists."""
    return _combine_edits(_load_edits(context, release))


def load_added_entries(context: ProjectContext, release: str = "") -> Gazetteers:
    return load_edited_entries(context, release).added


def load_gazetteers(context: ProjectContext, release: str = "") -> Gazetteers:
    """Return the whole lists: the current ones, or those at the time of `release`."""
    return _apply_to_seeds(load_edited_entries(context, release))


def _check_kind(kind: str) -> None:
    if kind not in GAZETTEER_KINDS:
        raise NotFoundError("There is no gazetteer called %(kind)s.", kind=kind)


def list_entries(context: ProjectContext, kind: str, containing: str = "") -> list[tuple[str, bool]]:
    """Return the sorted (entry, whether the project added it) pairs that match `containing`, added ones first."""
    _check_kind(kind)
    edited, key = load_edited_entries(context), normalize_text(containing)
    entries, added = _apply_to_seeds(edited)[kind], edited.added.get(kind, frozenset())
    matches = [entry for entry in entries if key in normalize_text(entry)] if key else entries
    return [(entry, not is_seed) for is_seed, entry in sorted((entry not in added, entry) for entry in matches)]


def _index_by_key(numbered_lines: Iterable[tuple[int, str]]) -> dict[str, str]:
    """Return the entries in `numbered_lines` by normalised text, so that spelling variants are one entry."""
    entries: dict[str, str] = {}
    for number, line in numbered_lines:
        entry = " ".join(line.strip("\ufeff").split())
        if len(entry) > MAX_ENTRY_LENGTH:
            raise InvalidError(
                "Line %(line)s is longer than %(limit)s characters. Give one name on each line. Nothing was changed.",
                line=number,
                limit=MAX_ENTRY_LENGTH,
            )
        if key := normalize_text(entry):
            entries.setdefault(key, entry)
    return entries


def _preview_edit(
    context: ProjectContext, kind: str, additions: dict[str, str], removals: dict[str, str], *, replace: bool
) -> EditPreview:
    context.require_role(Role.OWNER)
    _check_kind(kind)
    edits = _load_edits(context)
    edited, seeds = _combine_edits(edits), load_seed_gazetteers()[kind]
    own_entries = edited.added.get(kind, frozenset())
    keys = {entry: normalize_text(entry) for entry in sorted(_apply_to_seeds(edited)[kind])}
    existing_by_key = {key: entry for entry, key in keys.items()} | {keys[entry]: entry for entry in own_entries}
    added = [entry for key, entry in additions.items() if key not in existing_by_key]
    removed = [entry for entry, key in keys.items() if key not in additions and (replace or key in removals)]
    if len(keys) + len(added) - len(removed) > MAX_ENTRIES:
        raise TooLargeError("A gazetteer holds at most %(limit)s entries. Nothing was changed.", limit=MAX_ENTRIES)
    entries = [existing_by_key.get(key, entry) for key, entry in additions.items()]
    listed_seeds = [entry for entry in entries if entry in seeds]
    # Most of the seed list at once is an export that comes back, not a choice of names to suggest.
    promoted = (
        [entry for entry in listed_seeds if entry not in own_entries] if 2 * len(listed_seeds) < len(seeds) else []
    )
    edit = GazetteerEdit(kind, added, removed, promoted, sorted(own_entries.intersection(removed) & seeds))
    return EditPreview(edit, len(additions) - len(edit.additions), edits[-1].id if edits else 0)


def apply_edit(context: ProjectContext, preview: EditPreview) -> tuple[int, int]:
    """Log the edit of `preview`, and return the numbers of entries added and removed."""
    context.require_role(Role.OWNER)
    if preview.edit.entries:
        # Normalising a long list is slow, so the edit was computed outside the write transaction.
        with context.write() as connection:
            if gazetteers.get_last_edit_id(connection, context.project.id) != preview.last_edit_id:
                raise ConflictError("The gazetteers were edited at the same moment. Nothing was changed. Try again.")
            gazetteers.insert_edit(connection, context.project.id, context.user.id, preview.edit)
    return len(preview.edit.additions), len({*preview.edit.removed, *preview.edit.demoted})


def update_gazetteer(
    context: ProjectContext, kind: str, *, add: Iterable[str] = (), remove: Iterable[str] = (), replace: bool = False
) -> tuple[int, int]:
    """Return the numbers of entries added and removed. With `replace`, all that are not in `add` are removed."""
    additions, removals = _index_by_key(enumerate(add, 1)), _index_by_key(enumerate(remove, 1))
    return apply_edit(context, _preview_edit(context, kind, additions, removals, replace=replace))


def restore_seed_entries(context: ProjectContext, kind: str) -> int:
    """Add back the seed entries that were removed, and return their number."""
    context.require_role(Role.OWNER)
    _check_kind(kind)
    return update_gazetteer(context, kind, add=sorted(load_seed_gazetteers()[kind]))[0]


def preview_import(
    context: ProjectContext, kind: str, table: EntryTable, layout: TableLayout, *, replace: bool = False
) -> EditPreview:
    """Return the edit that adds the entries of `table`, and with `replace` removes all others. Nothing is written."""
    additions = _index_by_key(table.get_entries(layout).items())
    preview = _preview_edit(context, kind, additions, {}, replace=replace)
    if not additions:
        raise InvalidError("%(file)s holds no names. Nothing was changed.", file=table.file_name)
    return preview


def _find_undone_ids(edits: Sequence[LoggedEdit]) -> set[int | None]:
    return {logged.edit.undoes_id for logged in edits}


def list_edit_history(context: ProjectContext, kind: str) -> list[tuple[LoggedEdit, bool]]:
    """Return the (edit, whether it is undone) pairs of the list `kind`, newest first, without the undos themselves."""
    undone_ids = _find_undone_ids(edits := _load_edits(context))
    return [
        (logged, logged.id in undone_ids)
        for logged in reversed(edits)
        if logged.edit.kind == kind and not logged.edit.undoes_id
    ]


def undo_edit(context: ProjectContext, kind: str, edit_id: int) -> tuple[int, int]:
    """Log the inverse of the edit `edit_id`, unless it is undone. Return the numbers of entries added and removed."""
    context.require_role(Role.OWNER)
    edits = _load_edits(context)
    originals = {logged.id: logged for logged in edits if logged.edit.kind == kind and not logged.edit.undoes_id}
    if edit_id not in originals:
        raise NotFoundError("This gazetteer has no change %(id)s.", id=edit_id)
    if edit_id in (undone_ids := _find_undone_ids(edits)):
        return 0, 0
    edit = originals[edit_id].edit
    keys = set(map(normalize_text, edit.entries))
    for later in reversed(originals.values()):
        if later.id > edit_id and later.id not in undone_ids:
            for entry in later.edit.entries:
                if normalize_text(entry) in keys:
                    raise ConflictError(
                        "%(user)s has since added or removed “%(entry)s”. Undo that change first. Nothing was changed.",
                        user=later.user_name,
                        entry=entry,
                    )
    inverse = GazetteerEdit(kind, edit.removed, edit.added, edit.demoted, edit.promoted, edit_id)
    return apply_edit(context, EditPreview(inverse, 0, edits[-1].id))


def export_gazetteer(context: ProjectContext, kind: str) -> bytes:
    """Return one entry on each line, with a byte order mark so that Windows detects UTF-8."""
    context.require_role(Role.REVIEWER)
    return "".join(f"{entry}\n" for entry, _ in list_entries(context, kind)).encode("utf-8-sig")
