# /// script
# requires-python = "==3.14.*"
# ///
"""Install, run and test Naam on Windows, macOS and Linux: `uv run tasks.py TASK [ARGUMENTS]`.

The launchers, the Makefile and CI all call this script. It runs before anything is installed, so it imports only the
standard library.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS_DIRECTORY = Path(sysconfig.get_path("scripts", "venv", {"base": str(VENV)}))
PYPROJECT = ROOT / "pyproject.toml"
CONSTRAINTS = ROOT / "constraints.txt"
UV = os.environ.get("UV", "uv")  # `uv run` exports its own path, which need not be on PATH
ENVIRONMENT = os.environ | {
    "VIRTUAL_ENV": str(VENV),
    "PATH": f"{SCRIPTS_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
}
PLATFORMS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28")
PYTHON_VERSION = sysconfig.get_python_version()
OLDEST_MACOS = "14.0"
# A requirement in pyproject.toml, which has one on each line.
REQUIREMENT = re.compile(r'^    "(?P<name>[\w-]+)(?P<extras>\[\w+\])?>=[^"]+",$', re.MULTILINE)

TASKS: dict[str, Callable[..., None]] = {}


def register_task[F: Callable[..., None]](name: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        TASKS[name] = function
        return function

    return register


def run_command(program: str | Path, *arguments: str | Path, cwd: Path = ROOT, **variables: str) -> None:
    """Run `program`, from .venv if it is there, with extra environment `variables`. Exit if it fails."""
    # Windows ignores the child's PATH when it looks for a program, and needs the .cmd suffix of npm.
    executable = shutil.which(program, path=ENVIRONMENT["PATH"])
    if executable is None:
        sys.exit(f"{program} is not on PATH. Install it and run this task again.")
    if exit_code := subprocess.call([executable, *arguments], cwd=cwd, env=ENVIRONMENT | variables):
        sys.exit(exit_code)


@register_task("install")
def install_packages(*extras: str) -> None:
    """Install the pinned versions into .venv, with the named extras, such as encoder or postgresql."""
    known_extras = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]["optional-dependencies"]
    if unknown_extras := set(extras) - set(known_extras):
        sys.exit(f"Unknown extra: {', '.join(sorted(unknown_extras))}. Choose from: {', '.join(known_extras)}.")
    if not is_venv_current():
        run_command(UV, "venv", "--clear", "--relocatable", "--python", PYTHON_VERSION, VENV)
    project = f".[{','.join(extras)}]" if extras else "."
    # uv reads a space in the value of --constraints as a separator, so the path is relative.
    pins = ["--constraints", CONSTRAINTS.name, "--build-constraints", CONSTRAINTS.name]
    run_command(UV, "pip", "install", "--compile-bytecode", *pins, "--editable", project)


def is_venv_current() -> bool:
    """Return whether .venv has an interpreter, of the same minor version as this script's."""
    python = shutil.which("python", path=SCRIPTS_DIRECTORY)
    check = f"import sys; sys.exit(sys.version_info[:2] != {sys.version_info[:2]})"
    return python is not None and subprocess.call([python, "-c", check]) == 0


def install_node_packages() -> None:
    run_command("npm", "ci", "--prefer-offline", "--no-audit", "--no-fund")


@register_task("run")
def run_server(*options: str) -> None:
    """Install, then open Naam in the browser. The options are those of `naam serve`."""
    install_packages()
    command = [str(SCRIPTS_DIRECTORY / "python"), "-m", "webapp", "serve", "--demo", *options]
    if os.name == "posix":
        os.execve(command[0], command, ENVIRONMENT)  # signals then reach the server itself
    # The console sends Ctrl+C to the server too. On KeyboardInterrupt, subprocess would kill it during its shutdown.
    signal.signal(signal.SIGINT, lambda *_: None)
    run_command("python", *command[1:], cwd=Path.cwd())


@register_task("test")
def run_tests(*options: str) -> None:
    """Run the tests. The options are pytest's; without any, the JavaScript unit tests run too."""
    install_packages("test")
    if shutil.which("npm"):
        install_node_packages()
        if not options:
            run_command("npm", "test")
    else:
        print("npm is not on PATH: the JavaScript unit tests and the accessibility checks are SKIPPED.", flush=True)
    if not any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))):
        # If the download fails, the browser tests report that they are skipped.
        subprocess.call([SCRIPTS_DIRECTORY / "python", "-m", "playwright", "install", "chromium"])
    run_command("pytest", "-n", "auto", *options)


@register_task("test-stateful")
def run_stateful_tests(*options: str) -> None:
    """Run the teamwork property test for longer, with a new seed. The options are pytest's."""
    install_packages("test")
    run_command("pytest", "--hypothesis-profile=long", "tests/stateful", *options)


@register_task("test-postgresql")
def run_postgresql_tests(*options: str) -> None:
    """Run the service and web tests on a temporary PostgreSQL server. Needs bash and PostgreSQL's programs."""
    install_packages("test", "postgresql")
    features = sorted(package.parent.name for package in ROOT.glob("webapp/services/*/__init__.py"))
    directories = [f"tests/{name}" for name in (*features, "compatibility", "postgresql")]
    run_command("bash", "scripts/with_postgresql.sh", "pytest", "-n", "auto", *directories, *options)


@register_task("test-install")
def run_install_tests(*options: str) -> None:
    """Install from a wheel, a git URL and the launcher into empty environments, and use each. Needs the network."""
    install_packages("test")
    run_command("pytest", "-n", "auto", "-m", "network", "tests/cli/test_installing.py", *options)


@register_task("test-api")
def fuzz_api(*options: str) -> None:
    """Run schemathesis against a temporary server. Needs bash."""
    install_packages("fuzz")
    run_command("bash", "scripts/fuzz_api.sh", *options)


@register_task("test-readers")
def check_readers(*options: str) -> None:
    """Read the exports with other projects' libraries. They are large, so CI omits this task."""
    install_packages("readers")
    run_command("python", "scripts/check_readers.py", *options)


@register_task("lint")
def run_linters() -> None:
    """Run ruff, mypy, import-linter and ESLint."""
    install_packages("lint")
    install_node_packages()
    run_command("ruff", "check")
    run_command("ruff", "format", "--check")
    run_command("mypy")
    run_command("mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32")
    run_command("lint-imports")
    run_command("npm", "run", "lint")


@register_task("messages")
def update_messages() -> None:
    """Update the Thai catalogue from the strings in the source."""
    install_packages()
    run_command("python", "scripts/update_messages.py")


def resolve_pins(pyproject: str, *options: str) -> str:
    """Return constraints.txt for the `pyproject` text. Existing pins stay unless uv's `options` upgrade them."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / PYPROJECT.name).write_text(pyproject, "utf-8")
        shutil.copy(CONSTRAINTS, directory)
        run_command(
            UV,
            *("pip", "compile", PYPROJECT.name, "--quiet", "--universal", "--all-extras", "--no-annotate"),
            *("--python-version", PYTHON_VERSION, "--custom-compile-command", "uv run tasks.py pin"),
            *("--output-file", CONSTRAINTS.name, *options),
            cwd=directory,
        )
        return (directory / CONSTRAINTS.name).read_text("utf-8")


def apply_bounds(pyproject: str, pins: str) -> str:
    """Return `pyproject` with each requirement bounded below by its pin and above by the next major version."""
    versions = dict(re.findall(r"^([\w-]+)==(\S+)", pins, re.MULTILINE))

    def format_requirement(match: re.Match[str]) -> str:
        version = versions[match["name"]]
        next_major = int(version.partition(".")[0]) + 1
        return f'    "{match["name"]}{match["extras"] or ""}>={version},<{next_major}",'

    return REQUIREMENT.sub(format_requirement, pyproject)


@register_task("pin")
def update_pins(*options: str) -> None:
    """Rewrite constraints.txt and the bounds in pyproject.toml. Takes --upgrade, or --upgrade-package NAME."""
    pyproject = PYPROJECT.read_text("utf-8")
    without_upper_bounds = REQUIREMENT.sub(lambda match: re.sub(r",<\d+", "", match[0]), pyproject)
    pins = resolve_pins(without_upper_bounds, *options)
    CONSTRAINTS.write_text(pins, "utf-8", newline="\n")
    PYPROJECT.write_text(apply_bounds(pyproject, pins), "utf-8", newline="\n")


@register_task("check-pins")
def check_pins() -> None:
    """Check that the pins match pyproject.toml, and have wheels for Windows, macOS on Arm and Linux."""
    pyproject, pins = PYPROJECT.read_text("utf-8"), CONSTRAINTS.read_text("utf-8")
    if resolve_pins(pyproject) != pins or apply_bounds(pyproject, pins) != pyproject:
        sys.exit("constraints.txt does not match pyproject.toml. Run: uv run tasks.py pin")
    extras = [f"--extra={extra}" for extra in ("encoder", "postgresql", "test", "lint")]
    for platform in PLATFORMS:
        with tempfile.TemporaryDirectory() as directory:
            run_command(
                UV,
                *("pip", "compile", PYPROJECT.name, "--quiet", "--constraints", CONSTRAINTS.name, *extras),
                *("--python-version", PYTHON_VERSION, "--python-platform", platform, "--only-binary", ":all:"),
                *("--output-file", Path(directory) / "resolved.txt"),
                MACOSX_DEPLOYMENT_TARGET=OLDEST_MACOS,
            )
        print(f"Every dependency has a wheel for {platform}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="uv run tasks.py",
        epilog="\n".join(f"{name:17}{function.__doc__}" for name, function in TASKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("task", choices=TASKS, metavar="TASK")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGUMENTS")
    parsed = parser.parse_args()
    TASKS[parsed.task](*parsed.arguments)


if __name__ == "__main__":
    main()
