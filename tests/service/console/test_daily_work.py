import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    decisions_of,
    download,
    enter,
    find,
    fits,
    open_console,
    press,
    sign_in,
    upload,
    visit,
)
from tests.support.service import approved, ask, refused, status


@pytest.mark.parametrize("width", [1280, 320])
def test_from_sign_in_through_advice_notice_outcome_and_upload_to_the_dashboard(
    page, service, width
):
    page.set_viewport_size({"width": width, "height": 800})
    reference, before = f"whole-way-{width}", status(service.client)
    open_console(page, service)

    enter(page, service, refused(), reference)
    page.get_by_label("Cannot change Savings").check()
    page.get_by_label("How sure must it be?").select_option("Surest (99%)")
    with page.expect_request("**/v1/recommendations") as asked:
        press(page, "Get advice")
    press(page, "Choose option 2")
    expect(page.locator(".chosen h3")).to_have_text("Option 2")
    (decision,) = decisions_of(service, reference)
    sent = asked.value.post_data_json
    assert (sent["fixed"], sent["max_invalidation"], decision["alternative"]) == (
        ["savings"],
        0.01,
        1,
    )
    assert fits(page)

    press(page, "Print the notice")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(
        decision["changes"][0]["sentence"]
    )
    page.evaluate("frames[0].addEventListener('beforeprint', () => window.printed = true)")
    press(page, "Print")
    assert page.evaluate("window.printed")
    press(page, "Close")

    find(page, reference)
    assert fits(page)
    press(page, "Improved")
    expect(page.locator("tbody .badge")).to_have_text("Improved")

    waiting = ask(service.client, width)["id"]
    visit(page, "Upload")
    header, *rows = download(page, page.get_by_role("button", name="Download a sheet to fill in"))
    (row,) = [row for row in rows if row[0] == waiting]
    row[header.index("result")], row[header.index("advice")] = "Not improved", ""
    upload(page, "\n".join(map(",".join, [header, row, ["unknown", *row[1:]]])))
    expect(page.get_by_role("table", name="Rejected rows")).to_contain_text("No recommendation")
    assert fits(page)

    visit(page, "Oversee")
    after = status(service.client)
    assert [after[name] - before[name] for name in ("improved", "not_improved")] == [1, 1]
    expect(page.locator(".totals dt + dd").nth(1)).to_have_text(str(after["improved"]))
    months = page.get_by_role("region", name="Outcomes over time")
    months.get_by_text("Show the figures").click()
    expect(months.locator("tbody td").first).to_have_text(str(after["improved"]))
    assert fits(page)


def test_advice_and_its_override_need_only_the_keyboard(page, service):
    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent").startswith(name):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reached {name}")

    open_console(page, service)
    recorded = status(service.client)["recommended"]
    enter(page, service, refused(), "by-keyboard")
    page.get_by_label("Practice only").press("Space")
    tab_to("Get advice")
    expect(page.get_by_role("heading", name="What would change")).to_be_focused()
    assert status(service.client)["recommended"] == recorded

    tab_to("Ask again and record")
    page.get_by_text("Decision id").wait_for()
    tab_to("Override")
    expect(page.get_by_text("This advice was not given")).to_be_visible()
    assert [each["outcome"] for each in decisions_of(service, "by-keyboard")] == ["not_shown"]


def test_a_double_click_or_a_retry_after_a_lost_answer_decides_once(page, service):
    open_console(page, service)
    # A favourable answer is not pending, so nothing but the retry key holds a repeat back.
    enter(page, service, approved(), "only-once")
    page.route("**/v1/recommendations", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Get advice")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")

    page.get_by_role("button", name="Get advice").dblclick()
    expect(page.get_by_role("heading", name="The decision is favourable")).to_be_visible()
    assert len(decisions_of(service, "only-once")) == 1


def test_errors_stand_beside_their_fields(page, service):
    sign_in(page, service.url, service.headers["Authorization"].split()[1])
    enter(page, service, refused())
    income = page.get_by_role("textbox", name="Income")
    income.fill("12,5")
    press(page, "Get advice")
    expect(page.get_by_label("Reference")).to_be_focused()
    expect(income).to_have_accessible_description("Enter a number, such as 1200 or 12.5.")

    page.get_by_label("Reference").fill("too-rich")
    income.fill("1e20")
    press(page, "Get advice")
    expect(income).to_have_attribute("aria-invalid", "true")
    expect(income).to_be_focused()

    income.fill("9,000,000")
    press(page, "Get advice")
    expect(page.get_by_role("alert")).to_contain_text("Income is 9,000,000, far outside")

    visit(page, "Upload")
    upload(page, "name,outcome\na,b\n")
    expect(page.locator(".error:visible")).to_contain_text("needs the columns id")
