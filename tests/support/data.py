"""The public tables that some tests read. They are not part of the project."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("RECOURSE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))

# name -> label, favourable value
TABLES = {
    "german_credit.csv": ("default", "1"),
    "heart.csv": ("AHD", "No"),
    "heloc.csv": ("RiskPerformance", "Good"),
    "pima_diabetes.csv": ("Outcome", "0"),
    "taiwan_credit.csv": ("default payment next month", "0"),
    "paper/credit.csv": ("DefaultNextMonth", "1"),
    "paper/diabetes.csv": ("Outcome", "1"),
    "paper/compas.csv": ("RecidivateWithinTwoYears", "1"),
}


def public_table(name):
    path = DATA / name
    if not path.is_file():
        pytest.skip(f"the public table {name} is absent; set RECOURSE_TEST_DATA to its folder")
    return path
