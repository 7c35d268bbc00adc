"""Lists, and outcomes that are recorded, changed and taken back."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import decisions_of, field, find, open_console, press, visit
from tests.support.service import approved, ask, status, tell


def days_ago(days):
    return f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%d}"


def change(page, result=None, date=None):
    press(page, "Change")
    if result:
        field(page, "Result").select_option(result)
    if date:
        field(page, "Date of the result").fill(date)
    press(page, "Save")


def test_an_outcome_on_the_wrong_row_is_taken_back(page, service):
    ask(service.client, subject_id="wrong-row")
    open_console(page, service)
    find(page, "wrong-row")
    press(page, "Improved")
    press(page, "Change")
    press(page, "Take it back")

    expect(page.locator("tbody")).to_contain_text("Check-in due in 90 days")
    expect(page.get_by_role("button", name="Did not act")).to_be_visible()
    assert decisions_of(service, "wrong-row")[0]["state"] == "pending"


def test_a_stale_screen_overwrites_nothing_and_names_the_conflict(page, service):
    id = ask(service.client, subject_id="contested")["id"]
    open_console(page, service)
    find(page, "contested")
    tell(service.client, id, "not_followed")
    press(page, "Improved")
    expect(page.get_by_role("alert")).to_contain_text("is now “Did not act”, not “Waiting”")

    tell(service.client, id, "failed_check")
    change(page, "Improved")
    expect(page.get_by_role("alert")).to_contain_text("now “Failed a check”, not “Did not act”")
    expect(page.locator("tbody .badge")).to_have_text("Failed a check")

    tell(service.client, id, "not_improved", correct=True)
    press(page, "Change")
    press(page, "Take it back")
    expect(page.get_by_role("alert")).to_contain_text("now “Did not improve”")
    assert decisions_of(service, "contested")[0]["outcome"] == "not_improved"


def test_a_changed_outcome_keeps_its_date_and_a_date_can_be_mended(page, service, monkeypatch):
    with monkeypatch.context() as patch:
        long_ago = (datetime.now(UTC) - timedelta(days=30)).timestamp()
        patch.setattr(service.client.service, "clock", lambda: long_ago)
        id = ask(service.client, subject_id="dated")["id"]
    tell(service.client, id, observed_at=f"{days_ago(20)}T09:30:00")
    open_console(page, service)
    find(page, "dated")

    change(page, "Did not improve")
    expect(page.locator("tbody .badge")).to_have_text("Did not improve")
    assert decisions_of(service, "dated")[0]["observed_at"].startswith(f"{days_ago(20)}T09:30")

    change(page, date=days_ago(40))
    expect(page.locator(".error:visible")).to_have_text("This is before the advice was given.")
    field(page, "Date of the result").fill(days_ago(10))
    press(page, "Save")
    page.get_by_role("button", name="Change").wait_for()
    (stored,) = decisions_of(service, "dated")
    assert (stored["outcome"], stored["observed_at"][:10]) == ("not_improved", days_ago(10))


def test_holding_enter_presses_one_button(page, service):
    tell(service.client, ask(service.client, subject_id="held-key")["id"], "not_followed")
    open_console(page, service)
    find(page, "held-key")
    press(page, "Change")
    page.get_by_role("button", name="Cancel").focus()
    page.keyboard.down("Enter")
    page.get_by_role("button", name="Change").focus()
    for _ in range(5):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")

    expect(page.get_by_role("button", name="Change")).to_be_focused()
    assert decisions_of(service, "held-key")[0]["outcome"] == "not_followed"


def test_a_long_list_comes_by_deadline_with_its_total_and_survives_a_failure(page, service):
    for number in range(30):
        ask(service.client, number, subject_id=f"queue-{number}")
    total = status(service.client)["pending"]
    open_console(page, service, "report", "read")
    page.route("**/v1/recommendations?*", lambda route: route.fulfill(status=503), times=1)
    page.reload()
    press(page, "Try again")
    expect(page.get_by_text(f"Showing 25 of {total} decisions")).to_be_visible()
    press(page, "Show more")

    expect(page.locator("tbody tr")).to_have_count(total)
    queued = page.get_by_role("link", name="queue-").all_text_contents()
    assert queued == [f"queue-{number}" for number in range(30)]


@pytest.mark.parametrize("way", ["filter and link", "search and back"])
def test_going_back_returns_to_the_same_place_search_and_filter(page, service, way):
    items = [{"features": approved(), "subject_id": way} for _ in range(40)]
    service.client.post("/v1/recommendations/batch", json={"items": items})
    open_console(page, service)
    visit(page, "Follow up")
    field(page, "Show").select_option("Already favourable")
    if way == "search and back":
        field(page, "Find a person").fill(way)
        press(page, "Find")
        expect(page.get_by_text("Showing 25 of 40 decisions")).to_be_visible()
    press(page, "Show more")
    far_down = page.locator("tbody tr").nth(35).get_by_role("link")
    far_down.scroll_into_view_if_needed()
    place, rows = page.evaluate("scrollY"), page.locator("tbody tr").count()
    far_down.click()
    page.get_by_role("region", name="History").wait_for()
    page.go_back() if "back" in way else page.get_by_role("link", name="Back to").click()

    expect(page.locator("tbody tr")).to_have_count(rows)
    expect(far_down).to_be_focused()
    assert page.evaluate("scrollY") == place > 1000
    expect(field(page, "Find a person")).to_have_value(way if "search" in way else "")
    assert field(page, "Show").input_value() == "Already favourable"
