"""A person's news, through the library."""

from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recourse_bandit import InvalidInputError, Recommender
from recourse_bandit.records.decision import Conduct, Standing
from tests.support.generated import weighted

START = datetime(2026, 1, 1, tzinfo=UTC)
PERSON = {"debt": 30, "savings": 5, "age": 30}


@cache
def deployment():
    lever = {"min": 0, "max": 40, "step": 1, "precision": 0.5}
    features = {"debt": lever | {"change": "down"}, "savings": lever, "age": {"change": "frozen"}}
    return weighted({"debt": -1, "savings": 0.1, "age": 0}, 15, features).deployment


def advised():
    recommender = Recommender(deployment(), seed=0)
    return recommender, recommender.recommend(PERSON, at=START, subject_id="A", fixed=["savings"])


def day(number):
    return START + timedelta(days=number)


def end_state(news):
    recommender, advice = advised()
    for heard, (when, what) in enumerate(news, 3000):
        if isinstance(what, bool):
            recommender.report_subject("A", what, at=day(heard), observed_at=day(when))
        else:
            recommender.follow_up("A", {"debt": what}, at=day(heard), observed_at=day(when))
    standing, evidence = (
        recommender.journal.plan(advice.id).standing,
        recommender.learner.evidence(),
    )
    conduct, report = standing.conduct, standing.report
    return (
        standing.stage,
        report and report.observed_at,
        conduct and (conduct.observed_at, conduct.shares, conduct.done, conduct.idle_at),
        [(row["outcomes"], row["improved"], row["not_followed"]) for row in evidence["changes"]],
    )


@given(
    st.lists(st.tuples(st.sampled_from([1, 30, 60, 200]), st.integers(5, 35)), max_size=4),
    st.dictionaries(st.sampled_from([20, 60, 100, 2000]), st.booleans(), max_size=3),
    st.randoms(use_true_random=False),
)
def test_order_and_repeats_of_news_change_nothing(follow_ups, outcomes, random):
    news = [*follow_ups, *outcomes.items()]
    shuffled = news + random.sample(news, len(news) // 2)
    random.shuffle(shuffled)

    assert end_state(shuffled) == end_state(sorted(news, key=lambda each: each[0]))


@pytest.mark.parametrize(
    ("news", "stage"),
    [
        ([(30, 10)], "awaiting_outcome"),
        ([(30, 10), (300, True)], "improved"),
        ([(30, 10), (300, False)], "not_improved"),
        ([(30, 10), (100, 35), (300, True)], "improved"),  # they were approved, whatever came later
        ([(30, 10), (100, True), (300, False)], "not_improved"),
        ([(30, 19)], "pending"),  # most of the way, but still refused
        ([(30, 19), (300, True)], "improved"),
        ([(30, 29), (300, True)], "not_followed"),
        ([(30, 30), (20, True), (200, 10)], "not_followed"),  # they acted after the outcome
        ([(300, True)], "pending"),  # nothing shows what they did
    ],
)
def test_the_result_follows_from_the_news(news, stage):
    assert end_state(news)[0] == stage


def test_a_reading_within_the_noise_counts_as_the_goal_or_the_start():
    recommender, advice = advised()
    goal = advice.changes[0].after

    def share(debt):
        again = recommender.advise(PERSON | {"debt": debt}, at=day(30), subject_id="A")
        return again.progress[0].share

    assert (share(goal + 0.9), share(29.6), share((30 + goal) / 2)) == (1, 0, 0.5)


def test_a_saved_recommender_follows_its_subjects_and_holds_no_one_elses_values(
    tmp_path, monkeypatch
):
    recommender, advice = advised()
    recommender.recommend(PERSON | {"debt": 31.4159}, at=START)
    recommender.recommend(PERSON | {"debt": 27.1828}, at=START, subject_id="B")
    assert recommender.erase("B") == 1
    recommender.save(file := tmp_path / "saved.json")
    monkeypatch.setattr("recourse_bandit.Deployment.load", lambda *_: deployment())
    loaded = Recommender.load(tmp_path, state=file)
    approval = loaded.recommend(PERSON | {"debt": 5}, at=day(60), subject_id="A")
    loaded.report(approval.id, "improved", at=day(400))

    assert loaded.outcome(advice.id) == "improved"
    assert "31.4159" not in file.read_text() and "27.1828" not in file.read_text()
    with pytest.raises(InvalidInputError, match="'B'"):
        loaded.follow_up("B", PERSON)


@pytest.mark.parametrize(
    ("shares", "option"), [([0.5, 0.49], 1), ([1.0, 0.5], 1), ([0.9, 0.3], 0), ([0.1, 0.0], 1)]
)
def test_a_picked_option_is_overruled_only_by_one_that_was_clearly_taken_instead(shares, option):
    assert Standing(picked=1, conduct=Conduct(0, 0, shares)).option == option


def test_a_value_left_out_of_a_follow_up_follows_those_that_were_given():
    features = {
        "smoker": {"min": 0, "max": 1, "step": 1, "change": "down"},
        "cigarettes": {"role": "derived", "follows": "0 if smoker == 0 else cigarettes"},
    }
    recommender = weighted({"smoker": -1, "cigarettes": -1}, 10, features)
    plan = recommender.recommend({"smoker": 1, "cigarettes": 20}, at=START, subject_id="A")
    recommender.follow_up("A", {"smoker": 0}, at=day(30))
    assert recommender.state(plan.id, day(30)) == "awaiting_outcome"


def test_blood_pressures_in_the_wrong_order_are_queried():
    features = {
        name: {"known_as": name, "min": 50, "max": 180} for name in ("systolic", "diastolic")
    }
    recommender = weighted({"systolic": -1, "diastolic": -1}, 200, features)
    assert not recommender.advise({"systolic": 130, "diastolic": 85}).warnings
    assert "swapped" in recommender.advise({"systolic": 85, "diastolic": 130}).warnings[0]
