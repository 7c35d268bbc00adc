import csv
from io import StringIO

from recourse_service.decisions.requests import Question
from tests.support.service import approved, ask, refused, status, tell


def rows_of(response):
    return list(csv.DictReader(StringIO(response.content.decode("utf-8-sig"))))


def test_only_the_consoles_own_files_are_served(sqlite_client):
    del sqlite_client.headers["Authorization"]
    script = sqlite_client.get("/console/main.js")
    again = sqlite_client.get("/console/main.js", headers={"If-None-Match": script.headers["etag"]})

    assert (script.status_code, again.status_code) == (200, 304)
    assert "unsafe" not in sqlite_client.get("/").headers["content-security-policy"]
    for name in ("%2e%2e/keys.py", "%2Fmain.js", "pages", "", "%00", "x" * 5000):
        assert sqlite_client.get(f"/console/{name}").status_code == 404, name


def test_a_sheet_of_decisions_can_be_uploaded_as_it_is(client, monkeypatch):
    monkeypatch.setattr("recourse_service.decisions.listing.PAGE", 2)
    ids = [ask(client, number, subject_id=f"@Zoë {number}")["id"] for number in range(4)]
    tell(client, ids[0])
    client.delete("/v1/subjects/@Zoë 1")
    ask(client, features=approved())
    overdue = client.run(client.service.ask, Question(features=refused()), "test", None, 1e9)
    sheet, before = client.get("/v1/sheets/decisions"), status(client)

    assert {row["subject_id"] for row in rows_of(sheet)} == {"", *(f"'@Zoë {n}" for n in (0, 2, 3))}
    assert client.post("/v1/outcomes/file", content=sheet.content).json() == {
        "recorded": 0,
        "repeated": 1,
        "corrected": 0,
        "blank": 5,
        "rejected_rows": 0,
        "rejected": [],
        "notes": [],
        "urgent": [],
    }
    assert status(client)["pending"] == before["pending"]
    waiting = rows_of(client.get("/v1/sheets/decisions?state=expired&state=pending"))
    assert [row["id"] for row in waiting] == [overdue.id, *ids[1:]]
