"""A generated table of past customers, and a way to see what onboarding makes of a column."""

import numpy as np
import pandas as pd

from recourse_bandit.onboarding import Choices
from recourse_bandit.onboarding.features import read_features


def customers(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(rows)],
            "age": rng.integers(20, 70, rows),
            "income": rng.integers(200, 900, rows) * 100,
            "debt_ratio": rng.uniform(0, 1, rows).round(2),
            "housing": rng.choice(["own", "rent", "None"], rows),
        }
    )
    merit = frame.income / 20_000 - 3 * frame.debt_ratio + (frame.housing == "own") - 1.3
    return frame.assign(repaid=np.where(merit + rng.normal(0, 0.6, rows) > 0, "yes", "no"))


def reading_of(name, values, **choices):
    """Return the settings inferred for one column, or None if it is ignored."""
    frame = pd.DataFrame({name: values})
    (reading,) = read_features(frame, Choices(label="y", favourable=1, **choices), None, {}, None)
    return reading.settings
