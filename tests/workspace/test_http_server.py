import http.client
import socket
import tracemalloc
from contextlib import closing
from urllib.parse import urlsplit

import flask
import pytest
import requests

from webapp.errors import InvalidError
from webapp.web.server.http_server import MAX_UPLOAD_BYTES, HttpServer
from webapp.web.web_server import WebServer, _trust_local_proxy


@pytest.fixture
def echo_server():
    """Behind the proxy adapter, an app that describes each request and reads no body."""
    app = flask.Flask(__name__)

    @app.route("/<path:path>", methods=["GET", "POST"])
    def describe_request(path):
        return {"path": path, "client": flask.request.remote_addr, "scheme": flask.request.scheme}

    server = HttpServer(_trust_local_proxy(app), "127.0.0.1", 0)
    server.start_in_background()
    yield server
    server.stop()


def get_url(server, path="/path"):
    return f"http://127.0.0.1:{server.bind_addr[1]}{path}"


def test_proxy_gives_the_client_address_and_https(echo_server):
    headers = {"X-Forwarded-For": "192.0.2.1, 192.0.2.2", "X_Forwarded_For": "192.0.2.3"}
    description = requests.get(get_url(echo_server), headers=headers).json()
    assert (description["client"], description["scheme"]) == ("192.0.2.2", "https")


def test_forwarded_address_is_ignored_from_other_clients():
    app = _trust_local_proxy(lambda environ, _start_response: [environ["REMOTE_ADDR"]])
    assert app({"REMOTE_ADDR": "192.0.2.1", "HTTP_X_FORWARDED_FOR": "192.0.2.2"}, None) == ["192.0.2.1"]


def test_path_is_decoded_once(echo_server):
    assert requests.get(get_url(echo_server, "/น่าน%2Fa%252Fb?q=1")).json()["path"] == "น่าน/a%2Fb"


def test_upload_past_the_limit_is_refused_before_its_body(echo_server):
    with closing(http.client.HTTPConnection(*echo_server.bind_addr)) as connection:
        connection.request("POST", "/path", headers={"Content-Length": str(MAX_UPLOAD_BYTES + 1)})
        assert connection.getresponse().status == 413


def test_unread_body_is_discarded_in_bounded_memory_and_the_connection_is_kept(echo_server):
    body = bytes(20 << 20)
    with closing(http.client.HTTPConnection(*echo_server.bind_addr)) as connection:
        tracemalloc.start()
        for _ in range(2):
            connection.request("POST", "/path", body)
            response = connection.getresponse()
            assert (response.status, response.will_close, bool(response.read())) == (200, False, True)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak_bytes < 5 << 20


def test_responses_are_not_delayed_by_nagles_algorithm(echo_server):
    assert echo_server.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_second_server_cannot_listen_on_the_same_port(server, workspace):
    with pytest.raises(InvalidError, match=r"cannot listen on 127\.0\.0\.1, port \d+: [A-Z][^\[]+ Choose another"):
        WebServer(workspace, "127.0.0.1", urlsplit(server.url).port)
