"""`recourse recommend` and `recourse outcomes`, beside a running service."""

import csv
import json
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

import pandas as pd
import pytest

from recourse_analysis import reporting
from tests.support.service import approved, ask, refused, status


@pytest.fixture
def people(tmp_path):
    rows = [refused(0), approved(), refused(1) | {"income": "plenty"}, refused(2)]
    frame = pd.DataFrame(rows).assign(branch_id=1, applicant_id=["007", "8", "9", "=1+1"])
    frame.to_csv(path := tmp_path / "people.csv", index=False)
    return path


def test_good_rows_go_through_in_order_and_bad_ones_are_listed(
    recourse, client, directory, store_url, people
):
    arguments = "recommend", directory, people, "--json", "--store", store_url or "sqlite"
    code, output, error = recourse(*arguments)
    answers = json.loads(output)

    assert [(each["line"], each["status"], each.get("subject_id")) for each in answers] == [
        (2, "recommended", "007"),
        (3, "already_favourable", "8"),
        (4, "rejected", None),
        (5, "recommended", "=1+1"),
    ]
    assert (code, "line 4: income must be a number" in error) == (2, True)
    stored = client.get(f"/v1/recommendations/{answers[0]['id']}").json()
    assert stored | {"line": 2} == answers[0]

    assert (
        json.loads(recourse(*arguments)[1])[0] | {"held_plan": None, "progress": None} == answers[0]
    )
    assert status(client)["recommended"] == 2


def test_a_dry_run_records_nothing_and_a_formula_stays_text(
    recourse, sqlite_client, directory, people, tmp_path
):
    table = tmp_path / "advice.csv"
    recourse("recommend", directory, people, "--dry-run", "--csv", table, "--fixed", "income,debt")
    rows = list(csv.DictReader(table.read_text().splitlines()))

    assert [row["subject_id"] for row in rows] == ["007", "8", "", "'=1+1"]
    assert "income" not in rows[0]["summary"]
    assert status(sqlite_client)["log_position"] == 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (("--fixed", "incme"), "Did you mean 'income'"),
        (("--subject-column", "aplicant_id"), "Did you mean 'applicant_id'"),
        (("--max-changes", 0), "max_changes"),
    ],
)
def test_a_bad_option_stops_before_any_output(
    recourse, directory, people, tmp_path, options, named
):
    (earlier := tmp_path / "advice.csv").write_text("kept")
    code, output, error = recourse(
        "recommend", directory, people, "--json", "--csv", earlier, *options
    )

    assert (code, output, named in error) == (2, "", True)
    assert earlier.read_text() == "kept"


def test_a_mistyped_category_is_pointed_out(recourse, directory, people):
    pd.DataFrame([refused() | {"housing": "rnet"}]).to_csv(people, index=False)
    code, output, error = recourse("recommend", directory, people, "--json")

    (warning,) = json.loads(output)[0]["warnings"]
    assert "Did you mean 'rent'" in warning
    assert (code, f"line 2: {warning}" in error) == (0, True)


def test_a_file_with_no_rows_gives_an_empty_list(recourse, directory, people):
    people.write_text(people.read_text().splitlines()[0])
    assert recourse("recommend", directory, people, "--json")[:2] == (0, "[]\n")


def test_running_an_outcomes_file_twice_changes_nothing(
    recourse, client, directory, store_url, tmp_path
):
    items = [{"features": refused(number)} for number in range(5)]
    answers = client.post("/v1/recommendations/batch", json={"items": items}).json()["items"]
    a, b, c, d, e = (answer["id"] for answer in answers)
    today = answers[0]["created_at"][:10]
    (file := tmp_path / "outcomes.csv").write_text(
        f"ID,Result,observed_at\n{a},improved,{today}\n{b},Not improved,\n{c},,\n"
        f"{d},improvd,\n{e},improved,1999-01-01\nunknown,improved,\n{a},not_improved,\n"
    )
    arguments = "outcomes", directory, file, "--store", store_url or "sqlite"

    code, output, _ = recourse(*arguments, "--json")
    done, before = json.loads(output), status(client)
    assert (code, done["recorded"], done["blank"]) == (2, 2, 1)
    causes = {5: "is not a result", 6: "before the advice", 7: "unknown", 8: "already has"}
    assert [row["line"] for row in done["rejected"]] == list(causes)
    assert all(causes[row["line"]] in row["cause"] for row in done["rejected"])
    assert before.items() >= {"improved": 1, "not_improved": 1, "pending": 3}.items()

    assert "0 recorded, 2 already known" in recourse(*arguments)[1]
    assert status(client)["log_position"] == before["log_position"]

    file.write_text(f"id,result\n{a},not_improved\n")
    assert recourse(*arguments, "--correct")[0] == 0
    assert status(client)["not_improved"] == 2


def test_an_outcomes_file_needs_its_columns(recourse, directory, people):
    code, _, error = recourse("outcomes", directory, people)
    assert (code, "needs the columns id and result" in error) == (2, True)


def test_corrections_in_the_consoles_words_land_in_the_files_order(
    recourse, client, directory, store_url, tmp_path
):
    ids = [ask(client, subject_id=str(number))["id"] for number in range(20)]
    words = "Improved", "Not given", "Did not improve", "Did not act"
    rows = [f"{id},{word}" for id in ids for word in words]
    (path := tmp_path / "outcomes.csv").write_text("\n".join(["id,result", *rows]))

    code, *_ = recourse("outcomes", directory, path, "--correct", "--store", store_url or "sqlite")
    assert (code, status(client)["not_followed"]) == (0, 20)


@pytest.mark.parametrize("command", ["erase", "export"])
def test_a_forgotten_store_option_does_not_pass_for_success(recourse, directory, tmp_path, command):
    code, _, error = recourse(command, directory, tmp_path / "target")
    assert (code, "give the same --store" in error) == (2, True)


def test_a_rerun_records_no_answer_twice(recourse, client, directory, store_url, people):
    arguments = "recommend", directory, people, "--json", "--store", store_url or "sqlite"
    first, before = json.loads(recourse(*arguments)[1]), status(client)

    assert [each["id"] for each in json.loads(recourse(*arguments)[1])] == [e["id"] for e in first]
    assert status(client)["log_position"] == before["log_position"]
    pd.DataFrame([approved(1) | {"applicant_id": 8}]).to_csv(people, index=False)
    recourse(*arguments)
    assert status(client)["already_favourable"] == 2


@pytest.mark.parametrize(
    ("command", "rows", "options"),
    [
        ("outcomes", "id,result\n{id},improved\n{id},not_improved", ["--correct"]),
        ("outcomes", "id,result,observed_at\n{id},improved,{soon}", ["--correct"]),
        ("outcomes", "subject_id,good,date\nA,1,{soon}\nA,0,{soon}", ["--correct"]),
        ("outcomes", "subject_id,good\nA,1\nA,0", []),
        ("follow-ups", "subject_id,debt\nA,100\nA,9000", ["--correct"]),
        ("follow-ups", "subject_id,debt,income\nA,100,\nA,,50000", []),
    ],
)
def test_a_rerun_of_news_changes_nothing(
    recourse, sqlite_client, directory, tmp_path, command, rows, options
):
    soon = (datetime.now(UTC) + timedelta(hours=3)).isoformat()
    rows = rows.format(id=ask(sqlite_client, subject_id="A")["id"], soon=soon)
    (file := tmp_path / "news.csv").write_text(rows)
    assert recourse(command, directory, file, *options)[0] == 0
    before = status(sqlite_client)["log_position"], sqlite_client.get("/v1/subjects/A").json()

    assert "0 recorded" in (said := recourse(command, directory, file, *options)[1])
    assert "0 corrected" in said
    assert (
        status(sqlite_client)["log_position"],
        sqlite_client.get("/v1/subjects/A").json(),
    ) == before


@pytest.fixture
def crowd(tmp_path):
    pd.DataFrame(map(refused, range(300))).to_csv(path := tmp_path / "crowd.csv", index=False)
    return path


@pytest.mark.parametrize("target", ["crowd.csv/advice.csv", ".", "/dev/full"])
def test_nothing_is_recorded_for_a_table_that_cannot_be_written(
    recourse, sqlite_client, directory, crowd, target
):
    assert recourse("recommend", directory, crowd, "--csv", crowd.parent / target)[0] == 2
    assert status(sqlite_client)["log_position"] == 0


@pytest.mark.parametrize("fault", [signal.SIGINT, signal.SIGTERM, None], ids=str)
def test_a_run_that_is_cut_short_leaves_pending_only_the_advice_in_its_table(
    recourse, client, directory, store_url, crowd, monkeypatch, fault
):
    write, calls, table = reporting.write_rows, count(), crowd.with_name("advice.csv")

    def write_until_the_fault(*arguments):
        if next(calls) == 60:
            if fault is None:
                raise OSError("the disk is full")
            signal.raise_signal(fault)
        write(*arguments)

    monkeypatch.setattr(reporting, "write_rows", write_until_the_fault)
    code, _, error = recourse(
        "recommend", directory, crowd, "--csv", table, "--store", store_url or "sqlite"
    )
    given = {row["id"] for row in csv.DictReader(table.read_text().splitlines())}
    pending = client.get("/v1/recommendations?state=pending&limit=1000").json()["items"]

    assert code and 50 < len(given) < 300
    assert fault is None or f"Stopped after {len(given)} rows" in error
    assert {each["id"] for each in pending} == given
    assert fault is None or status(client)["recommended"] == len(given)


@pytest.mark.parametrize("command", ["recommend", "audit", "unhonoured"])
@pytest.mark.parametrize("exists", [False, True])
def test_tables_of_peoples_values_are_private(recourse, directory, people, command, exists):
    table = people.with_name("out.csv")
    if exists:
        table.touch(0o644)
    recourse(command, directory, *[people] * (command != "unhonoured"), "--csv", table)
    assert (table.stat().st_size > 0, table.stat().st_mode & 0o777) == (True, 0o600)


def test_accents_are_printed_and_read_under_an_ascii_locale(recourse, directory, people):
    pd.DataFrame([refused() | {"subject_id": "Renée"}]).to_csv(people, index=False)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(*arguments):
        command = [sys.executable, "-m", "recourse_cli", *arguments]
        return subprocess.run(command, env=ascii_only, capture_output=True, check=True).stdout

    assert json.loads(run("recommend", directory, people, "--json"))[0]["subject_id"] == "Renée"
    assert run("erase", directory, "Renée") == b"Decisions erased: 1.\n"


def test_a_bad_row_does_not_overrule_an_earlier_good_one(
    recourse, sqlite_client, directory, tmp_path
):
    id = ask(sqlite_client)["id"]
    rows = "improved,", "not_followed,", "not_improved,1999-01-01", "improvd,", ","
    (file := tmp_path / "outcomes.csv").write_text(
        "id,result,observed_at\n" + "".join(f"{id},{row}\n" for row in rows)
    )
    done = json.loads(recourse("outcomes", directory, file, "--correct", "--json")[1])

    assert [done[name] for name in ("recorded", "repeated", "rejected_rows", "blank")] == [
        1,
        1,
        2,
        1,
    ]
    assert status(sqlite_client)["not_followed"] == 1
