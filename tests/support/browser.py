"""A real Chromium, and the steps that a person takes in the console."""

import csv
import shutil
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def sign_in(page, url, key):
    page.goto(url)
    page.get_by_label("Access key").fill(key)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def visit(page, tab):
    """Open a tab and wait until it has loaded."""
    page.get_by_role("navigation").get_by_role("link", name=tab).click()
    page.get_by_role("heading", level=1, name=tab).wait_for()
    page.locator(".loading").wait_for(state="detached")


def upload(page, text, name="outcomes.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("File of outcomes").set_input_files(file)
    press(page, "Upload")


def open_console(page, service, *roles):
    """Sign in with a new key, by default an officer's, and return its name."""
    name, roles = f"desk-{uuid4().hex[:8]}", roles or ("ask", "report", "read")
    key = service.client.post("/v1/keys", json={"name": name, "roles": roles}).json()["key"]
    sign_in(page, service.url, key)
    return name


def enter_example(page, reference):
    press(page, "Fill in an example")
    page.get_by_label("Practice only").uncheck()
    page.get_by_label("Reference").fill(reference)


def download(page, button):
    """Return the rows of the sheet that a button saves."""
    with page.expect_download() as saved:
        button.click()
    with Path(saved.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def decisions_of(service, reference):
    return service.client.get("/v1/recommendations", params={"search": reference}).json()["items"]
