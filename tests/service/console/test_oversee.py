import pytest
from playwright.sync_api import expect

from recourse_analysis.committee.wording import percent
from recourse_service.decisions.counts import COUNTS
from recourse_service.oversight.fairness import MEASURES
from tests.support.browser import faults_of, field, fits, open_console, press, saved_by, visit
from tests.support.excel import GERMAN
from tests.support.service import ask, busy_lender, hosting

NOTHING = dict.fromkeys(COUNTS, 0)
ARM = {"recommended": 500, "improved": 100, "rate": 0.2}
ARMS = {"policy": ARM, "control": ARM}


def oversee(page, service, news=(), fairness=(), **summary):
    """Show generated figures in place of the service's own."""
    for path, own in {"status": news, "fairness": fairness, "outcomes/summary": summary}.items():
        shown = service.client.get(f"/v1/{path}").json() | dict(own)
        page.route(f"**/v1/{path}", lambda route, _, shown=shown: route.fulfill(json=shown))
    open_console(page, service)
    visit(page, "Oversee")


def figures(page, title):
    panel = page.get_by_role("region", name=title)
    panel.get_by_text("Show the figures").click()
    return GERMAN.open(saved_by(page, panel.get_by_role("button", name="Download")))


def test_groups_have_names_a_chart_for_each_measure_and_no_figure_where_little_is_known(
    new_page, clinic
):
    page, unknown = new_page(locale=GERMAN.locale), dict.fromkeys([*MEASURES, "results"])
    improved = {"estimate": 0.15, "low": 0.052, "high": 0.36, "of": 20}
    cost = {"estimate": 2.5, "low": 2.25, "high": 2.75, "of": 30}
    groups = [
        unknown | {"group": "0", "improved": improved},
        unknown | {"group": "1", "cost": cost},
    ]
    oversee(page, clinic, fairness={"group_by": "smoker", "groups": groups, "compared_with": "1"})

    panel = page.get_by_role("region", name="Fairness by group")
    expect(panel.locator(".value")).to_have_text("15%5% to 36%")
    expect(panel).to_contain_text("Too little is known for: Smoking: Yes")
    tick, dot = (each.bounding_box() for each in (panel.get_by_text("10%"), panel.locator(".dot")))
    zero = panel.locator(".zero").bounding_box()["x"]
    middles = [box["x"] + box["width"] / 2 - zero for box in (dot, tick)]
    assert middles[0] / middles[1] == pytest.approx(1.5, abs=0.02)
    assert [list(row.values())[:4] for row in figures(page, "Fairness by group")][:2] == [
        ["Smoking: No", 15, 5.2, 36],
        ["Smoking: Yes", None, None, None],
    ]
    field(page, "Compare by").select_option(label="Mean cost")
    expect(panel.locator(".value")).to_have_text("2.52.25 to 2.75")


def test_bad_news_is_told_and_the_delay_sheet_holds_the_charts_marks(new_page, clinic):
    page, curve = (
        new_page(locale=GERMAN.locale),
        [{"days": 0, "share": 0}, {"days": 200, "share": 1}],
    )
    delay = {"median_days": 40, "share_in_window": 0.755, "suggested_window_days": 150}
    news = {
        "drift": {"detected": True, "noticed_at": "2026-03-04T12:00:00Z", "shift": -0.12},
        "uplift": {"estimate": -0.1, "low": -0.15, "high": -0.05, "outcomes": 900} | ARMS,
        "improved": 200,
        "delay": delay | {"curve": curve, "successes": 50, "median_reporting_lag_days": 45},
        "outcome_delay": {"median_days": 70, "share_in_window": 0.8, "suggested_window_days": 500},
    }
    oversee(page, clinic, news)

    for words in "12 points worse than expected", "Learned advice does worse", "40 days", "45 days":
        expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_text("Once a person has acted")).to_contain_text(
        "within 70 days. The 365 days allowed for them capture 80%, and 500 days would"
    )
    marks = {row["Marks"]: row["Days"] for row in figures(page, "How long outcomes take")}
    assert marks.items() >= {"Deadline": 90, "Suggested": 150}.items()


def test_failures_hidden_groups_and_cut_months_are_called_what_they_are(page, clinic):
    arm = ARM | {"improved": 0, "rate": 0}
    counts = {"recommended": 400, "not_improved": 376, "replaced": 4, "awaiting_outcome": 20}
    uplift = {"estimate": 0, "low": 0, "high": 0, "policy": arm, "control": arm}
    months = [NOTHING | counts | {"month": f"{2020 + n // 12}-{n % 12 + 1:02}"} for n in range(30)]
    hidden = {"group_by": "smoker", "hidden_groups": 2, "small_groups": 1}
    oversee(page, clinic, counts | {"uplift": uplift}, hidden, months=months)

    expect(page.locator(".totals dt + dd")).to_have_text(["396", "0", "20", "0", "0"])
    for words in (
        "No one has improved among 376 known outcomes",
        "1 group with fewer than 10 people advised. A larger one is hidden too",
        "These are the last 24 of 30 months",
    ):
        expect(page.get_by_text(words)).to_be_visible()


def test_no_share_is_shown_before_any_outcome(page, clinic):
    oversee(page, clinic, {"recommended": 12})

    expect(page.locator(".totals")).to_contain_text("No outcomes yet")
    expect(page.locator(".totals")).not_to_contain_text("%")


def test_figures_that_come_too_early_give_their_reasons(page, clinic):
    uplift = {"estimate": None, "reason": "Only 3 outcomes are in.", **ARMS}
    delay = {"median_days": None, "curve": [], "reason": "205 plans are still waiting."}
    oversee(page, clinic, {"improved": 3, "uplift": uplift, "delay": delay})

    for words in uplift["reason"], delay["reason"], "Too early to tell":
        expect(page.get_by_text(words)).to_be_visible()


def test_a_committee_member_tries_a_rule_and_saves_an_accessible_report(page, directory, tmp_path):
    with hosting(busy_lender(directory)) as service:
        nearest = service.client.get("/v1/evaluation?policy=nearest").json()
        open_console(page, service, "read")
        visit(page, "Oversee")
        panel = page.get_by_role("region", name="What other advice")
        expect(panel.locator("li", has_text="The easiest change").locator("strong")).to_have_text(
            percent(nearest["estimate"])
        )
        expect(page.get_by_role("region", name="What truly helps")).to_contain_text("Rests on")
        field(page, "Other advice").select_option(label="A cap on cost")
        press(page, "Estimate")
        expect(panel).to_contain_text("Enter a cost above 0")
        field(page, "Highest cost").fill("9")
        press(page, "Estimate")
        expect(panel).to_contain_text("No plan that costs over 9")
        assert faults_of(page) == []
        waiting = ask(service.client)["id"]
        report = saved_by(page, page.get_by_role("button", name="Save as a report"))
        page.goto(f"{service.url}/#/decision/{waiting}")
        page.get_by_text("Chance they act and improve").wait_for()  # now that outcomes are in

    (file := tmp_path / "report.html").write_bytes(report)
    page.set_viewport_size({"width": 320, "height": 800})
    page.goto(file.as_uri())
    expect(page.locator("main")).to_contain_text("No plan that costs over 9")
    assert page.evaluate("[...document.images].filter((each) => each.naturalWidth).length") == 5
    assert (faults_of(page), fits(page)) == ([], True)
