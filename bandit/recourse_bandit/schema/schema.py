"""Reads people by feature name into rows of codes, and back into the model's own table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from recourse_bandit.errors import InvalidInputError, quote, suggest
from recourse_bandit.schema.features import Feature, Value, decode_amounts, is_blank, loose_key
from recourse_bandit.schema.settings import FeatureSettings, Settings
from recourse_bandit.support.arrays import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

ID_NAME = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[dD]")

Unseen = Mapping[int, Value]  # column -> a category that its feature does not list


class Person(NamedTuple):
    values: Floats  # (features,)
    unseen: Unseen = {}


@dataclass(frozen=True)
class People:
    """The readable rows of a table."""

    values: Floats  # (people, features)
    rows: Ints  # each person's position in the table
    unseen: dict[int, dict[int, Value]] = field(default_factory=dict)  # by position in the table
    rejected: dict[int, str] = field(default_factory=dict)  # position in the table -> cause

    def __len__(self) -> int:
        return len(self.rows)

    def person(self, index: int) -> Person:
        return Person(self.values[index], self.unseen.get(int(self.rows[index]), {}))


class Schema:
    """The features that the model reads, in its order, and any that only keep advice safe."""

    def __init__(
        self, features: Mapping[str, FeatureSettings], ignored: Iterable[str] = ()
    ) -> None:
        self.features = [Feature(name, settings) for name, settings in features.items()]
        self.names = list(features)
        self.units = {name: settings.unit for name, settings in features.items()}
        self.columns = {name: column for column, name in enumerate(self.names)}
        self.ignored = set(ignored)
        self._optional = {name: None for name, each in features.items() if not each.read_by_model}
        self.model_names = [name for name in self.names if name not in self._optional]
        self.frozen = [j for j, each in enumerate(features.values()) if each.change == "frozen"]
        self._categorical = [j for j, feature in enumerate(self.features) if feature.is_category]
        widest = max(len(settings.special) for settings in features.values())
        self.special_codes = np.full((len(features), widest), np.nan)  # padded, for compiled code
        for j, settings in enumerate(features.values()):
            self.special_codes[j, : len(settings.special)] = settings.special

    def __len__(self) -> int:
        return len(self.features)

    def column(self, name: str) -> int:
        if name not in self.columns:
            raise InvalidInputError(
                f"{quote(name)} is not a feature. {suggest(str(name), self.names)}", str(name)
            )
        return self.columns[name]

    def read(self, features: Mapping[str, Any]) -> Person:
        """Check one person. Identifiers, ignored columns and the label may ride along."""
        if not hasattr(features, "keys"):
            raise InvalidInputError(
                f"features is {quote(features)}. Give values by name.", "features"
            )
        if (names := list(features.keys())) != self.names:
            self._check_names(names)
            self._require(names)
            features = self._optional | dict(features)
        codes = [feature.encode(features[feature.name]) for feature in self.features]
        unseen = {
            j: self._unseen_value(j, features[self.names[j]])
            for j in self._categorical
            if codes[j] == self.features[j].unseen_code
        }
        return Person(np.array(codes, dtype=np.float64), unseen)

    def read_some(self, features: Mapping[str, Any]) -> dict[str, Value]:
        """Check some of a person's values, and return those that are known as `describe` would."""
        if not hasattr(features, "keys"):
            raise InvalidInputError(
                f"features is {quote(features)}. Give values by name.", "features"
            )
        self._check_names(list(features.keys()))
        found = {}
        for j, feature in enumerate(self.features):
            if feature.name in features and not is_blank(given := features[feature.name]):
                code = feature.encode(given)
                is_unseen = feature.is_category and code == feature.unseen_code
                found[feature.name] = (
                    self._unseen_value(j, given) if is_unseen else feature.decode(code)
                )
        if not found:
            raise InvalidInputError("features holds no value of any feature.", "features")
        return found

    def read_frame(self, frame: "pd.DataFrame") -> People:
        """Check a table of people. Extra columns are passed over; bad rows are set aside."""
        self._require(frame.columns)
        frame = frame.assign(**{name: np.nan for name in self._optional if name not in frame})
        values = np.empty((len(frame), len(self)))
        unseen: dict[int, dict[int, Value]] = {}
        rejected: dict[int, str] = {}
        for j, feature in enumerate(self.features):
            cells = frame[feature.name]
            if feature.takes_any_amount and cells.dtype.kind in "fiu":
                values[:, j] = cells.to_numpy(dtype=np.float64, na_value=np.nan)
                doubtful = np.flatnonzero(
                    ~((values[:, j] >= feature.least) & (values[:, j] <= feature.most))
                )
            else:
                doubtful = np.arange(len(frame))
            places, distinct = cells.iloc[doubtful].factorize(use_na_sentinel=False)
            raw = distinct.tolist()
            codes = np.full(len(raw), np.nan)
            causes = {}
            for place, value in enumerate(raw):
                try:
                    codes[place] = feature.encode(value)
                except InvalidInputError as error:
                    causes[place] = str(error)
            values[doubtful, j] = codes[places]
            for at in np.flatnonzero(np.isin(places, list(causes))):
                rejected.setdefault(int(doubtful[at]), causes[places[at]])
            if feature.is_category:
                for row in np.flatnonzero(values[:, j] == feature.unseen_code).tolist():
                    unseen.setdefault(row, {})[j] = self._unseen_value(j, raw[places[row]])
        rows = np.delete(np.arange(len(frame)), list(rejected))
        unseen = {row: found for row, found in unseen.items() if row not in rejected}
        return People(values[rows], rows, unseen, dict(sorted(rejected.items())))

    def amounts(self, people: Sequence[Mapping[str, Value]]) -> Floats:
        """Return stored values as rows of codes, with NaN for whatever is not a known amount."""
        rows = np.empty((len(people), len(self)))
        for j, feature in enumerate(self.features):
            cells = [person.get(feature.name) for person in people]
            if feature.takes_any_amount and {*map(type, cells)} <= {float, int, NoneType}:
                codes = np.array(cells, np.float64)  # the usual case, all at once
                rows[:, j] = np.where(feature.is_amount(codes), codes, np.nan)
                continue
            by_cell = {cell: feature.amount(cell) for cell in set(cells)}
            rows[:, j] = [*map(by_cell.__getitem__, cells)]
        return rows

    def describe(self, person: Person) -> dict[str, Value]:
        """Return a person in the user's own units and category names."""
        values = decode_amounts(codes := person.values.tolist())
        for j in self._categorical:
            values[j] = self.features[j].decode(codes[j])
        for j, value in person.unseen.items():
            values[j] = value
        return dict(zip(self.names, values, strict=True))

    def frame(self, rows: Floats, unseen: Unseen | None = None) -> "pd.DataFrame":
        """Return rows of codes as the table that a model is trained on."""
        import pandas as pd

        columns: dict[str, Any] = {}
        for j, feature in enumerate(self.features):
            if feature.name in self._optional:
                continue
            if feature.is_category:
                known = np.array([*feature.categories, (unseen or {}).get(j), np.nan], dtype=object)
                cells = known[np.nan_to_num(rows[:, j], nan=-1).astype(np.int64)]
                is_text = isinstance(feature.categories[0], str)
                series = pd.Series(cells, dtype=object)
                columns[feature.name] = series if is_text else series.infer_objects()
            else:
                columns[feature.name] = rows[:, j]
        return pd.DataFrame(columns)

    def _unseen_value(self, column: int, value: Any) -> Value:
        if isinstance(self.features[column].categories[0], str):
            return str(value).strip()
        number = float(loose_key(value))  # type: ignore[arg-type]
        return int(number) if number.is_integer() else number

    def _check_names(self, given: list[str]) -> None:
        for name in given:
            is_known = name in self.columns or name in self.ignored
            if not is_known and not ID_NAME.fullmatch(str(name)):
                self.column(name)

    def _require(self, given: Iterable[str]) -> None:
        present = {*given, *self._optional}
        if absent := [name for name in self.names if name not in present]:
            spare = [str(name) for name in present - self.columns.keys() - self.ignored]
            alike = get_close_matches(absent[0], spare, n=1, cutoff=0.8)
            hint = f" Is {quote(alike[0])} meant for {absent[0]}?" if alike else ""
            raise InvalidInputError(f"Missing features: {', '.join(absent)}.{hint}", absent[0])


def schema_of(settings: Settings) -> Schema:
    return Schema(settings.paced_features, [*settings.data.ignored, settings.data.label])
