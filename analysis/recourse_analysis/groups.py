"""Sorts people into a few named groups by any column."""

import numpy as np
import pandas as pd

MOST_GROUPS = 12


def label_groups(cells: pd.Series) -> pd.Categorical:
    """Group a column: by value, by quartile for many numbers, or with rare values pooled."""
    cells = cells.reset_index(drop=True).infer_objects()
    counts = cells.value_counts()
    if cells.dtype.kind in "fiu" and len(counts) > MOST_GROUPS:
        cuts = np.unique(cells.quantile([0.25, 0.5, 0.75], interpolation="lower"))
        bands = pd.Series(cuts.searchsorted(cells)).where(cells.notna())
        ranges = cells.groupby(bands).agg(["min", "max"])
        names = {
            band: _name(low) if low == high else f"{_name(low)} to {_name(high)}"
            for band, low, high in ranges.itertuples()
        }
        cells = bands
    else:
        kept = counts.index[: MOST_GROUPS - (len(counts) > MOST_GROUPS)].tolist()
        kept.sort(key=lambda value: (isinstance(value, str), value))
        names = {value: _name(value) for value in kept}
    labels = cells.map(names).astype(object)
    labels = labels.mask(labels.isna(), "(other)").mask(cells.isna(), "(missing)")
    order = dict.fromkeys([*names.values(), "(other)", "(missing)"])
    return pd.Categorical(labels, list(order)).remove_unused_categories()


def _name(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
