"""Notices when outcomes break away from what the beliefs expect."""

from dataclasses import dataclass

import numpy as np

from recourse_bandit.support.arrays import Floats

_SHORTEST_RUN = 60
_LEAST_DEVIATIONS = 4.5  # high, since every split is tried, again and again
_LEAST_SHIFT = 0.05  # at high volume, a shift can be sure and still too small to matter
_ADWIN_DELTA = 1.0


@dataclass
class Drift:
    alarms: float = 0
    noticed_at: float = 0.0  # of the latest alarm
    shift: float = 0.0
    since: float = -np.inf  # only decisions after the last change are compared
    compared: float = 0  # how many outcomes the latest look rested on

    @property
    def can_tell(self) -> bool:
        return self.compared >= 4 * _SHORTEST_RUN

    def watch(self, at: Floats, surprises: Floats, now: float) -> bool:
        """Take outcomes less their predictions, by their decisions' times. Tell if `since` moved.

        An alarm comes early, so it may misdate its change. Finding it again is no new alarm.
        """
        first = np.searchsorted(at, self.since)
        at, surprises = at[first:], surprises[first:]
        self.compared = count = len(surprises)
        if count < 2 * _SHORTEST_RUN or not surprises.std():
            return False
        before = np.arange(_SHORTEST_RUN, count - _SHORTEST_RUN + 1)
        sums = np.cumsum(surprises - surprises.mean())[before - 1]
        balance = before * (count - before) / count
        # Decisions made at one moment have no order.
        deviations = (
            np.abs(sums) / np.sqrt(balance) / surprises.std() * (at[before] > at[before - 1])
        )
        split = int(deviations.argmax())
        shift = -sums[split] / balance[split]
        if deviations[split] < _LEAST_DEVIATIONS or abs(shift) < _LEAST_SHIFT:
            return False
        if not _adwin_agrees(surprises):
            return False
        self.since = float(at[before[split]])
        if shift * self.shift > 0 and self.since <= self.noticed_at:
            self.shift = max(self.shift, float(shift), key=abs)
        else:
            self.alarms, self.noticed_at, self.shift = self.alarms + 1, now, float(shift)
        return True


def _adwin_agrees(surprises: Floats) -> bool:
    """An alarm throws away much that was learned, so it needs a second, independent test."""
    from river.drift import ADWIN

    detector = ADWIN(delta=_ADWIN_DELTA, clock=16)
    for surprise in surprises.tolist():
        detector.update(surprise)
        if detector.drift_detected:
            return True
    return False
