"""The workload that we share with NICE and DiCE. Run as a module, it times one of them.

It needs only pandas and scikit-learn, since it also runs in the peers' environments.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

LABEL = "DefaultNextMonth"
IMMUTABLE = ["Married", "Single", "Age_lt_40"]
PEOPLE = 30

Explainer = Callable[[int], list[float] | None]  # a person's place -> their new values


def prepare(table: Path, kind: str, people: int = PEOPLE) -> tuple[pd.DataFrame, Any, pd.DataFrame]:
    """Return the training rows, the model and the first refused test rows."""
    train, test = train_test_split(pd.read_csv(table).astype(float), test_size=0.2, random_state=0)
    model = (
        make_pipeline(StandardScaler(), LogisticRegression())
        if kind == "logistic"
        else RandomForestClassifier(100, random_state=0)
    )
    # Fitted on arrays, which spares NICE the cost of building frames.
    model.fit(train.drop(columns=LABEL).to_numpy(), train[LABEL].astype(int))
    test = test.drop(columns=LABEL)
    return train, model, test[model.predict(test.to_numpy()) == 0].head(people)


def timed(explain: Explainer, people: int) -> dict[str, list[Any]]:
    seconds, targets = [], []
    for place in range(people):
        start = time.process_time()
        target = explain(place)
        seconds.append(time.process_time() - start)
        targets.append(target)
    return {"seconds": seconds, "targets": targets}


def nice(train: pd.DataFrame, model: Any, people: pd.DataFrame) -> Explainer:
    from nice import NICE

    rows, asked = train.drop(columns=LABEL).to_numpy(), people.to_numpy()
    flags = [people.columns.get_loc(name) for name in IMMUTABLE]
    tool = NICE(model.predict_proba, rows, flags, y_train=train[LABEL].to_numpy().astype(int))
    return lambda place: tool.explain(asked[place : place + 1])[0].tolist()


def dice(train: pd.DataFrame, model: Any, people: pd.DataFrame) -> Explainer:
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    names = list(people.columns)
    data = dice_ml.Data(dataframe=train, continuous_features=names, outcome_name=LABEL)
    tool = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method="random")
    mutable = [name for name in names if name not in IMMUTABLE]

    def explain(place: int) -> list[float] | None:
        try:
            found = tool.generate_counterfactuals(
                people.iloc[[place]], 1, desired_class=1, features_to_vary=mutable, random_seed=0
            )
        except UserConfigValidationException:  # its way of saying that it found nothing
            return None
        return found.cf_examples_list[0].final_cfs_df[names].iloc[0].astype(float).tolist()

    return explain


if __name__ == "__main__":
    peer, table, kind, output = sys.argv[1:]
    train, model, people = prepare(Path(table), kind)
    result = timed({"nice": nice, "dice": dice}[peer](train, model, people), len(people))
    Path(output).write_text(json.dumps(result))
