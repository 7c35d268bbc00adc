"""Cards: advice with its basis, or the reason that there is none."""

import html
import re
from collections.abc import Iterable, Mapping
from textwrap import shorten
from typing import Any
from uuid import UUID, uuid5

from recourse_analysis.committee.wording import footing
from recourse_bandit.advice.advice import Advice, Option
from recourse_bandit.advice.values import show_given
from recourse_bandit.advice.wording import in_months
from recourse_bandit.learning.too_early import FEWEST_OUTCOMES
from recourse_bandit.records.identity import day_of
from recourse_service.cds_hooks.dangers import find_dangers
from recourse_service.cds_hooks.findings import Finding
from recourse_service.runtime.active_version import ActiveVersion

Card = dict[str, Any]
OVERRIDE_SYSTEM = "urn:uuid:6f1d3c0e-8a57-4b0c-9d52-3e7b41a9c6d8"
OVERRIDE_REASONS = {
    "not-appropriate": "Not appropriate for this patient",
    "patient-declined": "The patient does not want this advice",
    "already-addressed": "Already being addressed",
    "wrong-data": "It rests on wrong or outdated data",
}
_LONGEST_SUMMARY = 139
_PUNCTUATION = re.compile(r"[\\`*_{}\[\]()#+\-.!|~:@$=^]")
_TRYING = "Option 1 is not always the likeliest to help: the service also tries others, to learn."
_NOT_ENOUGH = "These steps lower the risk, but the patient would stay in the higher-risk group."
_VERDICTS = {
    "helps": "helps",
    "only_sways_the_model": "sways the model, but does little for the patient",
    "harms": "does harm",
    "unclear": "its effect is not yet clear",
}


def suggestion_id(decision_id: str, option: int) -> UUID:
    return uuid5(UUID(decision_id), str(option))


def _plain(text: str) -> str:
    """Write text so that Markdown shows it as it is."""
    return html.escape(_PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split())), quote=False)


def _section(title: str, lines: Iterable[str]) -> str:
    return "\n".join([f"**{_plain(title)}**\n", *(f"- {_plain(line)}" for line in lines)])


def _evidence(row: dict[str, Any]) -> str:
    return (
        f" Evidence: {_VERDICTS[row['verdict']]} "
        f"({row['improved']:,} improved among {row['outcomes']:,} known outcomes). {footing(row)}"
    )


def _sentences(option: Option) -> str:
    actions = [change.sentence for change in option.changes if change.role == "action"]
    waiting = [f"Wait {in_months(option.wait_months)}."] if option.wait_months else []
    return " ".join(actions + waiting)


class Cards:
    """The cards for one patient's findings."""

    def __init__(self, active: ActiveVersion, findings: Mapping[str, Finding]) -> None:
        self._active, self._findings = active, findings
        self._features = {each.name: each for each in active.deployment.schema.features}

    def gaps(self, names: list[str]) -> Card:
        labels = {name: self._features[name].label for name in names}
        causes = [f"{label}: {self._findings[name].basis}" for name, label in labels.items()]
        summary = f"No advice without usable data on: {', '.join(labels.values())}"
        return self._card(summary, _section("What is needed", causes))

    def refusal(self, cause: str) -> Card:
        card = self._card("No assessment: a recorded value cannot be used", _plain(cause))
        return card | {"indicator": "warning"}

    def urgent(self, advice: Advice | None = None) -> list[Card]:
        """Return the critical card, if one is due. It needs no assessment."""
        dangers = find_dangers(self._active.deployment.schema, self._findings)
        if not (sentences := [*dict.fromkeys([*(advice.urgent if advice else ()), *dangers])]):
            return []
        basis = self._basis(advice) if advice else _section("Based on", dangers.values())
        card = self._card(sentences[0], _section("Needs attention", sentences), basis)
        return [card | {"indicator": "critical"}]

    def newer_results(self, advice: Advice) -> list[Card]:
        lines = [
            f"{feature.label}: {found.caveat}"
            for name, feature in self._features.items()
            if (found := self._findings.get(name)) and found.caveat
        ]
        if not lines:
            return []
        summary = "A newer, preliminary result was not used: check it before relying on this"
        card = self._card(summary, _section("Check", lines), self._basis(advice))
        return [card | {"indicator": "warning"}]

    def doubts(self, advice: Advice, warnings: list[str]) -> Card:
        summary = "The assessment rests on unusual values: check them before relying on it"
        card = self._card(summary, _section("Check", warnings), self._basis(advice))
        return card | {"indicator": "warning"}

    def no_action(self, advice: Advice) -> Card:
        summary = "The risk is raised, and no safe change that the patient can make would alter it"
        return self._card(summary, _plain(advice.summary), self._basis(advice))

    def advice(self, advice: Advice) -> Card:
        options, wording = advice.options, self._active.adviser.wording
        sections = [self._option(advice, place) for place in range(len(options))]
        chances = [option.improvement_probability for option in options]
        is_partial = advice.status == "partial"
        remarks = [
            *advice.remarks,
            wording.to_supply(advice.missing),
            *([_NOT_ENOUGH] if is_partial else [wording.phrases.assumption, advice.reason]),
            _TRYING if max(chances) > chances[0] else None,
        ]
        caveats = " ".join(filter(None, remarks))
        opening = "Not enough alone, but consider" if is_partial else "Consider"
        summary = f"{opening}: {_sentences(options[0])}"
        return self._card(summary, *sections, _plain(caveats), self._basis(advice)) | {
            "uuid": str(UUID(advice.id)),
            "selectionBehavior": "at-most-one",
            "suggestions": [
                {
                    "label": f"Advise: {_sentences(option)}",
                    "uuid": str(suggestion_id(advice.id, place)),
                    "isRecommended": place == 0,
                }
                for place, option in enumerate(options)
            ],
            "overrideReasons": [
                {"system": OVERRIDE_SYSTEM, "code": code, "display": display}
                for code, display in OVERRIDE_REASONS.items()
            ],
        }

    def reminder(self, advice: Advice) -> Card:
        """It has no uuid, so dismissing it sends no feedback that would undo the advice."""
        place = min(advice.record.decision.standing.option or 0, len(advice.options) - 1)
        summary = f"Already advised: {_sentences(advice.options[place])}"
        sections = [self._option(advice, place), self._basis(advice)]
        if any(each.share for each in advice.progress or ()):
            lines = [
                f"{self._features[each.feature].label if each.feature else 'Waiting'}: "
                f"{each.share:.0%} of the way"
                for each in advice.progress or ()
            ]
            sections.insert(0, _section("Progress", lines))
        return self._card(summary, *sections)

    def _option(self, advice: Advice, place: int) -> str:
        option, trial = advice.options[place], advice.record.decision.trial
        assert trial
        taken = advice.record.decision.standing.option
        lesson = trial.options[taken or 0 if len(advice.options) == 1 else place]
        known = self._active.learner.evidence(lesson)
        evidence = {row["feature"]: _evidence(row) for row in known["changes"] if row["outcomes"]}
        lines = [
            change.sentence
            + evidence.get(change.feature, " No outcomes are known yet.")
            * (change.role == "action")
            for change in option.changes
        ]
        if option.months:
            lines.append(f"Allow about {in_months(option.months)}.")
        title = f"Option {place + 1}"
        if known["outcomes"] >= FEWEST_OUTCOMES:  # before that, the chance is the learner's guess
            chance = option.improvement_probability
            title += f": {chance:.0%} estimated chance of acting and improving"
        return _section(title, lines)

    def _basis(self, advice: Advice) -> str:
        decision, personal, lines = advice.record.decision, advice.record.personal, []
        assert personal
        for name, feature in self._features.items():
            found = self._findings.get(name)
            basis = found.basis if found else "not read from the record"
            # As the model read it: a mapping may spell a flag or a number as text.
            lines.append(f"{feature.label}: {show_given(feature, personal.values[name])} ({basis})")
        day = day_of(decision.at, self._active.settings.zone)
        origin = (
            f"Decision {decision.id} of {day}, by model version "
            f"{decision.version}. It is a statistical suggestion for a clinician to judge."
        )
        return f"{_section('Based on', lines)}\n\n{_plain(origin)}"

    def _card(self, summary: str, *sections: str) -> Card:
        banner = self._active.settings.banner
        return {
            "summary": shorten(summary, _LONGEST_SUMMARY, placeholder=" …", break_on_hyphens=False),
            "detail": "\n\n".join([_plain(banner), *sections] if banner else sections),
            "indicator": "info",
            "source": {"label": self._active.cds_hooks.title},
        }
