"""Individual-fairness bounds, and the cap on the thresholds' density that meets them."""

from dataclasses import dataclass

from recourse_analysis.amounts import check_amount
from recourse_analysis.thresholds.response import Response
from recourse_bandit.errors import InvalidInputError


@dataclass(frozen=True)
class Bounds:
    """The most that two people may differ, for each unit of distance between them.

    `outcome` bounds their chances of approval, `cost` what they expect to pay. `score_slope` is
    the most that the score changes over a unit of distance: 1 if distance is measured in score.
    """

    outcome: float | None = None
    cost: float | None = None
    score_slope: float = 1

    def __post_init__(self) -> None:
        if self.outcome is None and self.cost is None:
            raise InvalidInputError("Give a bound on the outcome, on the cost, or on both.")
        for name, bound in ("The outcome bound", self.outcome), ("The cost bound", self.cost):
            if bound is not None:
                check_amount(name, bound, above=True)
        check_amount("score_slope", self.score_slope, above=True)

    def density_cap(self, response: Response) -> float:
        """Return the highest density, per unit of score, that keeps every pair within bounds."""
        caps = [] if self.outcome is None else [self.outcome]
        if self.cost is not None:
            if not response.reach:
                raise InvalidInputError(
                    "A cost bound needs people who respond, but their reach is 0. "
                    "Give a reach, or bound the outcome only.",
                    "reach",
                )
            caps.append(self.cost / response.most_paid)
        return min(caps) / self.score_slope
