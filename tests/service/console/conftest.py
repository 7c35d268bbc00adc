import os
import shutil

import pytest

from recourse_bandit.onboarding import edit_settings
from tests.support.browser import chromium, find_chromium
from tests.support.processes import Service


@pytest.fixture(scope="module")  # Playwright's event loop must be gone before any async test
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A fresh tab, in which any script error or breach of the content policy fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        yield page
    assert not faults


@pytest.fixture(scope="session")
def service(template, tmp_path_factory):
    directory = shutil.copytree(template, tmp_path_factory.mktemp("console") / "deployment")
    edit_settings(directory, "features.income", precision=500)
    with Service(directory) as service:
        yield service
