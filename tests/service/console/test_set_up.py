from playwright.sync_api import expect

from recourse_bandit.deployment.folder import load_settings
from recourse_bandit.onboarding import edit_settings
from tests.support.browser import advise, field, open_console, press, visit
from tests.support.generated import patient
from tests.support.service import ask, refused


def open_column(page, service, name):
    open_console(page, service, "admin")
    visit(page, "Set up")
    page.locator(".column > summary").filter(has=page.get_by_text(name, exact=True)).click()
    column = page.locator(".column[open]")
    field(column, "Role").wait_for()  # the form is made a moment after the click
    return column


def save(page):
    press(page, "Save as a new version")
    page.get_by_text("Saved and logged").wait_for()


def test_a_clinician_opens_and_bounds_a_lever_and_advice_keeps_to_it(page, clinic):
    column, samples = open_column(page, clinic, "Stress"), page.get_by_role("region", name="Sample")
    expect(page.locator(".columns")).to_contain_text("If age is at least 80 years, it is advised")
    field(column, "Role").select_option("Can be advised")
    press(page, "Save as a new version")
    expect(field(column, "Direction")).to_be_focused()

    field(column, "Direction").select_option("Only down")
    expect(samples).to_contain_text("It has no pace")
    field(column, "Lowest value to advise").fill("35")
    field(column, "Change in a year").fill("20")
    field(column, "Sentence for a change").fill("Rest more: stress {from}, then {to}.")
    expect(samples.locator(".sample").first).to_contain_text("Rest more: stress")
    expect(samples).not_to_contain_text("It has no pace")
    assert not load_settings(clinic.directory).features["stress"].is_lever
    save(page)

    visit(page, "Advise")
    for lever in "Systolic blood pressure", "Blood glucose":
        page.get_by_label(f"Cannot change {lever}").check()
    decision = advise(page, clinic, patient(smoker=0, stress=52, age=75), "stressed")
    assert [(each["sentence"], decision["months"]) for each in decision["changes"]] == [
        ("Rest more: stress 52, then 35.", 11)
    ]


def test_faults_stand_beside_their_fields_and_hide_the_sample_plans(page, clinic):
    column = open_column(page, clinic, "Blood glucose")
    lowest, sentence = (
        field(column, "Lowest value to advise"),
        field(column, "Sentence for a change"),
    )
    lowest.fill("9000")
    expect(lowest).to_have_accessible_description("This is above the highest. mg/dL")
    expect(page.locator(".beside .sample")).to_have_count(0)

    lowest.fill("50")
    expect(column).to_contain_text("below 70 mg/dL, which is not healthy")
    sentence.fill("Down to {too}.")
    expect(sentence).to_have_attribute("aria-invalid", "true")
    press(page, "Discard")
    expect(page.get_by_text("Not saved yet")).to_be_hidden()


def test_a_colleagues_change_is_not_overwritten(page, clinic):
    field(open_column(page, clinic, "Smoking"), "A step takes").fill("6")
    edit_settings(clinic.directory, "features.smoker", pace=12)
    press(page, "Save as a new version")

    expect(page.get_by_role("alert")).to_contain_text("Someone has changed the rules")
    press(page, "Discard")
    expect(page.locator(".column", has_text="Smoking")).to_contain_text("takes 1 month")


def test_a_category_is_bounded_by_ticks_and_plans_that_it_forbids_are_named(page, service):
    others = ["income", "debt", "savings", "grade", "has_phone"]
    people = (refused(number) | {"housing": "rent"} for number in range(200))
    asks = ({"features": each, "fixed": others, "subject_id": "mover"} for each in people)
    next(
        each for each in asks if ask(service.client, **each)["status"] in ("recommended", "partial")
    )
    column = open_column(page, service, "Housing")
    for tick in column.get_by_role("group", name="From rent").get_by_role("checkbox").all():
        tick.uncheck()
    save(page)

    moves = load_settings(service.directory).features["housing"].moves
    assert moves == {"free": ["own", "rent"], "own": ["free", "rent"]}
    page.get_by_text("With this edit, the rules no longer permit 1 open plan").click()
    expect(page.get_by_role("link", name="mover")).to_be_visible()
