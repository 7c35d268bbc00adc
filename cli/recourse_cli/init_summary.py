"""What `recourse init` tells the owner about the deployment that it made."""

import shlex
from typing import Any

from recourse_analysis.review.limits import limits_of, role_of
from recourse_analysis.review.report import decision_rules_in_words, quality_in_words
from recourse_bandit.onboarding import Choices, Onboarding
from recourse_bandit.onboarding.roles import UNRECOGNISED
from recourse_bandit.schema.features import Feature
from recourse_cli.output import print_table, say

_SHOWN_CATEGORIES = 4
_TOO_GOOD = 0.99  # area under the curve


def summarise(made: Onboarding, choices: Choices) -> dict[str, Any]:
    settings, features = made.deployment.settings, made.deployment.schema.features
    unrecognised = [
        each.name
        for each in features
        if role_of(each) == "fixed" and (each.settings.why or "").startswith(UNRECOGNISED)
    ]
    return {
        "directory": str(made.deployment.directory),
        "rows": made.rows,
        "unlabelled": made.unlabelled,
        "rejected": [{"line": line, "cause": cause} for line, cause in made.rejected.items()],
        "label": settings.data.label,
        "favourable": settings.data.favourable,
        "field": made.domain,
        "features": {
            each.name: each.settings.model_dump()
            | {"notes": made.notes[each.name], "values": _values(each), "advice": _advice(each)}
            for each in features
        },
        "ignored": settings.data.left_out,
        "unrecognised": unrecognised,
        "command_to_open": _command(made, unrecognised, choices) if unrecognised else None,
        "rules": settings.advice.rules,
        "one_hot": settings.advice.one_hot,
        "model": made.trained or "own",
        "cutoff": settings.model.cutoff,
        "cutoff_by": settings.model.cutoff_by,
        "cutoffs": settings.model.cutoffs,
        "knock_outs": [rule.when for rule in settings.model.knock_outs],
        "reproduced": [{"what": each.what, "rows": each.rows} for each in made.checks],
        **made.quality,
        "refused_share": made.refused_share,
        "prototypes": len(made.deployment.population.prototypes),
        "warnings": _warnings(made),
    }


def print_summary(summary: dict[str, Any]) -> None:
    rows = [(name, each["values"], *each["advice"]) for name, each in summary["features"].items()]
    rows.sort(key=lambda row: ["lever", "derived", "clock", "fixed"].index(row[2]))
    rows += [(name, "", "left out", why) for name, why in summary["ignored"].items()]
    passed_over = f", and passed over {summary['unlabelled']:,} without a label"
    good = summary["favourable"]
    say(f"Read {summary['rows']:,} rows{passed_over * bool(summary['unlabelled'])}.")
    values = " or ".join(map(str, good if isinstance(good, list) else [good]))
    say(f"A good outcome is {summary['label']}: {values}.")
    print_table(["Column", "Values", "Role", "Limits, or why"], rows)
    for rule in summary["rules"]:
        say(f"Rule: {rule}")
    for group in summary["one_hot"]:
        say(f"Exactly one of: {', '.join(group)}")

    cutoff = "" if summary["cutoff"] is None else f", with a cut-off of {summary['cutoff']:g}"
    if summary["model"] == "own":
        say(f"Your model{cutoff}, on rows that it may have been trained on:")
    else:
        say(f"Trained a {summary['model']} model{cutoff}. On held-out rows:")
    say(f"  {quality_in_words(summary)}")
    for check in summary["reproduced"]:
        say(f"  It reproduces {check['what']} on all {check['rows']:,} rows checked.")
    if summary["model"] == "own" and not summary["reproduced"]:
        say("  To prove that it is read as you read it, name a column of its scores with --scores.")
    for sentence in decision_rules_in_words(summary):
        say(sentence)
    say(f"It refuses {summary['refused_share']:.1%} of the table.")
    for warning in summary["warnings"]:
        say(f"Note: {warning}")
    if summary["unrecognised"]:
        say(
            "\nThe catalogue does not know some columns, so advice leaves them alone. To open "
            "those that a person can change, keep only their names in this command:"
        )
        say(f"  {summary['command_to_open']}")
    folder = shlex.quote(summary["directory"])
    say(f"\nRead the advice: recourse review {folder}\nThen serve it:   recourse serve {folder}")


def _command(made: Onboarding, names: list[str], choices: Choices) -> str:
    data = made.deployment.settings.data
    good = data.favourable if isinstance(data.favourable, list) else [data.favourable]
    words = ["recourse", "init", data.table or "DATA", "--dir", str(made.deployment.directory)]
    words += [
        "--label",
        data.label,
        *(word for each in good for word in ("--favourable", str(each))),
    ]
    words += [word for path in choices.catalogue for word in ("--catalogue", str(path))]
    words += ["--seed", str(data.seed)] * bool(data.seed)
    words += ["--prototypes", str(choices.prototypes)] * (choices.prototypes is not None)
    return shlex.join([*words, "--rebuild", "--mutable", ",".join(map(_in_a_list, names))])


def _in_a_list(name: str) -> str:
    escaped = name.replace('"', '""')
    return f'"{escaped}"' if {*name} & {*',"\n'} else name


def _advice(feature: Feature) -> tuple[str, str]:
    role, settings = role_of(feature), feature.settings
    if role == "fixed":
        return role, settings.why or ""
    links = {"on conditions": settings.only_if, "follows other columns": settings.follows}
    return role, "; ".join([*limits_of(feature), *filter(links.get, links)])


def _values(feature: Feature) -> str:
    settings = feature.settings
    if listed := feature.categories:
        more = len(listed) - _SHOWN_CATEGORIES
        said = " | ".join(map(str, listed[:_SHOWN_CATEGORIES])) + f" and {more} more" * (more > 0)
    elif feature.is_flag:
        said = "0 | 1"
    else:
        said = f"number ({settings.unit})" if settings.unit else "number"
    if settings.special:
        said += f"; codes: {', '.join(f'{code:.10g}' for code in settings.special)}"
    return said + "; may be blank" * settings.may_be_missing


def _warnings(made: Onboarding) -> list[str]:
    deployment, area = made.deployment, made.quality["auc"] or 0.5
    features = deployment.settings.features
    is_clinic = deployment.settings.advice.audience == "patient"
    protected = ", ".join(
        name for name, each in features.items() if each.protected and each.read_by_model
    )
    free = ", ".join(
        name
        for name, each in features.items()
        if each.is_lever and each.change == "any" and each.moves is None
    )
    is_order_assumed = (
        deployment.scored.original.inputs.is_by_position
        and not deployment.settings.model.columns
        and not any(check.is_given for check in made.checks)
    )
    checks = {
        f"The model reads protected attributes ({protected}). Does the law allow it?": protected
        and not is_clinic,
        "The model is almost never wrong. If a column was filled in after the outcome, "
        "leave it out with --ignore.": made.trained and area >= _TOO_GOOD,
        "The model tells the outcomes apart no better than chance.": area <= 0.55,
        "The model knows no names, so it is given the columns in the table's order. Nothing "
        "speaks against that, but only --scores proves it.": is_order_assumed,
        "The model refuses no one in the table. Set a --cutoff.": not made.refused_share,
        "This model has no fast form, so advice takes tens of milliseconds and the audit proves "
        "nothing. docs/models.md says which have one.": not deployment.model.is_fast,
        "No column is a lever, so no advice is possible. Name some with --mutable.": not (
            deployment.rules.mutable.any() or deployment.consequences.moved_by_time
        ),
        f"Advice may move these whichever way the model and the table favour: {free}. "
        "--increase-only and --decrease-only give them a direction.": free,
    }
    return [warning for warning, applies in checks.items() if applies]
