"""Notices when outcomes stop matching predictions, with river's ADWIN."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from recourse_bandit.arrays import Floats

if TYPE_CHECKING:
    from river.drift import ADWIN

_FEWEST, _MOST = 128, 4096  # errors in view
_FALSE_ALARM = 0.01  # ADWIN's delta
_LEAST_SHIFT = 0.05  # at high volume, ADWIN also sees shifts too small to matter


class DriftWatch:
    def __init__(self) -> None:
        self.alarms = 0
        self.noticed_at = self.shift = 0.0  # of the latest alarm
        # The detector cannot be stored, so it is rebuilt from the errors that it saw.
        self._errors = np.zeros(_MOST)
        self._count = self._fed = 0
        self._detector: ADWIN | None = None

    def watch(self, errors: Floats, now: float) -> int:
        """Take outcomes less their predictions, in order, at most a thousand at a time.

        Return how many of the latest follow a change, or 0 if there was none.
        """
        if self._count + len(errors) > _MOST:
            self._restart(self._errors[self._count - _MOST // 2 : self._count])
        judged, self._count = self._count, self._count + len(errors)
        self._errors[judged : self._count] = errors
        if self._count < _FEWEST:
            return 0
        if self._detector is None:
            from river.drift import ADWIN

            self._detector = ADWIN(delta=_FALSE_ALARM, clock=16)
        detector = self._detector
        for place, error in enumerate(self._errors[self._fed : self._count].tolist(), self._fed):
            detector.update(error)
            if (
                detector.drift_detected
                and place >= judged
                and abs(detector.estimation) > _LEAST_SHIFT
            ):
                self.alarms, self.noticed_at, self.shift = self.alarms + 1, now, detector.estimation
                since = int(detector.width) + self._count - place - 1
                self._restart(errors[:0])
                return since
        self._fed = self._count
        return 0

    def _restart(self, errors: Floats) -> None:
        self._errors[: len(errors)] = errors
        self._count, self._fed, self._detector = len(errors), 0, None

    def state(self) -> dict[str, NDArray[Any]]:
        figures = np.array([self.alarms, self.noticed_at, self.shift, self._count])
        return {"errors": self._errors.copy(), "figures": figures}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        alarms, self.noticed_at, self.shift, count = state["figures"].tolist()
        self.alarms, self._errors = int(alarms), state["errors"].copy()
        self._restart(self._errors[: int(count)])
