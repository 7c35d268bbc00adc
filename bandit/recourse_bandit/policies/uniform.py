"""Any valid advice, with equal chance: the floor that a learner must beat."""

from numpy.random import Generator

from recourse_bandit.arrays import Floats
from recourse_bandit.policies.base import Candidates, FixedPolicy


class Uniform(FixedPolicy):
    def rate(self, candidates: Candidates, rng: Generator) -> Floats:
        return rng.random(len(candidates.cost))
