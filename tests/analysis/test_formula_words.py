import pytest

from recourse_analysis.review.formula_words import formulas_in_words
from recourse_bandit.schema.schema import schema_of
from recourse_bandit.schema.settings import Settings

FEATURES = {
    "sys": {"label": "systolic", "unit": "mmHg"},
    "dia": {"label": "diastolic", "unit": "mmHg"},
    "age": {"unit": "years", "change": "frozen"},
    "smoker": {"min": 0, "max": 1, "step": 1},
    "home": {"kind": "category", "categories": ["own", "rent"]},
}


def words(**keys):
    features = FEATURES | {"dia": FEATURES["dia"] | keys}
    schema = schema_of(Settings(data={"label": "good", "favourable": 1}, features=features))
    return formulas_in_words(schema.features[1], schema)


@pytest.mark.parametrize(
    ("formula", "sentences"),
    [
        (
            "not was(dia) - dia > 10 and not dia < 60 and (sys >= 130 or not age >= 80)",
            [
                "Not advised if diastolic would fall by more than 10 mmHg.",
                "Not advised if diastolic would be below 60 mmHg.",
                "If age is at least 80 years, it is advised only if systolic would be at least "
                "130 mmHg.",
            ],
        ),
        ("not smoker > 0", ["Not advised if smoker would be yes."]),
        ("was(home) != 'rent'", ['Advised only if home before the plan is other than "rent".']),
        (
            "age < 18 or (smoker and 60 <= age < 70)",
            [
                "Advised only if age is below 18 years or (smoker would be yes and "
                "(60 is at most age and age is below 70 years))."
            ],
        ),
    ],
)
def test_a_condition_is_said_in_words(formula, sentences):
    assert words(only_if=formula) == sentences


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("min(dia, sys - 30)", "the lower of its present value and systolic minus 30"),
        (
            "0 if smoker == 0 else dia",
            "0 mmHg if smoker would be no, and otherwise its present value",
        ),
        ("sys - (age - 1)", "systolic minus (age minus 1)"),
        ("sys / (age / 100) ** 2", "systolic divided by the square of (age divided by 100)"),
        ("dia * growth(sys)", "its present value times (the factor by which systolic changes)"),
        ("-sqrt(months())", "minus (the square root of the plan's length in months)"),
        ("2 * (age > 50)", "2 times (1 if age is above 50 years, and otherwise 0)"),
    ],
)
def test_a_formula_is_said_in_words_and_keeps_its_brackets(formula, value):
    assert words(follows=formula) == [f"When a plan moves other values, it becomes {value}."]
