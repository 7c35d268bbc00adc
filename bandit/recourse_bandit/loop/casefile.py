"""One person's plans and news, and what follows from them, whatever order the news came in."""

from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from recourse_bandit.errors import ConflictError, UnknownSubjectError, quote
from recourse_bandit.loop.reports import EARLINESS, check_moment, revision
from recourse_bandit.records.decision import Conduct, Fate, Standing
from recourse_bandit.records.events import Decided, Revised
from recourse_bandit.records.identity import new_id
from recourse_bandit.records.personal import FollowUp, News, Record, Seen, TrueOutcome

MOST_NEWS = 1000  # for one person: a monthly refresh for a lifetime


class Casefile(Struct):
    """Its methods change it, and list in `events` and `written` what must then be stored."""

    subject_id: str | None
    now: float
    by: str
    plans: list[Record] = []  # oldest first
    news: list[News] = []
    is_known: bool = False  # whether any decision was made for them, with advice or without
    events: list[Decided | Revised] = []
    written: list[Record] = []  # whose personal part is new

    def plan_at(self, moment: float) -> Record | None:
        """Return the plan that was in force just before `moment`."""
        return next(reversed(self._given_before(moment)), None)

    def follow_ups(self, plan: Record) -> list[FollowUp]:
        own = [each for each in self.news if isinstance(each, FollowUp) and each.plan == plan.id]
        return sorted(own, key=lambda each: (each.observed_at, repr(each.values)))

    def seen(self, plan: Record) -> Seen:
        """Return what a study needs of one plan."""
        standing, personal = plan.decision.standing, plan.personal
        assert personal
        if standing.conduct is None:
            return Seen(personal.values)
        actions = personal.offers[standing.option or 0].steps.actions
        counted = [each for each in self.follow_ups(plan) if each.conduct]
        at = standing.conduct.observed_at
        after = next((e.values for e in counted if e.conduct and e.conduct.observed_at == at), None)
        return Seen(personal.values, after, {move.feature: move.after for move in actions})

    def check(self, observed_at: float) -> None:
        if not self.is_known:
            raise UnknownSubjectError(
                f"No decision was made for the subject {quote(self.subject_id)}.", "subject_id"
            )
        check_moment(observed_at, self.plans[0].decision.at if self.plans else 0, self.now)

    def hear(self, news: News, instead_of: list[News]) -> None:
        if len(self.news) - len(instead_of) >= MOST_NEWS:
            raise ConflictError(
                f"The subject {quote(self.subject_id)} has {MOST_NEWS:,} follow-ups and outcomes, "
                "which is the most that is kept for one person.",
                "subject_id",
            )
        self.news = [*(each for each in self.news if each not in instead_of), news]
        self._settle()

    def hear_outcome(self, is_good: bool, observed_at: float | None, correct: bool = False) -> str:
        """Take a true outcome. Return `recorded`, `repeated` or `corrected`."""
        moment = self.now if observed_at is None else observed_at
        self.check(moment)
        outcomes = [each for each in self.news if isinstance(each, TrueOutcome)]
        if observed_at is None:  # it speaks of the same thing as the last one
            rivals = sorted(outcomes, key=attrgetter("observed_at"))[-1:]
            is_stale = rivals and self.plan_at(rivals[0].observed_at) is not self.plan_at(moment)
            rivals = [] if is_stale else [e for e in rivals if correct or e.is_good == is_good]
        else:
            rivals = [each for each in outcomes if each.observed_at == moment]
        if rivals and rivals[0].is_good == is_good:
            return "repeated"
        if rivals and not correct:
            raise ConflictError(
                f"The subject {quote(self.subject_id)} has the opposite outcome for that date. "
                "To change it on purpose, send it again with `correct`.",
                "good",
            )
        moment = rivals[0].observed_at if rivals else moment
        self.hear(TrueOutcome(new_id(self.now), moment, self.now, is_good), list(rivals))
        return "corrected" if rivals else "recorded"

    def take_back(self, news_id: str) -> str:
        """Forget a follow-up or an outcome. Return `corrected`, or `repeated` if it is gone."""
        self.check(self.now)
        kept = [each for each in self.news if each.id != news_id]
        if len(kept) == len(self.news):
            return "repeated"
        self.news = kept
        self._settle()
        return "corrected"

    def revise(self, plan: Record, standing: Standing) -> None:
        if event := revision(plan.decision, standing, self.now, self.by):
            self.events.append(event)
            plan.decision = event.decision

    def forget(self, record: Record) -> None:
        """Leave out a decision without advice that has not been stored yet."""
        self.events = [event for event in self.events if event.decision.id != record.id]
        self.written.remove(record)

    def real_plans(self) -> list[Record]:
        """Leave out those that rested on a slip."""
        return [
            plan
            for plan in self.plans
            if not ((end := plan.decision.standing.replaced) and end.reason == "corrected")
        ]

    def _given_before(self, moment: float) -> list[Record]:
        real = self.real_plans()
        earlier = [plan for plan in real if plan.decision.at < moment]
        return earlier or [plan for plan in real[:1] if plan.decision.at <= moment + EARLINESS]

    def _settle(self) -> None:
        """Work out each plan's standing afresh, from all the news."""
        seen = {
            plan.id: [each.conduct for each in self.follow_ups(plan) if each.conduct]
            for plan in self.plans
        }
        outcomes: dict[str, list[TrueOutcome]] = {}
        for news in sorted(self.news, key=attrgetter("observed_at")):
            if isinstance(news, TrueOutcome) and (earlier := self._given_before(news.observed_at)):
                # It belongs to a plan that was acted on and has none yet, or else to the latest.
                waiting = [
                    plan
                    for plan in earlier
                    if plan.id not in outcomes
                    and (conduct := _conduct(seen[plan.id], news.observed_at))
                    and conduct.has_acted
                ]
                outcomes.setdefault((waiting or earlier)[-1].id, []).append(news)
        for plan in self.real_plans():
            own = outcomes.get(plan.id, [])
            conduct = _conduct(seen[plan.id], own[-1].observed_at if own else float("inf"))
            fate = _fate(own, conduct, plan.decision.at) if own else None
            self.revise(plan, replace(plan.decision.standing, conduct=conduct, fate=fate))


def _conduct(seen: list[Conduct], until: float) -> Conduct | None:
    """Return the follow-up that counts: the first to complete the plan, or else the latest.

    What a person did after their outcome cannot have caused it. But the first follow-up after the
    outcome may be the only one to tell what they had done before.
    """
    counted, idle_at = None, None
    for counted in seen:
        if not counted.has_acted:
            idle_at = counted.observed_at
        if counted.outcome_due or counted.observed_at >= until:
            break
    return counted and replace(counted, idle_at=idle_at)


def _fate(outcomes: list[TrueOutcome], conduct: Conduct | None, given_at: float) -> Fate:
    """The latest outcome holds. It dates from when it was first seen after the person acted."""
    first = outcomes[-1]
    for earlier in reversed(outcomes[:-1]):
        is_too_soon = conduct and conduct.has_acted and earlier.observed_at < conduct.observed_at
        if earlier.is_good != first.is_good or is_too_soon:
            break
        first = earlier
    observed_at = max(first.observed_at, given_at)
    return Fate(first.is_good, observed_at, max(first.reported_at, observed_at))
