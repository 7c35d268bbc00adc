"""A real Chromium, and the steps that a person takes in the console."""

import csv
import shutil
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from uuid import uuid4

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
_VIOLATIONS = "axe.run({resultTypes: ['violations'], iframes: false}).then((all) => all.violations)"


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


def upload(page, content, name="outcomes.csv"):
    buffer = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "text/csv", "buffer": buffer}
    page.get_by_label("File to upload").set_input_files(file)
    press(page, "Upload")


def open_console(page, service, *roles):
    """Sign in with a new key, by default an officer's, and return its name."""
    name, roles = f"desk-{uuid4().hex[:8]}", roles or ("ask", "report", "read")
    key = service.client.post("/v1/keys", json={"name": name, "roles": roles}).json()["key"]
    sign_in(page, service.url, key)
    return name


def field(page, label):
    return page.get_by_label(label[:1].upper() + label[1:], exact=True)


def enter(page, service, values, reference=None):
    """Type values, given by the features' names, into the form on the page."""
    if reference is not None:
        field(page, "Reference").fill(reference)
    for feature in service.client.get("/v1/deployment").json()["features"]:
        if (name := feature["name"]) in values:
            control, value = field(page, feature["label"]), values[name]
            if listed := feature["categories"] or (feature["max"] == 1 and [0, 1]):
                control.select_option(index=[None, *listed].index(value))
            else:
                control.fill("" if value is None else str(value))


def advise(page, service, values, reference):
    """Get recorded advice for someone new, and return the decision."""
    enter(page, service, values, reference)
    press(page, "Get advice")
    page.get_by_text("Decision id").wait_for()
    return decisions_of(service, reference)[0]


def find(page, reference):
    visit(page, "Follow up")
    page.get_by_label("Find a person").fill(reference)
    with page.expect_response("**search=*"):
        page.keyboard.press("Enter")
    expect(page.locator("tbody tr").first).to_contain_text(reference)


def saved_by(page, button):
    with page.expect_download() as saved:
        button.click()
    return Path(saved.value.path()).read_bytes()


def download(page, button):
    """Return the rows of the sheet that a button saves."""
    return list(csv.reader(StringIO(saved_by(page, button).decode("utf-8-sig"), newline="")))


def faults_of(page):
    if not page.evaluate("'axe' in window"):  # loading it takes as long as running it
        page.evaluate(Axe().axe_script)
    found = page.evaluate(_VIOLATIONS)
    return [(fault["id"], node["html"]) for fault in found for node in fault["nodes"]]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def states_of(service, reference):
    return [each["state"] for each in decisions_of(service, reference)]


def decisions_of(service, reference):
    return service.client.get("/v1/recommendations", params={"search": reference}).json()["items"]
