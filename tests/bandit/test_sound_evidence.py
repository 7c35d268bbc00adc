"""Cases in which a hasty reading of the outcomes would mislead a committee."""

from datetime import UTC, datetime, timedelta
from functools import cache
from heapq import heappop, heappush

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import expit

from recourse_bandit import Deployment, Recommender
from recourse_bandit.learning.evaluation import Evaluation
from recourse_bandit.policies.base import Outcome
from recourse_bandit.policies.otf_bayes import OtfBayes
from recourse_bandit.policies.otf_bayes.cases import IMPROVED
from recourse_bandit.policies.otf_bayes.regression import fit, prior_for_evidence
from recourse_bandit.policies.otf_bayes.terms import SHARED, STEADY, design
from recourse_bandit.records.decision import Decision, Lesson, Report, Standing, Trial
from recourse_bandit.records.events import Decided, Lot, Revised
from recourse_bandit.schema.settings import LearningSettings
from recourse_simulator import Causal
from recourse_simulator.worlds.domains import LENDING
from tests.support.learning import AXES, ToyWorld

START = datetime(2026, 1, 1, tzinfo=UTC)
CONDEMNED = {"only_sways_the_model", "harms"}


@cache
def lending():
    deployment = Causal().deploy(seed=0)[0]
    frame = LENDING.sample(9000, np.random.default_rng(1)).frame
    return deployment, frame[deployment.source.predict(frame) == "no"].to_dict("records")


def fresh(**learning):
    plain = lending()[0]
    settings = plain.settings.model_copy(update={"learning": LearningSettings(**learning)})
    return Recommender(Deployment(settings, plain.population, plain.source), seed=0)


def day(number):
    return START + timedelta(days=float(number))


def run(recommender, count, days, chance, delay=10, every=None, looks=None, unmoved=0):
    """Advise people at a steady pace. Outcomes bear true dates, and come each `every` days."""
    rng, due, at = np.random.default_rng(0), [], 0
    for number, person in enumerate(lending()[1][:count]):
        at = days * number / count
        while due and due[0][0] <= at:
            heard, seen, id, result = heappop(due)
            recommender.report(id, result, day(heard), observed_at=day(seen))
        advice = recommender.recommend(person, day(at))
        result = "improved" if rng.random() < chance(advice, at) else "not_improved"
        result = "not_followed" if unmoved and rng.random() < unmoved else result
        heard = every * np.ceil((at + delay) / every) if every else at + delay
        heappush(due, (heard, at + delay, advice.id, result))
        if looks is not None and number % 100 == 0:
            looks.append(verdicts(recommender))
    return recommender.learner.summary(day(at).timestamp())


def verdicts(recommender):
    rows = recommender.learner.evidence()["changes"]
    return {(row["change"], row["feature"]): row["verdict"] for row in rows}


def advise_all(recommender, count):
    return [recommender.recommend(person, START).id for person in lending()[1][:count]]


def test_one_success_after_a_batch_settles_nothing():
    recommender = fresh()
    recommender.report(advise_all(recommender, 230)[0], "improved", day(30))
    rows = recommender.learner.evidence()["changes"]
    assert {row["verdict"] for row in rows} == {"unclear"}
    assert all(row["outcomes_needed"] >= 20 and row["rests_on"] <= 1 for row in rows)


def test_a_year_without_outcomes_teaches_nothing():
    recommender = fresh()
    chances = [
        recommender.recommend(person, day(number * 365 / 400)).improvement_probability
        for number, person in enumerate(lending()[1][:400])
    ]
    assert set(verdicts(recommender).values()) == {"unclear"}
    assert np.mean(chances[-100:]) == pytest.approx(np.mean(chances[:100]), abs=0.05)


def saves(advice):
    return any(each.feature == "savings" and each.after > each.before for each in advice.changes)


def test_a_change_that_doubles_a_rare_success_is_never_condemned():
    looks = []
    run(
        fresh(policy="random"),
        2000,
        365,
        lambda advice, at: 0.04 + 0.04 * saves(advice),
        looks=looks,
    )
    assert not {look.get(("raise", "savings")) for look in looks} & CONDEMNED


def test_a_harmful_change_has_its_own_verdict():
    recommender = fresh(policy="random")
    run(recommender, 1000, 365, lambda advice, at: 0.5 - 0.35 * saves(advice))
    assert verdicts(recommender)["raise", "savings"] == "harms"


def test_an_idle_change_is_condemned_in_the_end():
    recommender = fresh(policy="random")
    run(recommender, 2500, 365, lambda advice, at: 0.3 + 0.3 * saves(advice), unmoved=0.15)
    found = verdicts(recommender)
    assert found.pop(("raise", "savings")) == "helps"
    assert set(found.values()) == {"unclear", "only_sways_the_model"}


def test_a_few_outcomes_give_no_uplift_and_no_evaluation():
    recommender = fresh(control_share=0.3)
    for number, id in enumerate(advise_all(recommender, 200)[:25]):
        recommender.report(id, "not_improved" if number % 2 else "improved", day(10))
        uplift = recommender.learner.summary(day(11).timestamp())["uplift"]
        assert uplift["estimate"] is uplift["policy"]["rate"] is None
        assert "too early" in uplift["reason"]
    assert "too early" in recommender.evaluate("nearest", day(11))["reason"]


@pytest.mark.parametrize("outcomes_on", [0, 200])
def test_part_of_a_batchs_outcomes_is_not_taken_for_all_of_them(outcomes_on):
    """Everyone acts at once, and every other person fares well."""
    recommender = fresh(control_share=0.3)
    for number, person in enumerate(lending()[1][:300]):
        plan = recommender.recommend(person, START, subject_id=str(number))
        recommender.follow_up(str(number), {c.feature: c.after for c in plan.changes}, day(0.01))

    def figures_after(numbers):
        for number in numbers:
            recommender.report_subject(str(number), number % 2 == 0, day(outcomes_on + 0.02))
        now = day(outcomes_on + 0.03)
        uplift = recommender.learner.summary(now.timestamp())["uplift"]
        return recommender.evaluate("logged", now), uplift

    for figure in figures_after(range(180)):
        assert figure["estimate"] is None and "120 plans are still waiting" in figure["reason"]
    logged, uplift = figures_after(range(180, 300))
    assert logged["estimate"] == pytest.approx(0.5, abs=0.02)
    assert uplift["low"] < 0 < uplift["high"]


def test_quarterly_reports_show_neither_drift_nor_a_longer_delay():
    summary = run(fresh(), 1500, 730, lambda advice, at: 0.5, every=91)
    assert summary["drift"]["can_tell"]
    assert not summary["drift"]["detected"]
    assert summary["delay"]["median_days"] == pytest.approx(10, abs=0.5)
    assert summary["delay"]["median_reporting_lag_days"] == pytest.approx(45, abs=6)


def test_a_fall_in_success_is_noticed_through_quarterly_reports():
    summary = run(fresh(), 1500, 730, lambda advice, at: 0.5 if at < 365 else 0.3, every=91)
    assert summary["drift"]["alarms"] == 1
    assert summary["drift"]["shift"] < 0


def test_early_successes_suggest_no_deadline():
    recommender = fresh()
    for id in advise_all(recommender, 228)[:23]:
        recommender.report(id, "improved", day(0.5))
    delay = recommender.learner.summary(day(3).timestamp())["delay"]
    assert delay["suggested_window_days"] is delay["share_in_window"] is None
    assert "205 plans are still waiting" in delay["reason"]


def test_with_nothing_pending_evaluation_is_the_textbook_doubly_robust_estimate():
    rng, count = np.random.default_rng(0), 500
    chances, forecasts = rng.uniform(0.1, 0.9, count), rng.uniform(0.2, 0.6, (count, 2))
    is_plain, is_good = rng.random(count) < chances, rng.random(count) < 0.4
    evaluation = Evaluation(lending()[0], ["nearest"])
    for row in range(count):
        plain, other = (
            Lesson({}, 1, 1, 0.5, chance=chance, expected=expected)
            for chance, expected in zip(
                (chances[row], 1 - chances[row]), forecasts[row], strict=True
            )
        )
        sent, weighed = (plain, other) if is_plain[row] else (other, plain)
        made = Decision(str(row), 0, "recommended", "", trial=Trial("", [], 0.5, [sent]))
        evaluation.apply(Decided(0, "", made, Lot([weighed], plain=int(not is_plain[row]))))
        told = Standing(Report("improved" if is_good[row] else "not_improved", 1e5, 1e5))
        evaluation.apply(Revised(1e5, "", replace(made, standing=told), Standing()))
    weights = is_plain / chances
    expected = forecasts[:, 0].mean() + weights @ (is_good - forecasts[:, 0]) / weights.sum()
    assert evaluation.result(1e6)["nearest"]["estimate"] == pytest.approx(expected, abs=1e-4)


def test_a_protected_feature_changes_no_rating():
    """The model reads age. Through it alone, other plans may be valid; each is rated alike."""
    recommender = fresh()
    run(recommender, 400, 365, lambda advice, at: 0.3 + 0.3 * saves(advice))
    adviser, believer, compared = recommender.adviser, recommender.learner.believer, 0
    for person in lending()[1][400:430]:
        own, older = (recommender.deployment.schema.read(person | {"age": age}) for age in (25, 65))
        if (proposal := adviser.proposer.propose(own)) is None:
            continue
        ratings = []
        for each in own, older:
            age = recommender.deployment.schema.column("age")
            proposal.before = each.values
            proposal.plans.actions[:, age] = proposal.plans.targets[:, age] = each.values[age]
            place = recommender.deployment.population.place(each.values)
            hunch = adviser.guide.hunch_about(
                each.values, place, believer, np.random.default_rng(0)
            )
            lot = believer.lot(proposal.candidates(0.0), bool, 0, hunch, np.random.default_rng(0))
            ratings.append(lot.forecast)
            proposal.margins = proposal.margins + 1  # nor does the model's score count
        np.testing.assert_array_equal(*ratings)
        compared += 1
    assert compared > 15


def test_a_way_to_approval_is_withheld_only_when_its_changes_are_surely_idle():
    recommender = fresh()
    believer, fixed = recommender.learner.believer, ["debt_to_income", "card_utilisation"]
    hunch, axes = believer.hunch(np.random.default_rng(0)), recommender.deployment.space.axes
    suspicion = np.zeros_like(hunch.suspicion)
    suspicion[[axes[column.name] for column in LENDING.with_role("proxy")]] = 1

    def withheld(barred):
        believer.hunch = lambda *_: hunch._replace(suspicion=suspicion, barred=barred, caution=0)
        answers = [recommender.advise(person, fixed=fixed) for person in lending()[1][:20]]
        return sum(answer.record.personal.avoids_gaming for answer in answers)

    assert withheld(barred=suspicion > 1) == 0
    assert withheld(barred=suspicion == 1) > 10


def test_an_honest_plan_that_leaves_little_room_says_so():
    recommender = fresh()
    believer, axes = recommender.learner.believer, recommender.deployment.space.axes
    hunch = believer.hunch(np.random.default_rng(0))
    barred = np.zeros_like(hunch.barred)
    barred[[axes[column.name] for column in LENDING.with_role("proxy")]] = True
    believer.hunch = lambda *_: hunch._replace(suspicion=barred * 1.0, barred=barred, caution=0)
    answers = [recommender.advise(person) for person in lending()[1][:300]]

    plans = [each for each in answers if each.status == "recommended"]
    assert any(each.invalidation_rate > 0.1 for each in plans)
    for each in plans:
        assert (each.invalidation_rate > 0.1) == ("leaves little room" in each.summary)


def told_of_large_changes(result_of):
    """Return a policy that has heard of 1,500 plans, each of which asks for a lot."""
    world, rng = ToyWorld(), np.random.default_rng(0)
    policy = OtfBayes(world.setting(90))
    for key in range(1500):
        candidates = world.people[key % len(world.people)]
        decision = candidates.decision(rng.integers(len(candidates.cost)), key)
        decision = decision._replace(change=2.5 * decision.change)
        policy.record(decision)
        policy.learn(decision, Outcome(result_of(decision.change, rng), 1, 1))
    return policy


def test_a_fit_settles_from_a_wrong_start_though_changes_are_large():
    def result_of(change, rng):
        return "improved" if rng.random() < expit(1.5 * change[0] - 4) else "not_improved"

    policy = told_of_large_changes(result_of)
    cases, reach = policy.sample().cases, np.ones(AXES)
    prior = prior_for_evidence(ToyWorld().setting(90))
    start = prior.mean.copy()
    start[SHARED + STEADY] = -1
    written = design(
        cases, fit(cases, policy._news()[0], prior, start, reach, steps=12).mean, reach
    )
    forecasts = expit(written.log_odds) * np.exp(-written.effort)
    assert forecasts.mean() == pytest.approx(np.mean(cases["result"] == IMPROVED), abs=0.01)


def test_a_few_reports_of_not_followed_do_not_inflate_the_chance_that_a_change_helps():
    def chance_alone(idle_result):
        def result_of(change, rng):
            is_idle, is_good = rng.random(2) < [0.05, 0.1 + 0.1 * (change[0] > 0)]
            return idle_result if is_idle else "improved" if is_good else "not_improved"

        effect = told_of_large_changes(result_of).effects()[0, False]
        return expit(effect.start + effect.estimate)

    assert chance_alone("not_followed") == pytest.approx(chance_alone("not_improved"), abs=0.04)
