"""The draw of applications to verify is uniform, recorded once, and its failures are learned."""

from collections import Counter
from hashlib import sha256

import pytest
from scipy.stats import chisquare

from recourse_analysis.incentives.checks import draw_checks
from tests.support.service import ask, refused, serving, status, tell, write_deployment

APPLICATIONS = [f"loan-{number}" for number in range(40)]


@pytest.fixture
def client(tmp_path):
    with serving(write_deployment(tmp_path)) as client:
        yield client


def draw(client, name="june", applications=APPLICATIONS, budget=5, **fields):
    body = {"name": name, "applications": applications, "budget": budget, **fields}
    return client.post("/v1/verifications", json=body)


def report(client, application, passed):
    body = {"application": application, "passed": passed}
    return client.post("/v1/verifications/june/results", json=body)


def test_every_application_is_as_likely_to_be_drawn_even_if_listed_twice():
    listed = APPLICATIONS + APPLICATIONS[:5]
    drawn = Counter(name for seed in range(2000) for name in draw_checks(listed, 4, str(seed)))
    assert drawn.total() == 8000
    assert chisquare([drawn[name] for name in APPLICATIONS]).pvalue > 0.01


def test_a_draw_can_be_repeated_from_its_record_but_not_redone(client):
    first = draw(client).json()
    by_hash = sorted(
        APPLICATIONS, key=lambda n: sha256(f"{first['seed']}:{n}".encode()).hexdigest()
    )
    assert (first["selected"], first["check_chance"]) == (by_hash[:5], 0.125)
    assert draw(client, applications=APPLICATIONS[::-1]).json() == first
    for change in {"budget": 6}, {"applications": APPLICATIONS[1:]}, {"seed": "lucky"}:
        assert draw(client, **change).status_code == 409
    assert client.get("/v1/verifications/june").json() == first | {"passed": [], "failed": []}

    second = draw(client, "july", budget=100).json()
    assert second["seed"] != first["seed"] and sorted(second["selected"]) == sorted(APPLICATIONS)
    assert [each["name"] for each in client.get("/v1/verifications").json()] == ["july", "june"]
    assert client.get("/v1/verifications/august").status_code == 404
    assert draw(client, "august", budget=0.1).json()["field"] == "budget"


def test_a_failed_check_overrules_an_improvement_for_good(client):
    caught, honest = ask(client, 0)["id"], ask(client, 1)["id"]
    for id in caught, honest:
        tell(client, id, "improved")
    draw(client, applications=[caught, honest, "loan-1"])
    assert report(client, caught, False).json()["failed_advice"] == caught
    assert report(client, caught, False).status_code == 200
    assert report(client, honest, True).json()["failed_advice"] is None
    assert report(client, "loan-1", False).json()["failed_advice"] is None

    assert tell(client, caught, "improved").status_code == 409
    assert report(client, caught, True).status_code == 409
    assert report(client, "loan-2", False).json()["field"] == "application"
    assert (status(client)["improved"], status(client)["failed_check"]) == (1, 1)
    recorded = client.get("/v1/verifications/june").json()
    assert (recorded["passed"], set(recorded["failed"])) == ([honest], {caught, "loan-1"})


def test_a_failed_check_of_an_approval_falls_on_the_advice_that_was_faked(client):
    advice = ask(client, subject_id="s-1")
    claimed = refused() | {change["feature"]: change["to"] for change in advice["changes"]}
    approval = ask(client, features=claimed, subject_id="s-1")
    later = ask(client, 1, subject_id="s-1")
    assert approval["status"] == "already_favourable"
    draw(client, applications=[approval["id"]])
    assert report(client, approval["id"], False).json()["failed_advice"] == advice["id"]
    outcomes = [
        client.get(f"/v1/recommendations/{a['id']}").json()["outcome"] for a in (advice, later)
    ]
    assert outcomes == ["failed_check", None]


def test_an_overseer_reads_draws_but_makes_none(client):
    key = client.post("/v1/keys", json={"name": "overseer", "roles": ["read"]}).json()["key"]
    draw(client)
    client.headers["Authorization"] = f"Bearer {key}"
    assert client.get("/v1/verifications/june").status_code == 200
    assert draw(client, "july").status_code == report(client, "loan-1", False).status_code == 403
