import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from webapp.services.accounts import accounts
from webapp.web.security import authentication

expect.set_options(timeout=30_000)  # equal to Playwright's action timeout, for a loaded machine


@pytest.fixture
def server(app, workspace):
    """Serve in a thread: a process for each test would spend seconds reloading the lexicon and the pretrained model."""
    http_server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=http_server.serve_forever, args=[0.02], daemon=True).start()
    url = f"http://127.0.0.1:{http_server.port}"
    yield SimpleNamespace(
        url=url,
        link=f"{url}/sign-in?key={authentication.create_sign_in_key(app, accounts.get_or_create_owner(workspace))}",
    )
    http_server.shutdown()
