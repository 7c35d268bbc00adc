"""The findings as sentences and tables, which the commands and the report share."""

from collections.abc import Callable, Mapping
from math import floor

from recourse_analysis.committee.papers import Json
from recourse_analysis.reporting import Cells

VERDICTS = {
    "helps": "helps",
    "harms": "does harm",
    "only_sways_the_model": "only sways the model",
    "unclear": "unclear",
}
# Each measure's title, and the decimals of a mean. The others are shares.
MEASURES = {
    "got_a_plan": ("Got a plan", None),
    "reaches_approval": ("Plan reaches approval", None),
    "cost": ("Mean cost", 2),
    "months": ("Mean months", 1),
    "improved": ("Improved so far", None),
}
RESULTS = {
    "improved": "Improved",
    "not_improved": "Did not improve",
    "not_followed": "Did not act",
    "failed_check": "Failed a check",
}
_POLICIES = {"nearest": "The easiest change (nearest)", "random": "Any valid plan (random)"}
_RULES = {"never:": "Never advise on", "cost<=": "No plan that costs over"}
_FEWEST_FOR_A_FIGURE = 10  # outcomes
UNKNOWN = "\u2013"
Labels = Mapping[str, str]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Rounding never makes an unlikely thing impossible, or a likely one sure."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{_hundredths(share)}%"


def interval(figures: Json | None, write: Callable[[float], str] = percent) -> str:
    if not figures or figures["estimate"] is None:
        return UNKNOWN
    return f"{write(figures['estimate'])} ({write(figures['low'])} to {write(figures['high'])})"


def points(figures: Json | None) -> str:
    """Write a difference between shares, in percentage points."""
    return interval(figures, lambda gap: f"{_hundredths(gap):+}" if _hundredths(gap) else "0")


def measured(figures: Json | None, measure: str, sign: str = "") -> str:
    if (decimals := MEASURES[measure][1]) is None:
        return f"{points(figures)} points" if sign else interval(figures)
    return interval(figures, lambda mean: f"{mean:{sign},.{decimals}f}")


def name_of_change(row: Json, labels: Labels) -> str:
    feature = labels.get(row["feature"], row["feature"])
    return f"{row['change']} {feature}" + (f" to {row['to']}" if row["to"] else "")


def name_of_policy(name: str) -> str:
    for start, words in _RULES.items():
        if name.startswith(start):
            return f"{words} {name.removeprefix(start)}"
    return _POLICIES.get(name, name)


def name_of_group(fairness: Json, group: str, labels: Labels) -> str:
    """A code such as 0 or 1 means nothing without its column."""
    is_code = group in ("True", "False") or group.lstrip("-").replace(".", "", 1).isdigit()
    column = fairness["group_by"]
    return f"{labels.get(column, column)} {group}" if is_code else group


def footing(row: Json) -> str:
    """Say how firm the verdict on one change is."""
    needed = row["outcomes_needed"]
    more = f"; about {needed:,} more should settle it" if needed else ""
    return f"This rests on {counted(row['rests_on'], 'outcome')}{more}."


def differences(evidence: Json, labels: Labels) -> list[str]:
    return [
        f"Who gains by “{name_of_change(row, labels)}” depends on: "
        f"{', '.join(labels.get(name, name) for name in row['differs_by'])}."
        for row in evidence["changes"]
        if row["differs_by"]
    ]


def measured_figure(row: Json, name: str) -> Json | None:
    """With only a few outcomes, a change's figures are little more than the first guess."""
    return row[name] if row["rests_on"] >= _FEWEST_FOR_A_FIGURE else None


def changes_table(evidence: Json, labels: Labels) -> Cells:
    headers = ["Change", "Verdict", "Chance of improving", "Points added", "Advised"]
    return [*headers, "Rests on", "More needed"], [
        [
            name_of_change(row, labels),
            VERDICTS[row["verdict"]],
            interval(measured_figure(row, "chance_it_helps")),
            points(measured_figure(row, "effect")),
            f"{row['recommended']:,}",
            f"{row['rests_on']:,}",
            f"{row['outcomes_needed']:,}" if row["outcomes_needed"] else UNKNOWN,
        ]
        for row in evidence["changes"]
    ]


def policies_table(evaluations: list[Json]) -> Cells:
    headers = ["Policy", "Would improve", "Points gained by the real advice", "Plans", "Outcomes"]
    return headers, [
        [
            *(name_of_policy(each["policy"]), interval(each), points(each["uplift"])),
            *(f"{each['decisions']:,}", f"{each['outcomes']:,}"),
        ]
        for each in evaluations
    ]


def evaluation_sentence(found: Json) -> str:
    name = name_of_policy(found["policy"])
    if found["estimate"] is None:
        return f"{name}: no estimate. {found['reason']}"
    sentence = (
        f"{name}: {interval(found)} of {counted(found['decisions'], 'plan')} would have ended in "
        "an improvement, "
        f"going by {counted(found['outcomes'], 'outcome')}."
    )
    if found["uplift"]["estimate"] is None:
        return sentence
    return (
        f"{sentence} For the real advice it is {interval(found['logged'])}, "
        f"a difference of {points(found['uplift'])} points."
    )


def uplift_sentence(uplift: Json) -> str:
    if uplift["estimate"] is None:
        return f"Uplift over the control share: not known. {uplift['reason']}"
    return (
        f"Uplift over the control share, who get the easiest change: {points(uplift)} points, "
        f"going by {counted(uplift['outcomes'], 'outcome')}."
    )


def delay_sentence(delay: Json) -> str:
    if delay["median_days"] is None:
        return f"How long outcomes take is not known. {delay['reason']}"
    return (
        f"{delay['successes']:,} plans were seen to be carried out, or ended in an improvement. "
        f"Half of such plans get there within {_days(delay['median_days'])} of the advice, and "
        f"half are reported within {_days(delay['median_reporting_lag_days'])} of that. "
        f"The window captures {percent(delay['share_in_window'])} of them; "
        f"{_days(delay['suggested_window_days'])} would capture 95%."
    )


def outcome_delay_sentence(delay: Json) -> str:
    if delay["median_days"] is None:
        return (
            f"How long true outcomes take, once people have acted, is not known. {delay['reason']}"
        )
    return (
        "Once people have acted, the outcome window captures "
        f"{percent(delay['share_in_window'])} of the good outcomes; "
        f"{_days(delay['suggested_window_days'])} would capture 95%."
    )


def drift_sentence(drift: Json) -> str:
    if drift["detected"]:
        return (
            f"Drift was noticed on {drift['noticed_at'][:10]}: outcomes ran "
            f"{abs(100 * drift['shift']):.0f} points {'better' if drift['shift'] > 0 else 'worse'} "
            "than expected. Older outcomes now count less."
        )
    if drift["can_tell"]:
        return "No drift has been noticed."
    return "It is too early to tell whether outcomes have drifted."


def gaming_sentence(share: Json) -> str:
    if not share["count"]:
        return "No plan has stopped short of approval to avoid gaming the model."
    return (
        f"In {share['count']:,} of {counted(share['of'], 'plan')}, or {interval(share)}, "
        "only changes that seem not to help would have reached approval. Those people got an "
        "honest partial plan instead. Advice shuns a change once it is 90% likely to be idle, "
        "which can be long before its verdict."
    )


def gap_sentence(fairness: Json, gap: Json, labels: Labels) -> str:
    title, size = MEASURES[gap["measure"]][0], measured(gap, gap["measure"], "+")
    own, other = (
        name_of_group(fairness, group, labels)
        for group in (gap["group"], fairness["compared_with"])
    )
    return f"{title}: {size} for “{own}”, against “{other}”."


def hidden_sentence(fairness: Json) -> str:
    sentence = (
        f"Hidden so that nobody can be singled out: {counted(fairness['small_groups'], 'group')} "
        f"with fewer than {fairness['smallest_group']} people advised."
    )
    if fairness["hidden_groups"] > fairness["small_groups"]:
        return f"{sentence} A larger one is hidden too, since the totals would give that away."
    return sentence


def _hundredths(share: float) -> int:
    """Round a half upward, as the console does."""
    return floor(100 * share + 0.5)


def _days(days: float) -> str:
    return counted(max(round(days), 1), "day")
