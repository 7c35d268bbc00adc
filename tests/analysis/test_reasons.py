"""A notice's reasons, against shortfalls worked out from the table's own rows."""

import json
import sys
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from recourse_analysis.audit import Auditor
from recourse_analysis.notices import NoticeWriter
from recourse_analysis.notices.reasons import Reasons
from recourse_bandit import Deployment, create_deployment
from recourse_bandit.onboarding import edit_settings
from recourse_bandit.population.population import Population
from recourse_bandit.schema.schema import Person
from tests.support.auditing import deploy, linear_model
from tests.support.data import public_table
from tests.support.owners import NUMBERS, REPAID, applicants

PEOPLE, GOOD = applicants()
WEAK = {"income": 20, "debt": 20, "late": 3}


def reasons_of(deployment, person):
    return Reasons(deployment).of(deployment.schema.read(person))


def sentences(deployment, person):
    return [reason.sentence for reason in reasons_of(deployment, person)]


@pytest.fixture
def folder(tmp_path):
    model = LogisticRegression().fit(PEOPLE[NUMBERS], GOOD)
    create_deployment(PEOPLE.assign(good=GOOD), tmp_path / "d", **REPAID, model=model)
    return tmp_path / "d"


@pytest.mark.parametrize("is_opaque", [False, True])
def test_weights_are_the_shortfalls_from_the_tables_true_averages(is_opaque):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "tailed": rng.lognormal(0, 1.5, 3000),
            "gappy": np.where(rng.random(3000) < 0.5, np.nan, rng.normal(size=3000)),
            "coded": np.where(rng.random(3000) < 0.3, -9, rng.integers(0, 6, 3000)),
        }
    )

    def terms(people):
        return pd.concat(
            [0.1 * people.tailed, people.gappy.fillna(-1), -0.2 * people.coded], axis=1
        )

    imputer = (
        SimpleImputer(strategy="constant", fill_value=-1).set_output(transform="pandas").fit(table)
    )
    linear = make_pipeline(imputer, linear_model({"tailed": 0.1, "gappy": 1, "coded": -0.2}, 0))
    features = {"tailed": {}, "gappy": {"may_be_missing": True}, "coded": {"special": [-9]}}
    deployment = deploy(
        table, (lambda people: terms(people).sum(axis=1) + 0.5) if is_opaque else linear, features
    )

    reasons, lost = Reasons(deployment), (terms(table).mean() - terms(table)).clip(lower=0)
    for row in np.flatnonzero(terms(table).sum(axis=1) < 0)[:25]:
        expected = (lost.iloc[row] / lost.iloc[row].sum()).sort_values(ascending=False)
        found = {
            each.feature: each.weight
            for each in reasons.of(deployment.schema.read(table.iloc[row]))
        }
        assert found == pytest.approx(expected[expected > 0.05].to_dict(), abs=0.001)


def test_values_that_count_only_together_share_the_blame():
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (500, 3)), columns=list("abc"))
    deployment = deploy(
        table, lambda people: (people.a > 2) & (people.b > 2), {name: {} for name in "abc"}
    )
    found = {each.feature: each.weight for each in reasons_of(deployment, {"a": 0, "b": 0, "c": 0})}
    assert found == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.1)


def test_someone_refused_though_above_every_average_still_gets_a_specific_reason(folder):
    edit_settings(folder, "model", cutoff=0.9)
    notice = NoticeWriter(Auditor(Deployment.load(folder))).write(
        {"income": 42, "debt": 7, "late": 1}
    )
    assert notice.facts["reasons"][0]["feature"] == "income"
    assert "score" not in " ".join(each["sentence"] for each in notice.facts["reasons"])


def test_with_no_reason_to_give_the_sender_is_warned_and_the_score_is_not_blamed():
    deployment = deploy(
        pd.DataFrame({"x": np.arange(50.0)}), lambda people: 0 * people.x, {"x": {}}
    )
    notice = NoticeWriter(Auditor(deployment)).write({"x": 3})
    assert "gives no reason" in notice.warnings[0]
    assert "overall score" not in notice.text()


def test_a_value_is_not_called_too_low_against_good_sense():
    table = pd.DataFrame({"debt_ratio": np.linspace(0, 1, 50)})
    model, person = linear_model({"debt_ratio": 4}, -2), {"debt_ratio": 0.023329445}
    known = {"debt_ratio": {"change": "down", "label": "debt ratio"}}
    assert sentences(deploy(table, model, known), person) == ["Debt ratio: 0.0233."]


@pytest.mark.parametrize(
    ("settings", "slope", "value", "sentence"),
    [
        ({"label": "the tenure", "unit": "months"}, 1, 3, "Tenure too short (3 months)."),
        ({"label": "loan term", "unit": "months"}, -1, 48, "Loan term too long (48 months)."),
        ({"unit": "%", "special": [-9]}, 1, -9, "X: no value on file (code -9)."),
        ({"special": [0]}, 1, 0, "X not known."),
        (
            {"unit": "%", "plausible": [0, 150]}, -1, 8500,
            "X too high (8,500%). That figure looks wrong, so please ask us to check it.",
        ),
    ],
)  # fmt: skip
def test_a_reason_reads_as_the_applicant_would_say_it(settings, slope, value, sentence):
    model = linear_model({"x": slope}, -25 * slope)
    deployment = deploy(pd.DataFrame({"x": np.arange(1.0, 51)}), model, {"x": settings})
    notice = NoticeWriter(Auditor(deployment)).for_advice(deployment.schema.read({"x": value}), [])
    assert [each["sentence"] for each in notice.facts["reasons"]] == [sentence]
    assert "-9%" not in notice.text()


def test_a_low_band_is_called_too_low_although_unknown_scores_best():
    scores = {"unknown": 1.0, "under 100": 0.0, "over 100": 0.6}
    scale = {"kind": "category", "categories": [*scores], "ordered": True, "avoid": ["unknown"]}
    deployment = deploy(
        pd.DataFrame({"savings": [*scores] * 20}),
        lambda people: people.savings.map(scores),
        {"savings": scale | {"change": "up"}},
    )
    assert sentences(deployment, {"savings": "under 100"}) == ['Savings too low ("under 100").']


def test_a_category_that_sounds_harmless_is_said_to_count_against():
    history = {"kind": "category", "categories": ["none", "repaid"], "change": "frozen"}
    table = pd.DataFrame({"history": ["none", "repaid"] * 20})
    deployment = deploy(table, lambda people: people.history == "none", {"history": history})
    assert sentences(deployment, {"history": "repaid"}) == [
        'History: "repaid", which our model rates worse than average.'
    ]


def test_features_under_one_code_count_as_one_reason_in_the_owners_words(folder):
    edit_settings(folder, "reasons.R7", features=["debt", "late"], say="Excessive obligations.")
    notice = NoticeWriter(Auditor(Deployment.load(folder))).write(WEAK | {"income": 30})
    first, second = notice.facts["reasons"]

    assert (first["code"], first["feature"], first["sentence"]) == (
        "R7",
        "debt",
        "Excessive obligations.",
    )
    assert (second["code"], first["weight"] + second["weight"]) == (None, pytest.approx(1))
    assert notice.warnings == ["This notice gives a reason that has no approved code (income)."]
    assert "approved code" not in notice.text()
    rebuilt = create_deployment(PEOPLE.assign(good=GOOD), folder, **REPAID, rebuild=True)
    assert rebuilt.settings.reasons["R7"].say == "Excessive obligations."


def test_the_command_warns_of_a_protected_reason_before_it_prints_it(folder, tmp_path, recourse):
    edit_settings(folder, "features.late", protected=True)
    pd.DataFrame([WEAK]).to_csv(tmp_path / "people.csv", index=False)
    with redirect_stderr(sys.stdout):
        _, out, _ = recourse("notice", folder, tmp_path / "people.csv")
    assert out.index("protected attribute as a reason (late)") < out.index("Notice of decision")


def test_a_folder_of_the_first_release_keeps_its_version_and_gives_reasons():
    deployment = Deployment.load(Path(__file__).parents[1] / "samples" / "format-1" / "folder")
    rows = deployment.generate_people(50)
    assert deployment.version.startswith("63a84b76-")
    assert Reasons(deployment).of(Person(rows[deployment.model.margins(rows).argmin()]))


def test_on_pima_unknown_insulin_is_a_reason_only_where_the_real_rows_make_it_one(tmp_path):
    table = pd.read_csv(public_table("pima_diabetes.csv"))
    deployment = create_deployment(table, tmp_path, label="Outcome", favourable=0)
    stored = json.loads((tmp_path / "population.json").read_text())
    for summary in stored["marginals"].values():  # as an earlier release wrote it
        del summary["others"]
        summary.pop("means", None)
    earlier = Deployment(
        deployment.settings, Population(deployment.schema, stored), deployment.source
    )
    names, score = deployment.schema.model_names, deployment.source.decision_function
    people = table[names].astype(float)
    refused = people[~deployment.model.approves(deployment.schema.read_frame(table).values)][:60]

    def risk(name, values):
        return score(people.iloc[[0] * len(values)].assign(**{name: values.to_numpy()}))

    lost = pd.DataFrame(
        {name: risk(name, refused[name]) - risk(name, people[name]).mean() for name in names}
    ).clip(lower=0)
    shares = lost.div(lost.sum(axis=1), axis=0)

    for reasons in map(Reasons, (deployment, earlier)):
        for place, person in enumerate(table.loc[refused.index].to_dict("records")):
            found = {
                each.feature: each.weight for each in reasons.of(deployment.schema.read(person))
            }
            assert found == pytest.approx(shares.iloc[place][list(found)].to_dict(), abs=0.01)
            assert next(iter(found.values())) == pytest.approx(shares.iloc[place].max(), abs=0.01)


def patient_letter(weights, features, person):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(0, 3, 50) * 1.0 for name in weights})
    deployment = deploy(table, linear_model(weights, -50), features, audience="patient")
    return NoticeWriter(Auditor(deployment)).for_advice(deployment.schema.read(person), [])


def test_a_patient_is_not_told_that_a_healthy_value_or_an_absent_illness_is_a_risk():
    features = {
        "diabetes": {"change": "frozen", "known_as": "diagnosis"},
        "cholesterol": {"change": "down", "healthy": [0, 1]},
        "height": {"change": "frozen"},
    }
    weights = {"diabetes": 1, "cholesterol": 1, "height": -1}
    letter = patient_letter(weights, features, {"diabetes": 0, "cholesterol": 0, "height": 2})
    assert [each["sentence"] for each in letter.facts["reasons"]] == ["Height: 2."]


def test_a_letter_without_a_plan_still_names_a_habit_and_a_referral():
    features = {
        "smoker": {"change": "down", "habit": True, "healthy": [0, 0], "say": "Stop smoking."},
        "cholesterol": {"change": "down", "refer_from": 2},
    }
    person = {"smoker": 1, "cholesterol": 2}
    text = patient_letter({"smoker": 1, "cholesterol": -1}, features, person).text()
    assert "Whatever the score: stop smoking." in text
    assert "Have a clinician look at your high cholesterol." in text
