"""Whether verdicts, drift alarms and intervals keep their promises, in generated deployments.

`python -m benchmarks.evidence steady|by-person|fall FIRST_SEED COUNT`. Each deployment advises
1,500 people over two years through `Recommender`, and its evidence is read every week.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from heapq import heappop, heappush
from typing import Any

import numpy as np
from scipy.special import expit, logit

from recourse_bandit import Deployment, Recommender
from recourse_bandit.advice.advice import Advice
from recourse_bandit.schema.settings import LearningSettings
from recourse_bandit.support.durations import SECONDS_PER_DAY
from recourse_simulator import Causal
from recourse_simulator.worlds.drawn import KINDS

START, DAYS, PEOPLE = datetime(2020, 1, 1, tzinfo=UTC), 730, 1500
CHECKED_WEEKS = 26, 39, 52, 104  # in which intervals are checked
BATCHES = 0, 30, 91  # days between files of outcomes
CONDEMNED = "only_sways_the_model", "harms"


class Trial:
    """One drawn world, whose good outcomes are made rarer or commoner at random."""

    def __init__(self, seed: int, by_person: bool = False) -> None:
        self.rng, world = np.random.default_rng([seed, 9]), Causal([*KINDS][seed % len(KINDS)])
        self.domain, self._plain = world.domain(seed), world.deploy(seed)[0]
        self._sample = self.domain.sample(12 * PEOPLE, self.rng)
        rows = self._plain.schema.read_frame(self._sample.frame).values
        self._places = np.flatnonzero(~self._plain.model.approves(rows))[:PEOPLE]
        self.people = self._sample.frame.iloc[self._places].to_dict("records")
        self._offset = self.rng.uniform(-3.5, 2.5) * (world.name != "rare")
        self._reluctance = self.domain.reluctance * self.rng.choice([0.1, 1])
        self._batch, self._tells_who_acted = BATCHES[seed % 3], seed // 3 % 2
        self._seed, self._by_person = seed, by_person

    def recommender(self, **learning: Any) -> Recommender:
        plain = self._plain
        settings = plain.settings.model_copy(update={"learning": LearningSettings(**learning)})
        return Recommender(Deployment(settings, plain.population, plain.source), self._seed)

    def truth(self, number: int, advice: Advice) -> tuple[float, float]:
        """Return the chance that the person acts, and that it then helps."""
        actions = {each.feature: each.after for each in advice.changes if each.role == "action"}
        helps = self.domain.chance(self._sample, self._places[number], actions)
        return np.exp(-self._reluctance * advice.cost), expit(logit(helps) + self._offset)

    def play(
        self,
        recommender: Recommender,
        truth: Callable[[int, Advice], tuple[float, float]],
        look: Callable[[int, datetime], None],
    ) -> None:
        due: list[tuple[float, float, Callable[..., object]]] = []
        week = 0
        for number, person in enumerate(self.people):
            now = DAYS * (number + 1) / len(self.people)
            while due and due[0][0] <= now:
                heard, seen, tell = heappop(due)
                tell(day(heard), observed_at=day(seen))
            if now >= 7 * (week + 1):
                look(week := week + 1, day(now))
            subject_id = str(number) if self._by_person else None
            if (advice := recommender.recommend(person, day(now), subject_id=subject_id)).changes:
                acts, helps = self.rng.random(2) < truth(number, advice)
                for delay, tell in self._news(recommender, advice, subject_id, person, acts, helps):
                    seen = now + delay
                    heard = self._batch * np.ceil(seen / self._batch) if self._batch else seen
                    heappush(due, (heard, seen, tell))

    def _news(
        self,
        recommender: Recommender,
        advice: Advice,
        subject_id: str | None,
        person: dict[str, Any],
        acts: bool,
        helps: bool,
    ) -> Iterator[tuple[float, Callable[..., object]]]:
        """Yield each piece of news, with its delay. A true outcome takes about six months more."""
        delay = self.rng.lognormal(3.2, 0.5)
        if subject_id is None:
            result = "improved" if acts and helps else "not_improved"
            result = "not_followed" if self._tells_who_acted and not acts else result
            yield delay, partial(recommender.report, advice.id, result)
            return
        values = person | {each.feature: each.after for each in advice.changes if acts}
        yield delay, partial(recommender.follow_up, subject_id, values)
        if acts or self._tells_who_acted:
            delay += self.rng.lognormal(5.2 if helps else 4.8, 0.3)  # bad news comes sooner
            yield delay, partial(recommender.report_subject, subject_id, bool(helps))


def day(number: float) -> datetime:
    return START + timedelta(days=float(number))


def steady(seed: int, by_person: bool = False) -> Counter[str]:
    """Every other deployment keeps a control share."""
    trial, counts = Trial(seed, by_person), Counter[str]()
    recommender = trial.recommender(control_share=0.2 * (seed // 6 % 2))
    plain, verdicts = trial.recommender(policy="nearest"), set[tuple[str, str, str]]()
    worth: dict[str, list[float]] = {"otf-bayes": [], "nearest": []}

    def truth(number: int, advice: Advice) -> tuple[float, float]:
        own, decision = trial.truth(number, advice), advice.record.decision
        if decision.trial and not decision.trial.control:
            worth["otf-bayes"].append(own[0] * own[1])
        if (cheapest := plain.advise(trial.people[number])).changes:
            worth["nearest"].append(np.prod(trial.truth(number, cheapest)))
        return own

    def check(name: str, found: dict[str, Any] | None, true: float) -> None:
        if found and found["estimate"] is not None:
            counts[f"{name}: given"] += 1
            counts[f"{name}: covers"] += bool(found["low"] <= true <= found["high"])

    def look(week: int, now: datetime) -> None:
        rows = recommender.learner.evidence()["changes"]
        verdicts.update((row["feature"], row["change"], row["verdict"]) for row in rows)
        if week in CHECKED_WEEKS:
            means = {name: np.mean(own) for name, own in worth.items()}
            for name, mean in means.items():
                check(f"week {week}, {name}", recommender.evaluate(name, now), mean)
            uplift = recommender.learner.summary(now.timestamp())["uplift"]
            check(f"week {week}, uplift", uplift, means["otf-bayes"] - means["nearest"])

    trial.play(recommender, truth, look)
    for column in trial.domain.columns:
        way = "raise" if column.effect > 0 else "lower"
        for change in {change for name, change, _ in verdicts if name == column.name}:
            said = {each for *kind, each in verdicts if kind == [column.name, change]}
            if column.role != "cause" or change == way:
                counts[f"{column.role}: advised"] += 1
                counts[f"{column.role}: ever said to help"] += "helps" in said
                counts[f"{column.role}: ever condemned"] += not said.isdisjoint(CONDEMNED)
    rate = np.mean(worth["otf-bayes"])
    counts[f"success rate from {min(int(rate * 5) * 20, 80)}%"] += 1
    counts["success rate under 6%"] += bool(rate < 0.06)
    counts["drift alarms"] += recommender.learner.believer.drift.alarms > 0
    return counts


def fall(seed: int) -> Counter[str]:
    """After a year, the success rate falls from 50% to 30%."""
    trial = Trial(seed)
    recommender = trial.recommender()
    trial.play(
        recommender,
        lambda number, advice: (0.8, 0.625 if 2 * number < len(trial.people) else 0.375),
        lambda week, now: None,
    )
    drift = recommender.learner.believer.drift
    is_caught = drift.noticed_at * SECONDS_PER_DAY > day(DAYS / 2).timestamp()
    return Counter({"caught": int(is_caught), "more than one alarm": int(drift.alarms > 1)})


if __name__ == "__main__":
    parts = {"steady": steady, "by-person": partial(steady, by_person=True), "fall": fall}
    part, first, count = parts[sys.argv[1]], *map(int, sys.argv[2:])
    total = Counter(deployments=count)
    for seed in range(first, first + count):
        total.update(part(seed))
    for name, number in sorted(total.items()):
        print(f"{name} | {number}")
