import os
import shutil
from contextlib import ExitStack

import pytest

from recourse_bandit.onboarding import edit_settings
from tests.support.browser import chromium, find_chromium
from tests.support.service import hosting


@pytest.fixture(scope="module")  # Playwright's event loop must be gone before any async test
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with chromium() as browser:
        yield browser


def watch(page, faults):
    """Any script error or breach of the content policy fails the test."""
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
    return page


@pytest.fixture
def new_page(browser):
    """Opens tabs with settings of their own, such as a locale."""
    faults = []
    with ExitStack() as contexts:
        yield lambda **options: watch(
            contexts.enter_context(browser.new_context(**options)).new_page(), faults
        )
    assert not faults


@pytest.fixture(scope="module")
def shared_tab(browser):
    faults = []
    return watch(browser.new_page(), faults), faults


@pytest.fixture
def page(shared_tab):
    """One tab serves a module, since a new window costs as much as a short test."""
    page, faults = shared_tab
    size = page.viewport_size
    faults.clear()
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("location.origin !== 'null' && sessionStorage.clear()")
    page.goto("about:blank")
    page.set_viewport_size(size)
    assert not faults


@pytest.fixture(scope="module")
def service(template, tmp_path_factory):
    directory = shutil.copytree(template, tmp_path_factory.mktemp("console") / "deployment")
    edit_settings(directory, "features.income", precision=500)
    with hosting(directory) as service:
        yield service


@pytest.fixture(scope="module")
def clinic(clinic_template, tmp_path_factory):
    directory = shutil.copytree(clinic_template, tmp_path_factory.mktemp("clinic") / "deployment")
    with hosting(directory) as service:
        yield service
