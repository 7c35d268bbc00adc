"""What the catalogue makes of generated columns. The limits expected are the guidelines' own."""

import pandas as pd
import pytest

from recourse_bandit import InvalidInputError
from tests.support.generated import (
    advise_refused,
    applicants,
    deploy,
    labelled,
    moves,
    patients,
    whole,
)
from tests.support.tables import reading_of, settings_of

SYSTOLIC, DIASTOLIC = whole(100, 175), whole(60, 99)


@pytest.mark.parametrize(
    ("name", "values", "entry", "change"),
    [
        ("sysBP", SYSTOLIC, "systolic", "down"),
        ("ap_hi", SYSTOLIC, "systolic", "down"),
        ("trestbps", SYSTOLIC, "systolic", "down"),
        ("Blood Pressure, Systolic (mmHg)", SYSTOLIC, "systolic", "down"),
        ("BloodPressure", SYSTOLIC, "systolic", "down"),
        ("BloodPressure", DIASTOLIC, "diastolic", "down"),  # only its values tell which
        ("totChol", whole(150, 320), "cholesterol", "down"),
        ("HDL_C", whole(25, 80), "hdl", "up"),
        ("DEBTINC", whole(5, 60), "debt_to_income", "down"),
        ("revol_util", whole(1, 99), "utilisation", "down"),
        ("annual_inc", 100 * whole(200, 900), "income", "up"),
        ("BPMeds", whole(0, 1), "medicine", "frozen"),
        ("prevalentStroke", whole(0, 1), "earlier_event", "frozen"),
    ],
)
def test_a_column_is_known_by_the_names_of_real_exports(name, values, entry, change):
    keys = reading_of(name, values)
    assert (keys["known_as"], keys["change"]) == (entry, change)


@pytest.mark.parametrize(
    ("name", "values", "unit", "limits"),
    [
        ("glucose", whole(70, 200), "mg/dL", {"min": 100, "urgent_below": 54}),
        ("glucose", whole(40, 110) / 10, "mmol/L", {"min": 5.55, "urgent_below": 3}),
        ("chol", whole(150, 320), "mg/dL", {"min": 200}),
        ("chol", whole(39, 83) / 10, "mmol/L", {"min": 5.17}),
        ("HbA1c", whole(45, 99) / 10, "%", {"min": 5.7}),
        ("HbA1c", whole(28, 85), "mmol/mol", {"min": 38.8}),
        ("utilisation", whole(1, 99), "%", {"min": 5, "pace": 40}),
        ("utilisation", whole(1, 99) / 100, "share", {"min": 0.05, "pace": 0.4}),
        ("age", whole(30, 75), "years", {"pace": 1}),
        ("age", whole(11_000, 24_000), "days", {"pace": 365}),
    ],
)
def test_values_reveal_the_unit_and_the_limits_are_given_in_it(name, values, unit, limits):
    keys = reading_of(name, values)
    assert keys["unit"] == unit
    assert {key: keys[key] for key in limits} == pytest.approx(limits, rel=0.005)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cholesterol", whole(1, 3)),  # codes for normal, raised and high
        ("sysBP", (SYSTOLIC - SYSTOLIC.mean()) / SYSTOLIC.std()),
        ("glucose", whole(1000, 9000)),
        ("income", whole(1, 8)),  # codes for bands
    ],
)
def test_a_known_name_over_values_that_do_not_fit_stays_closed(name, values, tmp_path):
    table = (applicants() if name == "income" else patients()).assign(**{name: values})
    settings = deploy(table, tmp_path).settings.features[name]
    assert (settings.change, settings.known_as, settings.possible) == ("frozen", None, None)
    assert "its values do not fit" in settings.why


@pytest.mark.parametrize("name", ["systolic_change", "mother_systolic", "pulmonary_systolic"])
def test_a_mention_of_a_measure_that_is_not_the_persons_reading_is_no_lever(name):
    assert reading_of(name, SYSTOLIC)["change"] == "frozen"


def test_the_columns_of_one_entry_each_get_words_of_their_own():
    names = "NumberOfTime30-59DaysPastDueNotWorse", "NumberOfTimes90DaysLate", "LateFees"
    settings = settings_of(applicants().assign(**dict.fromkeys(names, whole(0, 5))))
    assert [settings[name]["label"] for name in names] == [
        "number of payments 30 to 59 days late",
        "number of payments 90 or more days late",
        "late fees",
    ]


def test_a_clinic_does_not_advise_on_income(tmp_path):
    settings = deploy(patients().assign(income=applicants().income), tmp_path).settings
    assert (settings.advice.audience, settings.features["income"].change) == ("patient", "frozen")


OWN = """
status = "from our own policy"

[entries.logins]
role = "lever"
names = ["app logins"]
units = [{ typical = [5, 100] }]
better = "higher"
limit = 40
pace = 12
source = "Handbook, page 4"
say = "Log in {to} times a month, not {from}."
"""


def catalogue(folder, text):
    (folder / "own.toml").write_text(text)
    return folder / "own.toml"


def test_an_owners_entry_opens_a_column_with_its_limit_pace_and_words(tmp_path):
    deployment = deploy(applicants(), tmp_path, catalogue=catalogue(tmp_path, OWN))
    answers = advise_refused(deployment, applicants(), fixed=["income", "utilisation"])
    changes = [c for _, advice in answers for c in advice.changes if c.feature == "app logins"]

    assert len(changes) > 10
    for change in changes:
        assert change.before < change.after <= min(40, change.before + 12)
        assert change.sentence == f"Log in {change.after} times a month, not {change.before}."
    source = deployment.settings.features["app logins"].source
    assert source == "Handbook, page 4 (from our own policy)"


def test_an_owners_entry_replaces_the_built_in_one_of_its_name(tmp_path):
    text = '[entries.income]\nrole = "record"\nnames = ["income"]\nwhy = "we never advise on pay"'
    income = deploy(applicants(), tmp_path, catalogue=catalogue(tmp_path, text)).settings.features[
        "income"
    ]
    assert (income.change, income.why) == ("frozen", "we never advise on pay")


def test_a_catalogue_written_after_the_first_init_takes_effect_in_a_rebuild(tmp_path):
    deploy(applicants(), tmp_path, immutable=["income"])
    own = catalogue(tmp_path, OWN)
    features = deploy(applicants(), tmp_path, catalogue=own, rebuild=True).settings.features
    logins = features["app logins"]
    assert (logins.change, logins.max, logins.pace) == ("up", 40, 12)
    assert features["income"].change == features["paperless"].change == "frozen"


def test_an_owners_condition_reads_other_entries_in_their_first_unit(tmp_path):
    table = applicants().assign(utilisation=lambda frame: frame.utilisation / 100)
    own = catalogue(tmp_path, OWN + 'only_if = ["utilisation < 70"]')
    answers = advise_refused(deploy(table, tmp_path, catalogue=own), table, fixed=["utilisation"])
    told = [person["utilisation"] for person, advice in answers if "app logins" in moves(advice)]
    assert 0.5 < max(told) < 0.7


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pace = 12", "pase = 12", "entries.logins.*'pase' is not a setting.*pace"),
        ("pace = 12", "pace = -1", "entries.logins.pace.*greater than 0"),
        ("pace = 12", "pace = 1,5", "not valid TOML.*line 10"),
        ('better = "higher"', "", "needs its direction"),
        ('names = ["app logins"]', "", "names that it goes by"),
        ("units = [{ typical = [5, 100] }]", "", "values that confirm it"),
        ("[5, 100]", "[100, 5]", "lower end first"),
        ("limit = 40", 'yields_to = ["incom"]', "logins names the entry 'incom'.*income"),
        # A condition that names nothing would be dropped, and with it the safeguard.
        ("limit = 40", 'only_if = ["agee >= 18"]', "logins names the entry 'agee'.*age"),
        ("limit = 40", 'formulas = ["2 * incom"]', "logins names the entry 'incom'"),
        ("limit = 40", 'only_if = ["age >="]', "logins.*'age >=' cannot be used"),
    ],
)
def test_a_fault_in_an_owners_catalogue_is_named_with_its_file(old, new, message, tmp_path):
    with pytest.raises(InvalidInputError, match=rf"own\.toml.*{message}"):
        deploy(applicants(), tmp_path, catalogue=catalogue(tmp_path, OWN.replace(old, new)))
    assert not (tmp_path / "deployment").exists()


def test_only_what_the_catalogue_knows_moves_until_the_owner_names_more(tmp_path):
    def acted_on(**choices):
        deployment = deploy(patients(), tmp_path / str(len(choices)), **choices)
        answers = advise_refused(deployment, patients())
        return {name for _, advice in answers for name in moves(advice)}

    assert acted_on() == {"sysBP", "glucose", "smoker"}
    assert acted_on(mutable=["stress"]) == {"sysBP", "glucose", "smoker", "stress"}


def test_known_limits_hold_on_a_column_that_the_owner_opens(tmp_path):
    answers = advise_refused(deploy(patients(), tmp_path, mutable=["sysBP"]), patients())
    changes = [c for _, advice in answers for c in advice.changes if c.feature == "sysBP"]
    assert changes
    assert all(max(120, each.before - 20) <= each.after < each.before for each in changes)


def test_no_one_just_above_the_goal_is_asked_for_a_trivial_step(tmp_path):
    deployment = deploy(patients(), tmp_path)
    steps = {}
    for pressure in 122, 126:
        answers = advise_refused(deployment, patients().assign(sysBP=pressure))
        steps[pressure] = {moves(advice).get("sysBP") for _, advice in answers} - {None}
    assert not steps[122]
    assert 120 in steps[126]


def test_only_terms_on_offer_are_advised(tmp_path):
    frame = pd.DataFrame({"loan_amnt": 100 * whole(20, 300), "term": 12 * whole(2, 4)})
    table = labelled(frame, -frame.loan_amnt / 8000 - frame.term / 12)
    answers = advise_refused(deploy(table, tmp_path), table)
    assert {moves(advice).get("term") for _, advice in answers} == {None, 24, 36}
