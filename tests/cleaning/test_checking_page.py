"""The page for checking rows, in Chromium, with the keyboard alone."""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlx as package

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
MARKUP = '</script><img src=x onerror="document.title=1"> $data <!--'


class Browser:
    """Drives one tab by the DevTools protocol, which Chromium speaks on descriptors 3 and 4."""

    def __init__(self, program, folder):
        self.downloads = folder / "downloads"
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 <&- >/dev/null 2>&1', "sh", program, *FLAGS]
        self._process = subprocess.Popen(
            [*command, f"--user-data-dir={folder / 'profile'}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread, self._session, self.errors = b"", {}, []
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.downloads))
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **tab, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")

    def _wait_for(self, is_wanted):
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read(1 << 16)
                assert more, "Chromium has stopped"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message)
            if is_wanted(message):
                return message

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        return self._wait_for(lambda message: "id" in message)["result"]

    def open(self, path=None):
        """Load a file, or with none, reload."""
        if path:
            self.call("Page.navigate", url=Path(path).resolve().as_uri())
        else:
            self.call("Page.reload")
        self._wait_for(lambda message: message.get("method") == "Page.loadEventFired")

    def press(self, *keys, **more):
        for key in keys:
            text = {"text": key} if len(key) == 1 else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **text, **more)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression)["result"].get("value")

    def text(self, name):
        return self.value(f"document.getElementById('{name}').innerText")

    def saved(self, name):
        self.press("s")
        for _ in range(600):
            if (self.downloads / name).exists():
                return self.downloads / name
            time.sleep(0.05)
        raise AssertionError("nothing was saved")

    def close(self):
        self._session = {}
        self.call("Browser.close")
        self._process.communicate()


@pytest.fixture(scope="module")
def browser(program, tmp_path_factory):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    browser = Browser(chromium, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()
    assert browser.errors == []


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_rows_are_checked_by_keyboard_and_exactly_those_decisions_are_applied(mlx, browser):
    names = ["=bill", "login", "पार्सल, डाक"]
    words = ["refund invoice", "password locked", "parcel courier"]
    rows = [(f"r{n}", f"{words[n % 3]} case{n} {MARKUP}", names[n % 3]) for n in range(60)]
    data = pd.DataFrame(rows, columns=["id", "body", "kind"])
    data.loc[7, "kind"] = names[0]
    data.to_csv("d.csv", index=False)
    edit = "edit", "d.csv", "--target", "kind", "--text", "body", "--drop", "id"
    mlx(*edit, "--suspects", "round1.html", "--sample", 3)
    order = package.edit("d.csv", target="kind", text="body", drop="id").suspects(3).row - 1
    assert order[3] == 7

    browser.open("round1.html")
    assert browser.text("texts") == data.body[order[0]]
    assert browser.value("document.images.length") == 0
    assert "Similar" not in browser.text("evidence")
    other = (order[1] + 1) % 3
    browser.press("r", "ArrowLeft", "k", str(other + 1), "a")
    browser.press("ट", code="KeyR")
    browser.press("r", autoRepeat=True)
    assert "suggested" in browser.text("labels") and "login" in browser.text("similar")
    browser.press("a")
    browser.open()
    assert browser.text("place").startswith("Suspect 2 of 57")
    browser.press("ArrowRight", "k")
    status = "5 checked · drawn: 2 of 3 wrong (67%) · suspects: 1 of 2 wrong (50%)"
    assert browser.text("status") == status

    saved = browser.saved("round1.csv")
    result = mlx(*edit, "--reviewed", saved, "-o", "out.csv")
    data.loc[[order[1], 7], "kind"] = names[other], "login"
    assert read("out.csv").values.tolist() == data.drop(order[2]).values.tolist()
    assert "You checked 5 rows, removed 1 and relabelled 2" in result.stdout
    assert "2 of the 3 checked rows that were drawn" in result.stdout


def test_many_labels_are_found_by_typing(browser):
    x = np.arange(200)
    tags = [f"tag {n // 2};{'Café' if n % 50 == 0 else 'rask'}" for n in x]
    review = package.edit(pd.DataFrame({"x": x / 7, "tags": tags}), tags="tags", learn=False)
    review.save(suspects="many.html", sample=1)
    first = review.suspects(1).iloc[0]
    browser.open("many.html")
    assert "Search for the other" in browser.text("labels")
    # The letters of a search are no commands.
    browser.press("/", *"rask", "Enter", "/", *"cafe", "Enter", "/", *"tag 9", "Enter", "a")
    review.decide(browser.saved("many.csv"))
    [after] = review.changes().after
    assert set(after.split(";")) == set(first.given.split(";")) ^ {"rask", "Café", "tag 9"}


def test_a_date_is_shown_as_a_date():
    days = pd.date_range("2024-06-01", periods=40)
    frame = pd.DataFrame({"opened": days, "kind": ["early"] * 20 + ["late"] * 20})
    package.edit(frame, target="kind").save(suspects="dates.html")
    assert '["opened","2024-06-21"]' in Path("dates.html").read_text("utf-8")
