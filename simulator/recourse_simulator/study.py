"""Many trials of several policies, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from recourse_bandit.errors import InvalidInputError, quote
from recourse_bandit.policies import check_policy_name
from recourse_bandit.policies.options import require_within
from recourse_simulator.conditions import Conditions
from recourse_simulator.results import Results, Summary, summarise
from recourse_simulator.runner import play, policy_for
from recourse_simulator.world import Options, Scenario, World

MOST_ROUNDS, MOST_TRIALS = 10_000_000, 10_000
_WARM_UP_ROUNDS = 50

Advance = Callable[[int], None]


class Entry(NamedTuple):
    """One line of the results."""

    policy: str
    conditions: Conditions
    options: Options


class Plan(NamedTuple):
    """How much to run, and where. Only the first three fields affect the results."""

    rounds: int = 1000
    trials: int = 5
    seed: int = 0  # trial i has the seed `seed + i`
    jobs: int | None = None  # processes; by default one for each core
    cluster: str | None = None  # the address of a Dask scheduler

    def check(self) -> None:
        require_within("rounds", self.rounds, 1, MOST_ROUNDS)
        require_within("trials", self.trials, 1, MOST_TRIALS)
        require_within("seed", self.seed, 0, 2**31)
        require_within("jobs", 1 if self.jobs is None else self.jobs, 1, 1024)


def simulate(
    scenario: Scenario,
    policies: Iterable[str],
    conditions: Conditions | None = None,
    plan: Plan | None = None,
    options: Mapping[str, Options] | None = None,
    advance: Advance | None = None,
) -> Results:
    """Compare policies. `options` are by policy; `advance` is told of rounds as they are played."""
    conditions, options = conditions or Conditions(), options or {}
    entries = {name: Entry(name, conditions, options.get(name, {})) for name in policies}
    for name in options.keys() - entries.keys():
        raise InvalidInputError(f"Options were given for {quote(name)}, which is not simulated.")
    return run_study(scenario, entries, plan or Plan(), advance)


def run_study(
    scenario: Scenario, entries: Mapping[str, Entry], plan: Plan, advance: Advance | None = None
) -> Results:
    plan.check()
    if not entries:
        raise InvalidInputError("Name at least one policy.")
    for entry in entries.values():
        check_policy_name(entry.policy)
    seeds = range(plan.seed, plan.seed + plan.trials)
    jobs = min(plan.jobs or cpu_count(), plan.trials)
    if jobs == 1 and not plan.cluster:
        trials = [_trial(scenario, entries, seed, plan.rounds, advance) for seed in seeds]
    else:
        trials = []
        with _workers(jobs, plan.cluster):
            tasks = (delayed(_trial)(scenario, entries, seed, plan.rounds) for seed in seeds)
            for trial in Parallel(return_as="generator", batch_size=1)(tasks):
                trials.append(trial)
                if advance:
                    advance(plan.rounds * len(entries))
    conditions = next(iter(entries.values())).conditions
    return Results(
        {label: [trial[label] for trial in trials] for label in entries},
        plan.rounds,
        plan.seed,
        scenario.assumptions() + conditions.assumptions(),
    )


def _trial(
    scenario: Scenario,
    entries: Mapping[str, Entry],
    seed: int,
    rounds: int,
    advance: Advance | None = None,
) -> dict[str, Summary]:
    # One thread, so that sums are taken in the same order on any worker.
    with threadpool_limits(1):
        verifier = any(entry.policy == "tap" for entry in entries.values())
        world = scenario.build(seed, rounds, verifier=verifier)
        summaries = {}
        for label, (name, conditions, options) in entries.items():
            warm_up(world, policy_for(world, name, conditions, **options))
            policy = policy_for(world, name, conditions, **options)
            run = play(world, policy, conditions, advance=advance)
            summaries[label] = summarise(run, world.cast, conditions)
        return summaries


def warm_up(world: World, throwaway: Any) -> None:
    """Play a few rounds, so that compiling is not counted as a policy's time."""
    play(world, throwaway, Conditions("fixed:1", feedback="both"), rounds=_WARM_UP_ROUNDS)


@contextmanager
def _workers(jobs: int, cluster: str | None) -> Iterator[None]:
    if not cluster:
        with parallel_config(backend="loky", n_jobs=jobs):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InvalidInputError(
            "A cluster needs Dask. Install recourse-bandit with its `dask` extra."
        ) from None
    try:
        client = Client(cluster, timeout=10)
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"No Dask scheduler answers at {quote(cluster)}: {error}") from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield
