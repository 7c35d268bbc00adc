"""Outcomes and flags as people type them, and as their spreadsheets write them."""

import pytest

from recourse_bandit import InvalidInputError
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.labels import outcome_reader
from recourse_bandit.schema.settings import DataSettings, FeatureSettings


def reader(good, bad):
    return outcome_reader(DataSettings(label="result", favourable=good, unfavourable=[bad]))


@pytest.mark.parametrize(
    ("yes", "no"), [("TRUE", "FALSE"), ("WAHR", "FALSCH"), ("ja", "Nein"), ("Yes", "No"), (1, 0)]
)
def test_any_yes_or_no_answers_a_label_that_is_one(yes, no):
    for read in outcome_reader(None), reader("yes", "no"), reader(True, False):
        assert (read(yes), read(no)) == (True, False)
    for defaulted in reader(0, 1), reader("No", "Yes"):
        assert (defaulted(yes), defaulted(no)) == (False, True)


@pytest.mark.parametrize(
    ("good", "bad", "typed"),
    [("Good", "Bad", "TRUE"), (1, 2, "ja"), (1, 2, "FALSCH"), ("yes", "no", "jein")],
)
def test_a_word_that_the_label_does_not_settle_is_refused(good, bad, typed):
    with pytest.raises(InvalidInputError, match=typed):
        reader(good, bad)(typed)


def test_a_flag_takes_a_spreadsheets_truth_values_and_an_amount_does_not():
    flag = Feature("smokes", FeatureSettings(min=0, max=1, step=1))
    assert [flag.encode(word) for word in ("WAHR", "FALSCH", "VRAI", "FAŁSZ")] == [1, 0, 1, 0]
    with pytest.raises(InvalidInputError, match="must be a number"):
        Feature("income", FeatureSettings()).encode("WAHR")
