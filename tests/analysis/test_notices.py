import numpy as np
import pandas as pd
import pytest

from recourse_analysis.audit import Auditor
from recourse_analysis.notices import Notice, NoticeWriter, copy_template
from recourse_bandit.errors import InvalidInputError
from tests.support.auditing import deploy, linear_model, worked_example

APPLICANT = {"income": 30, "debt": 15, "cards": 2, "defaulted": 0}


@pytest.fixture(scope="module")
def writer():
    return NoticeWriter(Auditor(worked_example()))


def test_reasons_are_ranked_by_lost_score_and_say_which_way(writer):
    notice = writer.write({"income": 20, "debt": 20, "cards": 0, "defaulted": 0})

    assert [reason["sentence"] for reason in notice.facts["reasons"]] == [
        "Debt too high (20).",
        "Income too low (20).",
    ]


def test_a_frozen_feature_is_a_reason_although_no_advice_can_help(writer):
    notice = writer.write(APPLICANT | {"defaulted": 1})

    assert notice.facts["reasons"][0]["feature"] == "defaulted"
    assert notice.facts["ways"] == []
    assert "We found no" in notice.text()


def test_the_text_holds_the_reasons_the_ways_and_what_must_stay(writer):
    text = writer.write(APPLICANT, reference="A & B").text()

    for expected in (
        "Decision id: A & B",
        "  1. Debt too high (15).",
        "  - Lower debt from 15 to 0.",
        "  - Raise income from 30 to 60.",
        "This assumes that you pay on time",
        "cards: 2",
    ):
        assert expected in text
    assert "<" not in text and "font" not in text


def test_the_approved_get_no_notice(writer):
    assert writer.write(APPLICANT | {"debt": 0}) is None


def test_the_default_invalidation_target_gives_way_but_a_given_one_binds():
    frame = pd.DataFrame({"x": np.arange(101.0)})
    deployment = deploy(frame, linear_model({"x": 1}, -99.5), {"x": {"step": 1, "precision": 5}})
    writer = NoticeWriter(Auditor(deployment))

    assert len(writer.write({"x": 10}).facts["ways"]) == 1
    assert writer.write({"x": 10}, max_invalidation=0.1).facts["ways"] == []


def test_the_owners_template_words_both_forms_and_is_never_replaced(writer, tmp_path):
    path = copy_template(tmp_path)
    path.write_text(path.read_text().replace("Notice of decision", "Our answer"))
    copy_template(tmp_path)

    notice = Notice(writer.write(APPLICANT).facts, tmp_path)

    assert "<h1>Our answer</h1>" in notice.html()
    assert notice.text().startswith("Our answer\n==========\n")


def test_the_sender_is_warned_when_their_template_is_passed_over(tmp_path):
    (tmp_path / "notice.html").write_text("<p>Our statutory statement.</p>")
    deployment = worked_example()
    deployment.directory = tmp_path
    writer, person = NoticeWriter(Auditor(deployment)), deployment.schema.read(APPLICANT)

    whole, partial = (writer.for_advice(person, [], is_partial=each) for each in (False, True))

    assert (whole.text(), whole.warnings) == ("Our statutory statement.\n", [])
    assert "statutory" not in partial.text()
    assert "no place for is_partial" in partial.warnings[0]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("\n{% for %}", "line 2"),
        ("{{ resons }}", "resons"),
        ("{{ date.__class__ }}", "unsafe"),
    ],
)
def test_a_faulty_template_is_refused_with_its_cause(writer, tmp_path, template, cause):
    (tmp_path / "notice.html").write_text(template)
    with pytest.raises(InvalidInputError, match=cause):
        Notice(writer.write(APPLICANT).facts, tmp_path).html()


def test_a_flag_is_given_as_a_reason_in_the_owners_words():
    flag = {"min": 0, "max": 1, "step": 1, "names": ["owns", "rents"]}
    frame = pd.DataFrame({"home": [0, 1] * 10})
    deployment = deploy(frame, linear_model({"home": -2}, 1), {"home": flag})

    notice = NoticeWriter(Auditor(deployment)).write({"home": 1})

    assert [reason["sentence"] for reason in notice.facts["reasons"]] == ["Home: rents."]


def test_a_notice_is_written_although_the_model_cannot_score_a_permitted_gap():
    frame = pd.DataFrame({"x": np.arange(101.0)})
    deployment = deploy(frame, linear_model({"x": 1}, -50), {"x": {"may_be_missing": True}})

    notice = NoticeWriter(Auditor(deployment)).write({"x": 10})

    assert [reason["sentence"] for reason in notice.facts["reasons"]] == ["X too low (10)."]
