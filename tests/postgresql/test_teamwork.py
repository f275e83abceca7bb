"""The teamwork machine on two servers that share one PostgreSQL database."""

from contextlib import ExitStack
from itertools import cycle

import requests

from tests.stateful.harness import run_teamwork


def test_random_teamwork_on_two_servers_keeps_the_invariants(workspace, start_server, tmp_path):
    servers = [start_server(), start_server("--data", tmp_path / "another machine")]
    # Each user's requests alternate, so that one server saves what the other has opened.
    with ExitStack() as sessions:

        def connect(token):
            session, urls = sessions.enter_context(requests.Session()), cycle(server.url for server in servers)
            session.trust_env, session.headers["Authorization"] = False, f"Bearer {token}"

            def send_request(method, path, **body):
                response = session.request(method, next(urls) + path, timeout=60, **body)
                response.encoding = "utf-8"
                return response

            return send_request

        counts = run_teamwork(workspace, connect, min_count=1)
    assert min(counts.values()) >= 1, counts
