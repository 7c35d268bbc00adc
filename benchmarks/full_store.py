"""A store with two years of decisions, which several topics share.

The decisions are copies of real answers under new ids. A tenth are pending.
RECOURSE_BENCHMARK_DECISIONS sets their count; a million take several minutes.
"""

import asyncio
import os
import shutil
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from msgspec.structs import replace

from benchmarks.serving import (
    credit_deployment,
)
from recourse_bandit import Deployment
from recourse_bandit.advice.adviser import Request
from recourse_bandit.loop.casefile import Casefile
from recourse_bandit.loop.reports import Telling, tell
from recourse_bandit.records.events import Decided
from recourse_bandit.records.identity import new_id
from recourse_bandit.records.personal import Record
from recourse_bandit.support.durations import SECONDS_PER_DAY
from recourse_service.decisions.requests import Question
from recourse_service.runtime.service import open_service
from recourse_service.runtime.studies import study_if_due
from recourse_service.storage.casefiles import Opened, write_of

DECISIONS = int(os.environ.get("RECOURSE_BENCHMARK_DECISIONS", 50_000))
_SCRATCH = TemporaryDirectory()


@cache
def empty_deployment() -> tuple[Path, pd.DataFrame]:
    """Return a folder to copy from, and people whom its model refuses."""
    return credit_deployment(Path(_SCRATCH.name), "logistic")


@cache
def filled_deployment(count: int) -> Path:
    """Return a folder with a SQLite store, which is filled once for all topics."""
    empty, people = empty_deployment()
    directory = shutil.copytree(empty, Path(_SCRATCH.name, str(count)))
    asyncio.run(fill_store(directory, "sqlite", people, count))
    return directory


async def fill_store(directory: Path, store: str, people: pd.DataFrame, count: int) -> None:
    async with open_service(Deployment.load(directory), store) as service:
        ledger, adviser = service.ledger, service.active.adviser
        schema, now, settled = adviser.deployment.schema, time.time(), count * 9 // 10
        await service.ask(Question(features=people.iloc[0].to_dict()), "benchmark")
        made = [adviser.decide(Request(schema.read(e)), now) for e in people.to_dict("records")]
        models, writes = [each for each in made if each.record.decision.trial], []
        for number in range(count):
            model, lot = models[number % len(models)]
            if number < settled:
                age = 730 - 640 * number / settled
            else:
                age = 80 * (count - number) / (count - settled)
            at, subject = now - age * SECONDS_PER_DAY, f"applicant-{number}"
            deadline = at + 90 * SECONDS_PER_DAY
            decision = replace(model.decision, id=new_id(at), at=at, deadline=deadline)
            casefile = Casefile(subject, at, "benchmark")
            casefile.written.append(Record(decision, replace(model.personal, subject_id=subject)))
            casefile.events.append(Decided(at, "benchmark", decision, lot))
            if number < settled:
                seen = at + (10 + number % 70) * SECONDS_PER_DAY
                news = Telling("improved" if number % 3 else "not_improved")
                casefile.events.append(tell(decision, news, seen, "benchmark"))
            writes.append(write_of(ledger, Opened(casefile, ledger.subject_token(subject))))
            if len(writes) == 1000 or number == count - 1:
                await ledger.store.commit(writes)
                writes = []
        await service.follower.catch_up()
        await study_if_due(service)  # as a worker would have done along the way
