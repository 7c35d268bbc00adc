"""Set up over HTTP: a preview changes nothing, and saving is whole, logged and served."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from recourse_bandit.deployment.folder import load_settings
from recourse_bandit.onboarding import edit_settings
from recourse_service.storage.backends.base import StoreUnavailableError
from tests.support.generated import patient
from tests.support.service import ask, configure, serving, status, travel

OPEN_STRESS = {"stress": {"change": "down", "min": 35, "pace": 20}}


@pytest.fixture
def folder(clinic_template, tmp_path):
    directory = shutil.copytree(clinic_template, tmp_path / "deployment")
    edit_settings(directory, "service", watch=False)
    return directory


@pytest.fixture
def admin(folder):
    with serving(folder) as client:
        yield client


def save(client, revision=None, **edits):
    revision = revision or client.get("/v1/setup").json()["revision"]
    return client.post("/v1/setup", json={"revision": revision, **edits})


def preview(client, **edits):
    return client.post("/v1/setup/preview", json=edits)


def text_of(folder):
    return (folder / "recourse.toml").read_text()


def test_a_preview_shows_what_an_edit_does_to_the_same_people_and_changes_nothing(admin, folder):
    before = text_of(folder), status(admin)
    untouched = preview(admin).json()
    opened = preview(admin, features=OPEN_STRESS, column="stress").json()
    backwards = preview(admin, features={"stress": {"change": "up"}}, column="stress").json()

    assert untouched["statuses"] == opened["statuses_before"] != opened["statuses"]
    assert [plan["before"] for plan in untouched["plans"]] == [None] * 5
    assert all("Lower stress" in plan["text"] and plan["line"] for plan in opened["plans"])
    assert 0 < opened["lever"]["offered"] <= opened["lever"]["rewarded"]
    assert (backwards["lever"]["rewarded"], backwards["lever"]["offered"]) == (0, 0)
    assert (text_of(folder), status(admin)) == before


def test_without_the_table_the_sample_is_generated_and_says_so(sqlite_client):
    found = preview(sqlite_client).json()
    assert (found["generated"], found["people"], found["plans"][0]["line"]) == (True, 100, None)


def test_saving_makes_a_new_version_of_the_same_model_and_logs_every_change(admin, folder):
    old = status(admin)["version"]
    edits = OPEN_STRESS | {"glucose": {"min": 110, "max_share": None, "label": "blood glucose"}}
    new = save(admin, features=edits, advice={"horizon": "2y"}).json()["version"]

    assert new == status(admin)["version"] != old
    assert new.split("-")[0] == old.split("-")[0]
    (entry,) = [e for e in admin.get("/v1/activity").json()["items"] if "changes" in e]
    assert (entry["by"], entry["old"]) == ("environment", old)
    assert entry["changes"]["features.glucose"] == {"min": [100, 110], "max_share": [0.2, None]}
    assert "# a plan must fit into it" in text_of(folder)

    save(admin, features={"glucose": {"min": 105}})
    source = load_settings(folder).features["glucose"].source
    assert (
        source.count("Changed in Set up by environment") == source.count("American Diabetes") == 1
    )
    answer = ask(admin, features=patient(smoker=0, age=75), fixed=["sysBP", "glucose"])
    assert [(each["feature"], each["to"]) for each in answer["changes"]] == [("stress", 35)]


def test_a_bad_edit_is_refused_by_name_and_none_of_the_others_is_saved(admin, folder):
    before = text_of(folder), status(admin)["version"]
    for name, keys, field in (
        ("glucose", {"kind": "category"}, "features.glucose.kind"),
        ("glucose", {"special": [1]}, "features.glucose.special"),
        ("glucose", {"min": 5000}, "features.glucose"),
        ("glucose", {"pace": -1}, "features.glucose.pace"),
        ("glucose", {"say": "{too}"}, "features.glucose.say"),
        ("glucose", {"only_if": "agee > 3"}, "features.glucose.only_if"),
        ("smoker", {"max": 5}, "features.smoker.max"),
        ("age", {"role": "lever"}, "features.age.role"),
        ("nothing", {"min": 1}, "nothing"),
    ):
        for send in preview, save:
            reply = send(admin, features=OPEN_STRESS | {name: keys})
            assert (reply.status_code, reply.json()["field"]) == (422, field)
            assert "recourse.toml" not in reply.json()["detail"]
    assert save(admin, model={"cutoff": 0.1}).json()["field"] == "model"
    assert save(admin, service={"time_zone": "Mars"}).json()["field"] == "service.time_zone"
    assert (text_of(folder), status(admin)["version"]) == before


def test_risky_edits_get_cautions(admin):
    edits = {"BPMeds": {"change": "down"}, "sysBP": {"min": 75}, "glucose": {"change": "up"}}
    columns = preview(admin, features=edits).json()["columns"]
    cautions = {each["name"]: " ".join(each["cautions"]) for each in columns if each["cautions"]}

    assert cautions.keys() == edits.keys()
    for name, words in ("BPMeds", "medicine"), ("sysBP", "below 90"), ("glucose", "only go down"):
        assert words in cautions[name]


def test_a_limit_inside_the_range_that_is_left_alone_gets_a_caution(admin):
    columns = preview(admin, features={"sysBP": {"min": 110, "healthy": [90, 120]}}).json()[
        "columns"
    ]
    assert [text for each in columns for text in each["cautions"]] == [
        "Anyone from 90 mmHg to 120 mmHg is left alone, though the limit is 110 mmHg."
    ]


def test_an_edit_is_blamed_only_for_the_plans_that_it_lapses_itself(admin, folder):
    def plan(name, other, **values):
        answer = ask(admin, features=patient(smoker=0, **values), fixed=[other], subject_id=name)
        assert [each["feature"] for each in answer["changes"]] == [name]
        return answer

    def blamed(**features):
        return [
            each["subject_id"] for each in save(admin, features=features).json()["lapses"]["plans"]
        ]

    first = plan("sysBP", "glucose", age=62)
    plan("glucose", "sysBP", age=75)
    travel(admin, 100)  # overdue plans are still open
    configure(folder, model={"cutoff": 0.9999})
    admin.post("/v1/model/reload").raise_for_status()
    assert "would refuse" in admin.get(f"/v1/recommendations/{first['id']}").json()["lapsed"]

    assert blamed(stress={"label": "strain"}) == []
    assert blamed(glucose={"change": "frozen"}) == ["glucose"]
    assert blamed(sysBP={"change": "frozen"}) == ["sysBP"]


def test_of_two_workers_that_save_at_once_one_is_refused(admin, folder):
    revision = admin.get("/v1/setup").json()["revision"]
    with serving(folder) as other, ThreadPoolExecutor() as pool:
        saves = [
            pool.submit(save, client, revision, features={"glucose": {"min": least}})
            for client, least in ((admin, 111), (other, 112))
        ]
        codes = [each.result().status_code for each in saves]

    assert sorted(codes) == [200, 409]
    assert load_settings(folder).features["glucose"].min == 111 + codes.index(200)


def test_what_cannot_be_logged_is_not_saved(admin, folder, monkeypatch):
    async def down(*arguments, **details):
        raise StoreUnavailableError

    before = text_of(folder)
    monkeypatch.setattr(admin.service.ledger, "note", down)
    assert (save(admin, features=OPEN_STRESS).status_code, text_of(folder)) == (503, before)


def test_a_folder_that_cannot_be_written_is_reported(admin, folder):
    (folder / ".setup.lock").mkdir()  # permissions would not stop tests that run as root
    reply = save(admin, features=OPEN_STRESS)
    assert (reply.status_code, "cannot write" in reply.json()["detail"]) == (409, True)


def test_saving_never_brings_in_a_model_that_waits_in_the_folder(admin, folder):
    version = status(admin)["version"]
    configure(folder, model={"cutoff": 0.9})

    assert save(admin, features=OPEN_STRESS).status_code == 409
    assert status(admin)["version"] == version
