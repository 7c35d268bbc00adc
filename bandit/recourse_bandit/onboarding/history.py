"""The owner's table of past customers: who had a good outcome, and who is held out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.deployment.verifier import PAIRS
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.schema.people import read_outcomes, rejected_lines
from recourse_bandit.schema.schema import People, Schema
from recourse_bandit.schema.settings import DataSettings
from recourse_bandit.support.arrays import Bools, Floats
from recourse_bandit.tables import Source, Table, find_column, read_table

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class History:
    """The usable rows. All fields but `rejected` have one entry for each, in the same order."""

    frame: pd.DataFrame  # every column of the table, indexed by line
    people: People
    good: Bools
    held_out: Bools  # not used to train the model, if `init` trained it
    rejected: dict[int, str]  # line -> cause


def read_history(deployment: Deployment, table: Source | None = None) -> History:
    """Read the table that a deployment came from, or another with its label, and split it."""
    data, schema = deployment.settings.data, deployment.schema
    if table is None:
        if not data.table or not Path(data.table).is_file():
            raise InvalidInputError(
                f"The table that this deployment came from ({data.table or 'not a file'}) is not "
                "there. Name the table, or correct `table` under [data] in recourse.toml."
            )
        table = data.table
    read = read_table(table, [*schema.names, data.label], units=schema.units)
    find_column(data.label, list(read.frame.columns), "[data] label")
    return split_history(read, schema, data)


def verifier_training_set(deployment: Deployment, history: History) -> tuple[Floats, Bools, Floats]:
    """Return the rows, outcomes and scores that `Verifier.fit` takes. Held-out rows stay out."""
    usable = np.setdiff1d(np.flatnonzero(~history.held_out), list(history.people.unseen))
    chosen = np.random.default_rng(0).permutation(usable)[: 2 * PAIRS].astype(np.int64)
    rows, model = history.people.values[chosen], deployment.scored
    return rows, history.good[chosen], model.chances(model.margins(rows))


def split_history(table: Table, schema: Schema, data: DataSettings) -> History:
    frame = table.frame[table.frame[data.label].notna()]
    good = read_outcomes(frame[data.label], data.favourable) == 1
    # Split before rows are set aside, so that editing a rule moves no one across.
    held_out = np.zeros(len(frame), dtype=np.bool_)
    rng = np.random.default_rng(data.seed)
    for members in (np.flatnonzero(good), np.flatnonzero(~good)):
        held_out[rng.permutation(members)[: round(HELD_OUT_SHARE * len(members))]] = True
    people = schema.read_frame(frame)
    kept = people.rows
    unseen = {int(np.searchsorted(kept, row)): found for row, found in people.unseen.items()}
    return History(
        frame.iloc[kept],
        People(people.values, np.arange(len(kept)), unseen),
        good[kept],
        held_out[kept],
        rejected_lines(Table(frame, table.rejected), people),
    )
