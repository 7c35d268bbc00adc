"""Model files, in the skops format. Loading one runs no code that the file brings."""

import zipfile
from pathlib import Path
from typing import Any

from recourse_bandit.errors import InvalidInputError

LARGEST_MODEL_BYTES = 4 * 2**30  # unpacked

# Beyond what skops itself trusts: scikit-learn's estimators, NumPy's arrays and plain values.
TRUSTED_TYPES = [
    "collections.OrderedDict",
    "collections.defaultdict",
    "numpy.dtype",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
]
_CONVERT = (
    "Where you trust the file, load it in Python and save it with "
    'skops.io.dump(model, "model.skops").'
)


def load_estimator(path: Path | str) -> Any:
    path = Path(path)
    if not path.is_file():
        raise InvalidInputError(f"The model file {path} does not exist.")
    if not zipfile.is_zipfile(path):
        raise InvalidInputError(
            f"{path} is not a skops file. Pickle and joblib files are refused, because loading "
            f"one can run any code. {_CONVERT}"
        )
    import skops.io

    return skops.io.load(path, trusted=TRUSTED_TYPES)


def save_estimator(estimator: Any, path: Path | str) -> None:
    import skops.io

    skops.io.dump(estimator, path, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
