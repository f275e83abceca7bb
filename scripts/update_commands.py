"""Generate docs/commands.md from each command's --help output."""

from collections.abc import Iterator
from pathlib import Path

import click

from webapp.cli import naam

REFERENCE_PATH = Path(__file__).parent.parent / "docs" / "commands.md"
_INTRODUCTION = """# Commands

Results go to standard output, and progress and messages to standard error. A failure exits non-zero with one message.
`python -m webapp` is the same as `naam`. This page is made from `--help`.
"""


def _render_sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from _render_sections(command, context)
        else:
            yield f"## {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"


def render_reference() -> str:
    return "\n".join(
        [_INTRODUCTION, *_render_sections(naam, click.Context(naam, info_name="naam", terminal_width=110))]
    )


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), "utf-8", newline="\n")
