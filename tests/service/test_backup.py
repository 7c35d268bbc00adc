import shutil
import signal
import sqlite3
import stat
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

from recourse_service.storage import backup
from tests.support.service import approved, ask, serving, status, tell, whole_log

SAMPLES = Path(__file__).with_name("samples")
RETRY = {"Idempotency-Key": "k"}


def fill(client):
    """Make one of everything that is stored, and return a key with the role `read`."""
    key = client.post("/v1/keys", json={"name": "reader", "roles": ["read"]}).json()["key"]
    ask(client, 0, RETRY, subject_id="open")
    settled = ask(client, 1, subject_id="settled", alternatives=1)["id"]
    tell(client, settled, "not_improved", alternative=1)
    tell(client, settled, correct=True)
    client.post("/v1/subjects/open/follow-ups", json={"features": {"debt": 123}})
    client.post("/v1/subjects/settled/outcome", json={"good": True})
    ask(client, 2, subject_id="erased")
    client.delete("/v1/subjects/erased")
    ask(client, features=approved())
    client.run(client.service.documents.put_if_absent, "note", "k", {"n": 1}, "open")
    client.run(client.service.documents.put_if_absent, "note", "shared", [2])
    return key


def contents(client):
    marks = client.run(client.service.ledger.store.scan, "", "~", 10_000)
    people = [client.get(f"/v1/subjects/{each}").json() for each in ("open", "settled")]
    return client.get("/v1/recommendations").json(), marks, people


def test_a_backup_moves_everything_from_sqlite_to_redis_and_back(
    recourse, sqlite_client, directory, template, redis_server, tmp_path
):
    key, file = fill(sqlite_client), tmp_path / "backup.jsonl"
    expected, log = contents(sqlite_client), whole_log(sqlite_client)
    status(sqlite_client)
    restored = shutil.copytree(template, tmp_path / "restored")

    assert recourse("export", directory, file)[0] == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert recourse("import", restored, file, "--store", redis_server.url)[0] == 0
    assert recourse("export", restored, file, "--store", redis_server.url)[0] == 0
    assert recourse("import", restored, file, "--store", "sqlite")[0] == 0

    for store in (redis_server.url, "sqlite"):
        with serving(restored, store) as client:
            assert contents(client) == expected
            assert whole_log(client)[: len(log)] == log
            assert client.service.active.snapshot() == sqlite_client.service.active.snapshot()
            assert client.get("/v1/status", headers={"Authorization": f"Bearer {key}"}).is_success
            assert ask(client, 0, RETRY, subject_id="open") == expected[0]["items"][-1]
            assert client.run(client.service.documents.get, "note", "shared") == [2]
            assert client.delete("/v1/subjects/open").json() == {"erased_decisions": 1}
            assert client.run(client.service.documents.get, "note", "k") is None


def test_nothing_is_overwritten_and_a_damaged_backup_is_refused(
    recourse, sqlite_client, directory, redis_server, tmp_path
):
    fill(sqlite_client)
    recourse("export", directory, file := tmp_path / "backup.jsonl")
    whole, settings = file.read_bytes(), directory / "recourse.toml"

    assert "is not empty" in recourse("import", directory, file)[2]
    assert "is not a backup" in recourse("export", directory, settings)[2]
    for content, cause in (
        (whole[:-200], "cut short"),
        (whole.replace(b'"improved"', b'"not_shown"'), "was changed"),
        (whole.replace(b'"format":2', b'"format":3', 1), "Upgrade"),
        (b"", "is not a backup"),
    ):
        file.write_bytes(content)
        code, _, error = recourse("import", directory, file, "--store", redis_server.url)
        assert (code, cause in error, redis_server.client.dbsize()) == (2, True, 0)


def test_half_an_import_is_not_served_and_can_be_finished(
    recourse, sqlite_client, directory, template, tmp_path, monkeypatch
):
    fill(sqlite_client)
    recourse("export", directory, file := tmp_path / "backup.jsonl")
    restored, pages = shutil.copytree(template, tmp_path / "restored"), backup._pages

    def interrupted(*arguments):
        yield from islice(pages(*arguments), 2)
        raise OSError("the disk went away")

    monkeypatch.setattr(backup, "_LINES_A_COMMIT", 4)
    with monkeypatch.context() as patch:
        patch.setattr(backup, "_pages", interrupted)
        assert recourse("import", restored, file)[0] == 2
    assert "half an import" in recourse("serve", restored, "--port", 0)[2]

    assert recourse("import", restored, file)[0] == 0
    with serving(restored) as client:
        assert contents(client) == contents(sqlite_client)


@pytest.mark.parametrize("kept_as", ["store", "backup"])
def test_data_stored_in_format_1_still_opens(recourse, directory, kept_as):
    """The samples are what `fill` stored in that format. They must never be made again."""
    if kept_as == "store":
        with closing(sqlite3.connect(directory / "store.sqlite3")) as store:
            store.executescript((SAMPLES / "format-1.sql").read_text())
    else:
        assert recourse("import", directory, SAMPLES / "format-1.jsonl")[0] == 0

    with serving(directory) as client:
        counts = {"recommended": 3, "improved": 1, "already_favourable": 1, "skipped_entries": 0}
        assert status(client).items() >= counts.items()
        (answer,) = client.get("/v1/recommendations?subject_id=open").json()["items"]
        assert answer["changes"]
        assert tell(client, answer["id"]).json()["effect"] == "recorded"
        assert [key["name"] for key in client.get("/v1/keys").json()] == ["reader"]
        assert client.delete("/v1/subjects/settled").json() == {"erased_decisions": 1}


def during_export(monkeypatch, act):
    """Act once, when the log has been written but not yet the other rows."""
    entries, acts = backup._entries, [act]

    async def entries_then_act(*arguments):
        lines = await entries(*arguments)
        if acts:
            acts.pop()()
        return lines

    monkeypatch.setattr(backup, "_entries", entries_then_act)


def test_what_is_revoked_or_erased_during_an_export_stays_so(
    recourse, client, directory, store_url, template, tmp_path, monkeypatch
):
    key, file = fill(client), tmp_path / "backup.jsonl"
    during_export(
        monkeypatch,
        lambda: [client.delete(f"/v1/{each}") for each in ("keys/reader", "subjects/open")],
    )
    assert recourse("export", directory, file, "--store", store_url or "sqlite")[0] == 0
    recourse("import", restored := shutil.copytree(template, tmp_path / "restored"), file)

    assert '"open"' not in file.read_text()
    with serving(restored) as later:
        assert (
            later.get("/v1/status", headers={"Authorization": f"Bearer {key}"}).status_code == 401
        )
        assert later.get("/v1/subjects/open").status_code == 404


def test_a_request_that_a_backup_missed_can_be_sent_again_after_the_restore(
    recourse, sqlite_client, directory, template, tmp_path, monkeypatch
):
    ask(sqlite_client)
    during_export(monkeypatch, lambda: ask(sqlite_client, 1, RETRY))
    recourse("export", directory, file := tmp_path / "backup.jsonl")
    recourse("import", restored := shutil.copytree(template, tmp_path / "restored"), file)
    with serving(restored) as later:
        ask(later, 1, RETRY)
        assert status(later)["recommended"] == 2


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT], ids=str)
def test_an_export_that_is_stopped_leaves_no_file(
    recourse, client, directory, store_url, tmp_path, monkeypatch, stop
):
    fill(client)
    if signal.getsignal(stop) == signal.SIG_IGN:
        pytest.skip("this run ignores the signal")
    (folder := tmp_path / "backups").mkdir()
    during_export(monkeypatch, lambda: signal.raise_signal(stop))

    assert recourse("export", directory, folder / "backup", "--store", store_url or "sqlite")[0]
    assert not list(folder.iterdir())
