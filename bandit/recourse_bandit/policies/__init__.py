"""The policies by name. Listing one here enrols it in the contract tests."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recourse_bandit.errors import InvalidInputError, quote, suggest

if TYPE_CHECKING:
    from recourse_bandit.policies.base import Policy, Setting

DEFAULT_POLICY = "otf-bayes"

POLICIES = {
    "otf-bayes": "otf_bayes:OtfBayes",
    "otf-linucb": "otf_linucb:OtfLinUcb",
    "otf-lints": "otf_lints:OtfLinTs",
    "bwo-ucb": "bwo_ucb:BwoUcb",
    "nearest": "nearest:Nearest",
    "tap": "tap:Tap",
    "random": "uniform:Uniform",
}


def check_policy_name(name: str) -> None:
    if name not in POLICIES:
        raise InvalidInputError(f"{quote(name)} is not a policy. {suggest(name, POLICIES)}")


def make_policy(name: str, setting: "Setting", **options: Any) -> "Policy":
    """Build a policy. Its options are the keyword arguments of its class."""
    from inspect import signature

    check_policy_name(name)
    module, _, class_name = POLICIES[name].partition(":")
    kind = getattr(import_module(f"{__name__}.{module}"), class_name)
    defaults = {key: each.default for key, each in list(signature(kind).parameters.items())[1:]}
    for key, value in options.items():
        if key not in defaults:
            way_out = suggest(key, defaults) if defaults else "It has none."
            raise InvalidInputError(f"{quote(key)} is not an option of {name}. {way_out}")
        if isinstance(value, str) != isinstance(defaults[key], str):
            raise InvalidInputError(
                f"Option {key} of {name} is {quote(value)}. Give a value like {defaults[key]!r}."
            )
    return kind(setting, **options)
