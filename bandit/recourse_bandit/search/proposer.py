"""The search for one person's plans: usual recipes, thorough ones, then the exact fallback."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.levers.consequences import Plans
from recourse_bandit.models.memory import Memory
from recourse_bandit.policies.beliefs import Hunch
from recourse_bandit.population.population import Place
from recourse_bandit.schema.schema import Person
from recourse_bandit.search import recipes
from recourse_bandit.search.drafts import Drafter, Drafts, Workshop, first_of_each
from recourse_bandit.search.limits import Limits, read_limits
from recourse_bandit.search.proposal import Proposal
from recourse_bandit.search.robustness import fewest_draws
from recourse_bandit.support.arrays import Bools

_TRIMMED = 8
_SHORTLIST, _MOST_FORESEEN_DRAWS = 12, 128  # for a slow model
_FAR_SHORT = 0.8  # of the margin needed; between the rungs lies no more than the rest
_NEARLY_THE_MOST = 0.9  # of the best gain: a partial plan does not ask for steps that add less
_LEAST_GAIN = 2e-5  # in the model's margin; a smaller one would not show in the score


class Found(NamedTuple):
    """What a search beyond the prototypes came to."""

    plans: Plans  # may be empty
    impossible: bool = False  # proved: no plan within the rules and limits is approved at all


Fallback = Callable[[Person, Limits], Found]


class Failure(NamedTuple):
    """Why there is no valid plan, and the next best thing."""

    impossible: bool
    fragile: Proposal | None  # the approved plan with the lowest invalidation rate
    partial: Proposal | None  # where none is approved, the plans that raise the score most


class Proposer:
    def __init__(self, deployment: Deployment, fallback: Fallback | None = None) -> None:
        self.deployment, self.fallback = deployment, fallback
        self.workshop = Workshop(deployment)

    def propose(self, person: Person, limits: Limits | None = None) -> Proposal | None:
        """Return a refused person's ways to approval, as the service would have them by default."""
        limits = limits or read_limits(self.deployment, person)
        found = self.search(person, limits, limits.model.margins(person.values[None]).item())
        return found.fragile if isinstance(found, Failure) else found

    def search(
        self,
        person: Person,
        limits: Limits,
        margin: float,
        hunch: Hunch | None = None,
        place: Place | None = None,
    ) -> Proposal | Failure:
        """Return a proposal whose first plan is the plain choice, or the reason for having none.

        With a `hunch`, the plans that it likes best are among them.
        """
        return _Search(self, person, limits, margin, hunch, place).run()

    def foresee(self, person: Person, limits: Limits) -> None:
        """Ask what every search begins with. This is for a slow model that is `foreseeing`."""
        _Search(self, person, limits, 0.0, None)

    def search_without_gaming(
        self,
        person: Person,
        limits: Limits,
        margin: float,
        hunch: Hunch,
        place: Place | None = None,
    ) -> Proposal | Failure:
        """Do the same, but with no change that the hunch bars."""
        return _Search(self, person, limits, margin, hunch, place, hunch.barred).run()


class _Search:
    """One person's search. It goes from the quick ways to the slow ones."""

    def __init__(
        self,
        proposer: Proposer,
        person: Person,
        limits: Limits,
        margin: float,
        hunch: Hunch | None,
        place: Place | None = None,
        barred: Bools | None = None,
    ) -> None:
        self._proposer, self._deployment = proposer, proposer.deployment
        self._person, self._limits, self._margin = person, limits, margin
        self._before, self._hunch, self._barred = person.values, hunch, barred
        self._drafter = Drafter(proposer.workshop, person.values, limits, margin, place, barred)
        self._moves, self._shortfall = self._drafter.moves, self._drafter.shortfall
        self._floor = limits.model.boundary  # the margin that the plans on offer exceed
        self._tried: list[Proposal] = []
        self._furthest_drafts: dict[bool, Drafts] = {}
        self._steered: Drafts | None = None  # toward approval, once they have been drafted

    def run(self) -> Proposal | Failure:
        found = self._plain()
        steered = found.partial if isinstance(found, Failure) else found
        if self._hunch and steered and (self._hunch.is_informed or not steered.is_partial):
            self._steer(steered, self._hunch)
        return found

    def _plain(self) -> Proposal | Failure:
        memory, looks_hopeless = self._limits.model.memory, self._looks_hopeless()
        if memory and self._moves.levers:
            self._foresee_partial(memory)
        partial = self._partial() if looks_hopeless else None
        if partial and max(partial.margins.tolist()) - self._margin < _FAR_SHORT * self._shortfall:
            return Failure(False, None, partial)
        if memory and self._moves.levers and (hasty := self._in_one_call(memory)):
            return hasty
        for drafts in self._stages():
            proposal = self._approved(drafts)
            is_lucky = self._tried or (
                len(proposal) < _TRIMMED and not self._limits.model.is_additive
            )
            if self._serves(
                self._with_trimmed(proposal) if is_lucky and len(proposal) else proposal
            ):
                return self._tried[-1]
        fallback = self._proposer.fallback if self._barred is None else None
        found = fallback(self._person, self._limits) if fallback else None
        if found and len(found.plans.waits):
            drafts = self._drafter.judged(*found.plans[:2], np.full(len(found.plans.waits), -1))
            if self._serves(self._approved(self._few_enough(drafts))):
                return self._tried[-1]
        fragile = self._sturdiest()
        is_proved = (
            bool(found and found.impossible) and not self._deployment.consequences.has_knock_on
        )
        return Failure(is_proved, fragile, None if fragile else partial or self._partial())

    def _in_one_call(self, memory: Memory) -> Proposal | None:
        """Send a slow model a shortlist of plans together with their noise.

        If none of them will do, have its next call cover all the later stages.
        """
        target = self._limits.max_invalidation
        if target == 1 or fewest_draws(target) > _MOST_FORESEEN_DRAWS:
            return None
        self._drafter.is_hasty = True
        with memory.foreseeing():
            drafts = self._shortlist(self._drafter.composed(recipes.USUAL))
            for each in [drafts, *([self._drafter.steered(self._hunch)] if self._hunch else [])]:
                guess = self._proposal(each, np.ones(len(each.margins), np.bool_))
                for row in range(len(guess)):
                    guess.rate(row)
        margins = self._limits.model.margins(drafts.plans.targets)
        proposal = self._approved(replace(drafts, margins=margins))
        if proposal.start_at_plain_choice():
            return proposal
        self._drafter.is_hasty = False
        with memory.foreseeing():
            list(self._stages())
        self._furthest_drafts.clear()
        self._steered = None
        return None

    def _foresee_partial(self, memory: Memory) -> None:
        with memory.foreseeing():
            self._furthest(True)
            if self._hunch and self._hunch.is_informed:
                self._drafter.steered(self._hunch, is_partial=True)
        self._furthest_drafts.clear()

    def _shortlist(self, drafts: Drafts) -> Drafts:
        """Keep the cheapest plans, and others ever more thinly up to the dearest."""
        rows = drafts.costs.argsort(kind="stable")
        if len(rows) > _SHORTLIST:
            gaps = np.linspace(0, 1, _SHORTLIST) ** 3 * (len(rows) - _SHORTLIST)
            rows = rows[np.arange(_SHORTLIST) + gaps.astype(np.int64)]
        return drafts.take(rows)

    def _steer(self, proposal: Proposal, hunch: Hunch) -> None:
        """Add the plans that the hunch likes best, if they do what the proposal's others do."""
        drafts, rules = self._steered, self._deployment.rules
        least, most = self._floor, math.inf
        if proposal.is_partial:
            drafts, least, most = None, self._margin + _LEAST_GAIN, self._limits.model.boundary
        drafts = drafts or self._drafter.steered(hunch, proposal.is_partial)
        rows = [row for row, margin in enumerate(drafts.margins.tolist()) if least < margin < most]
        if rows and (len(rules.ties[1]) or rules.one_hot):
            keeps_ties = rules.keeps_ties(self._before[None], drafts.plans.targets).tolist()
            rows = [row for row in rows if keeps_ties[row]]
        if rows:
            is_whole = len(rows) == len(drafts.margins)
            proposal.extend(drafts if is_whole else drafts.take(np.array(rows)))

    def _few_enough(self, drafts: Drafts) -> Drafts:
        """The exact search does not count a wait as a change."""
        plans = drafts.plans
        counts = (np.abs(plans.actions - self._before) > 0).sum(axis=1) + (plans.waits > 0)
        rows = np.flatnonzero(counts <= self._limits.max_changes)
        return drafts.take(rows)

    def _looks_hopeless(self) -> bool:
        """Tell whether the furthest plans are likely to show all that can be done."""
        moves = self._moves
        if moves.ceiling >= _FAR_SHORT * self._shortfall:
            return False
        is_one_corner = moves.are_one_way and moves.levers <= self._limits.max_changes
        return is_one_corner or self._limits.model.is_additive

    def _stages(self) -> Iterator[Drafts]:
        moves = self._moves
        if not moves.levers:
            return
        if self._hunch:
            usual, self._steered = self._drafter.usual_and_steered(self._hunch)
            yield usual
        else:
            yield self._drafter.composed(recipes.USUAL)
        yield self._drafter.composed(recipes.THOROUGH)
        if moves.some_defy_history:
            yield self._drafter.composed(recipes.THOROUGH, may_defy_history=True)
        for with_habits in (True, False) if moves.habit_loses else (True,):
            yield self._drafter.composed(
                recipes.BY_GAIN, toward_prototypes=False, with_habits=with_habits
            )
            yield self._furthest(with_habits)

    def _furthest(self, with_habits: bool) -> Drafts:
        if with_habits not in self._furthest_drafts:
            self._furthest_drafts[with_habits] = self._drafter.composed(
                recipes.FURTHEST, toward_prototypes=False, with_habits=with_habits
            )
        return self._furthest_drafts[with_habits]

    def _proposal(self, drafts: Drafts, is_kept: Bools, is_partial: bool = False) -> Proposal:
        case = self._deployment, self._before, self._limits
        return Proposal(*case, drafts, is_kept, is_partial, self._drafter.is_hasty)

    def _approved(self, drafts: Drafts) -> Proposal:
        model, margins = self._limits.model, drafts.margins
        # A recipe can fall short of its aim, and would then win by being the cheapest.
        floor = model.boundary + self._drafter.cushion
        widest = max(margins.tolist(), default=-math.inf)
        if self._limits.reserve and len(margins):
            if widest <= floor:  # keep as much in reserve as they can
                floor = max(_NEARLY_THE_MOST * widest, model.boundary)
            self._floor = floor
        # Asking the original about ties is slow, and advice on a tie is no use if there is other.
        if not len(margins) or (model.is_fast and widest > model.boundary):
            return self._proposal(drafts, margins > (floor if widest > floor else model.boundary))
        if self._drafter.cushion and widest > floor:
            drafts = drafts.take((margins > floor).nonzero()[0])
        return self._proposal(drafts, model.approves(drafts.plans.targets, drafts.margins))

    def _serves(self, proposal: Proposal) -> bool:
        self._tried.append(proposal)
        return proposal.start_at_plain_choice()

    def _with_trimmed(self, proposal: Proposal) -> Proposal:
        """Where little is approved, it was found by lot: try it less one or two changes."""
        before, plans = self._before, proposal.plans
        is_optional = ~self._proposer.workshop.ladder.columns["is_habit"][:-1]
        actions, rows = [*plans.actions], [*range(len(proposal))]
        for row in range(min(len(proposal), _TRIMMED)):
            changed = (proposal.acts_on(row)[:-1] & is_optional).nonzero()[0][:_TRIMMED].tolist()
            for dropped in combinations_with_replacement(changed, 2):
                actions.append(plans.actions[row].copy())
                actions[-1][list(dropped)] = before[list(dropped)]
                rows.append(row)
        every, waits = np.array(actions), plans.waits[rows]
        is_permitted = self._deployment.rules.permits(before, every)
        kept = first_of_each(np.column_stack([every, waits]), is_permitted)
        return self._approved(
            self._drafter.judged(every[kept], waits[kept], proposal.prototypes[rows][kept])
        )

    def _sturdiest(self) -> Proposal | None:
        rated = [
            (proposal.rate(row).estimate, -proposal.margins[row], stage, row)
            for stage, proposal in enumerate(self._tried)
            for row in range(len(proposal))
        ]
        if not rated:
            return None
        *_, stage, row = min(rated)
        self._tried[stage].settle_for(row)
        return self._tried[stage]

    def _partial(self) -> Proposal | None:
        """Return the plans that raise the score nearly as much as any can."""
        if not self._moves.levers:
            return None
        for with_habits in (True, False) if self._moves.habit_loses else (True,):
            drafts = self._furthest(with_habits)
            gains = drafts.margins - self._margin
            if len(gains) and (best := max(gains.tolist())) >= _LEAST_GAIN:
                return self._proposal(drafts, gains >= _NEARLY_THE_MOST * best, is_partial=True)
        return None
