import json
import logging
import random
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from recourse_service.runtime.background import apply_retention
from recourse_service.runtime.logs import ACCESS_LOG, JsonFormatter
from tests.support.generated import deploy, labelled
from tests.support.processes import wait_until
from tests.support.service import ask, configure, refused, serving, status, tell, travel

SUBJECT, INCOME, RETRY_KEY, NOTE = "ada/4711@example.org", 21_987.625, "retry-4711", "note-4711"
LATER_DEBT = 4711.125
TRACES = [str(each).encode() for each in (SUBJECT, INCOME, RETRY_KEY, NOTE, LATER_DEBT)]


def enrol(client):
    features = refused() | {"income": INCOME}
    answer = ask(client, 0, {"Idempotency-Key": RETRY_KEY}, features=features, subject_id=SUBJECT)
    client.run(client.service.documents.put_if_absent, "note", SUBJECT, NOTE, SUBJECT)
    client.post(f"/v1/subjects/{SUBJECT}/follow-ups", json={"features": {"debt": LATER_DEBT}})
    return answer["id"]


def sqlite_bytes(directory):
    # Read by another process, since closing a file here would drop this one's SQLite locks.
    return subprocess.check_output(["cat", *directory.glob("store.*")])


@pytest.fixture
def stored(request, directory, store_url):
    """Return a function that gives all the store's bytes."""
    if store_url is None:
        return lambda: sqlite_bytes(directory)
    redis = request.getfixturevalue("redis_server").client
    return lambda: repr(
        [
            redis.keys(),
            redis.hgetall("{recourse}:2:one:rows"),
            redis.zrange("{recourse}:2:one:marks", 0, -1),
            redis.xrange("{recourse}:2:one:log"),
        ]
    ).encode()


def test_erasure_leaves_no_trace_in_the_store_or_a_later_export(
    recourse, client, directory, store_url, stored, tmp_path
):
    id, bystander = enrol(client), ask(client, 1, subject_id="bystander")
    before = status(client)
    client.run(client.service.follower.save)
    assert [trace in stored() for trace in TRACES] == [True, True, False, True, True]

    assert client.delete(f"/v1/subjects/{SUBJECT}").json() == {"erased_decisions": 1}

    recourse("export", directory, tmp_path / "backup", "--store", store_url or "sqlite")
    everything = stored() + (tmp_path / "backup").read_bytes()
    assert not [trace for trace in TRACES if trace in everything]
    assert not [
        kind for kind in (b'"retry/', b'"document/') if kind in (tmp_path / "backup").read_bytes()
    ]
    assert client.get(f"/v1/recommendations/{bystander['id']}").json() == bystander
    erased = client.get(f"/v1/recommendations/{id}").json()
    assert (erased["erased"], erased["changes"], erased["subject_id"]) == (True, [], None)
    assert client.get("/v1/recommendations", params={"subject_id": SUBJECT}).json()["items"] == []
    assert status(client)["pending"] == before["pending"]
    assert tell(client, id).status_code == 200
    assert client.delete(f"/v1/subjects/{SUBJECT}").json() == {"erased_decisions": 0}


def test_no_kind_of_value_outlives_an_erasure(recourse, tmp_path):
    """Numbers, categories, the category that a plan leaves, and one that is stored as dummies."""
    rng = np.random.default_rng(0)
    tenure, colour = rng.choice(["left_hut", "manor"], 400), rng.choice(3, 400)
    frame = pd.DataFrame({"tenure": tenure, "pay": rng.integers(100, 900, 400)})
    frame[["was_green", "blue", "red"]] = np.eye(3, dtype=int)[colour]
    table = labelled(frame, (tenure == "manor") + (colour > 0) + frame.pay / 900)
    directory = deploy(table, tmp_path, mutable=list(frame)).directory
    person = {"tenure": "left_hut", "pay": 123.456, "was_green": 1, "blue": 0, "red": 0}
    with serving(directory) as client:
        answer = ask(client, features=person, subject_id="Z-9", fixed=["pay"], alternatives=2)
        after = person | {each["feature"]: each["to"] for each in answer["changes"]}
        client.post("/v1/subjects/Z-9/follow-ups", json={"features": after | {"pay": 654.321}})
        client.post("/v1/subjects/Z-9/outcome", json={"good": True})
        client.delete("/v1/subjects/Z-9")
        assert client.get(f"/v1/recommendations/{answer['id']}").json()["outcome"] == "improved"
    recourse("export", directory, tmp_path / "backup")

    assert {"tenure", "was_green"} <= {each["feature"] for each in answer["changes"]}
    lines = [json.loads(line) for line in (tmp_path / "backup").read_text().splitlines()[1:]]
    left = json.dumps([line for line in lines if not line.get("row", "").startswith("version/")])
    assert "tenure=manor" in left
    assert not [
        each for each in ("left_hut", "was_green", "123.45", "654.32", "Z-9") if each in left
    ]


def test_erasing_many_in_any_order_leaves_no_copy_in_sqlites_pages(sqlite_client, directory):
    subjects = [f"subject-{number:04}-" + "x" * (number % 150) for number in range(150)]
    items = [{"features": refused(n), "subject_id": each} for n, each in enumerate(subjects)]
    sqlite_client.post("/v1/recommendations/batch", json={"items": items})
    erased = random.Random(0).sample(subjects, 100)

    for subject in erased:
        sqlite_client.delete(f"/v1/subjects/{subject}")

    stored = sqlite_bytes(directory)
    assert {each for each in subjects if each[:13].encode() in stored}.isdisjoint(erased)
    assert sum(each[:13].encode() in stored for each in subjects) > 45


def test_erasure_is_not_confirmed_while_a_reader_pins_the_old_bytes(
    sqlite_client, directory, monkeypatch
):
    monkeypatch.setattr("recourse_service.storage.backends.sqlite.PATIENCE_SECONDS", 0.2)
    enrol(sqlite_client)
    with closing(sqlite3.connect(directory / "store.sqlite3", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM entries").fetchall()
        assert sqlite_client.delete(f"/v1/subjects/{SUBJECT}").status_code == 503

    assert sqlite_client.delete(f"/v1/subjects/{SUBJECT}").status_code == 200
    assert SUBJECT.encode() not in sqlite_bytes(directory)


def test_redis_files_keep_erased_values_only_until_they_are_rewritten(
    directory, redis_server, tmp_path
):
    def in_files():
        files = (tmp_path / "redis" / "appendonlydir").iterdir()
        return any(SUBJECT.encode() in file.read_bytes() for file in files)

    redis_server.client.config_set("rdbcompression", "no")
    with serving(directory, redis_server.url) as client:
        enrol(client)
        client.delete(f"/v1/subjects/{SUBJECT}")
    assert in_files()

    redis_server.client.bgrewriteaof()
    wait_until(lambda: not redis_server.client.info("persistence")["aof_rewrite_in_progress"])
    wait_until(lambda: len(list((tmp_path / "redis" / "appendonlydir").iterdir())) == 3)
    assert not in_files()


def test_retention_erases_old_values_on_schedule_and_keeps_the_counts(directory, store_url, stored):
    with serving(configure(directory, service={"retention": "30d"}), store_url) as client:
        old = enrol(client)
        travel(client, 29)
        young = ask(client, 1, subject_id="young")
        client.run(apply_retention, client.service)
        assert SUBJECT.encode() in stored()

        travel(client, 2)
        wait_until(lambda: client.get("/v1/activity?key=retention").json()["items"])

        assert not [trace for trace in TRACES if trace in stored()]
        assert client.get(f"/v1/recommendations/{old}").json()["erased"]
        assert client.get(f"/v1/recommendations/{young['id']}").json() == young
        assert status(client)["pending"] == 2


def test_the_erase_command_works_beside_the_service(recourse, sqlite_client, directory):
    enrol(sqlite_client)
    assert recourse("erase", directory, SUBJECT)[:2] == (0, "Decisions erased: 1.\n")
    assert SUBJECT.encode() not in sqlite_bytes(directory)


def test_the_erase_command_says_when_it_found_no_one(recourse, sqlite_client, directory):
    enrol(sqlite_client)
    code, out, _ = recourse("erase", directory, SUBJECT[:-1])
    assert (code, "No one was found" in out) == (0, True)
    assert SUBJECT.encode() in sqlite_bytes(directory)


def test_logs_and_metrics_hold_no_personal_values(sqlite_client, caplog):
    caplog.set_level(logging.INFO, ACCESS_LOG)
    caplog.handler.setFormatter(JsonFormatter())
    id = enrol(sqlite_client)
    sqlite_client.get(f"/v1/recommendations/{id}")
    sqlite_client.get("/v1/recommendations", params={"subject_id": SUBJECT})
    sqlite_client.get(f"/nowhere/{SUBJECT}")
    sqlite_client.delete(f"/v1/subjects/{SUBJECT}")
    try:
        raise ValueError(f"cannot score {INCOME}")
    except ValueError:
        logging.getLogger("uvicorn.error").exception("Exception in ASGI application")

    metrics = sqlite_client.get("/metrics").text
    assert '"route":"/v1/subjects/{subject_id:path}"' in caplog.text
    assert '"error":"ValueError"' in caplog.text
    assert 'recourse_decisions{state="pending"} 1.0' in metrics
    assert 'route="/v1/recommendations/{id}",status="200"' in metrics
    assert not [each for each in (*TRACES, id.encode()) if each.decode() in caplog.text + metrics]
