"""The default policy: it keeps cases, refits its beliefs now and then, and draws advice by lot."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from scipy.special import expit, logit

from recourse_bandit.delays.curve import RESULTS, DelayCurve, DelayLog
from recourse_bandit.delays.drift import Drift
from recourse_bandit.delays.report_clock import ReportClock
from recourse_bandit.policies.base import (
    Candidates,
    Decision,
    Outcome,
    Setting,
    Sighting,
    best_valid,
)
from recourse_bandit.policies.beliefs import BEST, DRAWN, MEAN, Effect, Hunch, Lot, Sample
from recourse_bandit.policies.options import require_within
from recourse_bandit.policies.otf_bayes import terms
from recourse_bandit.policies.otf_bayes.cases import UNKNOWN, Cases, has_news, note_sighting
from recourse_bandit.policies.otf_bayes.levels import (
    Levels,
    arrives_whole,
    fit_levels,
    no_levels,
    rate_by_levels,
    steadied,
)
from recourse_bandit.policies.otf_bayes.news import News, read_news
from recourse_bandit.policies.otf_bayes.regression import (
    Posterior,
    fit,
    is_about_helping,
    prior_for_advice,
    prior_for_evidence,
    reach_of,
)
from recourse_bandit.policies.otf_bayes.terms import design, draw_guesses, forecast
from recourse_bandit.policies.otf_bayes.verdicts import judge, kinds_in
from recourse_bandit.policies.otf_bayes.wariness import SURE, wariness
from recourse_bandit.support.arrays import Floats, Records
from recourse_bandit.support.states import State, join_states, part_of

_GUESSES = 64
_DRAWN_SHARE = 0.35  # of the chance that is left, for the plan that a drawn guess rates best
_FIRST_CAUTION, _FIRST_WILDNESS = 0.4, 0.03
_SHYNESS = 1.2  # standard errors by which people are taken to be more reluctant than they seem
_BAR = 0.6, SURE  # between these, a change's chance of being idle shuns it by lot
_RETEST, _WILD = 0.015, 0.005  # the chances that never fade, of the plain choice and of any plan
_FADING = 100  # cases with news, after which the first caution has halved
_INFORMED = 50
_CONDEMNED = "harms", "only_sways_the_model"
_NEWS_SHARE, _LONGEST_PAUSE = 1 / 16, 1024  # of the news so far, and at most, between two refits
_KEPT_AFTER_DRIFT = 150  # what came before counts as this many cases at most


class _Beliefs(NamedTuple):
    """Replaced whole at each refit, so that a request in another thread sees one or the other."""

    mean: Floats
    deviations: Floats  # (guesses, weights)
    reach: Floats
    effects: Floats  # see `wariness`
    figures: Floats  # the cases with news, and the doubt about people's reluctance


@dataclass
class _Progress:
    now: float = 0.0  # the latest time that any event gave
    refits: float = 0
    watched_at: float = 0.0  # the latest refit between news; only those look for drift
    unfitted: float = 0  # news since then; a new case counts for a part
    by_levels: float = False


class OtfBayes:
    """See docs/learner.md. `optimism` scales exploration; `memory` is the most cases kept."""

    def __init__(self, setting: Setting, optimism: float = 1, memory: float = 16_384) -> None:
        require_within("optimism", optimism, 0, 1)
        require_within("memory", memory, 64, 2**22)
        self._setting, self._optimism = setting, float(optimism)
        self._cases, self._progress = Cases(int(memory)), _Progress()
        self._clock, self._delays, self.drift = ReportClock(), DelayLog(setting.window), Drift()
        self._prior, self._neutral = prior_for_advice(setting), prior_for_evidence(setting)
        self._levels, width = no_levels(setting.prototypes), setting.change_width
        self._is_help = is_about_helping(width)
        self._no_slopes, self._no_noise = np.zeros((2, width)), np.zeros(width)
        self._effects: dict[tuple[int, bool], Effect] | None = None
        noise = default_rng(setting.seed).standard_normal((_GUESSES, len(self._prior.mean)))
        self._beliefs = _Beliefs(
            self._prior.mean,
            noise * self._prior.deviation,
            np.ones(width),
            np.zeros((4, width, 2)),
            np.array([0, self._prior.deviation[terms.RELUCTANCE]]),
        )

    def hunch(self, rng: Generator, differences: Floats | None = None) -> Hunch:
        beliefs, optimism = self._beliefs, self._optimism
        news, doubt = beliefs.figures.tolist()
        # Until it is known how willing people are, asking too much is the dearer mistake.
        # Successes alone may never settle that, so the shyness fades in any case.
        youth = 0.5 ** (news / _FADING)
        shyness = _SHYNESS * doubt * youth**2
        caution, wildness = (
            optimism * (_RETEST + _FIRST_CAUTION * youth),
            optimism * (_WILD + _FIRST_WILDNESS * youth),
        )
        drawn, own, noise = int(_GUESSES * rng.random()), self._no_slopes, self._no_noise
        if differences is not None:
            own, noise = differences, rng.standard_normal(len(noise))
        weights, slopes = draw_guesses(
            beliefs.mean, beliefs.deviations[drawn], self._is_help, shyness, own, noise, optimism
        )
        bar = _BAR[0] + (_BAR[1] - _BAR[0]) * rng.random()
        suspicion, barred = wariness(beliefs.effects, own, bar)
        return Hunch(
            weights, slopes, beliefs.reach, suspicion, barred, caution, wildness, news >= _INFORMED
        )

    def lot(
        self,
        candidates: Candidates,
        is_valid: Callable[[int], bool],
        plain: int,
        hunch: Hunch,
        rng: Generator,
    ) -> Lot:
        found = self._forecast(candidates, hunch)
        best, drawn = found[BEST], self._ratings(candidates, found)
        if self._progress.by_levels:
            return Lot({best_valid(drawn, is_valid): 1.0}, drawn)
        wild = best_valid(rng.random(len(best)), is_valid)
        rest = 1 - hunch.caution - hunch.wildness
        chances = dict[int, float]()
        for row, chance in (
            (best_valid(best, is_valid), rest * (1 - _DRAWN_SHARE)),
            (best_valid(drawn, is_valid), rest * _DRAWN_SHARE),
            (plain, hunch.caution),
            (wild, hunch.wildness),
        ):
            chances[row] = chances.get(row, 0) + chance
        return Lot(chances, best, wild, found[MEAN : terms.LIFT + 1])

    def rate(self, candidates: Candidates, rng: Generator) -> Floats:
        return self._ratings(candidates, self._forecast(candidates, self.hunch(rng)))

    def chance(self, candidates: Candidates, row: int) -> float:
        found = self._forecast(candidates, self.hunch(default_rng(0)))
        if self._progress.by_levels:
            return self._by_levels(candidates, found[terms.ACTS]).item(0, row)
        return found.item(MEAN, row)

    def record(self, decision: Decision) -> None:
        self._delays.give(decision.at)
        self._cases.add(decision)
        self._advance(decision.at, 1 if self._progress.by_levels else 0.25, is_between_news=True)

    def learn(self, decision: Decision, outcome: Outcome) -> None:
        self._clock.hear(decision.at, outcome.observed_at, outcome.reported_at)
        self._delays.report(decision.at, self._clock.delay(decision.at, outcome), outcome.result)
        if (case := self._cases.find(decision.key)) is not None:
            case["result"], case["is_told"] = RESULTS.index(outcome.result), True
        self._advance(outcome.reported_at, case is not None)

    def observe(self, decision: Decision, sighting: Sighting | None) -> None:
        if (case := self._cases.find(decision.key)) is not None:
            note_sighting(case, sighting)
            self._advance(self._progress.now, 0.5)

    def withdraw(self, decision: Decision, outcome: Outcome | None) -> None:
        if outcome:
            delay = self._clock.delay(decision.at, outcome)
            self._delays.report(decision.at, delay, outcome.result, -1)
        self._delays.give(decision.at, -1)
        self._cases.remove(decision.key)
        self._advance(self._progress.now, 1 if outcome else 0.25)

    def turn_clock_back(self, now: float) -> None:
        progress = self._progress
        progress.now = max(now, self._clock.end)
        progress.watched_at = min(progress.watched_at, progress.now)

    def effects(self) -> dict[tuple[int, bool], Effect]:
        if self._effects is None:
            cases, (news, _) = self._cases.all.copy(), self._news()
            cases["lift"] = 0  # a verdict is about everyone who was given the change
            reach = reach_of(cases, self._setting.change_width)
            posterior = fit(cases, news, self._neutral, self._beliefs.mean, reach, steps=12)
            self._effects = judge(cases, news, kinds_in(cases, news, reach), posterior)
        return self._effects

    def sample(self) -> Sample:
        cases, (news, _) = self._cases.all.copy(), self._news()
        cases["lift"] = 0
        written = design(cases, self._beliefs.mean, self._beliefs.reach)

        def pulls(log_odds: Floats) -> tuple[Floats, Floats]:
            slope, _, curvature, *_ = news.pulls(log_odds, written.idle_log_odds, written.effort)
            return slope, curvature

        return Sample(cases, written.log_odds, pulls)

    def state(self) -> State:
        figures = {"progress": self._progress, "clock": self._clock, "drift": self.drift}
        return join_states(
            cases=self._cases.state(),
            delays=self._delays.state(),
            beliefs=self._beliefs._asdict(),
            levels=self._levels._asdict(),
            figures={name: np.array(astuple(each), np.float64) for name, each in figures.items()},  # type: ignore[call-overload]
        )

    def restore(self, state: State) -> None:
        self._cases.restore(part_of(state, "cases"))
        self._delays.restore(part_of(state, "delays"))
        self._beliefs, self._effects = _Beliefs(**part_of(state, "beliefs")), None
        self._levels = Levels(**part_of(state, "levels"))
        self._progress = _Progress(*state["figures.progress"].tolist())
        self._clock = ReportClock(*state["figures.clock"].tolist())
        self.drift = Drift(*state["figures.drift"].tolist())

    def _forecast(self, candidates: Candidates, hunch: Hunch) -> Floats:
        return forecast(
            hunch.weights, hunch.slopes, hunch.reach, hunch.suspicion, candidates.context,
            candidates.baseline, candidates.change, candidates.follow,
        )  # fmt: skip

    def _ratings(self, candidates: Candidates, forecast: Floats) -> Floats:
        """Rate by the drawn guess. A plan with a barred change rates 0."""
        if self._progress.by_levels:
            return self._by_levels(candidates, forecast[terms.SHY_ACTS])[1]
        return forecast[DRAWN]

    def _by_levels(self, candidates: Candidates, acts: Floats) -> Floats:
        acts = steadied(acts, candidates.change)
        return rate_by_levels(
            self._levels, candidates.prototype, candidates.prior, acts, self._optimism
        )

    def _advance(self, at: float, news: float, is_between_news: bool = False) -> None:
        """Refit once enough is new beside all that was known, or once a little has waited long."""
        progress, self._effects = self._progress, None
        progress.now, progress.unfitted = max(progress.now, float(at)), progress.unfitted + news
        known = self._beliefs.figures.item(0)
        share = _NEWS_SHARE / 4 if progress.by_levels else _NEWS_SHARE
        enough: float = min(1 + int(share * known), _LONGEST_PAUSE)
        if is_between_news and progress.now > progress.watched_at + self._setting.window / 4:
            enough = (enough - 1) / 4
        if progress.unfitted >= enough:
            self._refit(is_between_news)

    def _news(self) -> tuple[News, DelayCurve]:
        known_at = self._clock.silent_until(self._progress.now)
        curve = self._delays.curve(known_at)
        return read_news(self._cases.all, curve, known_at), curve

    def _refit(self, is_between_news: bool) -> None:
        progress, cases, old = self._progress, self._cases.all, self._beliefs
        progress.unfitted = 0
        if is_between_news:
            progress.watched_at = progress.now
        heard = has_news(cases)
        if len(cases) < 200 or old.figures[0] or heard.any():
            progress.by_levels = arrives_whole(cases)
        if not (heard.any() or old.figures[0] or progress.by_levels):
            progress.unfitted = -0.02 * len(cases) * (len(cases) > 20)
            return
        (news, curve), width = self._news(), self._setting.change_width
        reach, log_odds = reach_of(cases, width), None
        if progress.by_levels:
            acts = np.exp(-design(cases, old.mean, reach).effort)
            self._levels, helps = fit_levels(cases, news, acts, self._levels)
            log_odds = logit(helps)
        posterior = fit(cases, news, self._prior, old.mean, reach, log_odds)
        if is_between_news and self._has_drifted(cases, news, curve, posterior, log_odds):
            posterior = fit(cases, news := self._news()[0], self._prior, old.mean, reach, log_odds)
        effects = np.zeros((4, width, 2))
        if not progress.by_levels:
            kinds = kinds_in(cases, news, reach)
            judged = judge(cases, news, kinds, Posterior(self._neutral, posterior.likelihood))
            is_condemned = [each.verdict in _CONDEMNED for each in judged.values()]
            effects[:, kinds.axes, kinds.is_lowered] = (
                kinds.shifts,
                *kinds.effects(posterior),
                is_condemned,
            )
        progress.refits += 1
        deviations = posterior.deviations(
            _GUESSES, default_rng([self._setting.seed, int(progress.refits)])
        )
        doubt = posterior.errors(np.eye(1, len(old.mean), terms.RELUCTANCE)).item()
        figures = np.array([cases["weight"] @ heard, doubt], np.float64)
        self._beliefs = _Beliefs(posterior.mean, deviations, reach, effects, figures)

    def _has_drifted(
        self,
        cases: Records,
        news: News,
        curve: DelayCurve,
        fitted: Posterior,
        log_odds: Floats | None,
    ) -> bool:
        """Check the beliefs against the older cases. Outdate those from before a change."""
        as_advised = cases.copy()
        as_advised["result"] = as_advised["acted"] = UNKNOWN
        written = design(as_advised, fitted.mean, self._beliefs.reach)
        acts, helps = (
            np.exp(-written.effort),
            expit(written.log_odds if log_odds is None else log_odds),
        )
        ripe_at = self._clock.complete_until(self._progress.now) - curve.quantile(0.95)
        rows = np.flatnonzero(cases["at"] <= ripe_at)
        rows = rows[np.argsort(cases["at"][rows], kind="stable")]
        well, badly, idle = news.stories()
        succeeded = acts * helps * well
        chance = succeeded + acts * (1 - helps) * badly + (1 - acts) * idle
        surprises = succeeded / np.maximum(chance, 1e-9) - acts * helps
        is_telling = (well != badly) | (well != idle)
        rows = rows[is_telling[rows] & ~news.is_blind[rows]]
        if not self.drift.watch(cases["at"][rows], surprises[rows], self._progress.now):
            return False
        is_outdated = cases["at"] < self.drift.since
        total = cases["weight"][is_outdated].sum()
        cases["weight"][is_outdated] *= _KEPT_AFTER_DRIFT / max(total, 2 * _KEPT_AFTER_DRIFT)
        return True
