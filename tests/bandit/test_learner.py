"""What the learner tells of itself, through the Recommender and a generated lending world."""

from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec
import numpy as np
import pytest
from scipy.special import expit, logit

from recourse_bandit import Deployment, InvalidInputError, Recommender
from recourse_bandit.learning.learner import Learner
from recourse_bandit.records.events import Event
from recourse_bandit.schema.settings import LearningSettings
from recourse_simulator.worlds.causal import Causal
from recourse_simulator.worlds.domains import LENDING
from tests.support.advising import fit_model, loan_table, make_recommender, refused

START = datetime(2026, 1, 1, tzinfo=UTC)
END = START + timedelta(days=300)
DELAY_DAYS = 20


@cache
def lending():
    deployment = Causal().deploy(seed=0)[0]
    sample = LENDING.sample(7000, np.random.default_rng(1))
    approved = deployment.source.predict(sample.frame) == "yes"
    return deployment, sample, sample.frame[~approved].to_dict("index")


def recommender_with(**learning):
    plain = lending()[0]
    settings = plain.settings.model_copy(update={"learning": LearningSettings(**learning)})
    return Recommender(Deployment(settings, plain.population, plain.source), seed=0)


@cache
def served(count, **learning):
    """Advise people over 300 days. Return the recommender, and (advice, true chance) pairs."""
    (_, sample, people), rng = lending(), np.random.default_rng(2)
    recommender, given, due = recommender_with(**learning), [], []
    for number, (person, features) in enumerate(list(people.items())[:count]):
        now = START + (END - START) * number / count
        while due and due[0][2] <= now:
            recommender.report(*due.pop(0))
        advice = recommender.recommend(features, at=now)
        if advice.changes:
            acts = np.exp(-LENDING.reluctance * advice.cost)
            helps = LENDING.chance(sample, person, {c.feature: c.after for c in advice.changes})
            result = "improved" if rng.random() < helps else "not_improved"
            result = result if rng.random() < acts else "not_followed"
            due.append((advice.id, result, now + timedelta(days=DELAY_DAYS)))
            given.append((advice, acts * helps))
    return recommender, given


def with_control():
    return served(2400, control_share=0.2)


def verdicts(learner):
    rows = learner.evidence()["changes"]
    return {(row["change"], row["feature"]): row["verdict"] for row in rows}


def test_evidence_finds_the_causes_and_credits_no_proxy():
    found = verdicts(with_control()[0].learner)
    helpful = {feature for (_, feature), verdict in found.items() if verdict == "helps"}
    assert len(helpful) >= 2
    assert helpful <= {column.name for column in LENDING.with_role("cause")}


def test_evidence_counts_the_outcomes_and_its_intervals_hold_the_truth():
    recommender, given = with_control()
    row = next(
        r for r in recommender.learner.evidence()["changes"] if r["feature"] == "debt_to_income"
    )
    advised = [a for a, _ in given if any(c.feature == "debt_to_income" for c in a.changes)]
    cutoff = (END - timedelta(days=DELAY_DAYS)).timestamp()
    assert row["recommended"] == len(advised)
    assert row["outcomes"] == sum(advice.record.decision.at < cutoff - 1 for advice in advised)
    assert row["outcomes"] == row["improved"] + row["not_improved"] + row["not_followed"]
    assert row["rests_on"] == row["improved"] + row["not_improved"]
    debt = next(column for column in LENDING.columns if column.name == "debt_to_income")
    hidden = LENDING.hidden_effect * np.random.default_rng(0).standard_normal(10_000)
    shifts = 0, -debt.effect * row["typical_shift"]
    before, after = (logit(expit(hidden - 1 + shift).mean()) for shift in shifts)
    truth = np.exp(after - before)  # among people who look alike, but differ in the hidden trait
    assert (
        row["odds_ratio"]["low"] < truth < row["odds_ratio"]["high"] < 4 * row["odds_ratio"]["low"]
    )


def test_the_evidence_behind_one_piece_of_advice_is_that_of_its_changes():
    recommender, given = with_control()
    advice = given[-1][0]
    rows = recommender.learner.evidence(advice.record.decision.trial.options[0])["changes"]
    assert {row["feature"] for row in rows} == {change.feature for change in advice.changes}


def test_the_stated_probability_is_calibrated():
    pairs = [(advice.improvement_probability, true) for advice, true in with_control()[1][-500:]]
    for fifth in np.array_split(np.array(sorted(pairs)), 5):
        assert fifth[:, 0].mean() == pytest.approx(fifth[:, 1].mean(), abs=0.05)


def test_the_summary_gives_the_uplift_and_the_delay():
    recommender, given = with_control()
    summary = recommender.learner.summary(END.timestamp())
    policy, control = (
        np.mean([true for advice, true in given if advice.record.decision.trial.control is arm])
        for arm in (False, True)
    )
    assert 0.1 < summary["uplift"]["low"] < policy - control < summary["uplift"]["high"]
    assert summary["delay"]["suggested_window_days"] == DELAY_DAYS
    assert summary["delay"]["share_in_window"] > 0.99
    assert not summary["drift"]["detected"]


def test_evaluation_recovers_what_each_policy_truly_earns():
    recommender, given = with_control()
    for name, arm in ("otf-bayes", False), ("nearest", True):
        truth = np.mean([true for each, true in given if each.record.decision.trial.control is arm])
        found = recommender.evaluate(name, END)
        assert found["low"] < truth < found["high"] < found["low"] + 0.1
    without_savings = recommender.evaluate("never:savings", END)
    assert without_savings["support"] == 1
    assert without_savings["uplift"]["high"] > 0  # a cause, but too seldom advised for a sure gain
    assert recommender.evaluate("cost<=2", END)["decisions"] < len(given)
    unsupported = recommender.evaluate("otf-linucb", END)
    assert unsupported["estimate"] is None
    assert "no logged chance" in unsupported["reason"]
    with pytest.raises(InvalidInputError, match="nearest"):
        recommender.evaluate("nearst")


def test_another_policy_has_evidence_too():
    learner = served(600, policy="random")[0].learner
    assert verdicts(learner)["lower", "debt_to_income"] == "helps"
    assert learner.summary(END.timestamp())["uplift"] is None


def test_the_log_and_a_snapshot_both_give_the_same_learner():
    recommender = with_control()[0]
    replayed, restored = Learner(recommender.deployment), Learner(recommender.deployment)
    stored = msgspec.json.encode(recommender.journal.events)
    for number, event in enumerate(msgspec.json.decode(stored, type=list[Event])):
        if number == 2000:
            restored.restore(replayed.snapshot())
        for learner in [replayed, restored] if number >= 2000 else [replayed]:
            learner.apply(event)
    assert replayed.snapshot() == restored.snapshot() == recommender.learner.snapshot()


def test_advice_not_shown_teaches_nothing_and_a_correction_replaces_the_outcome():
    people = list(lending()[2].values())[:60]

    def chance_after(*results):
        recommender = recommender_with(control_share=0.01)
        for person in people if results else []:
            advice = recommender.recommend(person, at=START)
            for result in results if advice.changes else []:
                recommender.report(advice.id, result, at=START + timedelta(days=1), correct=True)
        candidates = recommender.adviser.proposer.propose(
            recommender.deployment.schema.read(people[0])
        )
        learner = recommender.learner
        return learner.policy.chance(candidates.candidates(0.0), 0), learner.evidence()

    fresh, nothing = chance_after()
    assert chance_after("improved", "not_shown") == (pytest.approx(fresh, abs=0.005), nothing)
    corrected, evidence = chance_after("not_improved", "improved")
    assert corrected > fresh + 0.2
    assert not any(row["not_improved"] for row in evidence["changes"])


def test_not_followed_lowers_the_chance_of_success_but_not_the_chance_that_a_change_helps():
    def after(result):
        recommender = recommender_with(policy="nearest")
        for person in list(lending()[2].values())[:200]:
            if (advice := recommender.recommend(person, at=START)).changes:
                recommender.report(advice.id, result, at=START + timedelta(days=1))
        rows = recommender.learner.evidence()["changes"]
        return max(rows, key=lambda row: row["outcomes"])["chance_it_helps"]

    assert after("not_improved")["high"] < 0.15
    assert after("not_followed")["high"] > 0.6


def test_a_switch_of_category_is_named():
    frame, good = loan_table()
    model = fit_model("logistic", frame, good)
    features = {name: {"change": "frozen"} for name in frame} | {
        "housing": {"kind": "category", "categories": ["free", "own", "rent"]},
        "has_phone": {"kind": "category", "categories": [False, True], "change": "frozen"},
    }
    recommender = make_recommender(frame, good, model, features, policy="otf-bayes")
    for person in refused(model, frame, 300):
        if (advice := recommender.recommend(person)).changes:
            recommender.report(advice.id, "improved")
    best = recommender.learner.evidence()["changes"][0]
    assert (best["feature"], best["change"], best["to"]) == ("housing", "switch", "own")
    assert best["chance_it_helps"]["low"] > 0.7
