"""A deployment's data is not mixed with another's, nor lost to a copy of its folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from recourse_bandit import Deployment, create_deployment
from recourse_bandit.deployment.settings_file import edit_settings
from recourse_bandit.errors import InvalidInputError
from recourse_service.runtime import reload
from tests.support.advising import loan_table
from tests.support.clinic import write_clinic
from tests.support.service import ask, configure, refused, serving, status


def build(folder, **choices):
    frame, good = loan_table()
    choices = {"label": "good", "favourable": 1, "mutable": ["income", "debt"]} | choices
    return create_deployment(frame.assign(good=good.astype(int)), folder, **choices)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """A folder, a rebuilt copy of it, and another made from the same table."""
    first, rebuilt, twin = (tmp_path_factory.mktemp("builds") / name for name in "abc")
    for folder in (first, twin):
        build(folder, prototypes=5, seed=3)
    build(shutil.copytree(first, rebuilt), rebuild=True, train="logistic", ignore=["has_phone"])
    return first, rebuilt, twin


@pytest.fixture(autouse=True)
def no_wait_for_quiet(monkeypatch):
    monkeypatch.setattr("recourse_service.storage.backends.sqlite_file.QUIET_SECONDS", 0.1)


def test_two_deployments_share_a_redis_and_a_rebuilt_copy_keeps_its_data(
    builds, redis_server, tmp_path
):
    first, rebuilt, twin = (shutil.copytree(each, tmp_path / each.name) for each in builds)
    with serving(first, redis_server.url) as one, serving(twin, redis_server.url) as other:
        id = ask(one, subject_id="A")["id"]
        assert other.get(f"/v1/recommendations/{id}").status_code == 404
        assert ask(other, 1, subject_id="A")["replaces"] is None
        assert other.delete("/v1/subjects/A").json() == {"erased_decisions": 1}
    with serving(rebuilt, redis_server.url) as client:
        assert client.get(f"/v1/recommendations/{id}").json()["subject_id"] == "A"


def test_a_rebuild_keeps_the_count_of_prototypes_and_the_seed(builds):
    rebuilt = Deployment.load(builds[1])
    assert (len(rebuilt.population.prototypes), rebuilt.settings.data.seed) == (5, 3)


def test_a_folder_without_an_id_keeps_the_one_it_had_through_a_rebuild(directory):
    settings, version = directory / "recourse.toml", Deployment.load(directory).version
    settings.write_text(settings.read_text().replace('id = "one"', ""))
    before = Deployment.load(directory)
    after = build(directory, rebuild=True, seed=1)

    assert before.version == version
    assert before.population.id != after.population.id
    assert before.settings.id == after.settings.id == Deployment.load(directory).settings.id


def test_a_store_is_refused_to_another_product_with_the_same_label(recourse, directory, tmp_path):
    recourse("keys", "create", directory, "desk", "--roles", "ask")
    clinic = configure(write_clinic(tmp_path / "clinic"), data={"label": "good"})
    shutil.copy(directory / "store.sqlite3", clinic)
    assert "another deployment" in recourse("keys", "list", clinic)[2]


def test_a_service_on_redis_does_not_take_over_another_deployments_files(
    builds, redis_server, tmp_path
):
    with serving(live := shutil.copytree(builds[0], tmp_path / "live"), redis_server.url) as client:
        shutil.copytree(builds[2], live, dirs_exist_ok=True)
        assert "another deployment's" in client.post("/v1/model/reload").json()["detail"]


@pytest.mark.parametrize(
    "order",
    [
        ("population.json", "model.skops", "recourse.toml"),
        ("recourse.toml", "population.json", "model.skops"),
        ("model.skops", "population.json", "recourse.toml"),
    ],
)
def test_files_that_come_one_by_one_are_served_only_together(builds, tmp_path, monkeypatch, order):
    live = shutil.copytree(builds[0], tmp_path / "live")
    build(later := shutil.copytree(live, tmp_path / "next"), rebuild=True, train="logistic", seed=4)
    monkeypatch.setattr(reload, "QUIET_LOOKS", 5)
    with serving(live) as client:
        watcher, served = reload.Reloader(client.service), [client.service.deployment.version]
        client.app_state["reloader"]._stamps = list  # only the test's own watcher looks
        client.app_state["reloader"]._loaded = []
        for name in order:
            shutil.copy(later / name, live)
            # Nothing tells a model that comes first from one that comes alone, but for the pause.
            for _ in range(4 if name == order[0] == "model.skops" else 20):
                client.run(watcher.watch)
            served.append(client.service.deployment.version)

    assert served == [served[0]] * 3 + [Deployment.load(later).version]


@pytest.mark.parametrize("swap", ["rename", "remove", "without the store", "the store alone"])
def test_swapping_in_a_copy_under_live_workers_loses_nothing(directory, tmp_path, swap):
    later = tmp_path / "next"
    with serving(directory) as one, serving(directory) as other:
        ask(one, subject_id="erased-meanwhile")
        shutil.copytree(
            directory,
            later,
            ignore=shutil.ignore_patterns("store.*" * (swap == "without the store")),
        )
        ids = [ask(one, number)["id"] for number in range(5)]
        other.delete("/v1/subjects/erased-meanwhile")
        if swap == "the store alone":
            (later / "store.sqlite3").replace(directory / "store.sqlite3")
        else:
            shutil.rmtree(directory) if swap == "remove" else directory.rename(tmp_path / "old")
            later.rename(directory)
        with ThreadPoolExecutor(4) as pool:
            ids += [each["id"] for each in pool.map(ask, [one, other] * 10, range(20))]

    with serving(directory) as client:
        assert all(client.get(f"/v1/recommendations/{id}").is_success for id in ids)
        assert status(client)["recommended"] == 26
        assert client.get("/v1/subjects/erased-meanwhile").status_code == 404
    assert not any(b"erased-meanwhile" in path.read_bytes() for path in directory.iterdir())


def test_a_swap_just_before_a_stop_loses_neither_folders_writes(directory, tmp_path):
    with serving(directory) as client:
        later = shutil.copytree(directory, tmp_path / "next")
        id = ask(client)["id"]
        with serving(later) as trial:
            ask(trial, subject_id="only-in-the-copy")
        shutil.rmtree(directory)
        later.rename(directory)

    with serving(directory) as client:
        assert [each["id"] for each in client.get("/v1/recommendations").json()["items"]] == [id]
    assert b"only-in-the-copy" in next(directory.glob("displaced-*")).read_bytes()


def test_writes_are_refused_while_the_folder_is_away(sqlite_client, directory, monkeypatch):
    monkeypatch.setattr("recourse_service.storage.backends.sqlite.PATIENCE_SECONDS", 0.1)
    away = directory.rename(directory.with_name("away"))
    response = sqlite_client.post("/v1/recommendations", json={"features": refused()})
    away.rename(directory)

    assert response.status_code == 503
    ask(sqlite_client)


def test_after_a_move_to_redis_nothing_passes_for_success_on_the_old_file(
    recourse, directory, redis_server, tmp_path
):
    with serving(directory) as client:
        ask(client, subject_id="A")
        client.post("/v1/keys", json={"name": "desk", "roles": ["ask"]})
    recourse("export", directory, file := tmp_path / "backup")
    recourse("import", directory, file, "--store", redis_server.url)
    pressing = [("erase", directory, "A"), ("keys", "revoke", directory, "desk")]

    def is_refused(*command):
        code, _, error = recourse(*command)
        return code == 2 and redis_server.url in error

    others = ("export", directory, file), ("evidence", directory), ("serve", directory, "--port", 0)
    assert all(is_refused(*command) for command in [*pressing, *others])
    for store in (redis_server.url, "sqlite"):
        assert [recourse(*command, "--store", store)[0] for command in pressing] == [0, 0]
    (directory / "last-store.txt").unlink()
    assert recourse(*pressing[0])[0] == 0


def test_a_deployment_that_began_on_redis_starts_no_second_store(
    recourse, directory, redis_server, tmp_path
):
    pd.DataFrame([refused() | {"subject_id": "A"}]).to_csv(people := tmp_path / "p", index=False)
    assert recourse("recommend", directory, people, "--store", redis_server.url)[0] == 0

    for command in ("recommend", directory, people), ("erase", directory, "A"):
        code, _, error = recourse(*command)
        assert code == 2 and redis_server.url in error
    assert not (directory / "store.sqlite3").exists()


@pytest.mark.parametrize(
    ("slip", "code"),
    [
        ({"service": {"retension": "1y"}}, 0),
        ({"learning": {"window": "soon"}}, 0),
        ({"advise": {"max_changes": 2}}, 0),
        ({"features": {"debt": {"mni": 0}}}, 0),
        ({"service": {"stor": "redis://127.0.0.1:1"}}, 2),
        ({"servce": {"store": "redis://127.0.0.1:1"}}, 2),
        ({"service": {"redis": {"namspace": "mine"}}}, 2),
    ],
)
def test_a_slip_in_the_settings_blocks_an_erasure_only_if_it_may_hide_the_store(
    recourse, directory, store_url, slip, code
):
    with serving(directory, store_url) as client:
        id = ask(client, subject_id="A")["id"]
        configure(directory, **slip)

        assert recourse("erase", directory, "A", "--store", store_url or "sqlite")[0] == code
        assert client.get(f"/v1/recommendations/{id}").json()["erased"] == (code == 0)


@pytest.mark.parametrize("has_model", [True, False])
@pytest.mark.parametrize(
    ("section", "values"),
    [
        ("features.savings", {"follows": "debt /"}),
        ("features.savings", {"only_if": "incme > 0"}),
        ("advice", {"rules": ["debt <= nothing"]}),
        ("model", {"file": "absent.skops"}),
    ],
)
def test_an_edit_that_would_leave_the_folder_unloadable_is_refused(
    directory, section, values, has_model
):
    if not has_model:
        edit_settings(directory, "model", file="")
    before = (directory / "recourse.toml").read_text()
    with pytest.raises(InvalidInputError):
        edit_settings(directory, section, **values)
    assert (directory / "recourse.toml").read_text() == before
