import csv
import json
import time
from functools import partial

import pandas as pd
import pytest

from recourse_bandit import Recommender
from recourse_bandit.deployment.folder import load_settings
from recourse_bandit.onboarding import edit_settings
from recourse_service.decisions.requests import Outcome, Question
from tests.support.service import serving, status
from tests.support.worlds import lender, paper_frame

QUICK = "--rounds", 150, "--trials", 2, "--jobs", 1
DAY = 86_400


@pytest.fixture
def folder(tmp_path):
    return lender(tmp_path, policy="otf-linucb")


def test_a_replay_gives_json_csv_and_a_report(recourse, folder, tmp_path):
    report, table = tmp_path / "report.html", tmp_path / "trials.csv"
    oracle = tmp_path / "oracle.py"
    oracle.write_text("def chance(before, after):\n    return after.savings * 0 + 0.25\n")
    code, out, _ = recourse(
        "simulate", folder, *QUICK, "--by", "employment", "--oracle", f"{oracle}:chance",
        "--json", "--report", report, "--csv", table,
    )  # fmt: skip
    assert code == 0
    nearest = json.loads(out)["policies"]["nearest"]
    assert {"regret", "mean_reward", "improvement", "cost", "seconds_per_round"} <= set(nearest)
    assert (nearest["regret"], nearest["improvement"]) == (pytest.approx(0, abs=0.01), 0.25)
    assert list(nearest["groups"]) == ["employment = salaried", "employment = self-employed"]
    rows = [row for row in csv.DictReader(table.open()) if row["policy"] == "nearest"]
    assert sum(float(row["cost"]) for row in rows) / 2 == pytest.approx(nearest["cost"])
    assert report.read_text().count("<img") == 3
    assert "the oracle that you passed" in report.read_text()


def test_the_papers_variants_and_policy_options_take_effect(recourse, tmp_path):
    paper_frame().to_csv(table := tmp_path / "table.csv", index=False)

    def regret(*more):
        base = "--preset", "paper", "--data", table, "--immutable", "age_over_40", "--json"
        _, out, _ = recourse(
            "simulate", *base, *QUICK, "--trials", 1, "--policies", "otf-linucb", *more
        )
        return json.loads(out)["policies"]["otf-linucb"]["regret"]

    variants = [
        (),
        ("--set", "otf-linucb.width=root"),
        ("--model", "mlp"),
        ("--prototypes", 20),
        ("--true-cost", "max-shift"),
        ("--window", 2),
        ("--cost-noise", 0.25),
        ("--delay", "by-group:geometric:0.05/geometric:0.2"),
    ]
    assert len({regret(*each) for each in variants}) == len(variants)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "folder or --preset"),
        (("--preset", "papr"), "'paper'"),
        (("--preset", "knockon"), "'knock-on'"),
        (("--preset", "sparse", "--immutable", "age"), "--immutable does not go"),
        (("--preset", "paper"), "--data"),
        (("--preset", "lending", "--immutable", "age"), "--immutable does not go"),
        (("--preset", "lending", "--policies", "otf-linub"), "'otf-linucb'"),
        (("--preset", "lending", "--rounds", 0), "rounds"),
        (("--preset", "lending", "--cost-noise", "nan"), "cost-noise"),
        (("--preset", "lending", "--delay", "log"), "folder"),
        (("--preset", "lending", "--set", "bonus"), "POLICY.OPTION"),
    ],
)
def test_bad_input_is_named(recourse, arguments, cause):
    code, out, error = recourse("simulate", *arguments)
    assert (code, out) == (2, "")
    assert cause in error


def test_the_window_is_tuned_from_a_live_log_and_applied_without_losing_it(recourse, folder):
    code, _, error = recourse("tune-window", folder, *QUICK)
    assert code == 2
    assert "--delay" in error

    people = pd.read_csv(folder.parent / "past.csv").drop(columns="repaid").to_dict("records")
    with serving(folder) as client:
        for number, person in enumerate(people[:200]):
            at = time.time() - (200 - number) * DAY
            record = client.run(
                partial(client.service.ask, Question(features=person), "test", at=at)
            )
            if record.status == "recommended" and number < 180:
                client.run(
                    client.service.report,
                    record.id,
                    Outcome(result="improved"),
                    "test",
                    at + 20 * DAY,
                )
        before = status(client)
        report = folder.parent / "window.html"
        code, out, _ = recourse(
            "tune-window", folder, *QUICK, "--apply", "--json", "--report", report
        )
    assert (code, json.loads(out)["recommended"]["days"]) == (0, 20)
    assert load_settings(folder).learning.window == "20d"
    assert "Wait 20 days" in report.read_text()
    with serving(folder) as client:
        after = status(client)
    assert after["improved"] == before["improved"] > 20
    assert after["recommended"] == before["recommended"]


def test_an_owner_can_switch_to_tap_later(recourse, folder):
    edit_settings(folder, "learning", policy="tap")
    people = folder.parent / "people.csv"
    frame = pd.read_csv(folder.parent / "past.csv").head(20)
    frame.to_csv(people, index=False)
    code, _, error = recourse("recommend", folder, people, "--dry-run")
    assert code == 2
    assert "fit-verifier" in error
    assert recourse("fit-verifier", folder)[0] == 0
    advise = Recommender.load(folder).advise
    assert "recommended" in {advise(person).status for person in frame.to_dict("records")}
