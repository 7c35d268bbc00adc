"""The plain choice: the cheapest valid advice."""

from numpy.random import Generator

from recourse_bandit.arrays import Floats
from recourse_bandit.policies.base import Candidates, FixedPolicy


class Nearest(FixedPolicy):
    def rate(self, candidates: Candidates, rng: Generator) -> Floats:
        return -candidates.cost
