from typing import get_args
from uuid import UUID, uuid4

from markdown_it import MarkdownIt

from recourse_bandit.onboarding import edit_settings
from recourse_bandit.policies.beliefs import Verdict
from tests.support.clinic import GLUCOSE, SERVICE, bundle, glucose, patient_view
from tests.support.service import configure, serving, status, tell


def cards(client, **record):
    return client.post(SERVICE, json=patient_view(client, **record)).json()["cards"]


def decision(client, card):
    return client.get(f"/v1/recommendations/{UUID(card['uuid']).hex}").json()


def accepted(card, option=0, at="2026-01-01T10:00:00Z"):
    chosen = [{"id": card["suggestions"][option]["uuid"]}]
    return {
        "card": card["uuid"],
        "outcome": "accepted",
        "acceptedSuggestions": chosen,
        "outcomeTimestamp": at,
    }


def overridden(card, at="2026-01-01T11:00:00Z", **fields):
    return {"card": card["uuid"], "outcome": "overridden", "outcomeTimestamp": at, **fields}


def send(client, *feedback):
    return client.post(f"{SERVICE}/feedback", json={"feedback": feedback})


def leaves(value):
    parts = list(value.values()) if isinstance(value, dict) else value
    if isinstance(parts, list) and parts:
        return [leaf for part in parts for leaf in leaves(part)]
    return [value]


def test_discovery_and_cards_have_the_specified_shape(sqlite_client):
    (service,) = sqlite_client.get("/cds-services").json()["services"]
    (card,) = cards(sqlite_client)

    assert service.keys() >= {"hook", "id", "title", "description"}
    assert (
        "Observation?patient={{context.patientId}}&code=http://loinc.org|2339-0&_sort=-date&_count=10"
        in service["prefetch"].values()
    )
    assert not [leaf for leaf in leaves([service, card]) if leaf in (None, "", [], {})]
    assert len(card["summary"]) < 140
    assert (card["indicator"], card["selectionBehavior"]) == ("info", "at-most-one")
    assert card["source"]["label"]
    assert all(reason.keys() == {"system", "code", "display"} for reason in card["overrideReasons"])
    assert (
        decision(sqlite_client, card)["changes"][0]["sentence"] in card["suggestions"][0]["label"]
    )
    assert "140 mg/dL (measured " in MarkdownIt().render(card["detail"])


def test_without_a_mapping_there_is_no_service(directory):
    with serving(configure(directory, cds_hooks={"features": {}})) as client:
        assert client.get("/cds-services").json() == {"services": []}
        assert send(client).status_code == 404


def test_other_hooks_and_malformed_feedback_are_refused_by_field(sqlite_client):
    call = patient_view(sqlite_client) | {"hook": "order-sign"}
    assert sqlite_client.post(SERVICE, json=call).json()["field"] == "hook"
    unsuggested = overridden({"uuid": str(uuid4())}) | {"outcome": "accepted"}
    assert send(sqlite_client, unsuggested).json()["field"] == "feedback.0"


def test_opening_a_chart_again_makes_no_second_decision(client):
    healthy = {GLUCOSE: bundle(glucose(60))}
    assert cards(client) == cards(client)
    assert cards(client, found=healthy) == cards(client, found=healthy) == []
    assert (status(client)["recommended"], status(client)["already_favourable"]) == (1, 1)


def test_an_impossible_value_gets_a_warning_and_no_decision(sqlite_client):
    (card,) = cards(sqlite_client, found={GLUCOSE: bundle(glucose(7))})

    assert status(sqlite_client)["already_favourable"] == 0
    assert card["indicator"] == "warning"
    assert "glucose is 7, which is not possible" in card["detail"]


def test_a_dangerous_value_gets_a_critical_card_even_where_the_verdict_is_favourable(sqlite_client):
    card, *_ = cards(sqlite_client, found={GLUCOSE: bundle(glucose(40))})

    assert status(sqlite_client)["already_favourable"] == 1
    assert card["indicator"] == "critical"
    assert card["summary"].startswith("See a clinician promptly: blood glucose as low as 40 mg/dL")


def test_advice_names_a_high_value_that_needs_a_clinician(sqlite_client):
    *_, card = cards(sqlite_client, found={GLUCOSE: bundle(glucose(220))})
    assert "Have a clinician look at your high blood glucose" in card["detail"]


def test_accepting_records_the_pick_and_no_outcome(client):
    (card,) = cards(client, found={GLUCOSE: bundle(glucose(112))})
    assert send(client, accepted(card, 1), accepted(card, 1)).json() == {"applied": 2}

    found = decision(client, card)
    assert (found["alternative"], found["state"]) == (1, "pending")


def test_accepted_advice_returns_as_a_reminder_that_cannot_be_overridden(sqlite_client):
    send(sqlite_client, accepted(cards(sqlite_client)[0]))
    (reminder,) = cards(sqlite_client)

    assert reminder["summary"].startswith("Already advised")
    assert not reminder.keys() & {"uuid", "suggestions"}


def test_an_overridden_card_teaches_nothing_and_stays_away(client):
    (card,) = cards(client)
    why = {"reason": card["overrideReasons"][0], "userComment": "Her name is private"}
    send(client, overridden(card, overrideReason=why), accepted(card))  # it was accepted first

    assert decision(client, card)["outcome"] == "not_shown"
    assert client.get("/v1/evidence").json()["recommended"] == 0
    assert cards(client) == []
    activity = client.get("/v1/activity")
    assert activity.json()["items"][0]["reason"] == "not-appropriate"
    assert "private" not in activity.text
    assert len(cards(client, found={GLUCOSE: bundle(glucose(150))})) == 1


def test_feedback_that_cannot_apply_is_listed_and_spoils_nothing(sqlite_client):
    (settled,) = cards(sqlite_client)
    tell(sqlite_client, UUID(settled["uuid"]).hex)
    (other,) = cards(sqlite_client, patient={"gender": "male"})
    mismatched = accepted(settled) | {"card": other["uuid"]}
    items = overridden(settled), overridden({"uuid": str(uuid4())}), mismatched, overridden(other)
    answer = send(sqlite_client, *items).json()

    assert (answer["applied"], len(answer["ignored"])) == (1, 3)
    assert decision(sqlite_client, settled)["outcome"] == "improved"
    assert decision(sqlite_client, other)["outcome"] == "not_shown"


def test_users_text_stays_text_in_markdown(directory):
    text = "1. <img src=x> ![a](b) [c](d) *e* `f` ~~g~~ &amp; \\ # | " + "long " * 30 + "end"
    edit_settings(directory, "service", banner=f"# {text}")
    for name in ("glucose", "systolic", "smoking"):
        edit_settings(directory, f"features.{name}", label=text)
    with serving(directory) as client:
        both = cards(client) + cards(client, found={GLUCOSE: None})

    for card in both:
        blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(card["detail"])
        spans = [span for block in blocks for span in block.children or []]
        assert {block.tag for block in blocks} == {"", "p", "ul", "li"}
        assert {span.type for span in spans} == {"text", "strong_open", "strong_close"}
        assert sum(text in span.content for span in spans) >= 2
        assert len(card["summary"]) < 140


def test_a_card_gives_every_verdict_with_the_outcomes_behind_it(sqlite_client, monkeypatch):
    (card,) = cards(sqlite_client)
    feature = decision(sqlite_client, card)["changes"][0]["feature"]
    row = {"feature": feature, "improved": 3, "outcomes": 90, "rests_on": 70}
    shown = {}
    for verdict in get_args(Verdict):
        own = row | {"verdict": verdict, "outcomes_needed": 200 if verdict == "unclear" else None}
        learner = sqlite_client.service.active.learner
        monkeypatch.setattr(
            learner, "evidence", lambda _, own=own: {"changes": [own], "outcomes": 90}
        )
        shown[verdict] = cards(sqlite_client)[0]["detail"]

    assert all("rests on 70 outcomes" in detail for detail in shown.values())
    assert "estimated chance" in shown["helps"] and "estimated chance" not in card["detail"]
    assert "does harm" in shown["harms"] and "about 200 more" in shown["unclear"]
