"""The options that the simulator's commands share, and what they stand for."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_cli.options import split_names
from recourse_cli.store_options import StoreUrl, on_store

if TYPE_CHECKING:
    from recourse_bandit.schema.settings import LearningSettings
    from recourse_service.storage.ledger import Ledger
    from recourse_simulator import Conditions, Plan
    from recourse_simulator.delays import Delay
    from recourse_simulator.tuning import DelayReader
    from recourse_simulator.world import Scenario

# The options that only some worlds take.
_FOLDER_OPTIONS = "data", "by", "proxies", "oracle", "oracle_noise", "world"
_PAPER_OPTIONS = "data", "by", "immutable", "model", "prototypes", "true_cost", "refit_every"
_GENERATED_OPTIONS = "no_proxies", "same_effects", "drift", "model", "reluctance"


@dataclass(frozen=True)
class Simulation:
    directory: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A deployment to replay.")
    ] = None
    preset: Annotated[
        str | None,
        Option(help="Instead of DIR: paper, lending, clinic, or a drawn world such as knock-on."),
    ] = None
    data: Annotated[
        Path | None, Option(help="The paper's table; for DIR, by default the one it came from.")
    ] = None
    rounds: Annotated[int, Option(help="People in each trial.")] = 1000
    trials: Annotated[int, Option(help="Trials to average.")] = 5
    seed: Annotated[int, Option(help="Fixes the result, whatever the workers.")] = 0
    delay: Annotated[
        str | None,
        Option(
            help="In days: fixed:30d, geometric:0.2, lognormal:MEDIAN,SPREAD, pareto:LEAST,SHAPE, "
            "monthly:LAW, by-group:LAW/LAW, by-outcome:SUCCESS/FAILURE, or log (DIR's own)."
        ),
    ] = None
    per_day: Annotated[float, Option(help="People a day. At 1, a day is a round.")] = 1
    feedback: Annotated[
        str,
        Option(
            help="What is reported: successes, both, detailed (with not_followed), "
            "or people (follow-ups and true outcomes)."
        ),
    ] = "successes"
    lost: Annotated[float, Option(help="The share of reports that never arrive.")] = 0
    outcome_delay: Annotated[
        str | None,
        Option(help="people: from the follow-up to the true outcome, written as --delay."),
    ] = None
    approved_only: Annotated[
        bool, Option("--approved-only", help="people: outcomes are seen only after an approval.")
    ] = False
    cost_noise: Annotated[float, Option(help="paper: noise on the chance of following.")] = 0
    noiseless_credit: Annotated[
        bool, Option("--noiseless-credit", help="Credit successes without that noise.")
    ] = False
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="POLICY.OPTION=VALUE", help="Such as otf-linucb.bonus=0.5."),
    ] = None
    by: Annotated[str | None, Option(help="DIR, paper: the column that gives the groups.")] = None
    proxies: Annotated[str | None, Option(help="DIR: features that cause nothing.")] = None
    oracle: Annotated[
        str | None, Option(metavar="FILE.py:FUNCTION", help="DIR: run your own oracle.")
    ] = None
    world: Annotated[
        Path | None, Option(metavar="FILE.toml", help="DIR: your own description of what helps.")
    ] = None
    oracle_noise: Annotated[float | None, Option(help="DIR: by default 0.1; 0 for yours.")] = None
    immutable: Annotated[str | None, Option(help="paper: features that cannot change.")] = None
    prototypes: Annotated[int | None, Option(help="paper: by default up to 200.")] = None
    true_cost: Annotated[
        str | None, Option(help="paper: l1, max-shift, mahalanobis or by-group.")
    ] = None
    refit_every: Annotated[int | None, Option(help="paper: rounds between refits.")] = None
    model: Annotated[
        str | None, Option(help="paper: forest or mlp. lending, clinic: logistic or forest.")
    ] = None
    no_proxies: Annotated[
        bool | None, Option("--no-proxies", help="lending, clinic: nothing to game.")
    ] = None
    same_effects: Annotated[
        bool | None, Option("--same-effects", help="lending, clinic: changes help all alike.")
    ] = None
    drift: Annotated[
        bool | None, Option("--drift", help="lending, clinic: what helps changes halfway.")
    ] = None
    reluctance: Annotated[
        float | None, Option(help="lending, clinic: the true one; policies assume 0.15.")
    ] = None
    jobs: Annotated[int | None, Option(help="Processes; by default one for each core.")] = None
    cluster: Annotated[str | None, Option(help="The address of your Dask scheduler.")] = None
    store: StoreUrl = None

    def __post_init__(self) -> None:
        from recourse_simulator.worlds.causal import GENERATED_WORLDS

        if (self.directory is None) == (self.preset is None):
            raise InvalidInputError("Give either a deployment's folder or --preset.")
        presets = {"paper": _PAPER_OPTIONS} | dict.fromkeys(GENERATED_WORLDS, _GENERATED_OPTIONS)
        if self.preset is not None and self.preset not in presets:
            way_out = suggest(self.preset, presets)
            raise InvalidInputError(f"{quote(self.preset)} is not a preset. {way_out}")
        own = presets[self.preset] if self.preset else _FOLDER_OPTIONS
        foreign = {*_FOLDER_OPTIONS, *_PAPER_OPTIONS, *_GENERATED_OPTIONS} - {*own}
        for name in self._given(*sorted(foreign)):
            world = f"--preset {self.preset}" if self.preset else "a deployment's folder"
            raise InvalidInputError(f"--{name.replace('_', '-')} does not go with {world}.")

    def plan(self) -> "Plan":
        from recourse_simulator import Plan

        plan = Plan(self.rounds, self.trials, self.seed, self.jobs, self.cluster)
        plan.check()
        return plan

    def learning(self) -> "LearningSettings":
        """Return the policy and the window that this world has unless told otherwise."""
        from recourse_bandit.deployment.folder import load_settings
        from recourse_bandit.schema.settings import LearningSettings

        if self.directory:
            return load_settings(self.directory).learning
        if self.preset == "paper":
            return LearningSettings(policy="otf-linucb", window="10")
        return LearningSettings(window="150")

    def conditions(self, window: float | None = None) -> "Conditions":
        from recourse_simulator import Conditions

        usual = self.learning().window_days
        # The paper's mean delay is half its window; elsewhere, a third.
        delay = (
            self.delay or f"geometric:{min((2 if self.preset == 'paper' else 3) / usual, 1):.3g}"
        )
        return Conditions(
            self._log.delay(time()) if delay == "log" else delay,
            window or usual,
            self.per_day,
            self.feedback,
            self.lost,
            self.cost_noise,
            self.noiseless_credit,
            self.outcome_delay,
            self.approved_only,
        )

    def policy_options(self) -> dict[str, dict[str, Any]]:
        options: dict[str, dict[str, Any]] = {}
        for text in self.settings or ():
            name, _, value = text.partition("=")
            policy, _, option = name.partition(".")
            if not (option and value):
                raise InvalidInputError(f"--set is {quote(text)}. Write POLICY.OPTION=VALUE.")
            try:
                options.setdefault(policy, {})[option] = float(value)
            except ValueError:
                options.setdefault(policy, {})[option] = value
        return options

    def single_policy(self, named: str | None) -> tuple[str, dict[str, Any]]:
        """Return the policy, by default this world's, and its options, where only one is played."""
        policy, options = named or self.learning().policy, self.policy_options()
        if others := sorted(options.keys() - {policy}):
            raise InvalidInputError(f"--set names {quote(others[0])}, but the policy is {policy}.")
        return policy, options.get(policy, {})

    def scenario(self) -> "Scenario":
        from recourse_bandit.deployment.deployment import Deployment
        from recourse_simulator import Causal, Paper, Replay

        if self.directory:
            return Replay(
                Deployment.load(self.directory),
                self.data,
                proxies=split_names(self.proxies),
                oracle=_load_oracle(self.oracle) if self.oracle else None,
                oracle_noise=self.oracle_noise,
                world=self.world,
                by=self.by,
                people=self.rounds,
            )
        if self.preset == "paper":
            if not self.data:
                raise InvalidInputError("--preset paper needs a table: give --data FILE.")
            variants = self._given("by", "model", "prototypes", "true_cost", "refit_every")
            return Paper.read(self.data, split_names(self.immutable), **variants)
        variants = self._given("drift", "model", "reluctance")
        return Causal(str(self.preset), not self.no_proxies, not self.same_effects, **variants)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def further_delay(self) -> "Delay | None":
        """Return the delay from a follow-up to the true outcome: as given, or from the log."""
        from recourse_simulator.delays import parse_delay

        if self.outcome_delay:
            return parse_delay(self.outcome_delay)
        return self._log.outcome_delay(time()) if self.delay == "log" else None

    @cached_property
    def _log(self) -> "DelayReader":
        from recourse_service.decisions.listing import every_decision
        from recourse_simulator.tuning import DelayReader

        if not self.directory:
            raise InvalidInputError("--delay log needs a deployment's folder.")
        reader, now = DelayReader(self.learning()), time()

        async def read(ledger: "Ledger") -> None:
            async for page in every_decision(ledger, now):
                for record in page:
                    reader.add(record.decision)

        on_store(self.directory, self.store, read)
        return reader


def _load_oracle(reference: str) -> Any:
    from recourse_bandit.models import split_function
    from recourse_bandit.models.formats.functions import FileFunction

    path, name = split_function(reference)
    if not (name and path.is_file()):
        raise InvalidInputError(
            f"--oracle is {quote(reference)}. Write FILE.py:FUNCTION, with a file that exists."
        )
    return FileFunction(path, name, timeout=None)


def takes_simulation(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a command's first argument as the fields of `Simulation`."""

    @wraps(command)
    def run(**given: Any) -> None:
        shared = {field.name: given.pop(field.name) for field in fields(Simulation)}
        command(Simulation(**shared), **given)

    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(Simulation).parameters.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
