"""Trains a model for an owner who brings none. It never reverses a direction that is known."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_bandit.population.outliers import inliers
from recourse_bandit.population.prototypes import SMALLEST_GROUP
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.schema import Schema
from recourse_bandit.support.arrays import Bools, Floats
from recourse_bandit.support.rounding import to_digits

MODEL_KINDS = ("logistic", "forest", "boosting")
MOST_TRAINING_ROWS = 200_000
_BALANCED = 0.4  # from this share of the rarer outcome on, the model's own decision will do
_LEAST_EFFECT = 0.05  # log odds for a healthy step of one standard deviation, or of one category
_STIFFNESS = 50  # for each row, of the penalty on a smaller effect


def check_model_kind(kind: str) -> None:
    if kind not in MODEL_KINDS:
        raise InvalidInputError(
            f"{quote(kind)} is not a model to train. {suggest(kind, MODEL_KINDS)}", "train"
        )


def suitable_cutoff(good: Bools) -> float | None:
    """Refuse those whose chance is below the table's, which weighs both kinds of error alike."""
    share = float(good.mean())
    rarer = min(share, 1 - share)
    rounded = to_digits(rarer, 2)
    return None if rarer >= _BALANCED else round(rounded if share < 0.5 else 1 - rounded, 10)


def train(
    kind: str,
    schema: Schema,
    rows: Floats,
    good: Bools,
    classes: tuple[Any, Any],
    better: Mapping[str, str],
    seed: int,
) -> Any:
    """Return a Pipeline that takes the table's own columns, and predicts a good or a bad class.

    `better` says of some features whether "lower" or "higher" must never lower the score.
    """
    from sklearn.pipeline import Pipeline

    chosen = np.sort(np.random.default_rng(seed).permutation(len(rows))[:MOST_TRAINING_ROWS])
    rows, labels = rows[chosen], np.array(classes)[np.where(good[chosen], 0, 1)]
    clipped = _clip_outliers(schema, rows) if kind == "logistic" else set()
    prepare = _preparation(schema, kind, clipped, better)
    numbers = prepare.fit_transform(schema.frame(rows))
    steps = _healthy_steps(schema, rows, better, prepare)
    steps *= 1 if classes[0] == max(classes) else -1  # scikit-learn scores the last class
    if kind == "logistic":
        classifier = _fit_logistic(numbers, labels, steps)
    else:
        # A move between categories makes the one left no better and the one reached no worse.
        # That leaves free a band in the middle of a scale, which is both.
        one_way = (steps > 0).any(axis=0).astype(int) - (steps < 0).any(axis=0)
        classifier = _trees(kind, len(rows), seed, one_way.tolist() if one_way.any() else None)
        classifier.fit(numbers, labels)
    return Pipeline([("prepare", prepare), ("classify", classifier)])


def _clip_outliers(schema: Schema, rows: Floats) -> set[str]:
    """Pull far outliers in to the last usual value. Return the features that had any."""
    clipped = set()
    for j, feature in enumerate(schema.features):
        if feature.takes_any_amount and (is_amount := feature.is_amount(rows[:, j])).any():
            amounts = rows[is_amount, j]
            usual = inliers(amounts, feature.settings.plausible)
            if len(usual) < len(amounts):
                rows[is_amount, j] = amounts.clip(usual.min(), usual.max())
                clipped.add(feature.name)
    return clipped


def _preparation(schema: Schema, kind: str, clipped: set[str], better: Mapping[str, str]) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.preprocessing import OneHotEncoder

    read = [feature for feature in schema.features if feature.settings.read_by_model]
    numbers: dict[tuple[tuple[float, ...], bool], list[str]] = {}
    for feature in read:
        if not feature.is_category:
            # Trees can split special codes off by themselves, unless they must keep a direction.
            special = (
                feature.settings.special if kind == "logistic" or feature.name in better else ()
            )
            numbers.setdefault((tuple(special), feature.name in clipped), []).append(feature.name)
    parts = [
        (f"numbers{place or ''}", _prepare_numbers(*how, scale=kind == "logistic"), names)
        for place, (how, names) in enumerate(numbers.items())
    ]
    categories = {each.name: sorted(each.categories) for each in read if each.is_category}
    # Naming the categories keeps the rare ones, which may be people's names, out of the file.
    one_hot = OneHotEncoder(
        categories=list(categories.values()), handle_unknown="ignore", sparse_output=False
    )
    return ColumnTransformer(parts + [("categories", one_hot, list(categories))] * bool(categories))


def _prepare_numbers(special: tuple[float, ...], clip: bool, scale: bool) -> Any:
    """Fill gaps with the median, and mark them. Special codes count as gaps."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    imputer = partial(SimpleImputer, keep_empty_features=True)
    *others, gap = np.nan, *special
    # An imputer with a constant refuses integer columns; this step only makes them floats.
    steps = [StandardScaler(with_mean=False, with_std=False)] * bool(special)
    steps += [imputer(missing_values=code, strategy="constant", fill_value=gap) for code in others]
    steps.append(imputer(missing_values=gap, strategy="median", add_indicator=True))
    return make_pipeline(*steps, *[MinMaxScaler(clip=True)] * clip, *[StandardScaler()] * scale)


def _healthy_steps(schema: Schema, rows: Floats, better: Mapping[str, str], prepare: Any) -> Floats:
    """Return what each known improvement adds to the classifier's inputs, a row for each."""
    starts, ends = list[Floats](), list[Floats]()
    for name, way in better.items():
        j = schema.column(name)
        feature = schema.features[j]
        for pair in _steps_of(feature, rows[feature.is_amount(rows[:, j]), j], way):
            for found, code in zip((starts, ends), pair, strict=True):
                found.append(np.where(np.arange(len(schema)) == j, code, rows[0]))
    base = prepare.transform(schema.frame(np.array([rows[0], *starts, *ends])))[1:]
    return np.array(base[len(starts) :] - base[: len(starts)])


def _steps_of(feature: Feature, amounts: Floats, way: str) -> list[tuple[float, float]]:
    if feature.is_category:
        moves = (feature.settings.moves or {}).items()
        return [
            (feature.encode(start), feature.encode(end)) for start, ends in moves for end in ends
        ]
    if not len(amounts) or not np.ptp(amounts):
        return []
    low = amounts.min()
    high = 1 if feature.is_flag else low + 1.0001 * amounts.std()  # so as to land on no code
    return [(low, high) if way == "higher" else (high, low)]


def _fit_logistic(numbers: Floats, labels: Any, steps: Floats) -> Any:
    """Fit as usual. If a healthy step then gains too little, fit again with that penalised."""
    from scipy.optimize import minimize
    from scipy.special import expit
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=1000).fit(numbers, labels)
    if np.all(steps @ model.coef_[0] >= _LEAST_EFFECT):
        return model
    signs, stiffness = np.where(labels == model.classes_[1], 1, -1), _STIFFNESS * len(labels)

    def loss(both: Floats) -> tuple[float, Floats]:
        weights, margins = both[:-1], signs * (numbers @ both[:-1] + both[-1])
        short, pulls = np.maximum(_LEAST_EFFECT - steps @ weights, 0), -signs * expit(-margins)
        value = (
            np.logaddexp(0, -margins).sum() + (weights @ weights + stiffness * short @ short) / 2
        )
        slope = np.append(pulls @ numbers + weights - stiffness * short @ steps, pulls.sum())
        return value / len(labels), slope / len(labels)

    start = np.append(model.coef_, model.intercept_)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-12}).x
    model.coef_, model.intercept_ = best[None, :-1], best[-1:]
    return model


def _trees(kind: str, rows: int, seed: int, one_way: list[int] | None) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    # No leaf describes one person, and the trees stay small however long the table is.
    if kind == "forest":
        drawn = min(rows, 50_000)
        return RandomForestClassifier(
            min_samples_leaf=max(SMALLEST_GROUP, drawn // 1000),
            max_samples=drawn,
            monotonic_cst=one_way,
            random_state=seed,
        )
    return HistGradientBoostingClassifier(
        max_depth=4,
        min_samples_leaf=int(np.clip(rows // 20, SMALLEST_GROUP, 20)),
        monotonic_cst=one_way,
        early_stopping=False,
        random_state=seed,
    )
