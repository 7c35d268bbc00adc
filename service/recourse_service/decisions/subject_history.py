"""All that is known of one person."""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from recourse_bandit.advice.input_warnings import InputWarnings
from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.loop.progress import progress_of
from recourse_bandit.records.identity import iso, read_subject_id
from recourse_bandit.records.personal import FollowUp, News, Values
from recourse_bandit.schema.schema import Person
from recourse_service.decisions.listing import list_decisions
from recourse_service.decisions.views import Views, to_json
from recourse_service.storage.casefiles import open_casefiles
from recourse_service.storage.ledger import Ledger

MOST_DECISIONS_SHOWN = 1000


async def describe_subject(
    ledger: Ledger, views: Views, deployment: Deployment, subject_id: str, now: float
) -> dict[str, Any]:
    """Return a person's decisions, follow-ups and outcomes, each oldest first."""
    subject_id = read_subject_id(subject_id)
    casefile = (await open_casefiles(ledger, [subject_id], now, ""))[0].casefile
    casefile.check(now)
    page = await list_decisions(ledger, now, subject_id=subject_id, limit=MOST_DECISIONS_SHOWN)
    answers = await views.of(page.records[::-1])
    news = sorted(casefile.news, key=lambda each: each.observed_at)
    decisions, values = [], list[tuple[float, dict[str, Any]]]()
    for advice in answers:
        plan, personal = advice.record, advice.record.personal
        if personal and personal.offers:
            seen = casefile.follow_ups(plan)
            latest = {name: value for each in seen for name, value in each.values.items()}
            steps = personal.offers[plan.decision.standing.option or 0].steps
            # A wait goes on whether or not anything is heard, until the plan has an outcome.
            report = plan.decision.standing.report
            seconds = (report.observed_at if report else now) - plan.decision.at
            advice.progress = progress_of(deployment, steps, latest, seconds)
        facts = {"features": personal.values, "limits": personal.asked} if personal else {}
        picked = {"picked": plan.decision.standing.picked}
        decisions.append(to_json(advice, now) | picked | msgspec.to_builtins(facts))
        values += [(plan.decision.at, personal.values)] if personal else []
    values += [(each.observed_at, each.values) for each in news if isinstance(each, FollowUp)]
    values.sort(key=lambda dated: dated[0])
    features = {name: value for _, each in values for name, value in each.items()}
    return {
        "subject_id": subject_id,
        "features": features,
        "urgent": _urgent(deployment, features),
        "decisions": decisions,
        "follow_ups": [
            _dated(each) | {"features": each.values, "plan": each.plan}
            for each in news
            if isinstance(each, FollowUp)
        ],
        "outcomes": [
            _dated(each) | {"good": each.is_good} for each in news if not isinstance(each, FollowUp)
        ],
    }


def _dated(news: News) -> dict[str, Any]:
    moments = {"observed_at": iso(news.observed_at), "reported_at": iso(news.reported_at)}
    return {"id": news.id, **moments}


def _urgent(deployment: Deployment, values: Values) -> list[str]:
    """Warn of the latest values, which may have come without any request for advice."""
    codes = np.full(len(deployment.schema), np.nan)
    for j, feature in enumerate(deployment.schema.features):
        with suppress(InvalidInputError):  # the settings may have changed since
            codes[j] = feature.encode(values.get(feature.name))
    return InputWarnings(deployment).urgent(Person(codes))
