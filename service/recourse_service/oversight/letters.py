"""Notices that offer the service's own advice, so that a letter never contradicts a decision."""

from datetime import tzinfo
from pathlib import Path

from recourse_analysis.notices import Notice, NoticeWriter
from recourse_bandit.advice.advice import Advice
from recourse_bandit.errors import ConflictError
from recourse_bandit.records.identity import day_of
from recourse_bandit.support.files import open_private


def notice_of(
    writer: NoticeWriter, advice: Advice, zone: tzinfo, is_recorded: bool = True
) -> Notice | None:
    """Write the notice of an answer, or return None if it was favourable."""
    decision, personal = advice.record.decision, advice.record.personal
    if personal is None:
        raise ConflictError("This person's values have been erased, so there is no notice.", "id")
    if decision.status == "already_favourable":
        return None
    standing = decision.standing
    chosen = standing.picked if standing.picked == standing.option else None
    return writer.for_advice(
        writer.deployment.schema.read(personal.values),
        [option.to_json() for option in advice.options],
        is_partial=decision.status == "partial",
        reference=advice.id if is_recorded or advice.held_plan == advice.id else None,
        subject_id=personal.subject_id,
        chosen=chosen and min(chosen, len(advice.options) - 1),
        fixed=personal.asked.fixed,
        day=day_of(decision.at, zone),
    )


def save(notice: Notice, folder: Path, row: int) -> None:
    """Name the files by row, never by the user's own text, and let only their owner read them."""
    for suffix, content in ("html", notice.html()), ("txt", notice.text()):
        with open_private(folder / f"notice-{row}.{suffix}") as file:
            file.write(content)
