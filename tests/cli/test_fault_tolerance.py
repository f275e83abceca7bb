import socket
import sys

import pytest
import requests

from benchmarks import crash_recovery
from webapp.domain.sentence_filter import ALL_SENTENCES
from webapp.services.accounts import accounts
from webapp.services.corpus import corpus

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux resource limits and signals")
SPANS = [{"start": 0, "end": 4, "type": "P"}, {"start": 6, "end": 10, "type": "L"}]


def test_second_server_on_same_data_directory_is_rejected(server, run_naam):
    second = run_naam("serve", "--no-browser", "--port", "0", check=False, timeout=60)
    assert (second.returncode, "already serving" in second.stderr) == (1, True)
    assert requests.get(f"{server.url}/health").ok


def test_port_in_use_error_names_port_option(run_naam):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        refused = run_naam("serve", "--no-browser", "--port", occupied_socket.getsockname()[1], check=False, timeout=60)
    assert (refused.returncode, "--port" in refused.stderr) == (1, True)


@linux_only
def test_save_on_full_disk_returns_507_and_succeeds_on_retry(context, add_sentences, server):
    import resource

    first, second = add_sentences("มะลิไปน่าน", "มะลิไปน่านอีก")
    headers = {"Authorization": f"Bearer {accounts.create_token(context.workspace, context.user)}"}

    def save_sentence(sentence_id):
        url = f"{server.url}/api/projects/default/sentences/{sentence_id}"
        return requests.put(url, json={"version": 0, "spans": SPANS}, headers=headers)

    assert save_sentence(first).ok
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    refused = save_sentence(second)
    assert (refused.status_code, "disk is full" in refused.json()["message"]) == (507, True)
    assert [record.text for record in corpus.iter_records(context)] == ["มะลิไปน่าน"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert save_sentence(second).json()["version"] == 1


@linux_only
def test_import_on_full_disk_is_atomic(context, add_sentences, run_naam, tmp_path):
    import resource

    add_sentences("มะลิไปน่าน")
    (large_file := tmp_path / "big.txt").write_text("".join(f"มะลิไปน่านครั้งที่ {n}\n" for n in range(20_000)), "utf-8")
    refused = run_naam(
        "import", large_file, check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20,) * 2)
    )
    assert (refused.returncode, "disk is full" in refused.stderr) == (1, True)
    assert corpus.count_sentences(context, ALL_SENTENCES) == 1
    run_naam("import", large_file)
    assert corpus.count_sentences(context, ALL_SENTENCES) == 20_001


@linux_only
def test_killed_server_loses_no_acknowledged_save(tmp_path):
    counts = crash_recovery.run_trial(tmp_path / "killed", kill_count=4)
    assert (counts["kills"], counts["saves acknowledged"] > 2) == (4, True)
