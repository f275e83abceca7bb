"""Launch the browsers that are installed on this machine."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import Error

FIREFOX_RELAY = Path(__file__).with_name("firefox_relay.py")


def find_executable(*names):
    return next(filter(None, map(shutil.which, names)), None)


def launch_chromium(playwright):
    executable = find_executable("chromium", "chromium-browser", "google-chrome")
    offline_flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    try:
        return playwright.chromium.launch(executable_path=executable, args=[*offline_flags, "--disable-quic"])
    except Error as error:
        pytest.skip(f"NO CHROMIUM, so the pages are UNTESTED: {error.message.splitlines()[0]}")


def launch_firefox(playwright, script_directory):
    executable = find_executable("firefox-esr")
    if executable is None:
        pytest.skip("NO firefox-esr ON PATH, so the editor is UNTESTED in Firefox")
    script = script_directory / "firefox"
    # -P keeps this directory's modules off the relay's sys.path.
    command = shlex.join([sys.executable, "-P", str(FIREFOX_RELAY), executable])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n', "utf-8")
    script.chmod(0o700)
    return playwright.firefox.launch(channel="moz-firefox", executable_path=script)
