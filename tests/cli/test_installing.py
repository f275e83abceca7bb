"""Installation into an empty environment outside the checkout, and platform requirements."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
UV = os.environ.get("UV", "uv")
PEOPLE = ("มะลิ", "เมฆ", "หมอก", "ดาวเรือง", "ใบตอง", "ต้นกล้า")
PROVINCE = "จังหวัดน่าน"
JOB_TIMEOUT_SECONDS = 300


@pytest.fixture(autouse=True)
def _hide_checkout(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.chdir(tmp_path)


def run_command(*command, **options):
    subprocess.run(command, check=True, **options)


def copy_source(destination):
    return shutil.copytree(ROOT, destination, ignore=shutil.ignore_patterns(".*", "node_modules", "__pycache__"))


def create_venv(directory, *options):
    """Create an empty virtual environment, and return its directory of scripts."""
    run_command(UV, "venv", "--python", sys.executable, *options, directory)
    return directory / ("Scripts" if os.name == "nt" else "bin")


def install_wheel(directory):
    """Build an sdist and its wheel, install the wheel without pins, and return the command that serves."""
    run_command(UV, "build", "--python", sys.executable, "--out-dir", directory, copy_source(directory / "source"))
    shutil.rmtree(directory / "source")
    scripts = create_venv(directory / "venv")
    run_command(UV, "pip", "install", "--python", scripts.parent, "--only-binary=:all:", *directory.glob("*.whl"))
    return [scripts / "naam", "serve", "--demo"]


def install_git_url(directory):
    """Install from a git URL with pip, without pins, and return the command that serves."""
    source = copy_source(directory / "source")
    identity = ["-c", "user.name=Naam", "-c", "user.email=naam@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        run_command("git", *arguments, cwd=source)
    scripts = create_venv(directory / "venv", "--seed")
    run_command(scripts / "pip", "install", "--quiet", "--no-compile", f"git+{source.as_uri()}")
    return [scripts / "naam", "serve", "--demo"]


def copy_launcher(directory):
    """Return the launcher of a copy that has no .venv, at a path with a space and Thai letters."""
    return [copy_source(directory / "งาน ของฉัน") / ("Naam.cmd" if os.name == "nt" else "Naam.command")]


@contextmanager
def start_server(command):
    """Yield the server's URL, and an HTTP session that is signed in to it."""
    options = ["--no-browser", "--port", "0"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            link = process.stdout.readline().strip()
            assert link, "the server did not start"
            with requests.Session() as session:
                session.hooks["response"].append(lambda response, **_: response.raise_for_status())
                page = session.get(link).text
                session.headers["X-CSRFToken"] = re.search(r'name="csrf-token" content="([^"]+)"', page)[1]
                yield link.partition("/sign-in")[0], session
        finally:
            process.terminate()


def wait_for_job(session, url, job):
    deadline = time.monotonic() + JOB_TIMEOUT_SECONDS
    while job["state"] == "running" and time.monotonic() < deadline:
        time.sleep(0.2)
        job = session.get(f"{url}/api/jobs/{job['id']}").json()
    assert job["state"] == "done", job


def get_entities(sentence, key="spans"):
    return [(sentence["text"][span["start"] : span["end"]], span["type"]) for span in sentence[key]]


@pytest.mark.network
@pytest.mark.parametrize("install", [install_wheel, install_git_url, copy_launcher])
def test_fresh_install_imports_corrects_retrains_and_exports(install, tmp_path):
    texts = [f"นาย{person}ไป{PROVINCE}" for person in PEOPLE]
    with start_server(install(tmp_path)) as (url, session):
        editor = session.get(f"{url}/projects/demo/annotate?lang=th").text
        assert '<html lang="th"' in editor
        static_paths = re.findall(r'"(/static/[^"]+)"', editor)
        assert static_paths
        assert all(session.get(url + path).content for path in static_paths)

        api = f"{url}/api/projects/demo"
        wait_for_job(session, url, session.post(f"{api}/import?name=trips.txt", "\n".join(texts).encode()).json())

        sentence = session.post(f"{api}/next", json={"order": "document"}).json()
        while sentence:
            spans = [{key: span[key] for key in ("start", "end", "type")} for span in sentence["suggestions"]]
            if (text := sentence["text"]) in texts:
                assert text != texts[0] or (PROVINCE, "L") in get_entities(sentence, "suggestions")
                spans = [
                    {"start": 0, "end": text.index("ไป"), "type": "P"},
                    {"start": text.index(PROVINCE), "end": len(text), "type": "LO"},
                ]
            edit = {"version": sentence["version"], "spans": spans, "next": "document"}
            sentence = session.put(f"{api}/sentences/{sentence['id']}", json=edit).json()["next"]

        wait_for_job(session, url, session.post(f"{api}/retrain").json())

        exported = map(json.loads, session.get(f"{api}/export?format=jsonl").content.splitlines())
        assert [get_entities(record) for record in exported if record["text"] in texts] == [
            [(f"นาย{person}", "P"), (PROVINCE, "LO")] for person in PEOPLE
        ]


def test_every_imported_library_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    requirements = project["dependencies"] + extras["encoder"] + extras["postgresql"]
    declared = {Requirement(requirement).name for requirement in requirements}
    modules = set()
    for path in [*(ROOT / "webapp").rglob("*.py"), *(ROOT / "migrations").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    libraries = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"webapp"}
    distributions = packages_distributions()
    assert {
        library
        for library in libraries
        if declared.isdisjoint(map(canonicalize_name, distributions.get(library, [library])))
    } == set()


def test_launchers_have_their_platforms_line_endings():
    assert b"\r" not in (ROOT / "Naam.command").read_bytes()
    batch_file = (ROOT / "Naam.cmd").read_bytes()
    assert batch_file.count(b"\r\n") == batch_file.count(b"\n")


def test_commands_write_utf8_on_cp1252_console(run_naam, tmp_path):
    (tmp_path / "ข่าว.txt").write_text("🐘มะลิไปน่าน", "utf-8")
    cp1252_console = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    run_naam("import", tmp_path / "ข่าว.txt", "--project", "คลังข่าว", **cp1252_console)
    assert (
        json.loads(run_naam("export", "--status", "all", "--project", "คลังข่าว", **cp1252_console).stdout)["text"]
        == "🐘มะลิไปน่าน"
    )
    assert "no project คลังอื่น" in run_naam("export", "--project", "คลังอื่น", check=False, **cp1252_console).stderr


def test_source_uses_no_unguarded_posix_only_api():
    posix_only_pattern = re.compile(
        r"^\s*(?:import|from) (?:fcntl|resource|pwd|grp|termios)\b"
        r"|os\.(?:fork|killpg|getuid)|signal\.SIG(?!INT|TERM)|\"fork\"",
        re.M,
    )
    sources = {path: path.read_text("utf-8") for path in (ROOT / "webapp").rglob("*.py")}
    # The lint task checks the guards of a module that tests sys.platform, with `mypy --platform win32`.
    assert [
        path.name for path, text in sources.items() if posix_only_pattern.search(text) and "sys.platform" not in text
    ] == []
