"""What the first release stored opens whole. The samples must never be made again."""

import csv
import gzip
import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from recourse_bandit import Recommender
from recourse_service.storage.backends.redis import RedisStore
from recourse_service.storage.backends.sqlite import SqliteStore
from recourse_service.storage.migration import old_stores, stores
from tests.support.service import serving, status, tell
from tests.support.stores import plant_format_1

SAMPLES = Path(__file__).parents[1] / "samples" / "format-1"
ANSWERS = json.loads((SAMPLES / "answers.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES / "folder", tmp_path / "old")


@pytest.fixture
def old_store(request, folder, store_url):
    redis = store_url and request.getfixturevalue("redis_server").client
    plant_format_1(gzip.decompress((SAMPLES / "store.sql.gz").read_bytes()).decode(), folder, redis)
    return store_url


def holds(new, old):
    """Tell whether all that the old answer said is in the new one."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    return (
        len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old
    )


def check_whole(client):
    client.service.clock = lambda: 1_798_892_900  # just after the sample was made
    for old in ANSWERS["decisions"]:
        assert holds(client.get(f"/v1/recommendations/{old['id']}").json(), old), old["subject_id"]
    counts = {key: value for key, value in ANSWERS["status"].items() if type(value) is int}
    assert counts.pop("log_position") <= status(client)["log_position"]
    assert holds(status(client), counts)
    assert holds(client.get("/v1/verifications/june").json(), ANSWERS["verification"])
    assert holds(client.get("/v1/outcomes/summary").json()["months"], ANSWERS["summary"]["months"])
    assert [key["name"] for key in client.get("/v1/keys").json()] == ["reader"]
    assert len(client.get("/v1/recommendations").json()["items"]) == len(ANSWERS["decisions"])
    assert holds(client.get("/v1/evidence").json(), {"recommended": 9, "outcomes": 2})


for each in ANSWERS["decisions"]:
    each["subject_id"] = each["subject_id"] and each["subject_id"].strip()


def test_a_store_opens_whole_and_goes_on(recourse, folder, old_store, tmp_path):
    with serving(folder, old_store) as client:
        check_whole(client)
        (plan,) = client.get("/v1/subjects/open").json()["decisions"]
        after = plan["features"] | {each["feature"]: each["to"] for each in plan["changes"]}
        assert client.post("/v1/subjects/open/follow-ups", json={"features": after}).is_success
        assert (
            client.post("/v1/subjects/open/outcome", json={"good": True}).json()["outcome"]
            == "improved"
        )
        replaced = next(each for each in ANSWERS["decisions"] if each["superseded_by"])
        assert tell(client, replaced["id"]).json()["effect"] == "recorded"
        assert client.delete("/v1/subjects/spaced").json() == {"erased_decisions": 1}
    recourse("export", folder, tmp_path / "backup", "--store", old_store or "sqlite")

    assert "diet=varied" in (tmp_path / "backup").read_text()
    assert "diet=fried" not in (tmp_path / "backup").read_text()
    assert old_store or b"diet=fried" not in (folder / "store.sqlite3").read_bytes()


def test_an_old_store_can_be_extracted_and_reported_on(recourse, folder, tmp_path):
    plant_format_1(gzip.decompress((SAMPLES / "store.sql.gz").read_bytes()).decode(), folder, None)
    file, report = tmp_path / "log.csv", tmp_path / "report.html"
    assert recourse("extract", folder, file, "--personal")[0] == 0
    assert recourse("evidence", folder, "--report", report)[0] == 0

    with file.open() as lines:
        found = {
            row["id"]: (row["outcome"] or None, row["chance"]) for row in csv.DictReader(lines)
        }
    assert found == {each["id"]: (each["outcome"], "") for each in ANSWERS["decisions"]}
    assert "with logged chances" in report.read_text()


def test_a_backup_opens_whole(recourse, folder, store_url):
    assert (
        recourse("import", folder, SAMPLES / "backup.jsonl", "--store", store_url or "sqlite")[0]
        == 0
    )
    with serving(folder, store_url) as client:
        check_whole(client)


def test_a_migration_that_is_cut_off_at_each_step_is_finished_by_the_next(
    recourse, folder, old_store, monkeypatch
):
    monkeypatch.setattr(stores, "PAGE", 4)
    kind = RedisStore if old_store else SqliteStore
    commit, cuts = kind.commit, 0

    async def commit_and_die(self, writes):
        await commit(self, writes)
        raise OSError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(kind, "commit", commit_and_die)
        while recourse("keys", "list", folder, "--store", old_store or "sqlite")[0] and cuts < 99:
            cuts += 1
    assert 6 < cuts < 99
    with serving(folder, old_store) as client:
        check_whole(client)


def test_replicas_may_migrate_at_once(folder, old_store, monkeypatch):
    monkeypatch.setattr(stores, "PAGE", 2)

    def start(_):
        with serving(folder, old_store) as client:
            check_whole(client)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(start, range(2)))


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_the_old_release_can_write_nothing_once_the_migration_has_begun(
    recourse, folder, old_store, monkeypatch
):
    async def die(self):
        raise OSError("killed")

    monkeypatch.setattr(old_stores._OldSqlite, "drop", die)
    assert recourse("keys", "list", folder)[0] == 2
    sql = sqlite3.connect(folder / "store.sqlite3")
    with closing(sql), pytest.raises(sqlite3.IntegrityError, match="upgraded"):
        sql.execute("INSERT INTO log (entry) VALUES ('{}')")


def test_a_saved_learner_opens_whole(folder, tmp_path):
    recommender, old = Recommender.load(folder, state=SAMPLES / "learner.json"), ANSWERS["learner"]
    counted = "feature", "change", "to", "recommended", "outcomes", "improved", "not_followed"

    def counts(evidence):
        return {tuple(row[name] for name in counted) for row in evidence["changes"]}

    assert counts(recommender.learner.evidence()) == counts(old["evidence"])
    pending = next(id for id in old["ids"] if recommender.outcome(id) is None)
    recommender.report(pending, "improved")
    recommender.save(tmp_path / "new.json")
    assert Recommender.load(folder, state=tmp_path / "new.json").outcome(pending) == "improved"
    assert "diet=fried" not in (tmp_path / "new.json").read_text()


def replace_in_settings(folder, old, new):
    settings = folder / "recourse.toml"
    settings.write_text(settings.read_text().replace(old, new, 1))


@pytest.mark.parametrize("store_url", ["redis"], indirect=True)
def test_only_the_deployment_that_made_it_takes_over_old_data_in_redis(
    recourse, folder, old_store, directory, tmp_path
):
    newer = shutil.copytree(folder, tmp_path / "newer")
    replace_in_settings(newer, "format = 1", 'format = 1\nid = "newer"')
    replace_in_settings(directory, 'id = "one"', "")
    for other in (newer, shutil.copytree(directory, tmp_path / "unrelated")):
        assert recourse("keys", "list", other, "--json", "--store", old_store)[:2] == (0, "[]\n")
    replace_in_settings(directory, 'label = "good"', 'label = "well"')
    (directory / "population.json").write_text("{}")
    assert "other features" in recourse("keys", "list", directory, "--store", old_store)[2]

    before = {path: path.read_bytes() for path in folder.iterdir()}
    with serving(folder, old_store) as client:
        check_whole(client)
    (folder / "last-store.txt").unlink()  # the only thing that serving on Redis adds
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert recourse("keys", "list", directory, "--json", "--store", old_store)[:2] == (0, "[]\n")

    copy = shutil.copytree(folder, tmp_path / "copy")
    assert recourse("upgrade", copy)[0] == 0
    assert "\nid = " in (copy / "recourse.toml").read_text()
    with serving(copy, old_store) as client:
        check_whole(client)
