"""Paths of the bundled templates, static files and migrations."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries these directories inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "templates"
STATIC = _ROOT / "static"
MIGRATIONS = _ROOT / "migrations"
GUIDELINES = _ROOT / "docs" / "guidelines.md"
CATALOGUES = _PACKAGE / "translations"
