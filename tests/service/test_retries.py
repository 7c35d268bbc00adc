from concurrent.futures import ThreadPoolExecutor

from recourse_service.storage import keyspace
from recourse_service.storage.backends.base import Write
from tests.support.service import ask, refused, serving, status, tell

RETRY = {"Idempotency-Key": "order-17"}


def test_racing_retries_on_two_replicas_get_one_recommendation(client, directory, store_url):
    with serving(directory, store_url) as other, ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda each: ask(each, headers=RETRY), [client, other] * 8))

    assert all(answer == answers[0] for answer in answers)
    assert status(client)["recommended"] == 1


def test_a_retry_is_not_answered_from_a_server_that_a_failover_has_just_replaced(client):
    lost, store = ask(client, headers=RETRY)["id"], client.service.ledger.store
    get = store.get

    async def get_and_fail_over(keys):
        rows = await get(keys)
        retries.extend(key for key in keys if key.startswith(keyspace.retry("")))
        if keyspace.decision(lost) in keys:
            store.get = get
            await store.commit([Write(delete=[keyspace.decision(lost), *retries])])
        return rows

    store.get, retries = get_and_fail_over, []
    answer = ask(client, headers=RETRY)

    assert answer["id"] != lost
    assert client.get(f"/v1/recommendations/{answer['id']}").status_code == 200


def test_the_same_key_with_another_body_is_refused(sqlite_client):
    ask(sqlite_client, headers=RETRY)
    for body in ({"features": refused(1)}, {"features": refused(), "max_changes": 1}):
        response = sqlite_client.post("/v1/recommendations", json=body, headers=RETRY)
        assert (response.status_code, response.json()["field"]) == (409, "Idempotency-Key")
    assert status(sqlite_client)["log_position"] == 1


def test_two_callers_do_not_share_idempotency_keys(sqlite_client):
    key = sqlite_client.post("/v1/keys", json={"name": "branch", "roles": ["ask"]}).json()["key"]
    other = ask(sqlite_client, headers=RETRY | {"Authorization": f"Bearer {key}"})

    assert ask(sqlite_client, headers=RETRY)["id"] != other["id"]


def test_asking_again_for_a_subject_with_open_advice_is_no_new_trial(client, directory, store_url):
    with serving(directory, store_url) as other, ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda each: ask(each, subject_id="A")["id"], [client, other] * 4))
    reordered = {name: str(value) for name, value in reversed(refused().items())}

    assert ids == {ask(client, features=reordered, subject_id="A")["id"]}
    assert status(client)["recommended"] == 1


def test_another_subject_or_settled_advice_makes_a_new_trial(sqlite_client):
    first = ask(sqlite_client, subject_id="A")
    ask(sqlite_client, subject_id="B")
    tell(sqlite_client, first["id"])
    ask(sqlite_client, subject_id="A")

    assert status(sqlite_client).items() >= {"recommended": 3, "pending": 2}.items()


def test_a_key_that_found_open_advice_keeps_that_answer_after_it_settles(sqlite_client):
    id = ask(sqlite_client, subject_id="A")["id"]
    assert ask(sqlite_client, subject_id="A", headers=RETRY)["id"] == id
    tell(sqlite_client, id)

    assert ask(sqlite_client, subject_id="A", headers=RETRY)["id"] == id


def test_other_limits_replace_open_advice_whose_outcome_can_still_be_reported(client):
    first = ask(client, subject_id="A")
    feature = first["changes"][0]["feature"]
    second = ask(client, subject_id="A", fixed=[feature])

    assert feature not in [change["feature"] for change in second["changes"]]
    assert client.get(f"/v1/recommendations/{first['id']}").json()["superseded_by"] == second["id"]
    assert status(client).items() >= {"pending": 1, "replaced": 1, "not_shown": 0}.items()

    assert tell(client, first["id"]).json()["effect"] == "recorded"
    assert tell(client, first["id"], "not_improved").status_code == 409
    assert status(client).items() >= {"improved": 1, "replaced": 0}.items()


def test_where_new_limits_find_nothing_the_old_plan_stands(sqlite_client):
    first = ask(sqlite_client, subject_id="A")
    second = ask(sqlite_client, subject_id="A", fixed=list(refused()))

    assert (second["status"], second["held_plan"]) == ("no_action", first["id"])
    assert sqlite_client.get(f"/v1/recommendations/{first['id']}").json()["state"] == "pending"
