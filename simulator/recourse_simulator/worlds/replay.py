"""The owner's own table, advised by their deployment and judged by a separate oracle."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator, default_rng

from recourse_bandit.advice.advice import Advice
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.deployment.verifier import Verifier
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.onboarding import History, read_history
from recourse_bandit.onboarding.history import verifier_training_set
from recourse_bandit.schema.schema import Person
from recourse_bandit.search import Proposal, Proposer
from recourse_bandit.search.exact.search import ExactSearch
from recourse_bandit.support.arrays import Floats, Ints
from recourse_bandit.support.checks import check_within
from recourse_bandit.tables import Source, find_column
from recourse_simulator.world import Cast, Given
from recourse_simulator.worlds.advised import MOST_PEOPLE, AdvisedWorld, Oracle
from recourse_simulator.worlds.described import Description
from recourse_simulator.worlds.groups import split_into_groups

if TYPE_CHECKING:
    import pandas as pd

# Takes people before and after an action, row by row; returns each chance of a good outcome.
OwnOracle = Callable[["pd.DataFrame", "pd.DataFrame"], Any]
Helps = Callable[[Floats, Floats], Floats]  # the same, on rows of codes
Plans = tuple[Floats, Floats, Ints]  # targets, costs and prototypes
MOST_ORACLE_ROWS = 10_000
MOST_GROUPS = 300


class Replay:
    """Each trial draws from up to `people` refused rows."""

    def __init__(
        self,
        deployment: Deployment,
        table: Source | None = None,
        *,
        proxies: Sequence[str] = (),
        oracle: OwnOracle | None = None,
        oracle_noise: float | None = None,
        world: str | PathLike[str] | None = None,
        by: str | None = None,
        people: int = MOST_PEOPLE,
    ) -> None:
        schema = self._schema = deployment.schema
        self._deployment = deployment
        self._described = Description.read(Path(world)) if world else None
        if world and (proxies or oracle or oracle_noise):
            raise InvalidInputError("A described world takes neither proxies nor an oracle.")
        self._oracle, self._proxies, self._source = oracle, proxies, deployment.source
        self._noise = (0 if oracle else 0.1) if oracle_noise is None else oracle_noise
        check_within("oracle-noise", self._noise, 0, 1)
        self._causes = np.delete(np.arange(len(schema)), [*map(schema.column, proxies)])
        if not len(self._causes) or (proxies and oracle):
            raise InvalidInputError(
                "Proxies must leave at least one feature, and cannot go with your own oracle."
            )

        history = read_history(deployment, table)
        order = default_rng(0).permutation(len(history.good))
        held_out = order[history.held_out[order]][:MOST_ORACLE_ROWS]
        self._held_out = history.people.values[held_out], history.good[held_out]
        if not (oracle or world) and len(set(self._held_out[1])) < 2:
            raise InvalidInputError("The held-out rows need both outcomes. Use a larger table.")
        self._verifier = deployment.verifier
        self._training = verifier_training_set(deployment, history)
        known = order[~np.isin(order, list(history.people.unseen))][: 20 * MOST_PEOPLE]
        refused = known[~deployment.model.approves(history.people.values[known])]
        refused = refused[: min(people, MOST_PEOPLE)]
        self._people = history.people.values[refused]
        self._groups, self._group_names = _groups(deployment, history, by, refused)
        proposer = Proposer(deployment, ExactSearch(deployment).fallback)
        self._plans = [_valid_plans(proposer.propose(Person(row))) for row in self._people]
        if not any(len(costs) for _, costs, _ in self._plans):
            raise InvalidInputError(
                "No refused person has any action, so there is nothing to simulate. "
                "Loosen the rules in recourse.toml."
            )

    def build(self, seed: int, rounds: int, *, verifier: bool = False) -> AdvisedWorld:
        rng, deployment, judge = default_rng(seed), self._deployment, None
        if verifier:
            judge = self._verifier or Verifier.fit(self._source, *self._training, seed)
        oracle: Oracle
        if self._described:
            oracle = self._described.equations(deployment, self._people)
        else:
            helps = self._ask if self._oracle else self._estimator(rng)
            quirks = rng.normal(0, self._noise, len(deployment.population.prototypes) + 1)
            oracle = _Judged(deployment, self._people, self._plans, helps, quirks)
        arrivals = rng.integers(len(self._people), size=rounds)
        cast = Cast(arrivals, self._groups[arrivals], self._group_names)
        return AdvisedWorld(seed, cast, deployment, self._people, oracle, judge)

    def assumptions(self) -> list[str]:
        said = [
            f"People are drawn, with replacement, from {len(self._people):,} rows of your "
            "table that the model refuses. The actions and rules are the service's own."
        ]
        if self._described:
            return [*said, "What helps, and who acts, is as your description of the world says."]
        if self._oracle:
            said.append("Whether an action helps is decided by the oracle that you passed.")
        else:
            said += [
                "Whether an action helps is judged by a separate forest, fitted in each trial to "
                f"a bootstrap sample of {len(self._held_out[1]):,} held-out rows. It takes "
                "correlation for cause, which a table alone cannot confirm. If you brought your "
                "own model, that model may have been trained on those rows.",
                f"Changes to {', '.join(self._proxies)} cause nothing."
                if self._proxies
                else "No feature is marked as a proxy, so every change works as history suggests.",
            ]
        return [
            *said,
            f"Each prototype shifts the chance of helping by noise of {self._noise:g}.",
            f"People act with chance exp(-{self._deployment.costs.reluctance:g} * cost), "
            "as policies assume.",
        ]

    def _estimator(self, rng: Generator) -> Helps:
        from sklearn.ensemble import RandomForestClassifier

        rows, good = self._held_out
        sides = np.flatnonzero(good), np.flatnonzero(~good)
        drawn = np.concatenate([rng.choice(side, len(side)) for side in sides])
        forest = RandomForestClassifier(50, min_samples_leaf=10, random_state=rng.integers(2**32))
        forest.fit(rows[drawn][:, self._causes], good[drawn])

        def helps(before: Floats, targets: Floats) -> Floats:
            seen = np.ascontiguousarray(targets[:, self._causes], np.float32)
            # The forest's own call would spend milliseconds on checks, in every round.
            return np.mean([each.tree_.predict(seen)[:, 1] for each in forest.estimators_], axis=0)

        return helps

    def _ask(self, before: Floats, targets: Floats) -> Floats:
        assert self._oracle
        try:
            answer = self._oracle(self._schema.frame(before), self._schema.frame(targets))
            helps = np.asarray(answer, dtype=np.float64)
        except Exception as error:
            raise InvalidInputError(f"The oracle failed: {error!r}", "oracle") from error
        if helps.shape != (len(targets),) or not ((helps >= 0) & (helps <= 1)).all():
            raise InvalidInputError(
                "The oracle must return one chance from 0 to 1 for each row it is given.", "oracle"
            )
        return helps


def _valid_plans(proposal: Proposal | None) -> Plans:
    if proposal is None:
        return np.zeros((0, 0)), np.zeros(0), np.zeros(0, np.int64)
    rows = [row for row in range(len(proposal)) if proposal.is_valid(row)]
    return proposal.targets[rows], proposal.costs[rows], proposal.prototypes[rows]


class _Judged:
    """An oracle that can only be asked. The best plan is the best of those that a search lists."""

    def __init__(
        self,
        deployment: Deployment,
        people: Floats,
        plans: list[Plans],
        helps: Helps,
        quirks: Floats,
    ) -> None:
        self._deployment, self._people = deployment, people
        self._helps, self._quirks = helps, quirks
        owners = np.repeat(np.arange(len(people)), [len(costs) for _, costs, _ in plans])
        targets, costs, prototypes = map(
            np.concatenate, zip(*(p for p in plans if len(p[1])), strict=True)
        )
        chances = np.clip(helps(people[owners], targets) + quirks[prototypes], 0, 1)
        self._best = np.zeros(len(people))
        np.maximum.at(self._best, owners, np.exp(-deployment.costs.reluctance * costs) * chances)
        self._unaided = helps(people, people)

    def judge(self, person: int, advice: Advice, actions: Floats, is_late: bool) -> Given:
        schema, before, plan = self._deployment.schema, self._people[person], advice.options[0]
        target, prototype = before.copy(), -1 if plan.prototype is None else plan.prototype
        for change in plan.changes:
            j = schema.columns[change.feature]
            target[j] = schema.features[j].encode(change.after)
        helps = np.clip(
            self._helps(before[None], target[None]).item() + self._quirks[prototype], 0, 1
        )
        follow = np.exp(-self._deployment.costs.reluctance * plan.cost)
        return Given(follow, helps, plan.cost, self._best[person], prototype, self._unaided[person])

    def best(self, person: int, is_late: bool) -> float:
        return self._best.item(person)

    def later(self, person: int, actions: Floats, targets: Floats, rng: Generator) -> Floats:
        return targets


def _groups(
    deployment: Deployment, history: History, by: str | None, people: Ints
) -> tuple[Ints, list[str]]:
    """Group by any column of the table, even one the model never sees; or by a protected one."""
    protected = (name for name, each in deployment.settings.features.items() if each.protected)
    if not (by := by or next(protected, None)):
        return np.zeros(len(people), dtype=np.int64), ["everyone"]
    name = find_column(by, list(history.frame.columns), "--by")
    cells = history.frame[name].iloc[people]
    if cells.dtype.kind in "iuf" and not (
        name in deployment.settings.features and deployment.settings.features[name].categories
    ):
        return split_into_groups(name, cells.to_numpy(dtype=np.float64, na_value=np.nan))
    codes, values = cells.astype("string").factorize(sort=True)
    if len(values) > MOST_GROUPS:
        raise InvalidInputError(
            f"{name} has {len(values):,} values. Give --by a column with at most {MOST_GROUPS}."
        )
    return split_into_groups(name, np.where(codes < 0, np.nan, codes), lambda at: values[int(at)])
