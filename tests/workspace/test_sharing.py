"""Sharing over HTTPS, with loopback standing in for the laptop's network."""

import hashlib
import socket
import ssl
import sys
from urllib.parse import urlsplit

import lxml.html
import pytest
import requests

from webapp.services.workspace import server_address
from webapp.web.server import network_sharing

ADDRESS = "127.0.0.1"
FINGERPRINT_PATH = "//*[@class='fingerprint']/text()"
PASSWORD = "น้ำพริกปลาทู"
# The `naam` command, except that it offers the loopback address for sharing.
NAAM_ON_LOOPBACK = f"""
from webapp.cli import main
from webapp.web.server import network_sharing

network_sharing.list_local_addresses = lambda: {{"{ADDRESS}": "Wi-Fi"}}
main()
"""


def select_nodes(text, path):
    return lxml.html.fromstring(text).xpath(path)


def get_csrf_token(session, url):
    return select_nodes(session.get(url).text, "//meta[@name='csrf-token']/@content")[0]


def submit_form(session, page_url, action="", **values):
    values["csrf_token"] = get_csrf_token(session, page_url)
    return session.post(page_url + action, values, headers={"Referer": page_url})


@pytest.fixture
def start_sharing(client, monkeypatch):
    """Yield a function that starts sharing and returns the response."""
    monkeypatch.setattr(network_sharing, "list_local_addresses", lambda: {ADDRESS: "Wi-Fi"})
    yield lambda **form: client.post(
        "/sharing/start", data={"address": ADDRESS, "port": 0} | form, follow_redirects=True
    )
    client.post("/sharing/stop")


def test_invitee_joins_over_https_until_sharing_stops(start_sharing, client, workspace):
    assert select_nodes(client.get("/sharing").text, "//@data-copy") == []
    page = start_sharing().text
    (url,), (fingerprint,) = select_nodes(page, "//@data-copy"), select_nodes(page, FINGERPRINT_PATH)
    socket_address = (ADDRESS, urlsplit(url).port)
    certificate = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(socket_address, timeout=30))
    assert hashlib.sha256(certificate).hexdigest() == fingerprint.replace(" ", "").lower()
    (link,) = select_nodes(
        client.post("/projects/default/people", data={"name": "ฝน", "role": "annotator"}, follow_redirects=True).text,
        "//@data-copy",
    )
    assert link.startswith(f"{url}/join?key=") and server_address.get_server_url(workspace) == url

    # The silent connection is a phone that stalled in its handshake. It must not hold up the others.
    with requests.Session() as student, socket.create_connection(socket_address):
        student.trust_env, student.verify = False, str(workspace.ensure_subdirectory("sharing") / f"{ADDRESS}.pem")
        assert student.get(f"{url}/projects/default/", timeout=5).url.startswith(f"{url}/sign-in?")
        assert submit_form(student, link, password=PASSWORD, again=PASSWORD).url == f"{url}/projects/default/"
        assert [cookie.secure for cookie in student.cookies] == [True]
        assert student.get(f"{url}/sharing").status_code == 403
        assert student.get(f"{url}/health", headers={"Host": "elsewhere.test"}).status_code == 400

        client.post("/sharing/stop")
        with pytest.raises(requests.ConnectionError):
            student.get(f"{url}/health", timeout=5)
    assert server_address.get_server_url(workspace) != url
    assert select_nodes(start_sharing().text, FINGERPRINT_PATH) == [fingerprint]  # so browsers ask only once


def test_server_process_shares_over_https_and_keeps_the_invitees_save(start_server, add_sentences, tmp_path):
    (sentence_id,) = add_sentences("มะลิไปน่าน")
    server = start_server(program=[sys.executable, "-c", NAAM_ON_LOOPBACK])
    spans = [{"start": 0, "end": 4, "type": "P"}]
    with requests.Session() as owner, requests.Session() as student:
        owner.trust_env = student.trust_env = False
        owner.get(server.link)
        page = submit_form(owner, f"{server.url}/sharing", "/start", address=ADDRESS, port=0).text
        (url,), (fingerprint,) = select_nodes(page, "//@data-copy"), select_nodes(page, FINGERPRINT_PATH)
        certificate = ssl.get_server_certificate((ADDRESS, urlsplit(url).port), timeout=30)
        assert hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest() == fingerprint.replace(" ", "").lower()

        # The student trusts only the certificate whose fingerprint they compared.
        (trusted_path := tmp_path / "trusted.pem").write_text(certificate, "ascii")
        student.verify = str(trusted_path)
        page = submit_form(owner, f"{server.url}/projects/default/people", name="ฝน", role="annotator").text
        (link,) = select_nodes(page, "//@data-copy")
        assert link.startswith(f"https://{ADDRESS}:")
        assert submit_form(student, link, password=PASSWORD, again=PASSWORD).url == f"{url}/projects/default/"
        assert [(cookie.secure, cookie.has_nonstandard_attr("HttpOnly")) for cookie in student.cookies] == [
            (True, True)
        ]

        editor_url, api_path = f"{url}/projects/default/annotate", f"/api/projects/default/sentences/{sentence_id}"
        headers = {"X-CSRFToken": get_csrf_token(student, editor_url), "Referer": editor_url}
        assert student.put(url + api_path, json={"version": 0, "spans": spans}, headers=headers).json()["version"] == 1

        submit_form(owner, f"{server.url}/sharing", "/stop")
        with pytest.raises(requests.ConnectionError):
            student.get(url + api_path, timeout=30)
        record = owner.get(f"{server.url}/api/projects/default/export").json()
    assert (record["spans"], record["annotator"]) == (spans, "ฝน")


def test_sharing_rejects_unknown_address_busy_port_and_second_start(start_sharing):
    def get_error_messages(**form):
        return select_nodes(start_sharing(**form).text, "//*[@role='alert']/text()")

    assert get_error_messages(address="localhost")[0].startswith("Choose one of this computer's addresses")
    with socket.create_server((ADDRESS, 0)) as busy:
        assert get_error_messages(port=busy.getsockname()[1])[0].endswith("Try another port.")
    assert (get_error_messages(), get_error_messages()) == ([], ["Naam is shared already."])
