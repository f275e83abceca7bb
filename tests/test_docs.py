"""The docs and the Thai message catalogue match the code."""

import ast
import re
from pathlib import Path

import click
import pytest
from babel.messages.checkers import python_format

from scripts import update_commands, update_messages
from webapp.cli import naam

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
SOURCE_PATH = re.compile(r"(?<![\w/])(?:webapp|tests|scripts|benchmarks|static|templates|migrations)/[\w/.-]*\w")
SOURCE_DIRECTORIES = ("webapp", "static/js")


def list_definitions(path):
    """Return the module-level names that `path` defines, and its classes' members as `Class.member`."""

    def iter_names(statements, prefix=""):
        for statement in statements:
            match statement:
                case ast.ClassDef(name=name, body=body):
                    yield prefix + name
                    yield from iter_names(body, f"{name}.")
                case (
                    ast.FunctionDef(name=name)
                    | ast.Assign(targets=[ast.Name(id=name)])
                    | ast.AnnAssign(target=ast.Name(id=name))
                    | ast.TypeAlias(name=ast.Name(id=name))
                ):
                    yield prefix + name

    return set(iter_names(ast.parse(path.read_bytes()).body))


def test_command_reference_matches_help_output():
    assert update_commands.REFERENCE_PATH.read_text("utf-8") == update_commands.render_reference(), (
        "run scripts/update_commands.py"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    def get_anchors(target):
        headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in get_anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_source_paths_exist(page):
    assert [path for path in SOURCE_PATH.findall(page.read_text("utf-8")) if not (ROOT / path).exists()] == []


def test_architecture_definitions_are_in_the_named_modules():
    references = re.findall(r"`([\w/]+\.py):([\w.]+)`", ARCHITECTURE)
    assert references
    assert [(path, name) for path, name in references if name not in list_definitions(ROOT / "webapp" / path)] == []


def test_architecture_identifiers_occur_in_the_source():
    paths = (path for directory in SOURCE_DIRECTORIES for path in (ROOT / directory).rglob("*"))
    source = "\n".join(path.read_text("utf-8") for path in paths if path.suffix in (".py", ".js"))
    overview = ARCHITECTURE.partition("## Development")[0]
    identifiers = {name for code in re.findall(r"`@?([\w.]+)`", overview) for name in code.split(".")}
    package_names = {path.name for path in (ROOT / "webapp").rglob("*") if path.is_dir()}
    assert identifiers
    assert identifiers - set(re.findall(r"\w+", source)) - package_names == set()


def test_documented_commands_and_options_exist():
    text = "\n".join(page.read_text("utf-8") for page in PAGES if page.name != "commands.md")
    invocations = re.findall(r"(?:^|`|uv run )naam ([a-z][^`#\n]*)", text, re.MULTILINE)
    assert invocations
    for invocation in invocations:
        command, words = naam, invocation.split()
        while isinstance(command, click.Group) and words:
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, invocation
        options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert set(re.findall(r"--[a-z][\w-]*", invocation)) <= options, invocation


def test_readme_links_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text("utf-8")] == []


def test_every_message_has_thai_translation_with_same_placeholders():
    catalog = update_messages.read_thai_catalog()
    for expected in filter(lambda message: message.id, update_messages.extract_messages()):
        message = catalog.get(expected.id, expected.context)
        assert message, f"run `make messages`: {expected.id}"
        english, translated = (
            (message.id[-1], message.string[0]) if message.pluralizable else (message.id, message.string)
        )
        assert translated, f"not translated: {english}"
        assert sorted(set(re.findall(r"%\(\w+\)\w|\{\w+\}", translated))) == sorted(
            set(re.findall(r"%\(\w+\)\w|\{\w+\}", english))
        ), english
        python_format(catalog, message)
