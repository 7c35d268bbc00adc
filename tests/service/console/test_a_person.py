"""A generated patient, from the first answer through their own page to the outcome."""

from datetime import UTC, datetime
from io import BytesIO

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.browser import (
    advise,
    decisions_of,
    download,
    enter,
    field,
    open_console,
    press,
    states_of,
    upload,
    visit,
)
from tests.support.generated import patient
from tests.support.service import after, ask


def open_person(page, clinic, reference, **values):
    answer = ask(clinic.client, features=patient(**values), subject_id=reference)
    open_console(page, clinic)
    visit(page, "Follow up")
    page.get_by_role("link", name=reference, exact=True).click()
    page.get_by_role("region", name="History").wait_for()
    return answer


def test_a_partial_answer_warns_first_and_says_that_it_is_not_enough(page, clinic):
    open_console(page, clinic)
    decision = advise(page, clinic, patient(age=75, sysBP=200, glucose=220, stress=90), "very-ill")

    plan, text = page.locator(".option").first, page.locator("main").inner_text()
    assert decision["status"] == "partial"
    order = "See a clinician", "no treatment for that", "will not take", "Stop smoking"
    assert sorted(order, key=text.index) == list(order)
    assert "Check-in due by" in text and "Plan runs until" in text
    assert "Chance they act" not in text  # no outcome is known yet
    actions = [each["sentence"] for each in decision["changes"] if each["role"] == "action"]
    expect(plan.locator(".actions li")).to_have_text(actions)
    expect(plan).to_contain_text(f"{decision['months']} months")
    expect(plan).not_to_contain_text("if followed roughly")
    expect(page.get_by_text("Have a clinician look at your high blood glucose")).to_be_visible()


@pytest.mark.parametrize("typed", [None, 0])
def test_a_measure_that_was_not_taken_may_be_blank_and_is_never_shown_as_0(page, clinic, typed):
    open_console(page, clinic)
    advise(page, clinic, patient(insulin=typed), f"unmeasured-{typed}")
    press(page, "Print the notice")

    row = page.frame_locator("iframe").get_by_role("row", name="insulin")
    expect(row.get_by_role("cell")).to_have_text("not given")


@pytest.mark.parametrize("reference", ["A/1 ?#%+é", ".."])
def test_new_values_fill_the_bars_and_the_true_outcome_settles_the_plan(page, clinic, reference):
    answer = open_person(page, clinic, reference)
    goals = {each["feature"]: each["to"] for each in answer["changes"]}
    bars = page.locator(".option").first.get_by_role("progressbar")
    expect(page.get_by_text("Nothing heard yet")).to_have_count(len(goals))

    enter(page, clinic, goals)
    press(page, "Record the new values")
    expect(page.locator(".decision header .badge")).to_have_text("Acted, outcome to come")
    assert [bar.get_attribute("value") for bar in bars.all()] == ["1"] * len(goals)

    field(page, "It turned out").select_option("Badly")
    press(page, "Record the outcome")
    expect(page.locator(".decision header .badge")).to_have_text("Did not improve")
    field(page, "It turned out").select_option("Well")
    press(page, "Record the outcome")
    expect(page.get_by_role("alert")).to_contain_text("Take it back under History first")
    page.get_by_role("button", name="Take back the outcome").click()
    press(page, "Remove it")
    expect(page.locator(".decision header .badge")).to_have_text("Acted, outcome to come")
    field(page, "It turned out").select_option("Well")
    press(page, "Record the outcome")
    expect(page.locator(".history li")).to_contain_text(["turned out well", "New values", "A plan"])
    assert states_of(clinic, reference) == ["improved"]

    page.get_by_role("link", name="Advise them again").click()
    expect(field(page, "Reference")).to_have_value(reference)
    expect(field(page, "Smoking")).to_have_value("No")


def test_a_dangerous_new_value_is_flagged_and_an_impossible_one_refused(page, clinic):
    open_person(page, clinic, "worse")
    pressure = field(page, "Systolic blood pressure")
    pressure.fill("2100")
    press(page, "Record the new values")
    expect(pressure).to_have_attribute("aria-invalid", "true")

    pressure.fill("210")
    press(page, "Record the new values")
    for place in page.locator(".decision"), page.get_by_role("region", name="New values"):
        expect(place.get_by_role("alert")).to_contain_text("as high as 210 mmHg can be dangerous")


def test_an_upload_names_the_people_with_a_dangerous_value(page, clinic):
    for name in "abcd":
        ask(clinic.client, features=patient(), subject_id=name)
    open_console(page, clinic)
    visit(page, "Upload")
    field(page, "The file holds").select_option("New values of people (follow-ups)")
    upload(page, "subject_id;sysBP;glucose\na;179,5;\nb;210;100\nc;140;40\nd;180;100\n")

    pressure, glucose = (page.get_by_role("alert").nth(place) for place in (0, 1))
    expect(pressure).to_contain_text(
        "pressure is at a dangerous level for 'b' (line 3), 'd' (line 5)."
    )
    expect(glucose).to_contain_text("glucose is at a dangerous level for 'c' (line 4).")


def test_a_low_score_is_no_all_clear_for_someone_who_smokes(page, clinic):
    open_console(page, clinic)
    decision = advise(page, clinic, patient(age=30, sysBP=105, glucose=80, stress=10), "young")

    assert decision["status"] == "already_favourable"
    expect(page.locator(".decision h2")).to_have_text("The model shows no raised risk")
    expect(page.locator(".decision .note.warn")).to_contain_text("stop smoking")


def test_an_option_that_overtakes_the_chosen_one_is_called_so(page, service):
    answer = ask(service.client, subject_id="turned", alternatives=2)
    service.client.post(f"/v1/recommendations/{answer['id']}/pick", json={"alternative": 1})
    service.client.post("/v1/subjects/turned/follow-ups", json={"features": after(answer)})
    open_console(page, service)
    page.goto(f"{service.url}/#/person/{answer['id']}")

    expect(page.locator(".chosen h3")).to_contain_text("Option 1")
    expect(page.locator(".decision")).to_contain_text("They chose option 2. Their new values fit")


def test_a_further_plan_is_called_so_and_the_outcome_goes_to_the_one_acted_on(page, clinic):
    ill = patient(age=75, sysBP=170, glucose=180, stress=90)
    partial = ask(clinic.client, features=ill, subject_id="finished")
    done = {each["feature"]: each["to"] for each in partial["changes"]}
    clinic.client.post("/v1/subjects/finished/follow-ups", json={"features": done})
    open_console(page, clinic)

    page.goto(f"{clinic.url}/#/advise/{partial['id']}")
    page.get_by_text(partial["id"]).wait_for()
    press(page, "Get advice")
    expect(page.locator(".choices button")).to_have_text(["Give a further plan"])
    press(page, "Give a further plan")
    page.get_by_text("Check-in due by").wait_for()
    page.get_by_role("link", name="finished").click()
    field(page, "It turned out").select_option("Well")
    press(page, "Record the outcome")
    expect(page.locator(".receipt").last).to_contain_text("is now “Improved”")
    assert states_of(clinic, "finished") == ["pending", "improved"]


def test_files_of_new_values_and_of_outcomes_go_by_person(page, clinic):
    answer = ask(clinic.client, features=patient(), subject_id="by-file")
    goals = {"subject_id": "by-file"} | {each["feature"]: each["to"] for each in answer["changes"]}
    open_console(page, clinic)
    visit(page, "Upload")
    for kind, cells, state in (
        ("New values of people (follow-ups)", goals, "awaiting_outcome"),
        ("Outcomes", {"subject_id": "by-file", "good": 1}, "improved"),
    ):
        field(page, "The file holds").select_option(kind)
        (header,) = download(page, page.get_by_role("button", name="Download an empty sheet"))
        row = [str(cells.get(name, "")) for name in header]
        upload(page, f"{','.join(header)}\n{','.join(row)}\n", f"{state}.csv")
        expect(page.get_by_role("region", name="has been read")).to_contain_text(f"{state}.csv")
        assert states_of(clinic, "by-file") == [state]


def test_the_browsers_own_print_gives_the_letter_alone_and_whole(page, clinic):
    open_console(page, clinic)
    decision = advise(page, clinic, patient(), "P-17")
    press(page, "Print the notice")
    page.frame_locator("iframe").get_by_text("please contact us").wait_for()

    for paper, least in ("A4", 1), ("A6", 2):
        sheets = PdfReader(BytesIO(page.pdf(format=paper))).pages
        text = " ".join(" ".join(sheet.extract_text() for sheet in sheets).split())
        assert len(sheets) == 1 if least == 1 else len(sheets) >= least
        assert text.startswith("Your health assessment")
        assert text.endswith("please contact us.")
        for words in "Your reference: P-17", "Decision id:", decision["changes"][0]["sentence"]:
            assert words in text


@pytest.mark.parametrize(("zone", "day"), [("America/Los_Angeles", 15), ("UTC", 16)])
def test_advice_at_half_past_four_in_los_angeles_has_one_date(
    new_page, clinic, monkeypatch, zone, day
):
    moment, reference = datetime(2026, 1, 16, 0, 30, tzinfo=UTC), f"late-{day}"
    revision = clinic.client.get("/v1/setup").json()["revision"]
    clinic.client.post("/v1/setup", json={"revision": revision, "service": {"time_zone": zone}})
    monkeypatch.setattr(clinic.client.service, "clock", moment.timestamp)
    page = new_page(timezone_id="America/Los_Angeles")
    page.clock.set_fixed_time(moment)
    open_console(page, clinic)
    id = advise(page, clinic, patient(), reference)["id"]

    expect(page.locator(".decision header")).to_contain_text(f"{day} Jan 2026")
    expect(page.get_by_text("Dates are those of the time zone")).to_have_count(int(zone == "UTC"))
    press(page, "Print the notice")
    expect(page.frame_locator("iframe").locator("header")).to_contain_text(f"2026-01-{day}")
    press(page, "Close")
    visit(page, "Upload")
    header, *rows = download(page, page.get_by_role("button", name="Download a sheet to fill in"))
    assert [row[header.index("advised_on")] for row in rows if row[0] == id] == [f"2026-01-{day}"]

    upload(page, f"id,result,observed_at\n{id},improved,2026-01-15\n")
    page.get_by_text("No row was rejected").wait_for()
    assert decisions_of(clinic, reference)[0]["outcome"] == "improved"
