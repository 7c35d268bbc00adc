"""One person's plans, cheapest first, checked for robustness only when asked."""

import numpy as np

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.deployment.verifier import Verifier
from recourse_bandit.policies.base import Candidates
from recourse_bandit.population.axes import encode_rows, hide_starts, rounded_chance
from recourse_bandit.population.population import Place
from recourse_bandit.search.drafts import Drafts
from recourse_bandit.search.limits import Limits
from recourse_bandit.search.robustness import Rate, invalidation_rate, noise_of
from recourse_bandit.support.arrays import Bools, Floats, Ints, compiled

_MOST_CANDIDATES = 64


class Proposal:
    """The model approves all its plans, unless it `is_partial`: then they only raise the score."""

    def __init__(
        self,
        deployment: Deployment,
        before: Floats,
        limits: Limits,
        drafts: Drafts,
        is_kept: Bools,
        is_partial: bool = False,
        is_hasty: bool = False,  # whether a plan is passed over if its first draws leave doubt
    ) -> None:
        self.deployment, self.before, self.limits = deployment, before, limits
        self.is_partial, self.is_hasty = is_partial, is_hasty
        self.is_fragile = False  # whether its one plan misses the invalidation target
        rows = _cheapest_first(drafts.costs, is_kept)
        if len(rows) > _MOST_CANDIDATES:  # keep the cheapest, and those with the widest margins
            half = _MOST_CANDIDATES // 2
            wide = half + np.sort(np.argsort(-drafts.margins[rows[half:]], kind="stable")[:half])
            rows = np.concatenate([rows[:half], rows[wide]])
        self._hold(drafts.take(rows))
        self._rates: list[Rate | None] = [None] * len(rows)

    def __len__(self) -> int:
        return len(self.costs)

    @property
    def targets(self) -> Floats:
        return self.plans.targets

    def rate(self, row: int) -> Rate:
        """Return how often this plan, carried out only roughly, would still be refused."""
        rate = self._rates[row]
        if rate is None:
            target, limits = self.plans.targets[row], self.limits
            noise = noise_of(
                self.before, target, self.deployment.precision, self.deployment.scatter
            )
            rate = self._rates[row] = invalidation_rate(
                limits.model,
                target,
                noise,
                limits.max_invalidation,
                self.margins.item(row),
                self.is_hasty,
            )
        return rate

    def acts_on(self, row: int) -> Bools:
        """Tell which features a plan acts on and, in a last place, whether it waits."""
        return np.append(
            np.abs(self.plans.actions[row] - self.before) > 0, self.plans.waits[row] > 0
        )

    def is_valid(self, row: int) -> bool:
        return self.is_partial or self.rate(row).bound <= self.limits.max_invalidation

    def start_at_plain_choice(self) -> bool:
        """Drop what is cheaper than the cheapest valid plan. Tell whether there is one."""
        for row in range(len(self)):
            if self.is_valid(row):
                if row:
                    self._hold(self._drafts.take(slice(row, None)))
                    self._rates = self._rates[row:]
                return True
        return False

    def settle_for(self, row: int) -> None:
        """Keep one plan that missed the invalidation target, and loosen the target to fit it."""
        self._hold(self._drafts.take(slice(row, row + 1)))
        self.limits, self.is_fragile = self.limits._replace(max_invalidation=1.0), True
        self._rates = [None]  # the search's figure is the luckiest of many, so measure afresh

    def extend(self, drafts: Drafts) -> None:
        """Add plans after the others, whatever they cost."""
        self._hold(self._drafts.followed_by(drafts))
        self._rates += [None] * len(drafts.costs)

    def candidates(
        self, at: float, verifier: Verifier | None = None, place: Place | None = None
    ) -> Candidates:
        """Describe the plans as a policy sees them. That leaves out the model's score, which may
        depend on protected features. `place` is the person's, where the caller has it already.
        """
        deployment, model, plans = self.deployment, self.limits.model, self.plans
        population, before = deployment.population, self.before[None]
        asked = plans.actions
        if passing := deployment.consequences.moved_by_time:  # a wait shows in the clocks
            asked = asked.copy()
            asked[:, passing] = np.where(
                plans.waits[:, None], plans.targets[:, passing], before[:, passing]
            )
        context, baseline, log_odds, differences = place or population.place(self.before)
        change, cost, follow, prior = _describe_plans(
            before, asked, *population.space.layout, population.loadings, differences, log_odds,
            self.costs, deployment.costs.reluctance,
        )  # fmt: skip
        for group in deployment.switches:
            hide_starts(change, group)
        trusted = None
        if verifier:
            scores = model.chances(model.margins(before)), model.chances(self.margins)
            trusted = verifier.trusts(before, plans.targets, *scores)
        return Candidates(
            at, context, baseline, self.prototypes, change, cost, follow, prior, trusted
        )

    def _hold(self, drafts: Drafts) -> None:
        self._drafts, self.plans, self.prototypes = drafts, drafts.plans, drafts.prototypes
        self.margins, self.costs = drafts.margins, drafts.costs


@compiled
def _describe_plans(
    before: Floats,
    targets: Floats,
    columns: Ints,
    scales: Floats,
    special: Floats,
    loadings: Floats,
    differences: Floats,
    first_log_odds: float,
    costs: Floats,
    reluctance: float,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Round everything: it goes into the log, which must stay small and describe no one exactly."""
    start = encode_rows(before, columns, scales, special)[0]
    ends = encode_rows(targets, columns, scales, special)
    change, figures = np.zeros(ends.shape), np.empty((3, len(ends)))
    for row in range(len(ends)):
        log_odds = first_log_odds
        for axis in range(len(start)):
            shift = ends[row, axis] - start[axis]
            if shift != 0:
                change[row, axis] = np.sign(shift) * max(np.rint(abs(shift) * 20), 1) / 20
                log_odds += shift * (loadings[axis, 0] + differences[0, axis])
        figures[0, row] = max(np.rint(costs[row] * 1000), 1) / 1000
        figures[1, row] = rounded_chance(np.exp(-reluctance * costs[row]))
        figures[2, row] = rounded_chance(1 / (1 + np.exp(-log_odds)))
    return change, figures[0], figures[1], figures[2]


@compiled
def _cheapest_first(costs: Floats, is_kept: Bools) -> Ints:
    """Sort the kept rows, leaving equals in their order. They are few, so insertion will do."""
    rows, count = np.empty(len(costs), np.int64), 0
    for row in range(len(costs)):
        if is_kept[row]:
            at, count = count, count + 1
            while at and costs[rows[at - 1]] > costs[row]:
                rows[at], at = rows[at - 1], at - 1
            rows[at] = row
    return rows[:count]
