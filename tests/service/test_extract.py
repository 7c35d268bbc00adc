"""`recourse extract`, against what the API says."""

import json

import pandas as pd
import pytest

from recourse_service.storage.backends.base import Write
from recourse_service.storage.backends.sqlite import SqliteStore
from recourse_service.storage.keyspace import ERASED, KEPT
from tests.support.service import after, approved, ask, configure, refused, serving, tell, travel

FORMULA = "=1+1"
TABLES = "", "-changes", "-follow-ups", "-outcomes"


def fill(client):
    def advise(number, subject_id, **fields):
        person = refused(number) | {"region": "Wessex"}
        return ask(client, features=person, subject_id=subject_id, **fields)

    tell(client, advise(0, FORMULA, alternatives=2)["id"], "not_improved")
    followed = advise(1, "Renée, B")
    advise(2, "erased")
    advise(3, None, fixed=["income", "debt", "savings", "grade"])
    ask(client, features=approved())
    travel(client, 20)
    client.post("/v1/subjects/Renée, B/follow-ups", json={"features": after(followed, 1)})
    client.post("/v1/subjects/Renée, B/outcome", json={"good": True})
    client.delete("/v1/subjects/erased")
    return client.get("/v1/recommendations").json()["items"][::-1]


def read(file):
    reader = pd.read_csv if file.suffix == ".csv" else pd.read_parquet
    return [reader(file.with_stem(file.stem + name)) for name in TABLES]


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_tables_agree_with_the_api(recourse, directory, store_url, tmp_path, kind):
    configure(directory, service={"group_by": "region"}, learning={"control_share": 0.5})
    with serving(directory, store_url) as client:
        answers, secret = fill(client), client.service.ledger.meta.secret
    file, store = tmp_path / "out" / f"log.{kind}", ("--store", store_url or "sqlite")
    code, printed, _ = recourse("extract", directory, file, "--personal", "--json", *store)

    decisions, changes, follow_ups, outcomes = tables = read(file)
    assert (code, [each["rows"] for each in json.loads(printed)]) == (0, [*map(len, tables)])
    for name in "id", "status", "state", "version", "outcome", "erased":
        assert cells(decisions[name]) == [answer[name] for answer in answers]
    created = pd.to_datetime(decisions.created_at) - pd.to_datetime(
        [e["created_at"] for e in answers]
    )
    assert created.abs().max() <= pd.Timedelta(microseconds=1)
    assert decisions.cost[:2].tolist() == [answer["cost"] for answer in answers[:2]]
    assert set(decisions.arm[:3]) <= {"policy", "control"}
    assert decisions.chance[:3].between(0, 1, "right").all()
    first = f"'{FORMULA}" if kind == "csv" else FORMULA
    assert cells(decisions.subject_id) == [first, "Renée, B", None, None, None]
    assert cells(decisions.value_income[:3]) == [refused(0)["income"], refused(1)["income"], None]
    assert cells(decisions.group[:3]) == ["Wessex", "Wessex", None]

    for answer in answers[0], answers[1], answers[3]:
        for place, option in enumerate([answer, *answer["alternatives"]]):
            own = changes[(changes.decision_id == answer["id"]) & (changes.option == place)]
            ends = own.to_category.astype(object).where(own.change == "switch", own["to"])
            assert dict(zip(own.feature, map(str, ends), strict=True)) == {
                e["feature"]: str(e["to"] if isinstance(e["to"], str | bool) else float(e["to"]))
                for e in option["changes"]
            }
    assert follow_ups[["decision_id", "subject_id", "carried_out"]].values.tolist() == [
        [answers[1]["id"], "Renée, B", 1]
    ]
    assert outcomes[["outcome", "source"]].values.tolist() == [
        ["not_improved", "reported"],
        ["improved", "derived"],
    ]
    assert secret not in "".join(table.to_csv() for table in tables)
    assert {each.stat().st_mode & 0o777 for each in file.parent.iterdir()} == {0o600}

    assert recourse("extract", directory, file, *store)[0] == 0
    plain = read(file)
    text = "".join(table.to_csv() for table in plain)
    assert not any(word in text for word in (FORMULA, "Renée", "Wessex", "value_", "score"))
    assert all({"arm", "chance", "version"} <= {*table} for table in plain)
    assert plain[0].equals(decisions[plain[0].columns])


def test_small_pages_give_each_decision_once(recourse, directory, tmp_path, monkeypatch):
    monkeypatch.setattr("recourse_service.bulk.extract.run.PAGE", 2)
    with serving(directory) as client:
        answers = fill(client)
    recourse("extract", directory, file := tmp_path / "log.parquet")
    assert pd.read_parquet(file).id.tolist() == [answer["id"] for answer in answers]


def test_values_of_features_that_are_gone_are_kept(recourse, directory, tmp_path):
    with serving(directory) as client:
        ask(client)
    settings = directory / "recourse.toml"
    settings.write_text(settings.read_text().replace("features.age", "features.years"))
    recourse("extract", directory, file := tmp_path / "log.parquet", "--personal")
    assert json.loads(pd.read_parquet(file).other_values[0]) == {"age": refused()["age"]}


@pytest.mark.parametrize(
    ("name", "present", "cause"),
    [
        ("log.xlsx", "other.csv", "must end in"),
        ("log.csv", "log.csv", "in the way"),
        ("log.parquet", "log-outcomes.parquet", "in the way"),
    ],
)
def test_nothing_but_an_extract_is_overwritten(recourse, directory, tmp_path, name, present, cause):
    with serving(directory) as client:
        ask(client)
    (folder := tmp_path / "out").mkdir()
    (folder / present).write_text("id,income\n1,2\n")

    code, _, error = recourse("extract", directory, folder / name)
    assert (code, cause in error) == (2, True)
    assert [each.read_text() for each in folder.iterdir()] == ["id,income\n1,2\n"]


def test_someone_erased_between_two_reads_has_one_row(recourse, directory, tmp_path, monkeypatch):
    with serving(directory) as client:
        id = ask(client)["id"]
    scan = SqliteStore.scan

    async def scan_and_erase(store, low, high, limit):
        marks = await scan(store, low, high, limit)
        if low == KEPT:
            await store.commit([Write(unmark=[KEPT + id], mark=[ERASED + id])])
        return marks

    monkeypatch.setattr(SqliteStore, "scan", scan_and_erase)
    recourse("extract", directory, file := tmp_path / "log.parquet")
    assert pd.read_parquet(file).id.tolist() == [id]
