import csv
import json

import pandas as pd
import pytest

from recourse_bandit.models import save_estimator
from tests.support.advising import fit_model, loan_table
from tests.support.service import write_deployment


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return write_deployment(tmp_path_factory.mktemp("audited"))


@pytest.fixture
def people(tmp_path):
    frame, good = loan_table(40, seed=1)
    frame.assign(good=good.astype(int), region=["=north", "<south>"] * 20).to_csv(
        tmp_path / "people.csv", index=False
    )
    return tmp_path / "people.csv"


def test_json_csv_and_report_tell_the_same_story(recourse, directory, people, tmp_path):
    save_estimator(fit_model("tree", *loan_table()), tmp_path / "tree.skops")
    outputs = ["--json", "--csv", tmp_path / "a.csv", "--report", tmp_path / "a.html"]
    options = ["--by", "region", "--flipsets", 2, "--compare", tmp_path / "tree.skops"]

    code, out, _ = recourse("audit", directory, people, *options, *outputs)

    result = json.loads(out)
    assert code == 0
    assert result["refused"] == result["with_recourse"] == len(result["people"]) > 5
    assert all(len(person["flipset"]) == 2 for person in result["people"])
    with (tmp_path / "a.csv").open() as file:
        rows = [(int(row["row"]), float(row["cost"])) for row in csv.DictReader(file)]
    assert rows == [(person["row"], person["cost"]) for person in result["people"]]
    report = (tmp_path / "a.html").read_text()
    assert "&lt;south&gt;" in report
    assert "tree.skops" in report


def test_a_release_check_fails_below_its_share(recourse, directory, people):
    pd.read_csv(people).assign(debt=90_000, income=1000).to_csv(people, index=False)

    assert recourse("audit", directory, people, "--min-share", 1)[0] == 0
    code, out, err = recourse("audit", directory, people, "--min-share", 0.5, "--max-changes", 1)

    assert code == 1
    assert "below the required 50%" in err
    assert "at most 1 feature" in out


def test_a_bad_row_is_named_and_keeps_its_place(recourse, directory, people):
    whole = json.loads(recourse("audit", directory, people, "--json")[1])["people"]
    frame = pd.read_csv(people).astype({"income": object})
    frame.loc[whole[0]["row"], "income"] = "much"
    frame.to_csv(people, index=False)

    code, out, err = recourse("audit", directory, people, "--json")

    assert code == 2
    assert f"line {whole[0]['row'] + 2}: income" in err
    assert json.loads(out)["people"] == whole[1:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "regoin"], "Did you mean 'region'"),
        (["--cost", "max"], "max-shift"),
        (["--flipsets", 99], "from 0 to 20"),
        (["--max-changes", 0], "max_changes is 0"),
        (["--min-share", 90], "from 0 to 1"),
        (["--min-group-share", 0.9], "--by"),
        (["--flipsets", 1, "--max-invalidation", 7], "max_invalidation is 7"),
    ],
)
def test_bad_options_exit_2_and_print_no_result(recourse, directory, people, options, message):
    code, out, err = recourse("audit", directory, people, "--json", *options)
    assert (code, out) == (2, "")
    assert message in err


def test_notices_are_written_for_the_refused_alone(recourse, directory, people, tmp_path):
    refused = json.loads(recourse("audit", directory, people, "--json")[1])["people"]
    rows = [person["row"] for person in refused]

    code, out, _ = recourse("notice", directory, people, "--out", tmp_path / "out", "--json")

    notices = json.loads(out)
    assert (code, [notice["row"] for notice in notices]) == (0, rows)
    assert (tmp_path / "out" / f"notice-{rows[0]}.txt").read_text() == notices[0]["text"]
    assert len(list((tmp_path / "out").glob("*.html"))) == len(rows)
    assert recourse("notice", directory, people, "--row", rows[0])[1] == notices[0]["text"] + "\n"
    assert recourse("notice", directory, people, "--row", min({*range(40)} - {*rows}))[0] == 2
