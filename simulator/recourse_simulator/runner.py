"""Plays one policy through one world."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numpy.random import default_rng

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.policies import make_policy
from recourse_bandit.policies.base import Policy
from recourse_bandit.policies.options import CLOCK_ERROR
from recourse_simulator.conditions import BY_PERSON, FEEDBACK, Conditions, Told
from recourse_simulator.world import PEOPLE_STREAM, Given, PeopleStage, Run, Stage, World


class Response(NamedTuple):
    """What a person did with their advice."""

    followed: bool
    improved: bool
    reported: Told | None  # what the policy hears, if anything


# Takes the round, the advice and the honest response, and may return another.
Respond = Callable[[int, Given, Response], Response]


class _Post:
    """The news that is on its way, delivered in the order in which it is due."""

    def __init__(self, stage: Stage, conditions: Conditions) -> None:
        self._stage, self._conditions = stage, conditions
        self._queue: list[tuple[float, int, int, Callable[[float], None]]] = []

    def report(self, now: int, told: Told, due: float) -> None:
        heappush(self._queue, (due, now, 0, lambda at: self._stage.report(now, told, at)))

    def follow_up(self, now: int, has_acted: bool, is_good: bool, due: float, wait: float) -> None:
        if not isinstance(stage := self._stage, PeopleStage):
            raise InvalidInputError("This world has no follow-ups. Choose another --feedback.")

        def settle(at: float) -> None:
            stage.report_subject(now, is_good, at)

        def visit(at: float) -> None:
            if stage.follow_up(now, has_acted, at) or not self._conditions.approved_only:
                heappush(self._queue, (at + wait, now, 1, settle))

        heappush(self._queue, (due, now, 0, visit))

    def deliver(self, until: float) -> None:
        while self._queue and self._queue[0][0] <= until + CLOCK_ERROR:
            due, *_, send = heappop(self._queue)
            send(due)


def policy_for(world: World, name: str, conditions: Conditions, **options: Any) -> Policy:
    """Build a policy as this world sets it up. `options` overrule the world's."""
    options = world.options(name, conditions.window_rounds) | options
    return make_policy(name, world.setting(conditions.window), **options)


def play(
    world: World,
    policy: Policy,
    conditions: Conditions,
    respond: Respond | None = None,
    advance: Callable[[int], None] | None = None,
    rounds: int | None = None,
) -> Run:
    """Run every round, or the first `rounds`. All policies meet the same luck."""
    groups = world.cast.group[:rounds]
    rounds = len(groups)
    run = Run(rounds)
    rng, stage = default_rng([world.seed, PEOPLE_STREAM]), world.stage(policy, conditions, run)
    acts, works, kept, waits = rng.random((rounds, 4)).T
    times, law = np.arange(rounds) / conditions.per_day, conditions.law()
    post = _Post(stage, conditions)
    delays = [law.draw(waits, times, groups, improved) for improved in (False, True)]
    further = conditions.outcome_law().draw(rng.random(rounds), times, groups, True)

    for now, at in enumerate(times.tolist()):
        if advance and (now + 1) % 1000 == 0:
            advance(1000)
        post.deliver(at)
        if (given := stage.advise(now, at)) is None:
            run.regret[now] = world.best(now)
            continue
        followed = bool(acts[now] < given.follow)
        is_good = bool(works[now] < (given.helps if followed else given.unaided))
        improved = followed and is_good
        reported = "improved" if improved else FEEDBACK[conditions.feedback][followed]
        if respond:
            _, improved, reported = respond(now, given, Response(followed, improved, reported))
        due = at + delays[improved or reported == "improved"].item(now)
        run.reported[now] = bool(reported) and kept.item(now) >= conditions.lost
        if run.reported[now] and conditions.feedback == BY_PERSON:
            post.follow_up(now, followed, is_good, due, further.item(now))
        elif run.reported[now] and reported:
            post.report(now, reported, due)

        run.advised[now], run.prototype[now] = True, given.prototype
        run.reward[now] = reward = given.follow * given.helps
        run.regret[now] = max(given.best - reward, 0)
        run.improvement[now], run.cost[now] = given.helps, given.cost
        run.idle[now], run.approved[now] = given.idle, given.approved
        run.improved[now], run.due[now] = improved, due * conditions.per_day
    run.seconds = stage.seconds
    if advance:
        advance(rounds % 1000)
    return run
