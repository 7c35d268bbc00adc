"""Plain sentences for an answer."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from recourse_bandit.advice.values import capitalised, show
from recourse_bandit.records.decision import Reason, Status
from recourse_bandit.records.personal import Move, Particulars, Steps, Values
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.settings import Settings

SEE_A_CLINICIAN = "See a clinician promptly: "
ONLY_GAMING = (
    "Approval is in reach only through changes that, by the outcomes so far, seem not to help."
)
_FRAGILE = "It leaves little room: falling even slightly short may not be enough."
REPLACED: dict[Reason, str] = {
    "new_limits": "It does not fit the new limits.",
    "no_longer_possible": "It no longer leads to its goal.",
    "asked_for_another": "Another plan was asked for.",
    "corrected": "It rested on values that have been corrected.",
}
FALLS_SHORT = "No plan within the limits and the horizon was found that leads to approval."
_REFERRAL = "Have a clinician look at your high {}."
_CLINICIAN_SETS_GOAL = "A clinician should set the final goal for your {}, and may want it sooner."


class Phrases(NamedTuple):
    already_favourable: str
    not_enough: str
    assumption: str
    supply: str
    meanwhile: str
    no_record: str
    nothing_helps: str


PHRASES = {
    "applicant": Phrases(
        "The model already gives a favourable decision.",
        "These steps raise your score, but are not enough for approval.",
        "This assumes that nothing else gets worse.",
        "Supply your {}: the decision could change with that information.",
        "Meanwhile, pay on time and open no new credit.",
        "Your file holds no value for {}, so no step can be worked out. Ask for it to be checked.",
        "We found no step open to you that would raise your score.",
    ),
    "patient": Phrases(
        "The assessment does not show a raised risk.",
        "These steps lower your risk, but not enough to leave the higher-risk group. "
        "Ask your clinician what else can be done.",
        "Go over this plan with your clinician. It assumes that nothing else gets worse.",
        "Have your {} recorded: the assessment could change with that information.",
        "",
        "Your record holds no value for {}, so no step can be worked out. Have it measured.",
        "We found no step that would change this assessment. "
        "Your clinician can tell you what care would help.",
    ),
}


class Change(NamedTuple):
    feature: str
    before: Any
    after: Any
    sentence: str
    role: Literal["action", "consequence"] = "action"

    def to_json(self) -> dict[str, Any]:
        return {
            "feature": self.feature,
            "from": self.before,
            "to": self.after,
            "sentence": self.sentence,
            "role": self.role,
        }


class Wording:
    """The sentences of one version. They follow from its settings alone."""

    def __init__(self, settings: Settings) -> None:
        self._advice, self.phrases = settings.advice, PHRASES[settings.advice.audience]
        self._features = {name: Feature(name, each) for name, each in settings.features.items()}
        self._habits = [each for each in self._features.values() if each.settings.habit]
        self._watched = [each for each in self._features.values() if each.settings.refer_from]
        self._levers = [name for name, each in settings.features.items() if each.is_lever]
        self._has_clock = any(
            each.role == "clock" and not each.protected and each.change != "frozen"
            for each in settings.features.values()
        )

    def changes(self, steps: Steps) -> list[Change]:
        return [said(move, self._sentence(move)) for move in steps.moves]

    def plan(self, steps: Steps, changes: list[Change] | None = None) -> str:
        """Say one plan: what to do, how long it takes, and what follows."""
        actions, clocks, in_danger, following = [], [], [], dict[str, str]()
        for change in changes or self.changes(steps):
            feature = self._features[change.feature]
            if change.role == "action":
                actions.append(change.sentence)
                if feature.takes_any_amount and feature.danger(change.before):
                    in_danger.append(feature.name)
            elif feature.settings.role == "clock":
                clocks.append(feature.name)
            else:  # two columns for one thing are said once
                following.setdefault(feature.settings.known_as or feature.name, change.sentence)
        if steps.wait_months:
            actions.append(f"Wait {in_months(steps.wait_months)}.")
        elif steps.months:
            settings = [self._features[move.feature].settings for move in steps.actions]
            about = all(each.pace or each.pace_share or each.at_once for each in settings)
            actions.append(
                f"This should take {'about' if about else 'at least'} {in_months(steps.months)}."
            )
        if in_danger:
            actions.append(_CLINICIAN_SETS_GOAL.format(self._listed(in_danger)))
        if (clocks or steps.wait_months) and self.phrases.meanwhile:
            actions.append(self.phrases.meanwhile)
        if clocks:
            actions.append(f"Those months add to {self._listed(clocks)}.")
        return " ".join(dict.fromkeys([*actions, *following.values()]))

    def summary(self, status: Status, personal: Particulars, changes: list[Change]) -> str:
        """Say the whole answer, the most pressing part first. `changes` are the advice's."""
        urgent = personal.urgent
        sentences = urgent[:1]
        for further in urgent[1:]:
            sentences.append(capitalised(further.removeprefix(SEE_A_CLINICIAN)))
        if personal.missing:
            sentences.append(self.to_supply(personal.missing))
        if status == "already_favourable":
            verdict = self.phrases.already_favourable
            sentences.append(f"Apart from that, {_lowered(verdict)}" if urgent else verdict)
        elif status == "no_action":
            sentences.append(self._nothing_to_do(personal))
        else:
            sentences.append(self.plan(personal.offers[0].steps, changes))
            is_partial = status == "partial"
            sentences.append(self.phrases.not_enough if is_partial else self.phrases.assumption)
            if not is_partial and personal.best_invalidation_rate is not None:
                sentences.append(_FRAGILE)
        return " ".join(sentences + self.remarks(personal, changes))

    def remarks(self, personal: Particulars, changes: list[Change]) -> list[str]:
        """Say what holds beside any plan. These sentences end the summary."""
        if not (self._watched or self._habits):
            return []
        settled = [*personal.asked.fixed, *(change.feature for change in changes)]
        return self.remarks_on(personal.values, settled)

    def remarks_on(self, values: Values, settled: Collection[str]) -> list[str]:
        """`settled` names the features that a plan changes, or that the person has fixed."""
        return self._referrals(values) + self._habits_left(values, settled)

    def reason(self, status: Status, personal: Particulars) -> str | None:
        """Say why there is no plan that is both approved and robust."""
        asked = personal.asked
        if personal.avoids_gaming:
            return ONLY_GAMING
        if (best := personal.best_invalidation_rate) is not None:
            target = asked.max_invalidation or self._advice.max_invalidation
            return (
                f"No advice was found that stays approved in {100 * (1 - target):g}% of rough "
                f"attempts. The best found is still refused in {best:.1%} of them."
            )
        if status == "partial":
            return FALLS_SHORT
        if status != "no_action":
            return None
        most = min(asked.max_changes or self._advice.max_changes, len(self._features) + 1)
        return self.why_no_action(personal.values, asked.fixed, most, personal.proved)

    def to_supply(self, missing: Sequence[str]) -> str:
        return self.phrases.supply.format(self._listed(missing)) if missing else ""

    def why_no_action(
        self, values: Values, fixed: Sequence[str], max_changes: int, proved: bool
    ) -> str:
        levers = [name for name in self._levers if name not in fixed]
        unknown = self._unknown(levers, values)
        if len(unknown) == len(levers) and not self._has_clock:
            sentences = ["No feature is open to change."]
        else:
            count = f"at most {max_changes} feature{'s' * (max_changes > 1)}"
            sentences = [
                f"It is proved that no permitted change of {count} leads to approval."
                if proved
                else f"No permitted change of {count} was found that leads to approval."
            ]
        if held := [
            name
            for name, feature in self._features.items()
            if feature.settings.change == "frozen" or name in fixed
        ]:
            sentences.append(f"Frozen or fixed: {self._listed(held)}.")
        if unknown:
            sentences.append(f"Without a known value to start from: {self._listed(unknown)}.")
        return " ".join(sentences)

    def _nothing_to_do(self, personal: Particulars) -> str:
        if personal.best_invalidation_rate is not None:
            return self.reason("no_action", personal) or ""
        if self._levers and self._unknown(self._levers, personal.values) == self._levers:
            return self.phrases.no_record.format(self._listed(self._levers))
        return self.phrases.nothing_helps

    def _unknown(self, names: list[str], values: Values) -> list[str]:
        features = map(self._features.__getitem__, names)
        return [
            each.name for each in features if not each.is_amount(each.encode(values[each.name]))
        ]

    def _referrals(self, values: Values) -> list[str]:
        names = [
            feature.name
            for feature in self._watched
            if feature.is_amount(code := feature.encode(values[feature.name]))
            and code >= (feature.settings.refer_from or 0)
            and not feature.danger(code)
        ]
        return [_REFERRAL.format(self._listed(names))] if names else []

    def _habits_left(self, values: Values, settled: Collection[str]) -> list[str]:
        """Name a harmful habit that the plan does not hold, since the model does not reward it."""
        return [
            f"Whatever the score: {_lowered(say)}"
            for feature in self._habits
            if (say := feature.settings.say)
            and "{" not in say
            and feature.is_harmful(feature.encode(values[feature.name]))
            and feature.name not in settled
        ]

    def _sentence(self, move: Move) -> str:
        feature = self._features[move.feature]
        was, will_be = show(feature, move.before), show(feature, move.after)
        settings = feature.settings
        if settings.say and move.is_action == (settings.role == "lever"):
            return settings.say.replace("{from}", was).replace("{to}", will_be)
        if not move.is_action:
            return f"{capitalised(feature.label)} then goes from {was} to {will_be}."
        if feature.is_category or feature.is_flag:
            return f"Change {feature.label} from {was} to {will_be}."
        verb = "Raise" if move.after > move.before else "Lower"  # type: ignore[operator]
        return f"{verb} {feature.label} from {was} to {will_be}."

    def _listed(self, names: Sequence[str]) -> str:
        labels = [self._features[name].label for name in names[:8]]
        if len(names) > len(labels):
            labels.append(f"{len(names) - len(labels)} more")
        return " and ".join(filter(None, [", ".join(labels[:-1]), labels[-1]]))


def said(move: Move, sentence: str) -> Change:
    role = "action" if move.is_action else "consequence"
    return Change(move.feature, move.before, move.after, sentence, role)  # type: ignore[arg-type]


def _lowered(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def in_months(months: int) -> str:
    return f"{months} month{'s' * (months != 1)}"
