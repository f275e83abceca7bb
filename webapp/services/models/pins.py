"""Pinned entities: text that is suggested with one type wherever it occurs, until an annotator corrects it."""

from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import gazetteers, projects, revision_log
from webapp.domain.states import ChangeKind
from webapp.errors import ConflictError, InvalidError, NotFoundError
from webapp.services.projects.context import ProjectContext
from webapp.text.normalization import normalize_text

PINNED_ENTITIES_SETTING = "pinned_names"
MAX_PINNED_ENTITIES = 200  # the latest are kept; the model has learned the older ones by then
MAX_ENTITY_LENGTH = 200  # characters


type Pins = list[tuple[str, str]]  # (normalised text, type) pairs, oldest first


class PinResult(NamedTuple):
    change_id: int
    unfinished_count: int  # of the other unfinished sentences that contain the text


def get_pinned_entities(context: ProjectContext) -> dict[str, str]:
    """Return each pinned entity's type by its normalised text, oldest first."""
    return dict(context.project.settings.get(PINNED_ENTITIES_SETTING, {}))


def _load_pins(connection: Connection, context: ProjectContext) -> Pins:
    return list(projects.get_project(connection, context.project.id).settings.get(PINNED_ENTITIES_SETTING, {}).items())


def _store_pins(connection: Connection, context: ProjectContext, pins: Pins) -> None:
    projects.update_settings(connection, context.project.id, **{PINNED_ENTITIES_SETTING: dict(pins)})


def _set_pin(context: ProjectContext, text: str, entity_type: str | None) -> int:
    """Pin `text`, or unpin it if `entity_type` is None, and return the id of the logged change."""
    key = normalize_text(text)
    with context.write() as connection:
        previous = _load_pins(connection, context)
        pins = [pin for pin in previous if pin[0] != key] + ([(key, entity_type)] if entity_type else [])
        pins = pins[-MAX_PINNED_ENTITIES:]
        _store_pins(connection, context, pins)
        # The same text's earlier pin, or the oldest pin if the limit evicted it.
        kept_keys = dict(pins).keys() - {key}
        replaced = [[index, *pin] for index, pin in enumerate(previous) if pin[0] not in kept_keys]
        details = {"text": key, "type": entity_type, "replaced": replaced}
        return revision_log.begin_change(
            connection, context.project.id, context.user.id, ChangeKind.PINNED, details=details
        )


def undo_pin(context: ProjectContext, change_id: int) -> None:
    """Undo the user's own pin change `change_id`, and restore the pins that it replaced. A second call does nothing."""
    with context.write() as connection:
        changes = gazetteers.list_pin_changes_since(connection, context.project.id, change_id)
        if not changes or changes[0].id != change_id or changes[0].user_id != context.user.id or changes[0].undoes_id:
            raise NotFoundError("You have no “Others too” with the id %(id)s to undo.", id=change_id)
        undone_ids, key = {change.undoes_id for change in changes}, changes[0].details["text"]
        if change_id in undone_ids:
            return
        for later in changes[1:]:
            if not later.undoes_id and later.id not in undone_ids and later.details["text"] == key:
                raise ConflictError(
                    "%(user)s has since changed how “%(text)s” is suggested, so nothing was undone. "
                    "See the models page.",
                    user=later.user_name,
                    text=key,
                )
        pins = [pin for pin in _load_pins(connection, context) if pin[0] != key]
        for index, text, entity_type in changes[0].details["replaced"]:
            if text not in dict(pins):
                pins.insert(index, (text, entity_type))
        _store_pins(connection, context, pins[-MAX_PINNED_ENTITIES:])
        revision_log.begin_change(
            connection, context.project.id, context.user.id, ChangeKind.PINNED, undoes_id=change_id
        )


def pin_entity(context: ProjectContext, text: str, entity_type: str, sentence_id: int) -> PinResult:
    """Pin `text`, which occurs in the sentence `sentence_id`, to `entity_type`."""
    if entity_type not in context.project.types:
        raise InvalidError("There is no type %(type)s.", type=entity_type)
    if not 0 < len(normalize_text(text)) <= MAX_ENTITY_LENGTH:
        raise InvalidError("A name to use everywhere may have at most %(limit)s characters.", limit=MAX_ENTITY_LENGTH)
    change_id = _set_pin(context, text, entity_type)
    with context.read() as connection:
        return PinResult(
            change_id, gazetteers.count_unfinished_with_text(connection, context.project.id, text, sentence_id)
        )


def unpin_entity(context: ProjectContext, text: str) -> None:
    if normalize_text(text) in get_pinned_entities(context.reload()):
        _set_pin(context, text, None)
