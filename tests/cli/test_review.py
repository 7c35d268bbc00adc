"""`recourse review`, on a generated clinic."""

import json
from html import escape

import pandas as pd
import pytest

from recourse_bandit import Deployment
from recourse_bandit.onboarding import edit_settings
from tests.support.advising import approves
from tests.support.generated import deploy, patients, whole

TABLE = patients().assign(race=pd.Series(["Asian", "Black", "White"])[whole(0, 2)].to_numpy())
# Refused, with nothing that advice may touch.
TABLE.loc[:2, ["age", "sysBP", "glucose", "smoker", "stress"]] = 110, 118, 98, 0, 90
TABLE.loc[:2, "good"] = 0
TABLE.loc[3:6, ["sysBP", "age", "glucose", "good"]] = 200, 70, 150, 0


@pytest.fixture
def folder(tmp_path):
    TABLE.to_csv(tmp_path / "past.csv", index=False)
    return deploy(tmp_path / "past.csv", tmp_path).directory


def review(recourse, *arguments):
    code, out, _ = recourse("review", *arguments, "--json")
    assert code == 0
    return json.loads(out)


def test_every_column_is_accounted_for_with_its_limits_or_its_reason(recourse, folder):
    found = review(recourse, folder)
    levers = {each["feature"]: each for each in found["levers"]}
    fixed = {each["feature"]: each["why"] for each in found["fixed"]}

    assert list(levers) == ["age", "sysBP", "glucose", "smoker"]
    assert {"only down", "not below 120 mmHg"} <= {*levers["sysBP"]["limits"]}
    assert "American Heart Association" in levers["sysBP"]["source"]
    assert "not reviewed by a clinician" in levers["sysBP"]["source"]
    assert ("medicine" in fixed["BPMeds"], fixed["stress"]) == (True, "not recognised")
    checks = {each["feature"]: each["checks"] for each in found["checks"]}
    assert {"urgent from 180 mmHg", "referred to a clinician from 160 mmHg"} <= {*checks["sysBP"]}
    assert found["left_out"] == [{"column": "race", "why": "protected: race or origin"}]


def test_its_counts_and_plans_agree_with_the_estimator(recourse, folder):
    found, deployment = review(recourse, folder), Deployment.load(folder)
    refused = TABLE[~approves(deployment, TABLE)]
    stuck = refused.query("sysBP <= 120 and glucose <= 100 and smoker == 0")
    counts = {each["feature"]: each["plans"] for each in found["changes"]}

    assert found["people"]["refused"] == sum(found["statuses"].values()) == len(refused)
    assert found["without_plan"]["people"] == len(stuck) >= 3
    assert {each["line"] - 2 for each in found["without_plan"]["examples"]} <= {*stuck.index}
    assert (counts["smoker"], found["urgent"]) == (refused.smoker.sum(), 4)

    costs = [plan["cost"] for plan in found["plans"]]
    assert (len(costs), costs) == (20, sorted(costs, reverse=True))
    for plan in found["plans"]:
        person = refused.loc[[plan["line"] - 2]]  # the header is line 1
        assert all(person[each["feature"]].item() == each["from"] for each in plan["changes"])
        after = person.assign(**{each["feature"]: each["to"] for each in plan["changes"]})
        assert approves(deployment, after).item() == (plan["status"] == "recommended")


def test_the_page_holds_every_plan_and_a_place_to_sign(recourse, folder, tmp_path):
    edit_settings(folder, "features.sysBP", label="pressure <top>")
    found = review(recourse, folder, "--report", tmp_path / "review.html")
    page = (tmp_path / "review.html").read_text()

    assert all(escape(plan["summary"]) in page for plan in found["plans"])
    assert all(words in page for words in ("pressure &lt;top&gt;", "Signature", found["version"]))
    assert "<top>" not in page


def test_without_its_table_it_says_that_the_people_are_generated(recourse, folder, tmp_path):
    moved = (tmp_path / "past.csv").rename(tmp_path / "moved.csv")
    code, out, _ = recourse("review", folder)
    assert (code, "generated people" in out, "Sample plans" in out) == (0, True, True)
    people = review(recourse, folder, "--data", moved)["people"]
    assert (people["generated"], people["judged"]) == (False, len(TABLE))


def test_a_model_that_refuses_no_one_leaves_only_the_limits_to_review(recourse, folder, tmp_path):
    edit_settings(folder, "model", cutoff=1e-9)
    found = review(recourse, folder, "--report", tmp_path / "review.html")
    assert (found["people"]["refused"], found["plans"], len(found["levers"])) == (0, [], 4)
