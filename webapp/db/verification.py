"""Finding damage in a SQLite database. SQLite checks its structure only, so the values are checked here too."""

import hashlib
import sqlite3
from collections.abc import Iterator

from webapp.text.normalization import compute_text_digest

# What a zeroed 512-byte sector leaves in a long value: an overflow page begins with a 4-byte pointer.
_ZEROED_SECTOR = "zeroblob(508)"
# Conditions that only a damaged value meets, by declared column type and by column.
_CONDITION_BY_TYPE = {
    "JSON": "NOT json_valid({column})",
    "DATETIME": "julianday({column}) IS NULL",
    "TEXT": f"instr(CAST({{column}} AS BLOB), {_ZEROED_SECTOR})",
}
_CONDITION_BY_COLUMN = {
    ("sentences", "text"): 'compute_digest("text") != digest',
    ("files", "content"): "compute_sha256(content) != sha256",
    ("search_keys", "key"): "instr(\"key\", x'00')",
    ("sqlite_master", "sql"): "instr(CAST(sql AS BLOB), x'00')",
}


def find_structural_damage(connection: sqlite3.Connection, *, check_indexes: bool = True) -> str | None:
    """Return a description of the first fault in the pages, constraints or indexes, if there is one."""
    (result,) = connection.execute(f"PRAGMA {'integrity' if check_indexes else 'quick'}_check(1)").fetchone()
    return None if result == "ok" else str(result).splitlines()[-1]


def find_damaged_value(connection: sqlite3.Connection) -> str | None:
    """Return the location of the first value that fails its checksum, format or foreign key, if there is one."""
    if violation := connection.execute("PRAGMA foreign_key_check").fetchone():
        return f"{violation[0]} -> {violation[2]}"
    connection.create_function("compute_digest", 1, compute_text_digest)
    connection.create_function("compute_sha256", 1, lambda content: hashlib.sha256(content).hexdigest())
    tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    for table in ("sqlite_master", *tables):
        if conditions := dict(_build_conditions(connection, table)):
            cases = " ".join(f"WHEN {condition} THEN ?" for condition in conditions.values())
            query = f"SELECT CASE {cases} END AS damaged FROM {_quote(table)} WHERE damaged IS NOT NULL"
            if row := connection.execute(query, list(conditions)).fetchone():
                return f"{table}.{row[0]}"
    return None


def _build_conditions(connection: sqlite3.Connection, table: str) -> Iterator[tuple[str, str]]:
    for name, declared_type in connection.execute("SELECT name, type FROM pragma_table_info(?)", (table,)).fetchall():
        if condition := _CONDITION_BY_COLUMN.get((table, name)) or _CONDITION_BY_TYPE.get(declared_type):
            yield name, f"{_quote(name)} IS NOT NULL AND {condition.format(column=_quote(name))}"


def _quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
