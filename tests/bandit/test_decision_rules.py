"""Knock-outs and a cut-off for each tier, against the same rules written out in pandas."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from recourse_analysis.audit import Auditor, audit
from recourse_analysis.notices import NoticeWriter
from recourse_bandit import Deployment, InvalidInputError, Recommender, create_deployment
from recourse_bandit.onboarding import edit_settings
from tests.support.advising import followed, unbound
from tests.support.owners import REPAID, applicants, pipeline, verdicts_of

PEOPLE, GOOD = applicants()
PEOPLE["product"] = np.resize(["card", "car", "house"], len(PEOPLE))
PEOPLE["bankrupt"] = (np.arange(len(PEOPLE)) % 10 == 0).astype(int)
CUTOFFS = {"card": 0.3, "house": 0.8}
RULES = {"cutoff": 0.5, "cutoff_by": "product", "cutoffs": CUTOFFS}
FINALS = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(max_depth=5, random_state=0),
}


class Lender:
    def __init__(self, kind, caps_debt, folder):
        self._fitted = pipeline(FINALS.get(kind, LogisticRegression())).fit(PEOPLE, GOOD)
        self._caps_debt, self.folder = caps_debt, folder
        self.model = self.score if kind == "function" else self._fitted
        table = PEOPLE.assign(good=GOOD, said=self.approves(PEOPLE).astype(int))
        knock_outs = ["bankrupt == 1", *["debt / income > 0.25"] * caps_debt]
        create_deployment(
            table, folder, **REPAID, **RULES, model=self._fitted, knock_outs=knock_outs,
            verdicts="said", immutable=["bankrupt", "late"],
        )  # fmt: skip
        unbound(folder, "income", "debt")
        self.deployment = Deployment.load(folder, self.model)

    def score(self, people):
        return self._fitted.predict_proba(people.reindex(columns=PEOPLE.columns))[:, 1]

    def approves(self, people):
        is_out = (people.bankrupt == 1) | (self._caps_debt & (people.debt / people.income > 0.25))
        return (
            ~is_out & (self.score(people) >= people["product"].map(CUTOFFS).fillna(0.5))
        ).to_numpy()


@pytest.fixture(
    scope="module",
    params=[("logistic", False), ("logistic", True), ("tree", False), ("function", True)],
    ids=str,
)
def lender(request, tmp_path_factory):
    return Lender(*request.param, tmp_path_factory.mktemp("ruled") / "d")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return Lender("logistic", True, tmp_path_factory.mktemp("ruled") / "d").folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "d")


def test_verdicts_and_scores_are_the_lenders(lender):
    people = PEOPLE.replace("car", "boat")  # a product with no cut-off of its own, and a new one
    model, rows = lender.deployment.model, lender.deployment.schema.read_frame(PEOPLE).values
    assert np.array_equal(verdicts_of(lender.deployment, people), lender.approves(people))
    assert np.array_equal(model.approves(rows), lender.approves(PEOPLE))
    for places, own in model.for_rows(rows):
        assert own.scores(own.margins(rows[places])) == pytest.approx(
            lender.score(PEOPLE)[places], abs=1e-7
        )


def test_advice_meets_the_persons_own_cutoff_and_lifts_what_can_be_lifted(lender):
    recommender, people = Recommender(lender.deployment, seed=0), PEOPLE[:40]
    answers = [recommender.advise(person) for person in people.to_dict("records")]
    statuses = np.array([advice.status for advice in answers])
    after = pd.DataFrame(
        [
            followed(person, advice.changes)
            for person, advice in zip(people.to_dict("records"), answers, strict=True)
        ]
    )

    assert np.array_equal(statuses == "already_favourable", lender.approves(people))
    assert np.array_equal(
        np.isin(statuses, ["already_favourable", "recommended"]), lender.approves(after)
    )
    assert set(statuses[people.bankrupt == 1]) == {"no_action"}
    assert (
        np.mean(statuses[(people.bankrupt == 0) & ~lender.approves(people)] == "recommended") > 0.6
    )
    assert [advice.score for advice in answers] == pytest.approx(lender.score(people), abs=1e-5)
    assert [advice.score_after or advice.score for advice in answers] == pytest.approx(
        lender.score(after), abs=1e-5
    )


def test_the_audit_finds_only_approved_actions_and_proves_only_what_is_so(lender):
    findings, people = [], PEOPLE[: 9 if lender.model == lender.score else 90]
    audit(lender.deployment, people, each=findings.append)
    assert [each["row"] for each in findings] == np.flatnonzero(~lender.approves(people)).tolist()
    for finding in findings:
        person = people.iloc[finding["row"]].to_dict()
        if finding["status"] == "found":
            moved = person | {change["feature"]: change["to"] for change in finding["changes"]}
            assert lender.approves(pd.DataFrame([moved])).item()
        elif finding["status"] == "impossible":
            assert Recommender(lender.deployment).advise(person).status != "recommended"
    assert "found" in {each["status"] for each in findings}


def test_a_knock_out_is_the_first_reason_and_alone_if_the_score_passes(folder):
    edit_settings(
        folder,
        "model",
        knock_outs=[
            {"when": "bankrupt", "code": "K1", "say": "Bankruptcy."},
            {"when": "debt / income > 0.25"},
        ],
    )
    writer = NoticeWriter(Auditor(Deployment.load(folder)))
    strong = {
        "income": 80,
        "debt": 2,
        "late": 0,
        "home": "own",
        "purpose": 1,
        "grade": 1,
        "product": "car",
        "bankrupt": 1,
    }

    assert [(each["code"], each["sentence"]) for each in writer.write(strong).facts["reasons"]] == [
        ("K1", "Bankruptcy.")
    ]
    weak = writer.write(strong | {"income": 10, "debt": 20, "grade": 5, "bankrupt": 0}).facts[
        "reasons"
    ]
    assert weak[0]["sentence"].startswith("Our requirements are not met for ")
    assert "(10)" in weak[0]["sentence"] and len(weak) > 1


def test_a_request_cannot_leave_out_what_a_rule_reads(folder):
    person = PEOPLE.iloc[0].drop("bankrupt").to_dict()
    with pytest.raises(InvalidInputError, match="Missing features: bankrupt"):
        Recommender.load(folder).advise(person)


def test_a_trained_model_does_not_learn_from_a_column_kept_only_for_a_rule(tmp_path):
    table = PEOPLE.assign(good=GOOD, age=np.resize(np.arange(16, 70), len(PEOPLE)))
    create_deployment(table, tmp_path, **REPAID, knock_outs=["age < 18"])
    for options in {}, {"train": "logistic"}:
        deployment = create_deployment(table, tmp_path, **REPAID, rebuild=True, **options)
        assert "age" not in deployment.source.feature_names_in_
        assert not verdicts_of(deployment, table[table.age < 18]).any()


@pytest.mark.parametrize(
    ("section", "values"),
    [
        ("model", {"cutoffs": {"card": 0.31, "house": 0.8}}),
        ("model", {"knock_outs": [{"when": "bankrupt == 1"}]}),
        ("reasons.R1", {"features": ["debt"], "say": "Too much debt."}),
    ],
)
def test_the_version_follows_the_rules_and_the_reasons(folder, section, values):
    before = Deployment.load(folder).version
    edit_settings(folder, section, **values)
    assert Deployment.load(folder).version != before


@pytest.mark.parametrize(
    ("section", "values", "cause"),
    [
        ("model", {"cutoffs": {"crad": 0.3}}, "Did you mean 'card'"),
        ("model", {"cutoffs": {"card": 30}}, "cutoff is 30"),
        ("model", {"cutoff_by": None}, "Give both"),
        ("model", {"knock_outs": [{"when": "bankrup > 0"}]}, "Did you mean 'bankrupt'"),
        ("model", {"knock_outs": [{"when": "debt / income"}]}, "must be a condition"),
        ("model", {"knock_outs": [{"when": "debt > was(debt)"}]}, "present values"),
        ("features.product", {"change": "any"}, "advice may not change it"),
        ("features.bankrupt", {"read_by_model": False}, "requests may leave out"),
        ("thresholds", {"enabled": True}, "Drawn thresholds"),
        ("reasons.R1", {"features": ["dept"]}, "Did you mean 'debt'"),
    ],
)
def test_faulty_rules_are_refused_with_the_cause(folder, section, values, cause):
    with pytest.raises(InvalidInputError, match=cause):
        edit_settings(folder, section, **values)
        Deployment.load(folder)


def test_a_misspelt_column_is_named_beside_the_feature_that_is_missing(folder):
    schema = Recommender.load(folder).deployment.schema
    with pytest.raises(InvalidInputError, match="Is 'bankrupy' meant for bankrupt"):
        schema.read_frame(PEOPLE.rename(columns={"bankrupt": "bankrupy"}))
