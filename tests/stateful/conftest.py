import pytest


@pytest.fixture
def connect(app):
    """Return a function that takes a token, and returns a ProjectClient's `send_request`."""

    def connect(token):
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        return lambda method, url, **body: client.open(url, method=method, follow_redirects=True, **body)

    return connect
