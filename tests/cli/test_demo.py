import json

import pytest


@pytest.fixture
def run_demo(recourse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: recourse("demo", *arguments)


def test_the_demo_learns_which_changes_help_and_reopens(run_demo, recourse):
    code, out, _ = run_demo("--world", "clinic")
    assert code == 0
    assert "generated" in out
    assert "recourse serve recourse-demo" in out

    known = json.loads(recourse("evidence", "recourse-demo", "--json")[1])
    helpful = {kind["feature"] for kind in known["changes"] if kind["verdict"] == "helps"}
    assert "weekly_exercise" in helpful
    assert not helpful & {"portal_logins", "vitamin_d", "reported_fatigue"}
    assert known["uplift"]["low"] > 0
    assert not known["drift"]["detected"]

    assert run_demo("--world", "clinic")[0] == 0
    again = json.loads(recourse("evidence", "recourse-demo", "--json")[1])
    assert again["recommended"] == known["recommended"]


@pytest.mark.parametrize("name", ["recourse-demo/notes.txt", "recourse-demo-customers.csv"])
def test_the_demo_overwrites_nothing(run_demo, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    code, _, error = run_demo()
    assert (code, "--dir" in error, (tmp_path / name).read_text()) == (2, True, "mine")
