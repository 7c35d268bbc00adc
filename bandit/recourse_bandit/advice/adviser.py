"""The one call that makes a decision: judge, search, choose, and write it down."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import Struct
from numpy.random import Generator

from recourse_bandit.advice.blanks import Blanks
from recourse_bandit.advice.choosing import PLAIN, Entry, Field, Guide, with_retests
from recourse_bandit.advice.input_warnings import InputWarnings
from recourse_bandit.advice.steps import StepReader
from recourse_bandit.advice.wording import Wording
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError, quote
from recourse_bandit.learning.learner import Learner
from recourse_bandit.learning.lessons import to_lesson
from recourse_bandit.models import Model
from recourse_bandit.policies.beliefs import Hunch
from recourse_bandit.policies.lots import draw
from recourse_bandit.policies.tap import Tap
from recourse_bandit.records.decision import Decision, Status, Trial
from recourse_bandit.records.events import Lot
from recourse_bandit.records.identity import new_id
from recourse_bandit.records.personal import NO_LIMITS, Asked, Offer, Particulars, Record
from recourse_bandit.schema.schema import Person
from recourse_bandit.search import Failure, Fallback, Limits, Proposal, Proposer, read_limits
from recourse_bandit.search.exact.search import ExactSearch
from recourse_bandit.support.durations import SECONDS_PER_DAY

MOST_ALTERNATIVES = 5


class Request(Struct):
    person: Person
    asked: Asked = NO_LIMITS
    subject_id: str | None = None
    cutoff: float | None = None  # the person's own
    another: bool = False  # whether they want a plan in place of the one that they hold
    correct: bool | None = None  # whether the values mend the last ones; by default worked out
    keeps_plan: bool = False  # whether a plan that they hold stands, whatever the limits
    group: tuple[str, str] | None = None
    arm_draw: float | None = None  # from 0 to 1, where the caller has one that lasts
    margin: float | None = None  # the model's, where it was worked out for many people at once
    model: Model | None = None  # a slow one, with what it has said for this request


class Made(NamedTuple):
    record: Record
    lot: Lot | None = None


def read_asked(fixed: Iterable[str] | None = (), alternatives: int = 0, **limits: Any) -> Asked:
    if isinstance(fixed, str):
        raise InvalidInputError(f"fixed is {quote(fixed)}. Give a list of names.", "fixed")
    if alternatives not in range(MOST_ALTERNATIVES + 1):
        raise InvalidInputError(
            f"alternatives is {quote(alternatives)}. Ask for 0 to {MOST_ALTERNATIVES}.",
            "alternatives",
        )
    names = [] if fixed is None else sorted(set(fixed), key=str)
    return Asked(names, alternatives=int(alternatives), **limits)


class Adviser:
    """It reads the learner, and changes nothing."""

    def __init__(
        self,
        deployment: Deployment,
        learner: Learner,
        rng: Generator,
        fallback: Fallback | None = None,
    ) -> None:
        self.deployment, self.learner, self.rng = deployment, learner, rng
        self._fallback = fallback or ExactSearch(deployment).fallback
        self._guide = Guide(deployment, learner.findings, self._fallback)
        self.wording, self.steps = Wording(deployment.settings), StepReader(deployment)
        self._warnings, self._blanks = InputWarnings(deployment), Blanks(deployment)
        self._verifier = deployment.verifier if isinstance(learner.policy, Tap) else None
        self._learning, self._usual_limits = deployment.settings.learning, read_limits(deployment)
        self._window = self._learning.window_days * SECONDS_PER_DAY

    @property
    def guide(self) -> Guide:
        if self._guide.findings is not self.learner.findings:
            self._guide = Guide(self.deployment, self.learner.findings, self._fallback)
        return self._guide

    @property
    def proposer(self) -> Proposer:
        return self.guide.proposer

    def limits(self, request: Request) -> Limits:
        asked, limits = request.asked, self._usual_limits
        model = self.deployment.model.for_person(request.person)
        if model is not limits.model or asked != NO_LIMITS or request.cutoff is not None:
            limits = read_limits(
                self.deployment,
                request.person,
                fixed=asked.fixed,
                ranges=asked.ranges,
                max_changes=asked.max_changes,
                max_invalidation=asked.max_invalidation,
                max_cost=asked.max_cost,
                cutoff=request.cutoff,
            )
        if limits.model.is_fast:
            return limits
        request.model = request.model or limits.model.remembering()
        return limits._replace(model=request.model)

    def judge(self, request: Request, limits: Limits) -> tuple[Particulars, bool]:
        """Describe a person as they stand, with no plan yet. Tell whether they are approved."""
        personal, is_approved = self._describe(request, limits)
        if not is_approved:
            personal.missing = self._blanks.that_matter(request.person.values, limits.model)
        return personal, is_approved

    def _describe(self, request: Request, limits: Limits) -> tuple[Particulars, bool]:
        person, model = request.person, limits.model
        if request.margin is None:
            if model.memory:  # one call then serves both the verdict and the start of a search
                with model.memory.foreseeing():
                    self.proposer.foresee(person, limits)
                    self._blanks.that_matter(person.values, model)
            request.margin = model.margins(person.values[None]).item()
        personal = Particulars(
            self.deployment.schema.describe(person),
            shown_score(model.scores(request.margin)),
            request.subject_id,
            request.asked,
            request.cutoff,
            urgent=self._warnings.urgent(person),
            doubts=self._warnings.doubts(person),
        )
        return personal, model.approves_one(person.values, request.margin)

    def decide(self, request: Request, now: float, earlier: Trial | None = None) -> Made:
        """`earlier` is the person's last plan, whose arm they stay in."""
        limits = self.limits(request)
        personal, is_approved = self._describe(request, limits)
        status: Status = "already_favourable" if is_approved else "no_action"
        trial, deadline, lot = None, None, None
        if not is_approved:
            if memory := limits.model.memory:
                with memory.foreseeing():
                    self._blanks.that_matter(request.person.values, limits.model)
            if chances := self._weigh(request, limits, personal, now):
                status, trial, lot = self._choose(request, personal, *chances, earlier)
                deadline = now + self._window
            personal.missing = self._blanks.that_matter(request.person.values, limits.model)
        version = self.deployment.version
        decision = Decision(new_id(now), now, status, version, deadline, request.group, trial)
        return Made(Record(decision, personal), lot)

    def offer(self, proposal: Proposal, row: int, chance: float, prototype: int | None) -> Offer:
        rate = proposal.rate(row)
        return Offer(
            self.steps.read(proposal.before, proposal.plans, row),
            max(round(proposal.costs.item(row), 3), 0.001),
            round(chance, 4),
            round(rate.estimate, 4),
            rate.method,
            shown_score(proposal.limits.model.scores(proposal.margins.item(row))),
            prototype,
        )

    def _weigh(
        self, request: Request, limits: Limits, personal: Particulars, now: float
    ) -> tuple[dict[Entry, float], Field] | None:
        """Return each plan's chance under the policy, and the field that holds the plain choice."""
        learner, guide, rng, hunch = self.learner, self.guide, self.rng, None
        place = self.deployment.population.place(request.person.values)
        if learner.policy is learner.believer:
            rng = guide.luck_of(request.person.values, learner.turn)
            hunch = guide.hunch_about(request.person.values, place, learner.believer, rng)

        def field(proposal: Proposal, hunch: Hunch | None) -> Field:
            candidates = proposal.candidates(now / SECONDS_PER_DAY, self._verifier, place)
            return Field(proposal, candidates, learner.policy, hunch, rng)

        case = request.person, limits, request.margin or 0.0
        found = guide.proposer.search(*case, hunch, place)
        if not (proposal := _next_best(found, request, personal)):
            return None
        usual = field(proposal, hunch)
        if hunch and usual.is_all_barred:
            usual = field(proposal, hunch := hunch.lenient())
        if hunch and usual.is_all_barred:
            found = guide.proposer.search_without_gaming(*case, hunch, place)
            if honest := _next_best(found, request, Particulars({}, 0)):
                without_retests = hunch._replace(caution=0.0, wildness=0.0)
                return with_retests(field(honest, without_retests), usual, hunch), usual
        return {Entry(usual, row): chance for row, chance in usual.lot.chances.items()}, usual

    def _choose(
        self,
        request: Request,
        personal: Particulars,
        chances: dict[Entry, float],
        usual: Field,
        earlier: Trial | None,
    ) -> tuple[Status, Trial, Lot]:
        control, plain = self._arm(request, earlier), Entry(usual, PLAIN)
        chosen = plain if control else draw(chances, usual.rng)
        # The chances allow for the control share, unless this person's arm was settled before.
        share = float(bool(control)) if earlier else self._learning.control_share
        chances = {entry: (1 - share) * chance for entry, chance in chances.items()}
        chances[plain] = chances.get(plain, 0) + share
        field, count = chosen.field, request.asked.alternatives
        others = field.alternatives_to(chosen.row, count, bool(control)) if count else []
        offered = [chosen, *(Entry(field, row) for row in others)]
        entries, population = [*dict.fromkeys([*offered, *chances])], self.deployment.population
        lessons = [
            to_lesson(
                population, own.candidates, row, chances.get(Entry(own, row), 0), *own.expected(row)
            )
            for own, row in entries
        ]
        personal.offers = [
            self.offer(
                field.proposal,
                row,
                field.expected(row)[0],
                lesson.prototype if lesson.prototype >= 0 else None,
            )
            for (_, row), lesson in zip(offered, lessons, strict=False)
        ]
        is_partial, rate = field.proposal.is_partial, personal.offers[0].invalidation_rate
        personal.best_invalidation_rate = rate if field.proposal.is_fragile else None
        personal.avoids_gaming = is_partial and not usual.proposal.is_partial
        trial = Trial(
            population.id,
            field.candidates.context.tolist(),
            field.candidates.baseline,
            lessons[: len(offered)],
            control,
            earlier is not None,
            personal.offers[0].steps.months,
            personal.avoids_gaming,
        )
        wild = None if usual.lot.wild is None else entries.index(Entry(usual, usual.lot.wild))
        lot = Lot(lessons[len(offered) :], entries.index(plain), wild, self._learning.policy)
        return "partial" if is_partial else "recommended", trial, lot

    def _arm(self, request: Request, earlier: Trial | None) -> bool | None:
        if not (share := self._learning.control_share):
            return None
        if earlier:  # someone first advised before there was a control share stays outside it
            return earlier.control
        return (self.rng.random() if request.arm_draw is None else request.arm_draw) < share


def _next_best(
    found: Proposal | Failure, request: Request, personal: Particulars
) -> Proposal | None:
    """Where no plan is both approved and robust, note why, and return what can be offered.

    A `max_invalidation` in the request is binding. The deployment's default gives way.
    """
    if not isinstance(found, Failure):
        return found
    personal.proved = found.impossible
    if found.fragile is None:
        return found.partial
    personal.best_invalidation_rate = round(found.fragile.rate(0).estimate, 4)
    return found.fragile if request.asked.max_invalidation is None else None


def shown_score(score: float) -> float:
    """Keep enough digits to show a partial plan's gain, even on a very low score."""
    return float(f"{score:.6g}")
