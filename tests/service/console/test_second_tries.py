"""Asking again on Advise: checks, typos and other limits never leave a second plan."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    advise,
    decisions_of,
    enter,
    field,
    find,
    open_console,
    press,
    states_of,
    visit,
)
from tests.support.service import after, ask, refused, status, tell

HELD = "already holds a plan"


def print_notice(page):
    press(page, "Print the notice")
    press(page, "Close")


def recorded(page, button):
    with page.expect_response(lambda reply: "idempotency-key" in reply.request.headers):
        press(page, button)
    expect(page.locator(".choices")).to_have_count(0)


def test_advice_overridden_on_follow_up_is_not_given_on_advise_and_asking_gives_new(page, service):
    open_console(page, service)
    first = advise(page, service, refused(), "overridden")
    find(page, "overridden")
    page.get_by_role("link", name="overridden").click()
    press(page, "Override: do not give this advice")
    page.get_by_text("This advice was not given").wait_for()

    visit(page, "Advise")
    expect(page.locator(".decision header .badge")).to_have_text("Not given")
    expect(page.get_by_role("button", name="Print the notice")).to_have_count(0)
    press(page, "See the notice as it was")
    letter = page.frame_locator("iframe").locator("body")
    expect(letter).to_contain_text("This advice no longer stands")
    expect(letter).to_contain_text(first["changes"][0]["sentence"])
    press(page, "Close")
    press(page, "Get advice")
    expect(page.locator(".decision header .badge")).to_have_text("Waiting")
    expect(page.locator(".decision")).not_to_contain_text(first["id"])
    assert states_of(service, "overridden") == ["pending", "not_shown"]


def test_no_notice_is_printed_for_advice_that_a_colleague_has_overridden(page, service):
    open_console(page, service)
    tell(service.client, advise(page, service, refused(), "withdrawn")["id"], "not_shown")
    press(page, "Print the notice")

    expect(page.get_by_role("alert")).to_contain_text("no longer stands")
    expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize("roles", [("ask", "report", "read"), ("ask",)])
def test_typing_the_advised_values_in_to_check_them_leaves_the_plan_standing(page, service, roles):
    reference = f"checking-{len(roles)}"
    open_console(page, service, *roles)
    enter(page, service, after(advise(page, service, refused(), reference)))
    press(page, "Get advice")

    expect(page.get_by_text("With these values, the result is favourable")).to_be_visible()
    assert states_of(service, reference) == ["pending"]
    assert service.client.get(f"/v1/subjects/{reference}").json()["follow_ups"] == []

    recorded(page, "Record as new values")
    assert states_of(service, reference) == ["already_favourable", "awaiting_outcome"]


def test_another_tick_warns_that_a_plan_is_held_and_replaces_it_only_on_purpose(page, service):
    open_console(page, service)
    first = advise(page, service, refused(), "ticked")
    expect(page.get_by_text("Their plan", exact=True)).to_have_count(0)
    press(page, "Choose option 1")
    expect(page.locator(".chosen")).to_contain_text("Their plan")
    print_notice(page)
    page.get_by_label(f"Cannot change {first['changes'][0]['feature']}").check()
    press(page, "Get advice")

    expect(page.get_by_role("region", name=HELD)).to_contain_text("notice of it no longer holds")
    assert states_of(service, "ticked") == ["pending"]
    recorded(page, "Replace their plan")
    expect(page.get_by_text("It does not fit the new limits")).to_be_visible()
    assert states_of(service, "ticked") == ["pending", "replaced"]


@pytest.mark.parametrize("interlude", ["practice", "reload", "print"])
def test_a_mended_typo_leaves_one_plan(page, service, interlude):
    reference, mended = f"typo-{interlude}", refused() | {"debt": refused()["debt"] + 900}
    open_console(page, service)
    advise(page, service, refused(), reference)
    if interlude == "practice":
        page.get_by_label("Practice only").check()
        press(page, "Get advice")
        page.get_by_text("nothing was recorded").wait_for()
        page.get_by_label("Practice only").uncheck()
    elif interlude == "reload":
        page.reload()
        page.get_by_text("Decision id").wait_for()
    else:
        print_notice(page)
    field(page, "debt").fill(str(mended["debt"]))
    press(page, "Get advice")
    recorded(page, "Correct the earlier values")

    person = service.client.get(f"/v1/subjects/{reference}").json()
    assert states_of(service, reference).count("pending") == 1
    assert (person["features"], person["follow_ups"]) == (mended, [])


@pytest.mark.parametrize(
    ("answer", "left"),
    [("The reference was mistyped", "not_shown"), ("This is another person", "pending")],
)
def test_a_mended_reference_leaves_no_plan_for_nobody(page, service, answer, left):
    open_console(page, service)
    advise(page, service, refused(), f"1O-{left}")
    page.reload()
    page.get_by_text("Decision id").wait_for()
    field(page, "Reference").fill(f"10-{left}")
    press(page, "Get advice")
    recorded(page, answer)

    assert [states_of(service, f"{start}-{left}") for start in ("1O", "10")] == [
        [left],
        ["pending"],
    ]


def test_a_box_ticked_while_the_request_is_under_way_marks_the_answer(page, service):
    open_console(page, service)
    enter(page, service, refused(), "impatient")
    held_up = []
    page.route("**/v1/recommendations", lambda route: held_up.append(route), times=1)
    with page.expect_request("**/v1/recommendations"):
        press(page, "Get advice")
    page.get_by_label("Cannot change Debt").check()
    held_up[0].continue_()
    page.get_by_text("Decision id").wait_for()

    expect(page.get_by_text("The form has changed")).to_be_visible()
    page.get_by_label("Cannot change Debt").uncheck()
    expect(page.get_by_text("The form has changed")).to_be_hidden()


def test_a_returning_person_comes_filled_in_and_keeps_limits_that_the_form_lacks(page, service):
    limits = {"fixed": ["housing"], "max_changes": 3, "ranges": {"debt": [100, None]}}
    first = ask(service.client, 3, subject_id="returning", **limits)
    open_console(page, service)
    field(page, "Reference").fill("returning")
    page.keyboard.press("Tab")

    expect(field(page, "income")).not_to_have_value("")
    expect(page.get_by_label("Cannot change Housing")).to_be_checked()
    press(page, "Get advice")
    recorded(page, "Keep their plan")
    assert [each["id"] for each in decisions_of(service, "returning")] == [first["id"]]

    press(page, "Next person")
    field(page, "income").fill("123")
    field(page, "Reference").fill("returning")
    page.keyboard.press("Tab")
    page.get_by_text("They have been here before").wait_for()
    expect(field(page, "income")).to_have_value("123")
    press(page, "Fill in their last values")
    assert float(field(page, "income").input_value()) == refused(3)["income"]


def test_an_example_never_overwrites_a_form_and_is_never_stored(page, service):
    open_console(page, service)
    before = status(service.client)["log_position"]
    field(page, "income").fill("1")
    expect(page.get_by_role("button", name="Fill in an example")).to_have_count(0)
    field(page, "income").fill("")
    press(page, "Fill in an example")
    press(page, "Get advice")

    expect(page.get_by_text("nothing was recorded")).to_be_visible()
    expect(page.get_by_label("Practice only")).to_be_disabled()
    expect(page.get_by_role("button", name="Ask again and record")).to_have_count(0)
    assert status(service.client)["log_position"] == before
