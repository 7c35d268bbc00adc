"""Plays one policy through one world."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import islice
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from recourse_bandit.policies import make_policy
from recourse_bandit.policies.base import Candidates, Decision, Outcome, Policy, best_valid
from recourse_bandit.policies.options import CLOCK_ERROR
from recourse_simulator.conditions import FEEDBACK, Conditions, Told
from recourse_simulator.world import Offer, Run, World

# Streams of one trial's seed. They are apart, so that no policy's draws can move the people's.
PEOPLE_STREAM, NOISE_STREAM, POLICY_STREAM = 101, 102, 103


class Response(NamedTuple):
    """What a person did with their advice."""

    followed: bool
    improved: bool
    reported: Told | None  # what the policy hears, if anything


# Takes the round, the offer, the chosen row and the honest response, and may return another.
Respond = Callable[[int, Offer, int, Response], Response]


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
    acts, works, kept, waits = default_rng([world.seed, PEOPLE_STREAM]).random((rounds, 4)).T
    noise_rng = default_rng([world.seed, NOISE_STREAM])
    policy_rng = default_rng([world.seed, POLICY_STREAM])
    times = np.arange(rounds) / conditions.per_day
    law = conditions.law()
    delays = [law.draw(waits, times, groups, improved) for improved in (False, True)]
    bad_news = FEEDBACK[conditions.feedback]
    noise_width = world.setting(conditions.window).prototypes
    awaited: list[tuple[float, int, Decision, Told]] = []

    for now, offer in enumerate(islice(world.offers(run), rounds)):
        at = times.item(now)
        if advance and (now + 1) % 1000 == 0:
            advance(1000)
        if offer is None:
            continue
        candidates = Candidates(at, *offer.candidates[1:])
        if conditions.cost_noise:
            candidates = _blur(candidates, world, conditions.cost_noise, noise_rng, noise_width)

        started = thread_time()
        while awaited and awaited[0][0] <= at + CLOCK_ERROR:
            due, _, earlier, told = heappop(awaited)
            policy.learn(earlier, Outcome(told, due, due))
        row = best_valid(policy.rate(candidates, policy_rng), offer.valid.item)
        decision = candidates.decision(row, now)
        policy.record(decision)
        run.seconds += thread_time() - started

        follow, helps = offer.follow.item(row), offer.helps.item(row)
        followed = acts.item(now) < follow
        improved = followed and works.item(now) < helps
        reported = "improved" if improved else bad_news[followed]
        if respond:
            _, improved, reported = respond(now, offer, row, Response(followed, improved, reported))
        due = at + delays[improved or reported == "improved"].item(now)
        if reported and kept.item(now) >= conditions.lost:
            if conditions.noiseless_credit:
                decision = offer.candidates._replace(at=at).decision(row, now)
            heappush(awaited, (due, now, decision, reported))
            run.reported[now] = True

        run.row[now], run.prototype[now] = row, decision.prototype
        run.reward[now], run.regret[now] = follow * helps, offer.best - follow * helps
        run.improvement[now], run.cost[now] = helps, offer.cost.item(row)
        run.improved[now], run.due[now] = improved, due * conditions.per_day
    if advance:
        advance(rounds % 1000)
    return run


def _blur(
    candidates: Candidates, world: World, noise: float, rng: Generator, width: int
) -> Candidates:
    """Add noise to the chance of following, and move the cost to match, or it would tell."""
    count = len(candidates.cost)
    draws = rng.standard_normal(max(count, width))[:count]  # in step even if offers shrink
    follow = np.clip(candidates.follow + noise * draws, 0, 1)
    return candidates._replace(follow=follow, cost=-np.log(follow.clip(1e-3)) / world.reluctance)
