"""The `naam` command. Each module of `commands` has one `command`, and is loaded only when it is called."""

import importlib
import io
import keyword
import pkgutil
import sys
from typing import Any

import click

from webapp.cli import commands
from webapp.errors import NaamError
from webapp.services.workspace.process_settings import configure_process
from webapp.services.workspace.shutdown import install_shutdown_handlers


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = importlib.import_module(f"{commands.__name__}.{module}").command
        for subcommand in (command, *getattr(command, "commands", {}).values()):
            subcommand.short_help = subcommand.get_short_help_str(limit=200)  # or the command list truncates it
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NaamError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `naam export | head` expects
        except OSError as error:
            location = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{location}{error.strerror or error}.") from error


@click.group(cls=_LazyCommandGroup, context_settings={"max_content_width": 100})
@click.version_option(package_name="thai-naam", prog_name="Naam")
def naam() -> None:
    """Build Thai named-entity corpora."""


def main() -> None:
    configure_process()
    install_shutdown_handlers()
    # Windows would write Thai in the console's code page, and turn subcommand line end into two characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    naam(prog_name="naam")
