"""The way of a request: advise, and store the decision before anyone hears of it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import orjson
from msgspec.structs import replace

from recourse_bandit.advice.advice import Advice
from recourse_bandit.advice.adviser import Adviser, Request
from recourse_bandit.errors import ConflictError, InvalidInputError, ModelUnavailableError
from recourse_bandit.loop import life, promises
from recourse_bandit.loop.casefile import Casefile
from recourse_bandit.loop.progress import would_approve
from recourse_bandit.records.personal import Asked, Promise, Record, Values
from recourse_bandit.support.durations import SECONDS_PER_DAY
from recourse_bandit.support.waiting import patiently
from recourse_service.decisions.turns import apply_each
from recourse_service.decisions.views import Views
from recourse_service.storage import keyspace
from recourse_service.storage.backends.base import Write, proof_of
from recourse_service.storage.casefiles import (
    Opened,
    Subject,
    open_casefiles,
    read_subject,
    write_of,
)
from recourse_service.storage.kept_versions import KeptVersions
from recourse_service.storage.ledger import Ledger
from recourse_service.storage.records import hold, holder_of, load_record


class Ask(NamedTuple):
    request: Request
    idempotency_key: str | None = None
    is_dry_run: bool = False
    may_be_a_rerun: bool = False  # if so, an answer without advice is not recorded twice


class Asking:
    """One caller's requests at one moment."""

    def __init__(
        self,
        ledger: Ledger,
        views: Views,
        versions: KeptVersions,
        adviser: Adviser,
        by: str,
        now: float,
    ) -> None:
        self._ledger, self._views, self._versions = ledger, views, versions
        self._adviser, self._by, self._now = adviser, by, now

    async def answer(self, asks: Sequence[Ask]) -> list[Advice | InvalidInputError]:
        return await apply_each(
            self._ledger, asks, lambda ask: ask.request.subject_id, self._read, self._answer_one
        )

    async def _read(self, asks: list[Ask]) -> list[tuple[Opened, bytes | None]]:
        subject_ids = [ask.request.subject_id for ask in asks]
        opened = await open_casefiles(self._ledger, subject_ids, self._now, self._by)
        keys = [self._retry_row(ask) for ask in asks]
        retries = iter(await self._ledger.store.get([key for key in keys if key]))
        return [
            (each, next(retries) if key else None) for each, key in zip(opened, keys, strict=True)
        ]

    async def _answer_one(
        self, ask: Ask, stored: tuple[Opened, bytes | None]
    ) -> tuple[Advice, Write | None]:
        (opened, retried), ledger, request = stored, self._ledger, ask.request
        key = self._retry_row(ask)
        if key and retried:
            return await self._repeat(request, orjson.loads(retried)), proof_of(key, retried)
        if request.subject_id is not None and request.arm_draw is None:
            # The token outlasts an erasure, so that the arm does too.
            request.arm_draw = int(opened.token[:12], 16) / 16**12
        rerun_of = read_subject(opened.row) if ask.may_be_a_rerun and opened.row else None
        if rerun_of and not ask.is_dry_run:
            life.refuse_if_superseded(self._adviser.deployment, opened.casefile, request)
        advice = await patiently(life.answer, self._adviser, opened.casefile, request)
        if opened.heads and advice.held_plan != advice.id and advice.status != "already_favourable":
            assert advice.record.personal
            advice.record.personal.promise = await self._promise(opened.casefile, advice.record)
        if ask.is_dry_run:
            return advice, None
        if rerun_of and (earlier := await self._same_answer(rerun_of, advice.record)):
            opened.casefile.forget(advice.record)
            advice = Advice(earlier, self._adviser.wording, advice.progress, advice.held_plan)
        write = write_of(ledger, opened)
        if key:
            first: dict[str, Any] = {"id": advice.id}
            if advice.held_plan == advice.id:
                first["fingerprint"] = self._fingerprint_of(request)
            write.expect[key] = None
            hold(write, key, holder_of(ledger, request.subject_id, self._now), first)
        return advice, write

    async def _promise(self, casefile: Casefile, refusal: Record) -> Promise | None:
        """Find a plan that this person carried out, and whose version would now approve them."""
        present = self._adviser.deployment
        for plan, values in promises.carried_out(present, casefile, refusal):
            with suppress(ConflictError, ModelUnavailableError):  # that version cannot be opened
                earlier = await self._versions.open(plan.decision.version, present)
                if await patiently(would_approve, earlier, plan, values):
                    return Promise(plan.id, plan.decision.version)
        return None

    async def _same_answer(self, subject: Subject, new: Record) -> Record | None:
        """Return the subject's last decision, if it gave no advice and says what `new` says."""
        if (
            new.decision.trial
            or not subject.latest
            or subject.latest < max(subject.plans, default="")
        ):
            return None
        old = await load_record(self._ledger, subject.latest)
        window = self._adviser.deployment.settings.learning.window_days * SECONDS_PER_DAY
        is_same = (
            old.personal
            and replace(old.personal, replaces=None) == new.personal
            and (old.decision.status, old.decision.version)
            == (new.decision.status, new.decision.version)
        )
        return old if is_same and self._now - old.decision.at < window else None

    async def _repeat(self, request: Request, first: dict[str, Any]) -> Advice:
        """Give the answer that an Idempotency-Key got before."""
        record = await load_record(self._ledger, first["id"])
        personal, expected = record.personal, first.get("fingerprint")
        if personal and not expected:
            expected = self._fingerprint(personal.subject_id, personal.values, personal.asked)
        if expected != self._fingerprint_of(request):
            raise ConflictError(
                "This Idempotency-Key came with another request before. Use a new key.",
                "Idempotency-Key",
            )
        if personal and "fingerprint" in first:
            adviser = self._adviser
            standing, _ = await patiently(adviser.judge, request, adviser.limits(request))
            if held := await patiently(
                life.what_is_left, adviser, record, request, standing, self._now
            ):
                return held
        return (await self._views.of([record]))[0]

    def _retry_row(self, ask: Ask) -> str | None:
        if ask.idempotency_key is None or ask.is_dry_run:
            return None
        return keyspace.retry(self._ledger.token(self._by, ask.idempotency_key))

    def _fingerprint_of(self, request: Request) -> str:
        values = self._adviser.deployment.schema.describe(request.person)
        return self._fingerprint(request.subject_id, values, request.asked)

    def _fingerprint(self, subject_id: str | None, values: Values, asked: Asked) -> str:
        known = sorted((name, value) for name, value in values.items() if value is not None)
        return self._ledger.token(subject_id, known, msgspec.to_builtins(asked, order="sorted"))
