"""Shared fixtures: real workspaces, servers and browsers."""

import os
import secrets
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest
import sqlalchemy as sa
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.browser.browsers import launch_chromium, launch_firefox
from webapp.db.queries.projects import insert_member
from webapp.db.queries.sentences import CORPUS_ORDER, is_visible
from webapp.db.tables.corpus import sentences
from webapp.domain.records import Record
from webapp.domain.states import Role
from webapp.services.accounts import accounts
from webapp.services.corpus import ingestion
from webapp.services.projects import projects
from webapp.services.projects.context import open_project
from webapp.services.workspace.workspace import Workspace

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.register_profile("long", derandomize=False, deadline=None, max_examples=500, print_blob=True)
settings.load_profile("seeded")

# When this is a server's URL, each test gets its own PostgreSQL database instead of SQLite.
POSTGRESQL = os.environ.get("NAAM_TEST_POSTGRESQL", "")
collect_ignore = [] if POSTGRESQL else ["postgresql"]
NAAM = [sys.executable, "-m", "webapp"]


@pytest.fixture(autouse=True)
def _isolate_data_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("NAAM_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("NAAM_DATABASE_URL", raising=False)


@pytest.fixture
def create_postgresql_database():
    """Yield a function that creates an empty database and returns its URL."""
    url, database_names = sa.make_url(POSTGRESQL), []
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")

    def create_database():
        database_names.append(f"naam_{secrets.token_hex(6)}")
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {database_names[-1]}")
        return url.set(database=database_names[-1]).render_as_string(hide_password=False)

    yield create_database
    with engine.connect() as connection:
        for name in database_names:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(scope="session")
def template_data_directory(tmp_path_factory):
    """Return a data directory with an empty SQLite database. Copying it is faster than creating the schema."""
    directory = tmp_path_factory.mktemp("template") / "data"
    Workspace(directory, database_url="").close()
    return directory


@pytest.fixture
def workspace(request, tmp_path, monkeypatch, _isolate_data_directory):
    """Open an empty workspace. With the indirect parameter "sqlite", it never uses PostgreSQL."""
    if POSTGRESQL and getattr(request, "param", None) != "sqlite":
        monkeypatch.setenv("NAAM_DATABASE_URL", request.getfixturevalue("create_postgresql_database")())
    elif not (tmp_path / "data").exists():
        shutil.copytree(request.getfixturevalue("template_data_directory"), tmp_path / "data")
    workspace = Workspace(tmp_path / "data")
    yield workspace
    workspace.close()


@pytest.fixture
def context(workspace):
    """Return the owner's ProjectContext for an empty project named default."""
    return projects.create_project(workspace, accounts.get_or_create_owner(workspace), "default")


@pytest.fixture
def add_sentences(context):
    """Return a function that imports strings or Records, and returns their sentence ids."""

    def add_sentences(*items):
        stored = ingestion.store_records(context, [Record(item) if isinstance(item, str) else item for item in items])
        id_query = sa.select(sentences.c.id).where(
            is_visible(context.project.id), sentences.c.change_id == stored.change_id
        )
        with context.read() as connection:
            return connection.scalars(id_query.order_by(*CORPUS_ORDER)).all()

    return add_sentences


@pytest.fixture
def add_member(context):
    """Return a function that adds a user with `name` and `role` to the project, and returns their ProjectContext."""

    def add_member(name, role="annotator"):
        user = accounts.create_user(context.workspace, name)
        with context.write() as connection:
            insert_member(connection, context.project.id, user.id, Role(role))
        return open_project(context.workspace, user, context.project.name)

    return add_member


@pytest.fixture
def app(workspace):
    from webapp.web.app import create_app  # slow to import, and most test files do not need it

    return create_app(workspace)


@pytest.fixture
def make_client(app):
    """Return a function that creates a Flask test client, authenticated as the user of `context`."""

    def create_client(context):
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {accounts.create_token(context.workspace, context.user)}"
        return client

    return create_client


@pytest.fixture
def client(make_client, context):
    return make_client(context)


@pytest.fixture
def run_naam(workspace):
    """Return a function that runs `naam` in a subprocess, and asserts exit code 0 unless `check` is False."""

    def run(*arguments, check=True, **options):
        result = subprocess.run([*NAAM, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result

    return run


@dataclass
class ServerProcess:
    process: subprocess.Popen
    link: str

    @property
    def url(self):
        return self.link.partition("/sign-in")[0]


@pytest.fixture
def start_server(workspace):
    """Yield a function that starts `naam serve` on the test's workspace."""
    processes = []

    def start(*arguments, program=NAAM, **options):
        command = [*program, "serve", "--no-browser", "--port", "0", *map(str, arguments)]
        processes.append(process := subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", **options))
        link = process.stdout.readline().strip()
        assert link, "the server did not start"
        return ServerProcess(process, link)

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def chromium(playwright):
    with launch_chromium(playwright) as browser:
        yield browser


@pytest.fixture(scope="session")
def firefox(playwright, tmp_path_factory):
    with launch_firefox(playwright, tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture
def browser(request):
    """Return Chromium, or Firefox in the second run of a test marked `cross_browser`."""
    return request.getfixturevalue(getattr(request, "param", "chromium"))


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("cross_browser"):
        metafunc.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture
def open_page(browser, server):
    """Yield a function that opens a page in a new browser context. A script or CSP error fails the test."""
    contexts, errors = [], []

    def collect_errors(page):
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))

    def open_page(**options):
        defaults = {"base_url": server.url, "viewport": {"width": 1366, "height": 768}, "locale": "en-GB"}
        contexts.append(context := browser.new_context(**defaults | options))
        context.on("page", collect_errors)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(open_page, server):
    """Return a page that is signed in as the owner."""
    page = open_page()
    page.goto(server.link)
    return page


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nCI must run every test, and some were skipped.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
