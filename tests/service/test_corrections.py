"""Second thoughts over HTTP: corrections that say what they replace, and sheets that come back."""

import shutil
from datetime import UTC, date, datetime

import pytest

from recourse_bandit.tables.reader import HEAD_ROWS
from tests.support.excel import EXCELS, UK, US
from tests.support.generated import patient
from tests.support.service import after, approved, ask, configure, refused, serving, tell

ADVICE = "/v1/recommendations"


def stored(client, id):
    answer = client.get(f"{ADVICE}/{id}").json()
    return answer["outcome"], answer["observed_at"]


def advised_at(client, moment, count=1):
    clock, client.service.clock = client.service.clock, moment.timestamp
    ids = [ask(client, subject_id=f"Zoë {moment:%d%m} {n}")["id"] for n in range(count)]
    client.service.clock = clock
    return ids


def sheet(client, excel=US):
    """Return the rows, by reference."""
    reply = client.get("/v1/sheets/decisions", params={"separator": excel.separator})
    return sorted(excel.open(reply.content), key=lambda row: row["subject_id"])


def send(client, content, **options):
    done = client.post("/v1/outcomes/file", content=content, params=options).json()
    return done | {"causes": {row["line"]: row["cause"] for row in done["rejected"]}}


def test_a_change_or_a_taking_back_must_name_what_is_stored(sqlite_client):
    client = sqlite_client
    (id,) = advised_at(client, datetime(2026, 1, 2, tzinfo=UTC))
    assert tell(client, id, replaces="none", observed_at="2026-02-01T09:00").is_success
    for reply in (
        tell(client, id, "not_improved", correct=True, replaces="none"),
        client.delete(f"{ADVICE}/{id}/outcome?replaces=not_followed"),
    ):
        assert (reply.status_code, "is now `improved`" in reply.json()["detail"]) == (409, True)

    tell(client, id, "not_improved", correct=True, replaces="improved")
    assert stored(client, id) == ("not_improved", "2026-02-01T09:00:00+00:00")
    tell(
        client, id, "not_improved", correct=True, replaces="not_improved", observed_at="2026-02-03"
    )
    assert stored(client, id) == ("not_improved", "2026-02-03T00:00:00+00:00")
    send(client, f"id,result\n{id},improved", correct=True)
    assert stored(client, id) == ("improved", "2026-02-03T00:00:00+00:00")
    client.delete(f"{ADVICE}/{id}/outcome?replaces=improved")
    assert stored(client, id) == (None, None)


def test_choosing_the_first_option_is_a_choice(sqlite_client):
    answer = ask(sqlite_client, alternatives=1)
    sqlite_client.post(f"{ADVICE}/{answer['id']}/pick", json={"alternative": 0})

    assert answer["alternative"] is None
    assert sqlite_client.get(f"{ADVICE}/{answer['id']}").json()["alternative"] == 0


def test_news_of_the_wrong_person_is_taken_back(client):
    first, path = ask(client, subject_id="A"), "/v1/subjects/A"
    client.post(f"{path}/follow-ups", json={"features": after(first)})
    client.post(f"{path}/outcome", json={"good": True})
    person = client.get(path).json()

    for kind, state in ("outcomes", "awaiting_outcome"), ("follow_ups", "pending"):
        for effect in "corrected", "repeated":
            reply = client.post(f"{path}/take-back", json={"id": person[kind][0]["id"]}).json()
            assert (reply["effect"], reply["state"]) == (effect, state)
    assert client.get(path).json()["features"] == refused()
    assert client.get("/v1/evidence").json()["outcomes"] == 0


@pytest.mark.parametrize("name", EXCELS)
def test_our_sheet_shows_the_order_of_its_dates_however_excel_saves_it(sqlite_client, name):
    client, excel = sqlite_client, EXCELS[name]
    # On 3 March only the deadline, 1 June, can show the order.
    for day, kind in enumerate(["CSV UTF-8", "xlsx"], 2):
        (id,) = advised_at(client, datetime(2026, 3, day, 9, tzinfo=UTC))
        row = sheet(client, excel)[-1] | {"result": "Did not act", "observed_at": date(2026, 4, 5)}
        for effect in "recorded", "repeated":
            assert send(client, excel.save([row], kind))[effect] == 1
        assert stored(client, id) == ("not_followed", "2026-04-05T00:00:00+00:00")
    assert send(client, excel.save(sheet(client, excel)), correct=True)["repeated"] == 2


def test_a_sheet_saved_as_plain_csv_is_taken_whatever_its_references_and_advice(sqlite_client):
    id = ask(sqlite_client, subject_id="Muñoz")["id"]
    row = sheet(sqlite_client)[0] | {"advice": "Save £500.", "result": "improved"}
    assert send(sqlite_client, UK.save([row], "CSV"))["recorded"] == 1
    assert stored(sqlite_client, id)[0] == "improved"


def test_one_slip_is_named_and_does_not_turn_the_other_dates(sqlite_client):
    client = sqlite_client
    ids = advised_at(client, datetime(2026, 3, 3, 9, tzinfo=UTC), 2)
    days = "05/04/2026", "04/13/2026"
    rows = [
        row | {"result": "improved", "observed_at": d}
        for row, d in zip(sheet(client), days, strict=True)
    ]
    done = send(client, UK.save(rows))

    assert "month first, unlike the sheet's other dates" in done["causes"][3]
    assert done["rejected"][0]["subject_id"] == rows[1]["subject_id"]
    assert stored(client, ids[0])[1].startswith("2026-04-05")

    bare = [{name: row[name] for name in ("id", "result", "observed_at")} for row in rows]
    notes = send(client, UK.save(bare))["notes"]
    assert notes == ["Dates were read with the month first, so 05/04/2026 is 4 May 2026."]


def test_a_stale_sheet_changes_only_what_no_one_else_has_touched(sqlite_client):
    client = sqlite_client
    ids = advised_at(client, datetime(2026, 1, 2, tzinfo=UTC), 7)
    for id in ids[1:]:
        tell(client, id, observed_at="2026-02-01T09:00")
    rows = sheet(client)
    tell(client, ids[0], "not_followed")
    tell(client, ids[1], "failed_check")
    tell(client, ids[2], correct=True, observed_at="2026-02-20")
    client.delete(f"{ADVICE}/{ids[3]}/outcome")
    rows[0]["result"] = rows[4]["result"] = "not improved"
    rows[5]["observed_at"] = date(2026, 2, 14)
    theirs = [stored(client, id) for id in ids[:4]]

    assert list(send(client, US.save(rows))["causes"]) == [2, 3, 4, 5, 6, 7]
    for corrected in 2, 0:
        done = send(client, US.save(rows), correct=True)
        assert (list(done["causes"]), done["corrected"]) == ([2, 3, 4, 5], corrected)
    assert [stored(client, id) for id in ids] == [
        *theirs,
        ("not_improved", "2026-02-01T09:00:00+00:00"),
        ("improved", "2026-02-14T00:00:00+00:00"),
        ("improved", "2026-02-01T09:00:00+00:00"),
    ]
    older_kind = [{name: row[name] for name in list(row)[:-1]} for row in rows[:2]]
    assert list(send(client, US.save(older_kind), correct=True)["causes"]) == [2, 3]


def test_a_sheet_sent_back_untouched_leaves_a_worked_out_outcome_as_it_is(sqlite_client):
    first = ask(sqlite_client, subject_id="A")
    sqlite_client.post("/v1/subjects/A/follow-ups", json={"features": after(first)})
    sqlite_client.post("/v1/subjects/A/outcome", json={"good": True})

    assert send(sqlite_client, US.save(sheet(sqlite_client)), correct=True)["repeated"] == 1
    assert sqlite_client.get(f"{ADVICE}/{first['id']}").json()["outcome_source"] == "derived"


def test_misplaced_results_are_named_but_a_state_of_ones_own_is_not(sqlite_client):
    ids = advised_at(sqlite_client, datetime(2026, 1, 2, tzinfo=UTC), 4)
    rows = sheet(sqlite_client)
    rows[0]["state"], rows[1]["observed_at"] = "got better", date(2026, 2, 1)
    rows[2]["result"] = "unimproved"
    rows[3] |= {"state": "improved", "result": "improved"}
    done = send(sqlite_client, US.save(rows))

    assert (list(done["causes"]), done["recorded"]) == ([2, 3, 4], 1)
    assert "Did you mean" not in done["causes"][4]
    own = send(sqlite_client, f"id,state,result\n{ids[0]},CA,\n{ids[1]},NY,improved\n")
    assert (own["blank"], own["recorded"], own["causes"]) == (1, 1, {})


def test_a_file_that_breaks_off_says_how_much_was_taken(sqlite_client):
    id = ask(sqlite_client)["id"]
    blanks = "".join(f"{number},\n" for number in range(10 * HEAD_ROWS))
    content = f"id,result\n{id},improved\n{blanks}{'x' * 1_100_000}\n"
    reply = sqlite_client.post("/v1/outcomes/file", content=content)

    assert (reply.status_code, stored(sqlite_client, id)[0]) == (422, "improved")
    assert "and 1 of those rows were recorded" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("zone", "day", "midnight"),
    [
        ("America/Los_Angeles", date(2026, 1, 31), "02-10T08"),
        ("Asia/Tokyo", date(2026, 2, 1), "02-09T15"),
    ],
)
def test_letter_sheet_months_and_bare_dates_keep_to_the_time_zone(directory, zone, day, midnight):
    with serving(configure(directory, service={"time_zone": zone})) as client:
        ids = advised_at(client, datetime(2026, 2, 1, 0, 30, tzinfo=UTC), 3)
        notice = client.get(f"{ADVICE}/{ids[0]}/notice?format=json").json()
        month = client.get("/v1/outcomes/summary").json()["months"][0]["month"]
        assert (notice["date"], sheet(client)[0]["advised_on"]) == (str(day), day)
        assert month == f"{day:%Y-%m}"

        tell(client, ids[0], observed_at="2026-02-10")
        send(
            client, f"id,result,observed_at\n{ids[1]},improved,2026-02-10\n{ids[2]},improved,{day}"
        )
        assert {stored(client, id)[1] for id in ids[:2]} == {f"2026-{midnight}:00:00+00:00"}
        assert [row["observed_at"] for row in sheet(client)] == [*[date(2026, 2, 10)] * 2, day]


def test_a_blank_stands_for_the_tables_code_for_a_measure_not_taken(clinic_template, tmp_path):
    with serving(shutil.copytree(clinic_template, tmp_path / "clinic")) as client:
        blank, zero = (ask(client, features=patient(insulin=each)) for each in (None, 0))
        refusal = client.post(ADVICE, json={"features": patient(stress=None)})

    assert blank["score"] == zero["score"]
    assert (refusal.status_code, refusal.json()["field"]) == (422, "stress")


def test_lists_and_searches_tell_their_total(client):
    for number in range(3):
        ask(client, number)
        ask(client, features=approved(), subject_id="regular")

    def total(**query):
        return client.get(ADVICE, params={"limit": 2, **query}).json()["total"]

    assert [total(), total(state="pending"), total(search="regular")] == [6, 3, 3]
    assert (total(search="nobody"), total(since="2020-01-01")) == (0, None)
